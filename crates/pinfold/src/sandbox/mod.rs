//! `pinfold sandbox`: one command, in the foreground.

mod denials;
mod dry_run;
mod explain;
mod setup;

use std::error::Error;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser, ValueEnum};
use pinfold_config::{Entry, Flags, Settings};
use pinfold_policy::{Network, Platform, Policy, Profile, Resolver, Site, Withheld};
use pinfold_sandbox::{Failure, Gateway, Outcome, Refusal};
use pinfold_shell::analysis::git_calls_in_words;

use crate::report;

const TIMED_OUT: u8 = 124;
const REFUSED: u8 = 125;
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run any command inside the sandbox
#[derive(Parser, Default)]
#[command(
    name = "pinfold sandbox",
    after_help = "It exits as the command did. Its own codes are 124 (timed out), 125 (refused, or \
                  bad configuration), 126 (cannot execute) and 127 (not found).\n\n\
                  `pinfold sandbox explain PATH|HOST` takes the same flags, and says which rule applies. \
                  On Windows, see also `pinfold sandbox setup --help` and `uninstall`."
)]
pub struct Args {
    /// Print the policy and how it would be enforced, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, plan for this platform
    #[arg(long, value_name = "NAME", requires = "dry_run")]
    platform: Option<PlatformName>,
    /// Record what the sandbox denies, as JSON Lines in FILE or else as a summary on stderr
    #[arg(long, value_name = "FILE", require_equals = true)]
    log_denials: Option<Option<PathBuf>>,
    #[command(flatten)]
    flags: Flags,
    /// The program and its arguments
    #[arg(trailing_var_arg = true, required_unless_present = "dry_run")]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlatformName {
    Linux,
    Macos,
    Windows,
}

impl From<PlatformName> for Platform {
    fn from(name: PlatformName) -> Self {
        match name {
            PlatformName::Linux => Self::Linux,
            PlatformName::Macos => Self::Macos,
            PlatformName::Windows => Self::Windows,
        }
    }
}

/// `args` are those after `sandbox`.
pub fn main(mut args: Vec<OsString>) -> ExitCode {
    // With no flags there is nothing to parse, and building the parser is a twentieth of start-up.
    if args.len() > 1 && args[0] == "--" {
        return run(Args { command: args.split_off(1), ..Args::default() });
    }
    dispatch(args).unwrap_or_else(|error| {
        _ = error.print();
        // The usual 2 could be mistaken for the command's own code.
        ExitCode::from(if error.use_stderr() { REFUSED } else { 0 })
    })
}

fn dispatch(mut args: Vec<OsString>) -> Result<ExitCode, clap::Error> {
    const NAME: &str = "pinfold sandbox";
    if args.first().is_some_and(|first| first == "setup" || first == "uninstall") {
        return Ok(exit_code(setup::run(parse(NAME, &args)?)));
    }
    let parsed: Args = parse(NAME, &args)?;
    // After `--`, it is a program like any other.
    let start = args.len() - parsed.command.len();
    if args.get(start).is_none_or(|word| word != "explain") || args[..start].contains(&"--".into())
    {
        return Ok(run(parsed));
    }
    args.remove(start);
    Ok(exit_code(explain::print(parse("pinfold sandbox explain", &args)?)))
}

/// Those that [`dispatch`] tells from a program's name by itself, for completion and the manual.
pub fn subcommands() -> Vec<clap::Command> {
    let mut all = vec![explain::Args::command().name("explain")];
    all.extend(setup::Command::command().get_subcommands().cloned());
    all
}

fn parse<T: Parser>(name: &str, args: &[OsString]) -> Result<T, clap::Error> {
    T::try_parse_from([&name.into()].into_iter().chain(args))
}

fn exit_code(result: Result<(), impl std::fmt::Display>) -> ExitCode {
    result.inspect_err(|error| report::error(error)).map_or(REFUSED, |()| 0).into()
}

pub fn run(mut args: Args) -> ExitCode {
    args.flags.platform = args.platform.map(Platform::from);
    let settings = pinfold_config::load(&args.flags, Entry::Sandbox);
    conclude(settings.map_err(Box::from).and_then(|settings| try_run(args, settings)))
}

/// Runs a command under settings that come from elsewhere than flags and files.
pub fn run_under(command: Vec<OsString>, settings: Result<Settings, Box<dyn Error>>) -> ExitCode {
    conclude(settings.and_then(|settings| try_run(Args { command, ..Args::default() }, settings)))
}

