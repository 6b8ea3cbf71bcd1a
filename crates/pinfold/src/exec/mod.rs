//! `pinfold exec`: one turn, for scripts and CI.

mod answer_file;
mod json;
mod plain;
mod prompt;
mod signals;

use std::error::Error;
use std::io::{self, ErrorKind, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::ColorChoice;
use pinfold_agent::{Event, Outcome, Request, Setup, StartError, Thread};
use pinfold_config::{Entry, Flags};
use tokio::sync::mpsc::Receiver;
use tokio::time::timeout;

use self::answer_file::AnswerFile;
use self::signals::Signals;
use crate::executor::Place;
use crate::report;

/// How long a reader that has stopped reading can delay the end after a signal.
const GRACE: Duration = Duration::from_secs(2);
const INTERRUPTED: &str = "the turn was interrupted";

/// Run one turn of the agent, for scripts and CI
#[derive(clap::Args)]
#[command(
    after_help = "Progress goes to stderr, and the last message to stdout. It exits 0, 1 if the \
                  turn failed or was interrupted, and 2 on a usage or configuration error."
)]
pub struct Args {
    /// What to do. Piped input is added to it; without it, or with -, stdin is the prompt
    prompt: Option<String>,
    /// Print events on stdout, as JSON Lines
    #[arg(long, alias = "experimental-json")]
    json: bool,
    /// Also write the last message to this file
    #[arg(short, long, value_name = "FILE")]
    output_last_message: Option<PathBuf>,
    /// Allow working outside a git repository
    #[arg(long)]
    skip_git_repo_check: bool,
    /// Keep no record of the thread
    #[arg(long)]
    ephemeral: bool,
    /// Whether to colour the progress
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// Run commands with no sandbox at all
    #[arg(long, conflicts_with = "permission_profile")]
    dangerously_bypass_approvals_and_sandbox: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    flags: Flags,
}

/// Why pinfold exits with something other than 0.
enum Stop {
    /// The command line, the configuration or the prompt is wrong, and nothing was done.
    Usage(Box<dyn Error>),
    Failed(String),
}

/// Writes events for a reader. An error ends the turn.
trait Printer: Send {
    fn print(&mut self, event: &Event) -> io::Result<()>;
}

pub fn run(args: Args) -> ExitCode {
    match try_run(args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Stop::Failed(message)) => {
            report::error(message);
            ExitCode::FAILURE
        }
        Err(Stop::Usage(error)) => {
            report::error(error);
            ExitCode::from(2)
        }
    }
}

fn try_run(mut args: Args) -> Result<(), Stop> {
    if args.dangerously_bypass_approvals_and_sandbox {
        args.flags.sandbox = Some("danger-full-access".to_owned());
        args.skip_git_repo_check = true;
    }
    let start = prepare(&args).map_err(Stop::Usage)?;
    let answer_file = args.output_last_message.take().map(AnswerFile::new).transpose();
    let answer_file = answer_file.map_err(|error| Stop::Usage(error.into()))?;
    let prompt = prompt::read(args.prompt.take()).map_err(|error| Stop::Usage(error.into()))?;
    let setup = start()?;

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Stop::Failed(format!("cannot start: {error}")))?;
    let answer = runtime.block_on(take_turn(setup, prompt, &args));
    // A name lookup or a write to a full pipe may never return.
    runtime.shutdown_background();
    let answer = answer?.unwrap_or_default();
    answer_file.map_or(Ok(()), |file| file.write(&answer).map_err(Stop::Failed))
}

/// Checks the settings. Returns the step that starts the executor, which may have to connect.
fn prepare(args: &Args) -> Result<impl FnOnce() -> Result<Setup, Stop> + use<>, Box<dyn Error>> {
    let settings = args.place.settings(&args.flags, Entry::Exec)?;
    settings.warnings.iter().for_each(report::warning);
    let (provider, model) = settings.model.provider()?;
    let executor = args.place.choose(&args.flags, &settings)?;
    let live_output = !args.json;
    Ok(move || {
        Ok(Setup {
            provider,
            model,
            reasoning_effort: settings.model.reasoning_effort,
            executor: executor.start().map_err(|error| Stop::Failed(error.to_string()))?,
            profile: settings.profile,
            allow_login_shell: settings.allow_login_shell,
            approval_policy: settings.approval_policy,
            live_output,
        })
    })
}

/// Returns the model's last message, once every command has ended.
async fn take_turn(setup: Setup, prompt: String, args: &Args) -> Result<Option<String>, Stop> {
    let (thread, events) = Thread::start(setup).await.map_err(|error| match error {
        StartError::Provider(error) => Stop::Usage(error.into()),
        StartError::Sandbox(error) => Stop::Failed(error.to_string()),
    })?;
    let ending = drive(&thread, events, prompt, args).await;
    if timeout(GRACE, thread.close()).await.is_err() && ending.is_ok() {
        report::warning("some commands are slow to end");
    }
    match ending? {
        Outcome::Completed { answer } => Ok(answer),
        Outcome::Interrupted => Err(Stop::Failed(INTERRUPTED.to_owned())),
        Outcome::Failed(message) => Err(Stop::Failed(message)),
    }
}

async fn drive(
    thread: &Thread,
    events: Receiver<Event>,
    prompt: String,
    args: &Args,
) -> Result<Outcome, Stop> {
    let place = thread.place();
    if !place.in_git_repository && !args.skip_git_repo_check {
        let message = format!(
            "{} is not in a git repository, so changes there could not be reviewed or reverted. \
             Run `git init`, or pass --skip-git-repo-check",
            place.workspace
        );
        return Err(Stop::Usage(message.into()));
    }
    let failed = |error: &dyn Error| Stop::Failed(error.to_string());
    let mut signals = Signals::catch().map_err(|error| failed(&error))?;
    thread.send(Request::StartTurn { prompt }).map_err(|error| failed(&error))?;

    // On a thread of its own, so that a full pipe cannot keep a signal from being handled.
    let printer = printer(args);
    let mut printing = tokio::task::spawn_blocking(move || print_turn(events, printer));
    let printed = tokio::select! {
        printed = &mut printing => printed,
        () = signals.next() => {
            thread.send(Request::Interrupt).map_err(|error| failed(&error))?;
            let Ok(printed) = timeout(GRACE, printing).await else { return Ok(Outcome::Interrupted) };
            printed
        }
    };
    printed.map_err(|error| failed(&error))?.map_err(|error| {
        Stop::Failed(match error.kind() {
            ErrorKind::BrokenPipe => "stopped, because stdout was closed".to_owned(),
            _ => format!("stopped, because the output cannot be written: {error}"),
        })
    })
}

fn printer(args: &Args) -> Box<dyn Printer> {
    if args.json {
        return Box::<json::Json>::default();
    }
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_dumb = || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    Box::new(plain::Plain::new(match args.color {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => io::stderr().is_terminal() && !is_set("NO_COLOR") && !is_dumb(),
    }))
}

fn print_turn(mut events: Receiver<Event>, mut printer: Box<dyn Printer>) -> io::Result<Outcome> {
    while let Some(event) = events.blocking_recv() {
        printer.print(&event)?;
        match event {
            Event::ThreadStarted(info) => info.notices.iter().for_each(report::error),
            Event::TurnEnded { outcome, .. } => return Ok(outcome),
            _ => {}
        }
    }
    Ok(Outcome::Failed("the agent stopped in the middle of the turn".to_owned()))
}
