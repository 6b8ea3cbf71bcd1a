//! One opening that the agent can ask the user for.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Access, Anchor, BuiltIn, FileRule, Limits, Network, Profile};

/// What a granted file rule gives as its source.
pub(crate) const APPROVED: &str = "your approval";

/// It is shown as the flag that does the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Write(String),
    Read(String),
    Git,
    /// Lets plain git calls keep their grant where hooks or filters run. No flag gives it.
    GitHooks,
    Host(String),
    Network,
    SshAgent,
    UnixSocket(String),
    LocalBinding,
    Publish(u16),
    Gpu,
    Variable(String),
    Credential {
        variable: String,
        host: String,
    },
}

/// What the user may be offered for a grant that somebody wants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    /// The profile allows it as it is.
    Held,
    /// The grant has its real path. The caution says what it opens, if that is a secret or a lot.
    Offer { grant: Grant, caution: Option<String>, makes_folder: bool },
    /// It cannot be given, for this reason.
    Never(String),
}

impl Profile {
    pub fn grant(&mut self, grant: &Grant) {
        fn add<T: Clone + PartialEq>(list: &mut Vec<T>, item: &T) {
            if !list.contains(item) {
                list.push(item.clone());
            }
        }
        match grant {
            Grant::Write(path) => self.grant_file(path, Access::Write),
            Grant::Read(path) => self.grant_file(path, Access::Read),
            Grant::Git => self.grants.git = true,
            Grant::GitHooks => self.grants.git_hooks = true,
            Grant::Host(host) => match &mut self.network {
                Network::Open => {}
                Network::Managed { allow, .. } => add(allow, host),
                off => {
                    let (allow, deny) = (vec![host.clone()], self.denied_hosts.clone());
                    *off = Network::Managed { allow, deny };
                }
            },
            Grant::Network if self.denied_hosts.is_empty() => self.network = Network::Open,
            Grant::Network => self.grant(&Grant::Host("*".to_owned())),
            Grant::SshAgent => self.grants.ssh_agent = true,
            Grant::UnixSocket(path) => add(&mut self.grants.unix_sockets, path),
            Grant::LocalBinding => self.grants.local_binding = true,
            Grant::Publish(port) => add(&mut self.grants.published_ports, port),
            Grant::Gpu => self.grants.gpu = true,
            Grant::Variable(name) => _ = self.environment.granted.entry(name.clone()).or_default(),
            Grant::Credential { variable, host } => {
                self.grants.credentials.insert(variable.clone(), host.clone());
                self.grant(&Grant::Host(host.clone()));
            }
        }
    }

    /// Of two rules on one path the stricter wins, so an earlier grant is raised in place.
    fn grant_file(&mut self, path: &str, access: Access) {
        match self.files.iter_mut().find(|rule| rule.source == APPROVED && rule.path == path) {
            Some(rule) => rule.access = rule.access.max(access),
            None => self.files.push(FileRule {
                anchor: Anchor::WorkingFolder,
                path: path.to_owned(),
                access,
                source: APPROVED.to_owned(),
            }),
        }
    }

    /// Whether it is meant to leave the workspace as it is.
    pub fn is_read_only(&self) -> bool {
        match self.base {
            Some(base) => matches!(base, BuiltIn::ReadOnly | BuiltIn::NoWrites),
            None => self.files.iter().all(|it| it.access != Access::Write || it.source == APPROVED),
        }
    }

    /// The same with no sandbox. Fails with the user's own restriction that this would override.
    pub fn unsandboxed(&self) -> Result<Self, String> {
        if let Some(rule) = self.files.iter().find(|rule| rule.access == Access::Deny) {
            return Err(format!("the rule that denies {} ({})", quoted(&rule.path), rule.source));
        }
        if let Some(host) = self.denied_hosts.first() {
            return Err(format!("the rule that denies the host {host}"));
        }
        if (Limits { timeout: None, ..self.limits }) != Limits::default() {
            return Err("the limit on memory or processes".to_owned());
        }
        let (environment, limits) = (self.environment.clone(), self.limits);
        Ok(Self { environment, limits, ..Self::built_in(BuiltIn::DangerFullAccess) })
    }
}

/// In quotes, if a shell would need them.
pub fn quoted(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "/._-+:@=".contains(c)) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(path) => write!(f, "--write {}", quoted(path)),
            Self::Read(path) => write!(f, "--read {}", quoted(path)),
            Self::Git => f.write_str("--allow-git"),
            Self::GitHooks => f.write_str("plain git commands that run hooks or filters"),
            Self::Host(host) => write!(f, "--allow-host {}", quoted(host)),
            Self::Network => f.write_str("--allow-network"),
            Self::SshAgent => f.write_str("--allow-ssh-agent"),
            Self::UnixSocket(path) => write!(f, "--allow-unix-socket {}", quoted(path)),
            Self::LocalBinding => f.write_str("--allow-local-binding"),
            Self::Publish(port) => write!(f, "--publish {port}"),
            Self::Gpu => f.write_str("--allow-gpu"),
            Self::Variable(name) => write!(f, "--env {name}"),
            Self::Credential { variable, host } => write!(f, "--credential {variable}={host}"),
        }
    }
}
