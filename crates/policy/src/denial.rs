//! What was denied, by which rule, and how to allow it.

use std::fmt;

use pinfold_paths::{Convention, PathUri};
use serde::{Deserialize, Serialize};

use crate::{Access, Network, Origin, Policy, git, gpu, hosts};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Denial {
    pub access: Attempt,
    /// An absolute path, or `host:port`.
    pub target: String,
    pub rule: String,
    /// The narrowest flag that would allow it, or else what to change.
    pub grant: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Attempt {
    Read,
    Write,
    Connect,
}

impl Denial {
    /// A connection to `host:port` that the closed network stopped.
    pub fn of_address(address: impl fmt::Display) -> Self {
        let target = address.to_string();
        let grant = hosts::grant_for(&target);
        Self { access: Attempt::Connect, target, rule: "the network is off".to_owned(), grant }
    }

    /// A connection to one of the host's Unix sockets.
    pub fn of_socket(path: &PathUri) -> Self {
        let (rule, grant) =
            ("a socket outside the sandbox".to_owned(), flag("allow-unix-socket", path));
        Self { access: Attempt::Connect, target: path.to_string(), rule, grant }
    }
}

impl Policy {
    /// A connection to `host:port` that the walls stopped, not the proxy.
    pub fn denial_of_connection(&self, address: impl fmt::Display) -> Denial {
        let denial = Denial::of_address(address);
        let host = crate::Host::parse(crate::host_and_port(&denial.target).0);
        let (rule, grant) = match self.network {
            Network::Off | Network::Open => return denial,
            _ if host.is_some_and(|it| it.is_localhost()) => ("not a forwarded port", denial.grant),
            _ => ("it went round the proxy that $ALL_PROXY names", "--allow-network".to_owned()),
        };
        Denial { rule: rule.to_owned(), grant, ..denial }
    }

    /// Why `path` cannot be read or written, unless it can.
    pub fn denial(&self, path: &PathUri, wanted: Access) -> Option<Denial> {
        let decision = self.decide(path);
        (decision.access < wanted).then(|| self.explain(path, wanted, decision.origin, path))
    }

    /// Why the name `path` cannot be made, removed or renamed, unless it can.
    pub fn denial_of_name(&self, path: &PathUri) -> Option<Denial> {
        if self.may_change_name(path) {
            return None;
        }
        let folder = path.parent()?;
        let around = self.decide(&folder);
        if around.access != Access::Write {
            return Some(self.explain(path, Access::Write, around.origin, &folder));
        }
        self.denial(path, Access::Write).or_else(|| {
            let mut kept = self.boundaries().filter(|(_, rule)| rule.access != Access::Write);
            let (inner, rule) = kept.find(|(inner, _)| path.contains(inner))?;
            let denial = self.explain(path, Access::Write, &rule.origin, inner);
            Some(Denial { rule: format!("it holds {inner}: {}", denial.rule), ..denial })
        })
    }

    fn explain(
        &self,
        target: &PathUri,
        wanted: Access,
        origin: &Origin,
        to_open: &PathUri,
    ) -> Denial {
        let (access, name) = match wanted {
            Access::Write => (Attempt::Write, "write"),
            Access::Read | Access::Deny => (Attempt::Read, "read"),
        };
        // A grant on the same path would lose to the user's stricter rule.
        let outranked = self.rules.contains_key(to_open) || self.globs.matching(to_open).is_some();
        let grant = match origin {
            Origin::User(source) if outranked => format!("remove the rule given by {source}"),
            Origin::User(_) => flag(name, to_open),
            _ if target.to_native().is_ok_and(|path| gpu::is_gpu_node(&path)) => {
                "--allow-gpu".to_owned()
            }
            Origin::Outside | Origin::Unlisted | Origin::Repository
                if self.git_grant_opens(target) =>
            {
                "--allow-git".to_owned()
            }
            Origin::Outside => {
                flag(name, self.shared_cache_around(target).as_ref().unwrap_or(to_open))
            }
            _ => flag(name, to_open),
        };
        Denial { access, target: target.to_string(), rule: origin.to_string(), grant }
    }

    fn git_grant_opens(&self, path: &PathUri) -> bool {
        let mut below = self.git_folders.iter().filter_map(|folder| path.segments_below(folder));
        // Windows refuses the grant.
        path.convention() == Convention::Posix
            && !self.grants.git
            && below.any(|names| !git::stays_read_only(&names.collect::<Vec<_>>()))
    }
}

/// A flag with a path, quoted if a shell would need that.
fn flag(name: &str, path: &PathUri) -> String {
    format!("--{name} {}", crate::quoted(&path.to_string()))
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attempt = match self.access {
            Attempt::Read => "read of",
            Attempt::Write => "write to",
            Attempt::Connect => "connection to",
        };
        write!(
            f,
            "Sandbox denied {attempt} {} ({}). To allow: {}",
            self.target, self.rule, self.grant
        )
    }
}
