//! Takes one turn to its end, and prints it.

use std::error::Error;
use std::io::{self, ErrorKind, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use clap::ColorChoice;
use pinfold_agent::{Event, Job, Outcome, Request, Setup, StartError, Thread};
use pinfold_config::Entry;
use tokio::sync::mpsc::Receiver;
use tokio::time::timeout;

use super::answer_file::AnswerFile;
use super::{INTERRUPTED, Printer, Shared, json, plain};
use crate::signals::Signals;
use crate::{report, runtime};

/// How long a reader that has stopped reading can delay the end after a signal.
const GRACE: Duration = Duration::from_secs(2);

/// Why pinfold exits with something other than 0.
enum Stop {
    /// The command line, the configuration or the prompt is wrong, and nothing was done.
    Usage(Box<dyn Error>),
    Failed(String),
}

/// `choose_job` runs once the settings are known to be good, since it may wait for stdin.
pub fn one_turn(
    args: Shared,
    choose_job: impl FnOnce(&mut Setup) -> Result<Job, Box<dyn Error>>,
) -> ExitCode {
    match try_one_turn(args, choose_job) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Stop::Failed(message)) => report::exit_code(Err(message)),
        Err(Stop::Usage(error)) => report::usage_error(error),
    }
}

fn try_one_turn(
    mut args: Shared,
    choose_job: impl FnOnce(&mut Setup) -> Result<Job, Box<dyn Error>>,
) -> Result<(), Stop> {
    let mut setup = prepare(&args).map_err(Stop::Usage)?;
    let answer_file = args.output_last_message.take().map(AnswerFile::new).transpose();
    let answer_file = answer_file.map_err(|error| Stop::Usage(error.into()))?;
    let job = choose_job(&mut setup).map_err(Stop::Usage)?;

    let answer = runtime::block_on(take_turn(setup, job, &args));
    let answer = answer.map_err(|error| Stop::Failed(error.to_string()))??.unwrap_or_default();
    answer_file.map_or(Ok(()), |file| file.write(&answer).map_err(Stop::Failed))
}

fn prepare(args: &Shared) -> Result<Setup, Box<dyn Error>> {
    let launch = args.target.launch(Entry::Exec);
    let settings = launch.settings()?;
    settings.warnings.iter().for_each(report::warning);
    let setup = launch.setup_with(pinfold_agent::Choices::of(settings)?)?;
    Ok(Setup { ephemeral: args.ephemeral, live_output: !args.json, ..setup })
}

/// Returns the model's last message, once every command has ended.
async fn take_turn(setup: Setup, job: Job, args: &Shared) -> Result<Option<String>, Stop> {
    let (thread, events) = Thread::start(setup).await.map_err(|error| match error {
        StartError::Sandbox(error) => Stop::Failed(error.to_string()),
        error => Stop::Usage(error.into()),
    })?;
    let ending = drive(&thread, events, job, args).await;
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
    job: Job,
    args: &Shared,
) -> Result<Outcome, Stop> {
    let place = thread.info().place;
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
    thread.send(Request::Start(job)).map_err(|error| Stop::Usage(error.into()))?;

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

fn printer(args: &Shared) -> Box<dyn Printer> {
    if args.json {
        return Box::<json::Json>::default();
    }
    Box::new(plain::Plain::new(match args.color {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => io::stderr().is_terminal() && report::wants_colour(),
    }))
}

fn print_turn(mut events: Receiver<Event>, mut printer: Box<dyn Printer>) -> io::Result<Outcome> {
    while let Some(event) = events.blocking_recv() {
        printer.print(&event)?;
        match event {
            Event::ThreadStarted(info) => info.notices.iter().for_each(report::error),
            Event::Notice(notice) => report::error(notice),
            Event::TurnEnded { outcome, .. } => return Ok(outcome),
            _ => {}
        }
    }
    Ok(Outcome::Failed("the agent stopped in the middle of the turn".to_owned()))
}
