//! Carries out a Linux plan, with three processes:
//!
//! - The **outer** one is the caller. It stays outside, passes signals in and ends as the command did.
//! - **Init** builds the walls, and is the ancestor of everything within them. When the command
//!   ends or the outer process goes away, however that happens, it ends whatever is left.
//!   Where the plan intercepts calls, one of its threads is the supervisor.
//! - The **command** is confined just before it is executed.

mod bubblewrap;
mod channel;
mod command;
mod error;
mod gate;
mod hidden_programs;
mod init;
mod janitor;
mod landlock;
mod limits;
mod mount_table;
mod mounts;
mod namespaces;
mod outer;
mod probe;
mod programs;
mod seccomp;
mod self_test;
mod signals;
mod standing;
mod stdio;
mod supervisor;
mod table;
mod vfork;
mod walls;

use std::ffi::OsString;
use std::os::fd::AsFd;

use pinfold_policy::Policy;

use self::error::Context;
pub use self::probe::probe;
pub(crate) use self::programs::trusted_search_path;
pub use self::signals::mirror;
pub(crate) use self::standing::{Keeper, Shared, internal_main};
use crate::{Failure, Gateway, OnDenial, Options, Outcome, Refusal};

/// Runs a command in the sandbox, with this process's stdio and terminal, and waits for it.
///
/// The process must have no other thread, and is expected to exit afterwards.
pub fn run(
    policy: &Policy,
    options: &Options,
    argv: &[OsString],
    on_denial: Option<OnDenial>,
    gateway: Option<&Gateway>,
) -> Result<Outcome, Failure> {
    let options = &Options { log_denials: on_denial.is_some(), ..options.clone() };
    let mut folders = crate::folders::Passing::find(policy);
    let _janitor = janitor::for_folders(folders.paths())?;
    folders.make(policy)?;
    let mut gate = gate::Gate::default();
    let admit = &mut |arrival, tap| gate.admit(gateway, policy, arrival, tap);
    let outcome = outer::launch(policy, options, argv, None, admit).and_then(|running| {
        // Not before, since the proxy starts a thread and an attempt forks.
        gateway.map_or(Ok(()), Gateway::open)?;
        Ok(running.wait(None, on_denial))
    });
    folders.leave();
    outcome
}

/// As [`run`], but the way that a thread's first walls are started, for `doctor` to try.
pub(crate) fn run_for_a_thread(
    policy: &Policy,
    options: &Options,
    argv: &[OsString],
) -> Result<Outcome, Failure> {
    let ledger = gate::Gate::default().ledger().map_err(Refusal::from)?;
    let ledger = ledger.as_fd().try_clone_to_owned().step("share the ledger of sockets");
    let commons = outer::Commons { network: None, ledger: ledger.map_err(Refusal::from)? };
    Ok(outer::launch(policy, options, argv, Some(&commons), &mut |_, _| ())?.wait(None, None))
}
