//! Walls that stay up between commands, with a helper inside.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, ExitCode};
use std::sync::Arc;

use pinfold_policy::{Network, Policy};

use crate::{Backend, Gateway, MemoryKills, Options, Refusal, native};

/// What one thread's walls share, such as their private network.
pub struct Sandbox {
    program: PathBuf,
    options: Options,
    shared: native::Shared,
    gateway: Option<Arc<Gateway>>,
}

impl Sandbox {
    /// `program` is the pinfold binary.
    pub fn new(program: PathBuf, options: Options) -> Self {
        Self { program, options, shared: native::Shared::default(), gateway: None }
    }

    /// Without one, a policy that needs the proxy or publishes a port is refused.
    pub fn with_gateway(self, gateway: Arc<Gateway>) -> Self {
        Self { gateway: Some(gateway), ..self }
    }

    /// What walls must be built for, so that the gateway can give them `wanted` now and other
    /// hosts later. They get the proxy wherever this machine can provide it.
    pub fn network_for_walls(&mut self, wanted: &Network) -> Network {
        let is_usable = self.gateway.as_deref().is_some_and(Gateway::has_usable_upstream);
        if *wanted == Network::Open
            || !is_usable
            || !self.shared.can_have_proxy(&self.program, &self.options)
        {
            return wanted.clone();
        }
        // Only Linux can open a port in walls that stand.
        let fixed = wanted.forwarded_ports().into_keys().filter(|_| !cfg!(target_os = "linux"));
        let allow = fixed.map(|port| format!("localhost:{port}")).collect();
        Network::Managed { allow, deny: Vec::new() }
    }

    /// As [`Gateway::generation`]. Walls that started in an earlier one should get no new command.
    pub fn generation(&self) -> u64 {
        self.gateway.as_deref().map_or(0, Gateway::generation)
    }

    /// Runs pinfold with `args` inside new walls, with pipes for its input and output.
    pub fn start(&mut self, policy: &Policy, args: &[&str]) -> Result<Walls, Refusal> {
        let gateway = self.gateway.as_deref();
        let walls = self.shared.start(&self.program, policy, &self.options, args, gateway)?;
        let is_managed = walls.backend.is_some() && *policy.network() != Network::Open;
        gateway.filter(|_| is_managed).map_or(Ok(()), Gateway::open)?;
        Ok(walls)
    }
}

/// Dropping it ends every process inside.
pub struct Walls {
    pub(crate) pipes: Option<(ChildStdin, ChildStdout)>,
    pub(crate) backend: Option<Backend>,
    pub(crate) unenforced: bool,
    pub(crate) memory_kills: Option<MemoryKills>,
    pub(crate) _keeper: native::Keeper,
}

impl Walls {
    /// # Panics
    /// When called twice.
    pub fn take_pipes(&mut self) -> (ChildStdin, ChildStdout) {
        self.pipes.take().expect("the pipes are taken once")
    }

    /// Whether the policy asks for walls that this machine has no backend for. Commands then run
    /// with the user's own rights, so the caller must judge each one before it starts.
    pub fn is_unenforced(&self) -> bool {
        self.unenforced
    }

    /// `None` unless a memory limit is enforced by killing.
    pub fn memory_kills(&self) -> Option<MemoryKills> {
        self.memory_kills.clone()
    }

    /// `None` with full access, and where nothing is enforced.
    pub fn backend(&self) -> Option<Backend> {
        self.backend
    }
}

/// Makes the missing folders that `policy` has rules on. A launch would too, but that changes what
/// the profile resolves to, so the walls would serve no second command.
pub fn make_folders(policy: &Policy) -> Result<(), Refusal> {
    #[cfg(unix)]
    return crate::folders::Passing::find(policy).make(policy);
    #[cfg(windows)]
    policy.folders_to_make().try_for_each(|(folder, _)| {
        folder.to_native().and_then(std::fs::create_dir_all).map_err(|error| {
            let condition = format!("cannot make the folder {folder}: {error}");
            Refusal::new(condition, "Make it yourself, or name another")
        })
    })
}

/// Takes over if pinfold's first argument shows that a launcher started this process.
pub fn internal_main(first_argument: &OsStr) -> Option<ExitCode> {
    crate::canary::internal_main(first_argument)
        .or_else(|| crate::doctor::internal_main(first_argument))
        .or_else(|| native::internal_main(first_argument))
}
