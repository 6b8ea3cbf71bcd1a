//! Plans the walls for Linux.

pub(super) mod bubblewrap;
pub(super) mod filter;
pub(super) mod landlock;
pub(super) mod supervision;
#[cfg(test)]
mod tests;
pub(super) mod view;

use std::fmt;

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Network, Policy};
use serde::{Deserialize, Serialize};

use self::bubblewrap::{Gaps, Invocation};
use self::filter::Filter;
use self::landlock::Ruleset;
use self::supervision::Supervision;
use self::view::Step;
use crate::{Backend, Options, Refusal};

/// In the order in which they are tried.
pub(super) const BACKENDS: [Backend; 3] =
    [Backend::Namespaces, Backend::Bubblewrap, Backend::Landlock];

/// What the probes found on a Linux machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinuxHost {
    /// The Landlock level that the kernel reports, or 0 without it.
    pub landlock: u32,
    pub is_root: bool,
    pub is_wsl1: bool,
    /// Whether a standard stream is a file that is open only for reading.
    pub reads_a_file: bool,
    /// The terminal device that the command inherits.
    pub terminal: Option<PathUri>,
    /// Whether the walls are a thread's, which must share one loopback with its others.
    pub for_a_thread: bool,
    /// What attempts have shown not to work here, and why.
    pub lacks: Vec<(Facility, Refusal)>,
}

/// Something that a host can withhold, which shows only when it is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Facility {
    Backend(Backend),
    Supervisor,
}

impl LinuxHost {
    pub fn typical() -> Self {
        Self {
            landlock: landlock::NEWEST_LEVEL_USED,
            is_root: false,
            is_wsl1: false,
            reads_a_file: false,
            terminal: None,
            for_a_thread: false,
            lacks: Vec::new(),
        }
    }