fn conclude(result: Result<ExitCode, Box<dyn Error>>) -> ExitCode {
    result.unwrap_or_else(|error| {
        report::error(&error);
        ExitCode::from(match error.downcast_ref() {
            Some(Failure::CannotExecute { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
                NOT_FOUND
            }
            Some(Failure::CannotExecute { .. }) => CANNOT_EXECUTE,
            _ => REFUSED,
        })
    })
}

fn try_run(args: Args, settings: Settings) -> Result<ExitCode, Box<dyn Error>> {
    settings.warnings.iter().for_each(report::warning);
    let options = pinfold_agent::sandbox_options(&settings)?;
    let site = Site::here(&settings.workspace)?;
    let platform = args.flags.platform.unwrap_or(Platform::NATIVE);
    let mut resolver = Resolver::new(Site { platform, ..site });
    let usual = resolver.resolve_once(&settings.profile)?;
    let (with_git, mut withheld) =
        match policy_for_git(&mut resolver, &settings.profile, &usual, &args.command) {
            Some(Ok(policy)) => (Some(policy), None),
            verdict => (None, verdict.and_then(Result::err)),
        };
    if args.dry_run {
        withheld.iter().for_each(report::error);
        let policy = with_git.unwrap_or(usual);
        return dry_run::print(resolver.site(), &settings.profile.name, policy, &options)
            .map(|()| ExitCode::SUCCESS);
    }

    let open_log = |file: Option<PathBuf>| denials::Log::open(file.as_deref(), &resolver);
    let log = args.log_denials.map(open_log).transpose()?.map(Arc::new);
    let record = log.as_ref().map(|log| |denial| log.record(denial));
    let gateway = gateway_for(&usual, resolver.site(), log.as_ref())?;
    let run = |policy, command| {
        let on_denial = record.as_ref().map(|it| it as _);
        pinfold_sandbox::run(policy, &options, command, on_denial, gateway.as_ref())
    };
    // Never with the git grant: the profile could load the workspace's code, as direnv does.
    let behind_shell = (cfg!(unix) && settings.profile.environment.use_profile)
        .then(|| pinfold_executor::after_profile(&args.command, &usual, resolver.site()))
        .transpose()?;
    let run_usual = || run(&usual, behind_shell.as_ref().unwrap_or(&args.command));
    let outcome = match with_git.as_ref().map(|policy| run(policy, &args.command)) {
        // Nobody asked for the grant, so a host that cannot enforce it is no reason to refuse.
        Some(Err(Failure::Refused(refusal))) => {
            withheld = Some(Withheld::because(refusal.condition));
            run_usual()
        }
        outcome => outcome.unwrap_or_else(run_usual),
    };
    drop(gateway);
    log.iter().for_each(|log| log.finish());
    if cfg!(windows) && log.is_some() && outcome.is_ok() && !usual.is_unconfined() {
        report::warning(pinfold_sandbox::UNLOGGED_ON_WINDOWS);
    }
    if matches!(outcome, Ok(Outcome::Exited(code)) if code != 0) {
        withheld.iter().for_each(report::error);
    }
    match outcome? {
        // Windows has wider codes than `ExitCode` can hold.
        Outcome::Exited(code) => std::process::exit(code),
        Outcome::Signalled(signal) => pinfold_sandbox::mirror(signal),
        Outcome::OutOfMemory(code) => {
            report::error(pinfold_sandbox::MemoryKills::NOTICE);
            std::process::exit(code)
        }
        Outcome::TimedOut => {
            report::error("the command passed its time limit, and was ended");
            Ok(ExitCode::from(TIMED_OUT))
        }
    }
}

/// `None` unless something is to lead through the walls.
fn gateway_for(
    policy: &Policy,
    site: &Site,
    log: Option<&Arc<denials::Log>>,
) -> Result<Option<Gateway>, Refusal> {
    let (network, grants) = (policy.network(), policy.grants());
    if !matches!(network, Network::Managed { .. }) && grants.published_ports.is_empty() {
        return Ok(None);
    }
    let gateway = Gateway::new(site.clone(), log.map(|log| log.clone() as _)).with_fixed_hosts();
    gateway.apply(network, grants).map(|()| Some(gateway))
}

fn policy_for_git(
    resolver: &mut Resolver,
    profile: &Profile,
    usual: &Policy,
    command: &[OsString],
) -> Option<Result<Policy, Withheld>> {
    let calls = git_calls_in_words(command)?;
    resolver.resolve_for_git(profile, usual, &usual.workspace().to_native().ok()?, calls)
}
