//! Plans a Seatbelt profile.
//!
//! Among the rules for one operation the last that matches wins, and they all come before the
//! rules for its family: `file-write-unlink` before `file-write*`. The profile means the same with
//! or without that second clause.

pub(super) mod certificates;
mod files;
mod network;
mod patterns;
mod profile;
#[cfg(test)]
mod tests;

use std::fmt;

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Access, Network, Policy};

use self::profile::Profile;
use crate::{Backend, Gateway, Refusal};

/// macOS 12, the first whose profiles can filter `fcntl`.
const OLDEST_DARWIN: u32 = 21;
/// The profile travels as arguments, which with the environment may take up 1 MiB.
const MAX_PROFILE_BYTES: usize = 512 * 1024;
/// The file in which `/usr/bin/git`, `cc`, `python3` and their kin remember where the real programs
/// are, and the variable that moves it.
pub(super) const TOOL_CACHE: &str = "xcrun_db";

/// What the probes found on a Mac.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacosHost {
    /// The kernel's major version.
    pub darwin: u32,
    pub has_sandbox_exec: bool,
    /// Whether pinfold itself runs under Seatbelt.
    pub is_sandboxed: bool,
    /// The terminal device that the command inherits.
    pub terminal: Option<PathUri>,
    /// The files of trusted certificates, best first.
    pub certificates: Vec<PathUri>,
}

impl MacosHost {
    pub fn typical() -> Self {
        let systems = certificates::BUNDLES.last();
        Self {
            darwin: 24,
            has_sandbox_exec: true,
            is_sandboxed: false,
            terminal: None,
            certificates: systems
                .into_iter()
                .flat_map(|it| PathUri::from_spelling(Convention::Posix, it))
                .collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacosPlan {
    profile: Profile,
    /// Variables that lead into the sandbox's private folder, each with what follows its path.
    pub(super) private_variables: Vec<(&'static str, &'static str)>,
    pub(super) needs_proxy: bool,
    /// The file that stands in for the system's certificate service behind the proxy.
    certificates: Option<PathUri>,
}

/// The parameters that differ for each launch.
pub struct Instance<'a> {
    /// Marks this sandbox's processes, and its entries in the system log.
    pub tag: &'a str,
    /// A new folder in `/private/var/tmp`.
    pub private_folder: &'a str,
    pub proxy_port: Option<u16>,
}

impl MacosPlan {
    pub fn backend(&self) -> Backend {
        Backend::Seatbelt
    }

    /// What `sandbox-exec` takes before the command.
    pub fn arguments(&self, instance: &Instance) -> Result<Vec<String>, Refusal> {
        if self.needs_proxy && instance.proxy_port.is_none() {
            return Err(Refusal::new("this sandbox has no proxy", "Remove --allow-host"));
        }
        let mut parameters = vec![
            ("TAG".to_owned(), instance.tag.to_owned()),
            ("PRIVATE".to_owned(), instance.private_folder.to_owned()),
            ("PRIVATE_ENTRIES".to_owned(), patterns::entries_of(instance.private_folder)),
        ];
        let proxy = instance.proxy_port.map(|port| format!("localhost:{port}"));
        parameters.extend(proxy.map(|address| ("PROXY".to_owned(), address)));
        parameters.extend(self.profile.parameters());
        let definitions = parameters.iter().map(|(name, value)| format!("-D{name}={value}"));
        let text = ["-p".to_owned(), self.profile.text().to_owned()];
        Ok(text.into_iter().chain(definitions).chain(["--".to_owned()]).collect())
    }
}

pub fn plan(policy: &Policy, host: &MacosHost) -> Result<MacosPlan, Refusal> {
    check_host(policy, host)?;
    check_expressible(policy)?;
    let mut profile = Profile::default();
    profile.append(include_str!("base.sb"));
    files::plan(&mut profile, policy, host)?;
    network::plan(&mut profile, policy)?;
    if policy.grants().gpu {
        profile.append(include_str!("gpu.sb"));
    }
    if profile.size() > MAX_PROFILE_BYTES {
        return Err(Refusal::new(
            format!("the Seatbelt profile would be over {} KiB", MAX_PROFILE_BYTES / 1024),
            "Deny whole folders instead of the many files in them, or use a smaller workspace",
        ));
    }
    let mut private_variables = vec![("XDG_RUNTIME_DIR", ""), (TOOL_CACHE, "/xcrun_db")];
    if policy.needs_private_tmp() {
        // zsh keeps here-documents below the last.
        private_variables.extend([("TMPDIR", ""), ("TMPPREFIX", "/zsh")]);
    }
    Ok(MacosPlan {
        profile,
        private_variables,
        needs_proxy: matches!(policy.network(), Network::Managed { .. }),
        certificates: host
            .certificates
            .iter()
            .find(|it| policy.access(it) == Access::Read)
            .cloned(),
    })
}

fn check_host(policy: &Policy, host: &MacosHost) -> Result<(), Refusal> {
    if policy.workspace().convention() != Convention::Posix {
        Err(Refusal::new(
            format!("{} is not a macOS path", policy.workspace()),
            "Name a folder on this machine",
        ))
    } else if host.is_sandboxed {
        Err(Refusal::new(
            "pinfold is already inside a Seatbelt sandbox, and those cannot nest",
            "Run it outside, or choose `--sandbox danger-full-access` to rely on the outer one",
        ))
    } else if host.darwin < OLDEST_DARWIN {
        Err(Refusal::new(
            "this version of macOS cannot enforce the profile",
            "Use macOS 12 or later",
        ))
    } else if !host.has_sandbox_exec {
        Err(Refusal::new("/usr/bin/sandbox-exec is missing", "It is part of macOS; reinstall that"))
    } else {
        Ok(())
    }
}

fn check_expressible(policy: &Policy) -> Result<(), Refusal> {
    Gateway::check_without_redirection(policy.grants())?;
    let limits = policy.limits();
    if limits.memory_bytes.is_some() {
        Err(Refusal::of_flag("macOS", "--memory", "it limits each process, and never a tree"))
    } else if limits.max_processes.is_some() {
        let reason = "it counts all of a user's processes, and never a tree";
        Err(Refusal::of_flag("macOS", "--max-processes", reason))
    } else {
        Ok(())
    }
}

impl fmt::Display for MacosPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "backend: {}\nparameters:", self.backend())?;
        writeln!(f, "  TAG = a random name")?;
        let variables: Vec<_> = self.private_variables.iter().map(|(name, _)| *name).collect();
        writeln!(f, "  PRIVATE = a new folder, for ${}", variables.join(", $"))?;
        writeln!(f, "  PRIVATE_ENTRIES = a pattern for the names in it")?;
        if self.needs_proxy {
            writeln!(
                f,
                "  PROXY = a free port of the host's loopback, where the proxy demands a token"
            )?;
        }
        self.profile
            .parameters()
            .try_for_each(|(name, value)| writeln!(f, "  {name} = {value}"))?;
        writeln!(f, "seatbelt profile:")?;
        self.profile.text().lines().try_for_each(|line| match line {
            "" => writeln!(f),
            line => writeln!(f, "  {line}"),
        })
    }
}
