//! The network, and Unix sockets.

use pinfold_policy::{Access, Network, Policy};

use super::profile::Profile;
use crate::Refusal;

const LISTEN: &str = "network-bind network-inbound";

pub(super) fn plan(profile: &mut Profile, policy: &Policy) -> Result<(), Refusal> {
    profile.append("\n; The network.\n");
    match policy.network() {
        Network::Off => {}
        Network::Managed { .. } => {
            profile.append("(allow network-outbound (remote tcp (param \"PROXY\")))\n");
            let ports = policy.network().forwarded_ports().into_keys();
            let ports = ports.map(|port| format!(r#"(remote tcp "localhost:{port}")"#));
            profile.allow("network-outbound", &ports.collect::<Vec<_>>());
        }
        Network::Open => profile.append(include_str!("internet.sb")),
    }
    let grants = policy.grants();
    let published = grants.published_ports.iter().map(|port| format!(r#"tcp "localhost:{port}""#));
    for address in published.chain(grants.local_binding.then(|| r#"ip "localhost:*""#.to_owned())) {
        profile.allow(LISTEN, &[format!("(local {address})")]);
        // By the remote end: every connection has a local one.
        profile.allow("network-outbound", &[format!("(remote {address})")]);
    }
    unix_sockets(profile, policy)
}

/// Seatbelt knows a socket by its path alone, not by who listens. So a command's own sockets live
/// in the private folder, and none of the host's may get there.
fn unix_sockets(profile: &mut Profile, policy: &Policy) -> Result<(), Refusal> {
    const PRIVATE: &str = r#"(subpath (param "PRIVATE"))"#;
    // A folder from another writable place could be moved in with a host's socket inside it.
    let has_other_folders =
        policy.fallback() == Access::Write || !policy.writable_roots().is_empty();
    let own = if has_other_folders { r#"(regex (param "PRIVATE_ENTRIES"))"# } else { PRIVATE };
    let mut open = vec![own.to_owned()];
    for socket in policy.unix_sockets() {
        open.push(profile.literal(socket)?);
    }
    let at = |end: &str| -> Vec<_> {
        open.iter().map(|place| format!("({end} unix-socket {place})")).collect()
    };
    profile.allow(LISTEN, &at("local"));
    profile.allow("network-outbound", &at("remote"));

    let elsewhere: Vec<_> = open.iter().map(|place| format!("(require-not {place})")).collect();
    let others = format!("(require-all (vnode-type SOCKET) {})", elsewhere.join(" "));
    profile.deny("file-write-unlink file-link", &[others]);
    Ok(())
}
