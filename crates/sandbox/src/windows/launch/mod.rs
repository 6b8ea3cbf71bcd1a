//! Carries out a Windows plan.
//!
//! The command is created suspended in a Job Object, which ends with the caller however that
//! happens. At the restricted-token level the caller creates it. At the elevated level a short-lived
//! runner does, which is pinfold logged on as the sandbox's account.

mod admin;
mod create;
mod desktop;
mod file_lists;
mod passwords;
mod pipes;
mod probe;
mod runner;
mod security;
mod session;
mod ssh_agent;
mod state;
mod stdio;
mod token;
mod walls;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pinfold_policy::{Limits, Policy};
use pinfold_process::win32::{self, own};

pub use self::admin::{set_up, uninstall};
pub use self::probe::probe;
use self::state::State;
pub(crate) use self::walls::Running as Keeper;
use self::walls::{Command, Running};
use super::WindowsPlan;
use crate::gateway::Loopback;
use crate::{
    Backend, Canary, Failure, Gateway, Host, OnDenial, Options, Outcome, Plan, Refusal, Walls,
};

/// Runs a command in the sandbox, with this process's stdio, and waits for it.
pub fn run(
    policy: &Policy,
    options: &Options,
    argv: &[OsString],
    on_denial: Option<OnDenial>,
    gateway: Option<&Gateway>,
) -> Result<Outcome, Failure> {
    let options = &Options { log_denials: on_denial.is_some(), ..options.clone() };
    let pinfold = std::env::current_exe().step("find pinfold's own binary")?;
    let plan = match prepare(&pinfold, policy, options)? {
        Plan::Unenforced(refusal) => return Err(refusal.into()),
        plan => plan,
    };
    let shares_console = plan.backend() != Some(Backend::Elevated);
    let (stdio, relays) = stdio::inherit(shares_console).step("pass on the standard streams")?;
    let program = find_program(&argv[0], policy)
        .map_err(|cause| Failure::CannotExecute { program: argv[0].clone(), cause })?;
    let limits = *policy.limits();
    let command = Command {
        program: &program,
        arguments: &argv[1..],
        stdio,
        shares_console,
        limits,
        gateway,
    };
    let running = Running::start(&pinfold, policy, windows_plan(&plan), command)?;
    gateway.map_or(Ok(()), Gateway::open)?;
    if shares_console {
        stdio::leave_ctrl_c_to_the_command();
    }
    let outcome = running.wait(limits.timeout);
    relays.finish();
    Ok(outcome)
}

/// No command ends by a signal here.
pub fn mirror(signal: i32) -> ! {
    std::process::exit(128 + signal)
}

#[derive(Default)]
pub(crate) struct Shared {
    can_have_proxy: Option<bool>,
}

impl Shared {
    /// A thread that asked for no host must not be refused for the proxy's sake, so it tries.
    pub fn can_have_proxy(&mut self, program: &Path, options: &Options) -> bool {
        *self.can_have_proxy.get_or_insert_with(|| {
            let host = probe::windows(program).ok();
            let port = host.and_then(|host| super::plan::port_for_proxy(&host, options));
            port.is_some_and(|port| walls::loopback(port).listen_for_proxy(&[]).is_ok())
        })
    }

    pub fn start(
        &mut self,
        program: &Path,
        policy: &Policy,
        options: &Options,
        args: &[&str],
        gateway: Option<&Gateway>,
    ) -> Result<Walls, Refusal> {
        let plan = prepare(program, policy, options)?;
        let (pipes, stdio) = stdio::piped().step("open pipes to the sandbox")?;
        let arguments: Vec<OsString> = args.iter().map(Into::into).collect();
        // The helper is no process of the user's.
        let max_processes = policy.limits().max_processes.map(|count| count.saturating_add(1));
        let limits = Limits { max_processes, ..*policy.limits() };
        let command = Command {
            program,
            arguments: &arguments,
            stdio,
            shares_console: false,
            limits,
            gateway,
        };
        let running = match Running::start(program, policy, windows_plan(&plan), command) {
            Ok(running) => running,
            Err(Failure::Refused(refusal)) => return Err(refusal),
            Err(failure) => return Err(Refusal::new(failure, "Let the profile read pinfold")),
        };
        let unenforced = matches!(plan, Plan::Unenforced(_));
        Ok(Walls {
            pipes: Some(pipes),
            backend: plan.backend(),
            unenforced,
            memory_kills: None,
            _keeper: running,
        })
    }
}

