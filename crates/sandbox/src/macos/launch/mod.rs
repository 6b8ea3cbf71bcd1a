//! Carries out a macOS plan, with three processes:
//!
//! - The **outer** one is the caller. It stays outside, passes signals in and ends as the command did.
//! - The **stage** is pinfold under `sandbox-exec`. It shows that the walls stand, and becomes the
//!   command.
//! - The **warden** stays outside, in a session of its own. When the outer process hangs up or
//!   dies, it ends whatever is left and tidies up.

mod darwin;
mod foreground;
mod signals;
mod stage;
mod system_log;
mod walls;
mod warden;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use pinfold_policy::Policy;

pub use self::signals::mirror;
use self::system_log::SystemLog;
pub(crate) use self::walls::Built as Keeper;
use self::walls::{Built, Streams, failed};
use self::warden::Order;
use crate::folders::Passing;
use crate::{
    Canary, Failure, Gateway, Host, MacosHost, OnDenial, Options, Outcome, Plan, Refusal, Walls,
};

pub fn probe() -> Host {
    Host::Macos(darwin::host())
}

/// Runs a command in the sandbox, with this process's stdio and terminal, and waits for it.
///
/// The process is expected to exit afterwards.
pub fn run(
    policy: &Policy,
    options: &Options,
    argv: &[OsString],
    on_denial: Option<OnDenial>,
    gateway: Option<&Gateway>,
) -> Result<Outcome, Failure> {
    let program = std::env::current_exe().and_then(|path| path.canonicalize());
    let program = program.map_err(failed("find pinfold's own binary"))?;
    signals::use_default_action(libc::SIGCHLD);
    let plan = trusted_plan(&program, policy, options, probe())?;
    let mut folders = Passing::find(policy);
    folders.make(policy)?;
    let launch = || {
        let mut built = Built::new(&program, policy, &plan, Streams::Callers, gateway)?;
        built.warden.order(&Order::TakeBack(folders.paths()))?;
        gateway.map_or(Ok(()), Gateway::open)?;
        match on_denial.zip(built.tag()) {
            None => foreground::run(built, policy, argv),
            Some((on_denial, tag)) => {
                let log = SystemLog::open(&program, tag.to_owned())?;
                log.during(policy, on_denial, || foreground::run(built, policy, argv))
            }
        }
    };
    let outcome = launch();
    folders.leave();
    outcome
}

/// A plan for a backend that has passed the canary.
fn trusted_plan(
    program: &Path,
    policy: &Policy,
    options: &Options,
    host: Host,
) -> Result<Plan, Refusal> {
    let plan = crate::plan(policy, &host, options)?;
    if let Some(backend) = plan.backend() {
        let (os_version, home) = (&darwin::version(), pinfold_policy::pinfold_home());
        Canary { backend, program, os_version, home }.ensure(|policy, argv| {
            let plan = crate::plan(policy, &host, options)?;
            let mut built = Built::new(program, policy, &plan, Streams::Pipes, None)?;
            built.execute(argv)?;
            Ok(built
                .child
                .wait()
                .map(foreground::outcome)
                .map_err(failed("await the self-test"))?)
        })?;
    }
    Ok(plan)
}

/// A thread's walls need to share nothing: they all use the host's loopback.
#[derive(Default)]
pub(crate) struct Shared {}

impl Shared {
    pub fn can_have_proxy(&mut self, _: &Path, _: &Options) -> bool {
        true
    }

    pub fn start(
        &mut self,
        program: &Path,
        policy: &Policy,
        options: &Options,
        args: &[&str],
        gateway: Option<&Gateway>,
    ) -> Result<Walls, Refusal> {
        let program = &program.canonicalize().map_err(failed("find pinfold's own binary"))?;
        // The user's terminal is none of these commands' business.
        let host = Host::Macos(MacosHost { terminal: None, ..darwin::host() });
        let plan = trusted_plan(program, policy, options, host)?;
        crate::make_folders(policy)?;
        let mut built = Built::new(program, policy, &plan, Streams::Pipes, gateway)?;
        let argv: Vec<_> =
            [program.into()].into_iter().chain(args.iter().map(Into::into)).collect();
        built.execute(&argv).map_err(|failure| match failure {
            Failure::Refused(refusal) => refusal,
            failure => Refusal::new(failure, "Start pinfold again"),
        })?;
        let pipes = built.child.stdin.take().zip(built.child.stdout.take());
        Ok(Walls {
            pipes,
            backend: plan.backend(),
            unenforced: false,
            memory_kills: None,
            _keeper: built,
        })
    }
}

pub(crate) fn internal_main(first_argument: &OsStr) -> Option<ExitCode> {
    let finished = match first_argument.to_str()? {
        stage::ARGUMENT => stage::main(),
        warden::ARGUMENT => warden::main(),
        _ => return None,
    };
    Some(finished.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// A program that has no business with the caller's streams or variables.
fn quiet_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}
