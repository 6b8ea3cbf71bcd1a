//! What the user asked for, before it meets a machine.
//!
//! A profile is plain data, and its paths are still as the user spelt them, so it can travel to
//! another machine and be resolved there.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What a command may do with a path. Stricter levels sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Deny,
    Read,
    Write,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Deny => "deny",
            Self::Read => "read",
            Self::Write => "write",
        })
    }
}

/// A built-in profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltIn {
    ReadOnly,
    Workspace,
    NoWrites,
    WritesOnly,
    DangerFullAccess,
}

impl BuiltIn {
    pub const ALL: [Self; 5] =
        [Self::ReadOnly, Self::Workspace, Self::NoWrites, Self::WritesOnly, Self::DangerFullAccess];

    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => ":read-only",
            Self::Workspace => ":workspace",
            Self::NoWrites => ":no-writes",
            Self::WritesOnly => ":writes-only",
            Self::DangerFullAccess => ":danger-full-access",
        }
    }

    pub(crate) fn writes_workspace(self) -> bool {
        matches!(self, Self::Workspace | Self::WritesOnly)
    }

    pub(crate) fn hides_secrets(self) -> bool {
        matches!(self, Self::ReadOnly | Self::Workspace)
    }
}

/// Everything that a user can say about a sandbox.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// What to call it in messages.
    pub name: String,
    /// The profile that it extends. With none, a command reads only what `files` lists.
    pub base: Option<BuiltIn>,
    /// Workspace roots besides the working folder. Each must exist.
    pub extra_roots: Vec<String>,
    pub files: Vec<FileRule>,
    /// Keeps `/tmp` out of the folders that the base profile writes.
    pub exclude_slash_tmp: bool,
    /// Keeps `$TMPDIR` out of the folders that the base profile writes.
    pub exclude_tmpdir: bool,
    pub network: Network,
    /// The hosts that no approval may open. Unlike `network`, it keeps them while that is off.
    pub denied_hosts: Vec<String>,
    pub grants: Grants,
    pub environment: EnvironmentFilter,
    pub limits: Limits,
}

impl Profile {
    pub fn built_in(base: BuiltIn) -> Self {
        let network = if base.hides_secrets() { Network::Off } else { Network::Open };
        Self { name: base.name().to_owned(), base: Some(base), network, ..Self::default() }
    }

    /// The same, with no file writable.
    pub fn without_writes(&self) -> Self {
        let mut profile = self.clone();
        profile.base = self.base.map(|base| match base {
            BuiltIn::NoWrites | BuiltIn::WritesOnly => BuiltIn::NoWrites,
            BuiltIn::ReadOnly | BuiltIn::Workspace | BuiltIn::DangerFullAccess => BuiltIn::ReadOnly,
        });
        profile.files.iter_mut().for_each(|rule| rule.access = rule.access.min(Access::Read));
        profile.grants.git = false;
        if profile != *self {
            profile.name = format!("{}, read-only", self.name);
        }
        profile
    }
}

/// One of the user's file rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileRule {
    pub anchor: Anchor,
    /// A path below the anchor, or empty for the anchor itself. It may be absolute or start with
    /// `~`. In a `Deny` rule it may be a glob.
    pub path: String,
    pub access: Access,
    /// Where the user wrote it, such as `--deny` or `permissions.dev.filesystem`.
    pub source: String,
}

/// What a rule's path is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    WorkingFolder,
    /// The working folder and each extra root.
    WorkspaceRoots,
    /// The whole file system.
    Root,
    /// The system folders that programs need in order to start.
    Minimal,
    Tmpdir,
    SlashTmp,
}

/// What a command can reach outside the sandbox.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    #[default]
    Off,
    /// Only these `HOST[:PORT]` patterns, through the proxy.
    Managed {
        allow: Vec<String>,
        deny: Vec<String>,
    },
    Open,
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => write!(f, "off"),
            Self::Open => write!(f, "open"),
            Self::Managed { allow, deny } => {
                write!(f, "only {}", allow.join(", "))?;
                if deny.is_empty() { Ok(()) } else { write!(f, ", and never {}", deny.join(", ")) }
            }
        }
    }
}

/// Narrow openings that are not a file rule or a host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grants {
    pub git: bool,
    /// Whether plain git calls get the git grant although hooks or filters would run with it.
    pub git_hooks: bool,
    pub ssh_agent: bool,
    pub gpu: bool,
    /// Listening on loopback, where the platform has no private one.
    pub local_binding: bool,
    pub unix_sockets: Vec<String>,
    pub published_ports: Vec<u16>,
    /// The `HOST[:PORT]` that may receive each variable's real value.
    pub credentials: BTreeMap<String, String>,
}

/// Bounds on a command's whole process tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub timeout: Option<Duration>,
    pub memory_bytes: Option<u64>,
    pub max_processes: Option<u32>,
}

/// Which variables a command starts with. The steps apply in the order of the fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnvironmentFilter {
    pub inherit: Inherit,
    pub ignore_default_excludes: bool,
    /// The providers' key variables, which join the default excludes.
    pub provider_keys: Vec<String>,
    pub exclude: Vec<String>,
    pub set: BTreeMap<String, String>,
    pub include_only: Vec<String>,
    /// Variables granted by name, with a value of their own or else the host's.
    pub granted: BTreeMap<String, Option<String>>,
    /// Whether the agent's shell runs its profile.
    pub use_profile: bool,
    /// Whether, failing that, it starts from a snapshot of what its profile sets up.
    pub snapshot: bool,
}

/// The variables that the filter starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Inherit {
    #[default]
    All,
    Core,
    None,
}