    pub(crate) fn offers(&self, facility: Facility) -> Result<(), Refusal> {
        let lack = self.lacks.iter().find(|(lacking, _)| *lacking == facility);
        lack.map_or(Ok(()), |(_, refusal)| Err(refusal.clone()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinuxPlan {
    pub(super) backend: Backend,
    /// Whether the command gets a network namespace.
    pub(super) private_network: bool,
    /// Whether anything leads into or out of the closed network.
    pub(super) has_gateway: bool,
    /// How to turn a copy of the host's mounts into what the command sees.
    pub(super) view: Vec<Step>,
    /// How `bwrap` makes that view, if it does.
    pub(super) bwrap: Option<Invocation>,
    pub(super) tmpdir: Tmpdir,
    pub(super) ruleset: Ruleset,
    /// Holds for init too.
    pub(super) filter: Filter,
    pub(super) supervision: Option<Supervision>,
}

/// Where the command's `$TMPDIR` comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tmpdir {
    /// The policy lets it write the usual one.
    Inherited,
    InView(PathUri),
    /// A new folder on the host, which is removed afterwards.
    Scratch,
}

impl LinuxPlan {
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Whether the command has namespaces, and with them mounts, processes and devices of its own.
    pub(super) fn has_view(&self) -> bool {
        self.backend != Backend::Landlock
    }
}

/// What each part of a plan is made from.
struct Brief<'a> {
    policy: &'a Policy,
    host: &'a LinuxHost,
    has_view: bool,
    log_denials: bool,
    /// `None` unless `bwrap` makes the view.
    gaps: Option<&'a Gaps>,
}

impl Brief<'_> {
    fn network_is_closed(&self) -> bool {
        *self.policy.network() != Network::Open
    }
}

pub fn plan(policy: &Policy, host: &LinuxHost, options: &Options) -> Result<LinuxPlan, Refusal> {
    check_host(policy, host)?;
    if let Some(backend) = options.backend {
        return plan_for(backend, policy, host, options);
    }
    let mut refusals: Vec<Refusal> = Vec::new();
    for backend in BACKENDS {
        match plan_for(backend, policy, host, options) {
            Ok(plan) => return Ok(plan),
            Err(refusal) if refusals.contains(&refusal) => {}
            Err(refusal) => refusals.push(refusal),
        }
    }
    let conditions: Vec<_> = refusals.iter().map(|refusal| refusal.condition.as_str()).collect();
    Err(Refusal::new(conditions.join("; and "), &refusals[0].way_out))
}

fn plan_for(
    backend: Backend,
    policy: &Policy,
    host: &LinuxHost,
    options: &Options,
) -> Result<LinuxPlan, Refusal> {
    host.offers(Facility::Backend(backend))?;
    let has_view = backend != Backend::Landlock;
    let view = if has_view { view::plan(policy, host) } else { Vec::new() };
    let gaps =
        (backend == Backend::Bubblewrap).then(|| Gaps::find(policy, host, &view)).transpose()?;
    let gaps = gaps.as_ref();
    let brief = Brief { policy, host, has_view, log_denials: options.log_denials, gaps };
    let private_network = has_view && brief.network_is_closed();
    let supervision = Supervision::plan(&brief)?;
    Ok(LinuxPlan {
        backend,
        private_network,
        has_gateway: matches!(policy.network(), Network::Managed { .. })
            || private_network && !policy.grants().published_ports.is_empty(),
        bwrap: gaps.map(|gaps| Invocation::plan(&brief, &view, gaps)).transpose()?,
        view,
        tmpdir: match policy.needs_private_tmp() {
            false => Tmpdir::Inherited,
            true if has_view => Tmpdir::InView(fixed(view::PRIVATE_TMP)),
            true => Tmpdir::Scratch,
        },
        ruleset: Ruleset::for_command(&brief, supervision.as_ref()),
        filter: Filter::for_all(&brief, supervision.is_some()),
        supervision,
    })
}

fn check_host(policy: &Policy, host: &LinuxHost) -> Result<(), Refusal> {
    let (proc, dev) = (fixed("/proc"), fixed("/dev"));
    let on_kernel_folder = policy
        .rules()
        .find(|(path, rule)| rule.origin.is_user() && (proc.contains(path) || **path == dev));
    if policy.workspace().convention() != Convention::Posix {
        Err(Refusal::new(
            format!("{} is not a Linux path", policy.workspace()),
            "Name a folder on this machine",
        ))
    } else if host.is_wsl1 {
        Err(Refusal::new(
            "WSL1 has no Linux kernel to enforce a sandbox",
            "Convert with `wsl --set-version DISTRO 2`",
        ))
    } else if host.landlock == 0 {
        Err(Refusal::new(
            "this kernel does not offer Landlock",
            "Use Linux 5.13 or later, with `landlock` in the `lsm=` boot parameter",
        ))
    } else if let Some((path, _)) = on_kernel_folder {
        Err(Refusal::new(
            format!("the sandbox decides what {path} holds, and a rule cannot change that"),
            "Remove that rule",
        ))
    } else {
        Ok(())
    }
}

/// One of the planner's own paths.
pub(super) fn fixed(path: &str) -> PathUri {
    PathUri::from_spelling(Convention::Posix, path).expect("the planner's paths are absolute")
}

impl fmt::Display for LinuxPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "backend: {}", self.backend)?;
        match &self.tmpdir {
            Tmpdir::Inherited => {}
            Tmpdir::InView(path) => writeln!(f, "TMPDIR: {path}")?,
            Tmpdir::Scratch => writeln!(f, "TMPDIR: a new folder, removed afterwards")?,
        }
        if self.has_gateway {
            writeln!(
                f,
                "gateway: {}",
                match self.private_network {
                    true => "listens inside the private network, and connects from outside",
                    false => "listens on the host's loopback, where the proxy demands a token",
                }
            )?;
        }
        if let Some(invocation) = &self.bwrap {
            write!(f, "bwrap:\n{invocation}")?;
        } else if self.has_view() {
            let network = if self.private_network { ", network (loopback only)" } else { "" };
            writeln!(f, "namespaces: user, mount, PID, IPC{network}\nmounts:")?;
            self.view.iter().try_for_each(|step| writeln!(f, "  {step}"))?;
        }
        write!(f, "landlock:\n{}seccomp:\n{}", self.ruleset, self.filter)?;
        self.supervision.iter().try_for_each(|supervision| supervision.fmt(f))
    }
}
