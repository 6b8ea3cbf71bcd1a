//! Chooses a backend. Nothing here or in a planner makes a system call, so every platform's
//! rules are tested on all of them.

use std::fmt;

use pinfold_policy::{Platform, Policy};

use crate::linux::{self, LinuxHost, LinuxPlan};
use crate::macos::{self, MacosHost, MacosPlan};
use crate::windows::{self, WindowsHost, WindowsPlan};
use crate::{Backend, Gateway, Options, Refusal};

/// What a planner needs to know about a machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    Linux(LinuxHost),
    Macos(MacosHost),
    Windows(Box<WindowsHost>),
}

impl Host {
    /// A current, ordinary machine of that platform.
    pub fn typical(platform: Platform) -> Self {
        match platform {
            Platform::Linux => Self::Linux(LinuxHost::typical()),
            Platform::Macos => Self::Macos(MacosHost::typical()),
            Platform::Windows => Self::Windows(WindowsHost::typical().into()),
        }
    }

    pub fn platform(&self) -> Platform {
        match self {
            Self::Linux(_) => Platform::Linux,
            Self::Macos(_) => Platform::Macos,
            Self::Windows(_) => Platform::Windows,
        }
    }
}

/// Everything that a launcher does to enforce one policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// Full access was asked for.
    Unconfined,
    /// The machine has no backend. A foreground command gets this refusal. A thread gets a plain
    /// helper, and has to judge each command itself.
    Unenforced(Refusal),
    Linux(Box<LinuxPlan>),
    Macos(MacosPlan),
    Windows(Box<WindowsPlan>),
}

impl Plan {
    pub fn backend(&self) -> Option<Backend> {
        match self {
            Self::Unconfined | Self::Unenforced(_) => None,
            Self::Linux(plan) => Some(plan.backend()),
            Self::Macos(plan) => Some(plan.backend()),
            Self::Windows(plan) => Some(plan.backend()),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unconfined => writeln!(f, "backend: none (full access)"),
            Self::Unenforced(refusal) => writeln!(f, "backend: none ({})", refusal.condition),
            Self::Linux(plan) => plan.fmt(f),
            Self::Macos(plan) => plan.fmt(f),
            Self::Windows(plan) => plan.fmt(f),
        }
    }
}

/// Plans for the backend that was asked for, or else for the first one that enforces the policy exactly.
pub fn plan(policy: &Policy, host: &Host, options: &Options) -> Result<Plan, Refusal> {
    let wanted = options.backend;
    let platform = host.platform();
    if let Some(backend) = wanted.filter(|backend| backend.platform() != platform) {
        return Err(Refusal::new(
            format!("the {backend} backend is for {}, and this is {platform}", backend.platform()),
            "Use `--backend auto`",
        ));
    }
    Gateway::check(policy.network(), policy.grants())?;
    match host {
        _ if policy.is_unconfined() => Ok(Plan::Unconfined),
        Host::Linux(host) => {
            linux::plan(policy, host, options).map(|plan| Plan::Linux(plan.into()))
        }
        Host::Macos(host) => macos::plan(policy, host).map(Plan::Macos),
        Host::Windows(host) => windows::plan(policy, host, options),
    }
}
