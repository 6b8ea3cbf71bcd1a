//! Everything that leads through a closed network: the proxy, forwarded ports and published ones.
//!
//! It stays outside the walls. A launcher hands it the sandbox's [`Loopback`] and gets the
//! command's variables, and opens it once the walls stand. Until then it starts no thread, so the
//! launcher may fork again for another backend.

mod loopback;
mod post;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::sync::{Arc, Mutex};

use pinfold_policy::{Denial, Grants, Host, HostPattern, Network, Policy, Site};
use pinfold_proxy::{Folder, Observer, Settings, Token, Upstream};

pub(crate) use self::loopback::*;
use self::post::Post;
use crate::{Refusal, lock};

/// Dropping it closes its ports and ends their connections.
pub struct Gateway {
    site: Site,
    observer: Option<Arc<dyn Observer>>,
    hosts_can_change: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    network: Network,
    published: Vec<u16>,
    post: Option<Post>,
    generation: u64,
}

/// What a command needs in order to use the gateway.
pub(crate) struct Outfit {
    /// Its whole environment.
    pub variables: Vec<(OsString, OsString)>,
    #[cfg_attr(not(target_os = "macos"), allow(dead_code, reason = "only Seatbelt names it"))]
    pub proxy_port: Option<u16>,
}

impl Gateway {
    /// Credentials and the upstream proxy come from the `site`. It allows nothing, and starts nothing.
    pub fn new(site: Site, observer: Option<Arc<dyn Observer>>) -> Self {
        Self { site, observer, hosts_can_change: true, state: Mutex::default() }
    }

    /// For a single command. It prepares nothing for hosts that its policy does not allow.
    pub fn with_fixed_hosts(self) -> Self {
        Self { hosts_can_change: false, ..self }
    }

    /// Refuses what no backend can give.
    pub fn check(network: &Network, grants: &Grants) -> Result<(), Refusal> {
        let forwarded = network.forwarded_ports();
        if let Some(port) = grants.published_ports.iter().find(|port| forwarded.contains_key(port))
        {
            Err(Refusal::new(
                format!(
                    "port {port} is both published and forwarded, which would lead in a circle"
                ),
                "Keep --publish for a server inside the sandbox, or --allow-host for one outside",
            ))
        } else if !grants.credentials.is_empty() && !matches!(network, Network::Managed { .. }) {
            Err(Refusal::new(
                format!(
                    "--credential needs the proxy, and there is none with the network {network}"
                ),
                "Use a sandbox with `--allow-host '*'`, or hand over the real value with --env",
            ))
        } else {
            Ok(())
        }
    }

    /// For walls that cannot put the proxy in front of a loopback port. A credential for one then
    /// sends all of loopback to the proxy, which keeps commands from their own servers.
    pub(crate) fn check_without_redirection(grants: &Grants) -> Result<(), Refusal> {
        let serves = grants.local_binding || !grants.published_ports.is_empty();
        if serves && !ports_with_credentials(grants).is_empty() {
            return Err(Refusal::new(
                "--credential for a loopback port sends all of loopback to the proxy, which does \
                 not lead to a command's own servers",
                "Remove --allow-local-binding and --publish, or hand over the real value with --env",
            ));
        }
        Ok(())
    }

    /// Sets the hosts and the ports, also for commands that are running. Whatever could not be
    /// opened is tried again next time.
    pub fn apply(&self, network: &Network, grants: &Grants) -> Result<(), Refusal> {
        let State { network: rules, published, post, .. } = &mut *lock(&self.state);
        if *network == Network::Open {
            // Such commands go without it, and widen nothing for the others. Their servers take the
            // host's ports themselves.
            published.retain(|port| !grants.published_ports.contains(port));
        } else {
            *rules = match network {
                Network::Off => Network::Managed { allow: Vec::new(), deny: Vec::new() },
                managed => managed.clone(),
            };
            published.clone_from(&grants.published_ports);
        }
        match post.as_mut().filter(|post| post.is_open()) {
            Some(post) => post.adjust(rules, published).and(post.open()),
            None => Ok(()),
        }
    }

    /// Goes up when the variables of the walls that stand have stopped working.
    pub fn generation(&self) -> u64 {
        lock(&self.state).generation
    }

    /// Why commands do not reach the host's server on this loopback port, if there is such a server.
    pub fn denial_of_port(&self, port: u16) -> Option<Denial> {
        let State { network, published, post, .. } = &*lock(&self.state);
        let denial = network.decide(&Host::localhost(), Some(port)).err()?;
        let is_the_hosts = !published.contains(&port) && post.as_ref()?.host_serves(port);
        is_the_hosts.then_some(denial)
    }

    pub(crate) fn required(gateway: Option<&Self>) -> Result<&Self, Refusal> {
        gateway.ok_or_else(|| {
            Refusal::new("this sandbox has no proxy", "Remove --allow-host and --publish")
        })
    }

    /// Whether the user's own proxy, if they have one, can be chained through.
    pub(crate) fn has_usable_upstream(&self) -> bool {
        Upstream::from_variables(|name| self.site.variable(name)?.to_str()).is_ok()
    }

    /// Listens for the commands of `policy`. `folder` is called if the proxy has files for them.
    pub(crate) fn outfit(
        &self,
        policy: &Policy,
        loopback: Arc<dyn Loopback>,
        folder: impl FnOnce() -> io::Result<Folder>,
    ) -> Result<Outfit, Refusal> {
        let State { network, published, post, generation } = &mut *lock(&self.state);
        let has_served = *generation > 0 || post.as_ref().is_some_and(Post::is_open);
        // One that never opened belongs to walls that failed, and perhaps to their network.
        if let Some(old) = post.take_if(|post| !post.is_open() || !post.fits(policy, &*loopback)) {
            *generation += u64::from(old.is_open());
        }
        let post = match post {
            Some(post) => post,
            None => post.insert(Post::new(self.settings(policy, &*loopback)?, policy, loopback)),
        };
        // A port that a command's own server has is no reason to keep the next command from running.
        if let Err(refusal) = post.adjust(network, published)
            && !(has_served && post.has_published(published))
        {
            return Err(refusal);
        }
        post.outfit(policy, published, folder)
    }

    /// Starts to answer on whatever listens.
    pub(crate) fn open(&self) -> Result<(), Refusal> {
        lock(&self.state).post.as_mut().map_or(Ok(()), Post::open)
    }

    fn settings(&self, policy: &Policy, loopback: &dyn Loopback) -> Result<Settings, Refusal> {
        let mut settings = match policy.network() {
            Network::Off => Settings::new(Network::Off),
            _ => Settings::for_policy(policy, &self.site).map_err(|error| {
                let text = error.to_string();
                let (condition, way_out) = text.split_once("; ").unwrap_or((&text, "mend that"));
                let (first, rest) = way_out.split_at(way_out.ceil_char_boundary(1));
                Refusal::new(condition, first.to_uppercase() + rest)
            })?,
        };
        if !self.hosts_can_change {
            settings.drop_tokens_of_closed_registries();
        }
        settings.token = (!loopback.is_private()).then(Token::random);
        settings.voucher = loopback.voucher();
        settings.observer.clone_from(&self.observer);
        Ok(settings)
    }
}

/// The ports of the host's loopback that get a credential.
fn ports_with_credentials(grants: &Grants) -> BTreeSet<u16> {
    let patterns = grants.credentials.values().filter_map(|host| host.parse().ok());
    let port = |pattern: HostPattern| pattern.host()?.is_localhost().then(|| pattern.port())?;
    patterns.filter_map(port).collect()
}
