//! What a policy's grants take of the offline account's closed loopback.

use std::collections::{BTreeMap, BTreeSet};

use pinfold_policy::Policy;

use super::filters;
use crate::windows::identity::{Opening, Sid};
use crate::{Gateway, Refusal};

/// The groups that stay enabled in the token, from those that set-up has `made`.
pub(super) fn plan(
    policy: &Policy,
    made: &BTreeMap<Opening, Sid>,
) -> Result<Vec<(Opening, Sid)>, Refusal> {
    let grants = policy.grants();
    Gateway::check_without_redirection(grants)?;
    let forwarded = policy.network().forwarded_ports().into_keys().map(Opening::Connect);
    let published = grants.published_ports.iter().copied().flat_map(Opening::of_port);
    let mut wanted: BTreeSet<_> = forwarded.chain(published).collect();
    if let Some(blocked) = wanted.iter().find_map(|it| filters::why_blocked(it.port()?)) {
        return Err(Refusal::new(blocked, "Use another port, or `--allow-network`"));
    }
    if grants.local_binding {
        wanted = [Opening::Loopback].into();
    }

    let missing: Vec<_> = wanted.iter().filter(|it| !made.contains_key(it)).collect();
    if let Some(first) = missing.first() {
        let ports: BTreeSet<_> = missing.iter().filter_map(|it| it.port()).collect();
        let flags: String = ports.iter().map(|port| format!(" --port {port}")).collect();
        return Err(Refusal::new(
            format!("only an administrator can add the filter that lets a command {first}"),
            format!("Run `pinfold sandbox setup{flags}` once"),
        ));
    }
    Ok(wanted.into_iter().map(|opening| (opening, made[&opening].clone())).collect())
}