pub(crate) fn internal_main(first_argument: &OsStr) -> Option<ExitCode> {
    let served = match first_argument.to_str()? {
        runner::ARGUMENT => runner::serve(),
        admin::ARGUMENT => admin::serve(),
        _ => return None,
    };
    Some(served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// Plans, and has the backend prove itself before any of the user's files gets an entry.
fn prepare(pinfold: &Path, policy: &Policy, options: &Options) -> Result<Plan, Refusal> {
    if policy.is_unconfined() {
        return crate::plan(policy, &Host::typical(pinfold_policy::Platform::Windows), options);
    }
    let host = probe::windows(pinfold)?;
    let plan = crate::plan(policy, &Host::Windows(host.clone().into()), options)?;
    let Some(backend) = plan.backend() else { return Ok(plan) };

    let state = State::locate().step("find the sandbox's records")?;
    let os_version = probe::version(&state).step("tell the version of Windows")?;
    let home = Some(state.folder().to_owned());
    let options = &Options { backend: Some(backend), ..options.clone() };
    Canary { backend, program: pinfold, os_version: &os_version, home }
        .ensure(|policy, argv| run_trial(policy, options, argv, None, None))?;
    Ok(plan)
}

/// As [`run`], for the canary's probe. None of the user's files gets an entry.
pub(crate) fn run_trial(
    policy: &Policy,
    options: &Options,
    argv: &[OsString],
    _: Option<OnDenial>,
    gateway: Option<&Gateway>,
) -> Result<Outcome, Failure> {
    let pinfold = Path::new(&argv[0]);
    let host = Host::Windows(super::WindowsHost { home: None, ..probe::windows(pinfold)? }.into());
    let plan = crate::plan(policy, &host, options)?;
    let stdio = stdio::null().step("open the null device")?;
    let (arguments, limits) = (&argv[1..], *policy.limits());
    let command =
        Command { program: pinfold, arguments, stdio, shares_console: false, limits, gateway };
    Ok(Running::start(pinfold, policy, windows_plan(&plan), command)?.wait(Some(runner::PATIENCE)))
}

fn windows_plan(plan: &Plan) -> Option<&WindowsPlan> {
    if let Plan::Windows(plan) = plan { Some(plan) } else { None }
}

/// Searches the command's own `PATH`. Windows would look in the working folder first.
fn find_program(name: &OsStr, policy: &Policy) -> io::Result<PathBuf> {
    let path = policy.variables().iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let folders = match path {
        Some((_, folders)) => folders.clone(),
        None => win32::windows_folder()?.join("System32").into(),
    };
    which::which_in(name, Some(folders), policy.workspace().to_native()?)
        .map_err(|_| io::Error::new(io::ErrorKind::NotFound, "there is no such program"))
}

trait Step<T> {
    /// Turns the failure of one step of a launch into a refusal.
    fn step(self, what: impl Display) -> Result<T, Refusal>;
}

impl<T> Step<T> for io::Result<T> {
    fn step(self, what: impl Display) -> Result<T, Refusal> {
        self.map_err(|cause| {
            let way_out = "Remove the cause, or refresh the sandbox with `pinfold sandbox setup`";
            Refusal::new(format!("cannot {what}: {cause}"), way_out)
        })
    }
}

/// Turns the result of a call that returns its error code.
fn check_code(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

fn is_code(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}

/// A name that nobody can take beforehand.
fn unique_name() -> io::Result<String> {
    Ok(format!("pinfold-{:016x}", u64::from_le_bytes(random()?)))
}
