//! Finds out what this host can enforce, by trying.

mod fixed_limits;
mod probe;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use pinfold_paths::Wsl;
use pinfold_policy::{Limits, Platform, Policy};

pub(crate) use self::probe::{Probe, internal_main};
use crate::capabilities::{DELEGATION, SETUP, SOCKET_RULES, SUPERVISOR};
use crate::linux::{Facility, LANDLOCK_WITH_UNIX_SOCKETS};
use crate::{Backend, Capability, Host, LinuxHost, Options, Plan, Refusal, Support, native, plan};

/// `None` stands for full access.
pub type Choice = Result<Option<Backend>, Refusal>;

pub struct Diagnosis {
    /// The level that the kernel reports. `None` on other platforms.
    pub landlock: Option<u32>,
    pub wsl: Option<Wsl>,
    /// The platform's backends, in the order of choice, each with how its trial went.
    pub backends: Vec<(Backend, Result<(), Refusal>)>,
    /// What `pinfold sandbox` would use for the policy.
    pub for_a_command: Choice,
    /// What the agent would use for it.
    pub for_a_thread: Choice,
    /// Each is tried where the platform has it, and a backend works.
    pub supervisor: Option<Result<(), Refusal>>,
    pub memory_limit: Option<Result<(), Refusal>>,
    pub process_limit: Option<Result<(), Refusal>>,
    /// What `--allow-gpu` would open.
    pub gpu_nodes: Vec<PathBuf>,
    refusals: Vec<(Backend, Refusal)>,
}

impl Diagnosis {
    /// `program` is the pinfold binary.
    pub fn make(program: &Path, policy: &Policy, options: &Options) -> Self {
        let search_path = search_path(policy);
        let attempt = |probe: Probe| probe.run(program, search_path.as_ref());
        let own = Backend::ALL.into_iter().filter(|backend| backend.platform() == Platform::NATIVE);
        let backends: Vec<_> = own.map(|backend| (backend, attempt(Probe::of(backend)))).collect();
        let working =
            backends.iter().find(|(_, trial)| trial.is_ok()).map(|(it, _)| Probe::of(*it));

        let mut host = native::probe();
        let (mut landlock, mut supervisor) = (None, None);
        if let Host::Linux(host) = &mut host {
            landlock = Some(host.landlock);
            supervisor = working.map(|probe| attempt(Probe { supervised: true, ..probe }));
            let trials =
                backends.iter().map(|(backend, trial)| (Facility::Backend(*backend), trial));
            let trials = trials.chain(supervisor.iter().map(|trial| (Facility::Supervisor, trial)));
            host.lacks.extend(trials.filter_map(|(it, trial)| Some((it, trial.clone().err()?))));
        }
        let choose = |host: &Host, options: &Options| match plan(policy, host, options)? {
            Plan::Unenforced(refusal) => Err(refusal),
            plan => {
                let trial = backends.iter().find(|(backend, _)| Some(*backend) == plan.backend());
                trial.map_or(Ok(()), |(_, trial)| trial.clone()).map(|()| plan.backend())
            }
        };
        let refusal = |&(backend, _): &(Backend, _)| {
            let options = Options { backend: Some(backend), ..options.clone() };
            Some((backend, choose(&host, &options).err()?))
        };
        let with_limits = |limits| working.map(|probe| attempt(Probe { limits, ..probe }));
        let none = Limits::default();
        Self {
            landlock,
            wsl: landlock.and_then(|_| wsl()),
            for_a_command: choose(&host, options),
            for_a_thread: choose(&as_for_a_thread(&host, attempt), options),
            refusals: backends.iter().filter_map(refusal).collect(),
            supervisor,
            memory_limit: with_limits(Limits { memory_bytes: Some(256 << 20), ..none }),
            process_limit: with_limits(Limits { max_processes: Some(16), ..none }),
            gpu_nodes: landlock.map(|_| pinfold_policy::gpu_nodes()).unwrap_or_default(),
            backends,
        }
        .with_limits_of(policy)
    }

    /// A limit is no part of a plan, but a launch is refused without it.
    fn with_limits_of(mut self, policy: &Policy) -> Self {
        let limits = policy.limits();
        let memory = limits.memory_bytes.and(self.memory_limit.clone());
        let processes = limits.max_processes.and(self.process_limit.clone());
        if let Some(refusal) = memory.into_iter().chain(processes).find_map(Result::err) {
            (self.for_a_command, self.for_a_thread) = (Err(refusal.clone()), Err(refusal));
        }
        self
    }

    /// Why this backend cannot enforce the policy here, although it may have passed its trial.
    pub fn refusal(&self, backend: Backend) -> Option<&Refusal> {
        self.refusals.iter().find(|(refusing, _)| *refusing == backend).map(|(_, refusal)| refusal)
    }

    /// Whether this host has the capability. `None` where that rests on a condition which is not
    /// a matter of the host.
    pub fn has(&self, capability: &Capability, backend: Backend) -> Option<bool> {
        let passed = |trial: &Option<Result<_, _>>| matches!(trial, Some(Ok(())));
        if !self.backends.iter().any(|(tried, trial)| *tried == backend && trial.is_ok()) {
            return Some(false);
        }
        match capability.on(backend) {
            Support::NotProvided => Some(false),
            Support::Native(_) | Support::Conditional(SETUP, _) => Some(true),
            Support::Conditional(..) if capability.name == Capability::STARTS => Some(true),
            Support::Conditional(SUPERVISOR, _) => Some(passed(&self.supervisor)),
            Support::Conditional(SOCKET_RULES, _) => {
                Some(self.landlock >= Some(LANDLOCK_WITH_UNIX_SOCKETS) || passed(&self.supervisor))
            }
            Support::Conditional(DELEGATION, _) => {
                Some(passed(&self.memory_limit) && passed(&self.process_limit))
            }
            Support::Conditional(..) => None,
        }
    }
}

/// For a thread, `bwrap` is started inside a network that another has made, which a host may forbid.
fn as_for_a_thread(host: &Host, attempt: impl Fn(Probe) -> Result<(), Refusal>) -> Host {
    let Host::Linux(host) = host else { return host.clone() };
    let mut host = LinuxHost { for_a_thread: true, ..host.clone() };
    let bwrap = Facility::Backend(Backend::Bubblewrap);
    if host.offers(bwrap).is_ok()
        && let Err(refusal) =
            attempt(Probe { for_a_thread: true, ..Probe::of(Backend::Bubblewrap) })
    {
        host.lacks.push((bwrap, refusal));
    }
    Host::Linux(host)
}

fn wsl() -> Option<Wsl> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    Wsl::detect(&release, Path::new("/run/WSL").exists())
}

/// A probe has a policy of its own, so it must be told which of the host's programs to trust.
#[cfg(target_os = "linux")]
fn search_path(policy: &Policy) -> Option<OsString> {
    Some(native::trusted_search_path(policy))
}

#[cfg(not(target_os = "linux"))]
fn search_path(_: &Policy) -> Option<OsString> {
    None
}
