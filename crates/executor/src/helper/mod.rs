//! The process inside the walls. It starts commands, reads files and applies patches.

mod commands;
mod files;
pub(crate) mod protocol;
mod search;

use std::io;
use std::process::ExitCode;

use self::commands::Commands;
pub(crate) use self::files::{open_regular, read_regular};
use self::protocol::{Request, Response};
use crate::wire::{self, Fault};

/// The first argument that makes the pinfold binary run [`helper_main`].
pub const HELPER_ARGUMENT: &str = "--pinfold-helper";

type Answer = wire::Answer<Response, String>;

/// Serves an executor on stdin and stdout. When stdin closes, which it also does if the executor
/// is killed, it ends every process that it started.
pub fn helper_main() -> ExitCode {
    if let Err(cause) = pinfold_process::seclude() {
        eprintln!("pinfold: the sandbox's helper cannot protect itself from commands: {cause}");
        return ExitCode::FAILURE;
    }
    let mut commands = Commands::default();
    let fault = wire::serve(io::stdin().lock(), io::stdout(), |request| match request {
        Request::Run { session, job, wait, live } => commands.run(session, job, wait, live),
        Request::Resume { session, input, wait, live } => {
            commands.resume(session, input, wait, live)
        }
        Request::Peek { session, wait } => commands.peek(session, wait),
        Request::Cancel { session } => commands.cancel(session),
        Request::ForgetIfEnded { session } => whether(commands.forget_if_ended(session)),
        Request::AnyAlive => whether(pinfold_process::any_alive()),
        Request::VariableNames => {
            let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            Answer::Now(Ok(Response::Names(names.collect())))
        }
        Request::ReadFile { path, max_bytes } => {
            Answer::later(move || files::read(&path, max_bytes))
        }
        Request::Restore { steps } => Answer::later(move || files::restore(&steps)),
        Request::FindFiles { root, hidden, query, limit } => {
            Answer::later(move || search::find(&root, &hidden, &query, limit))
        }
        Request::Guides { workspace, home } => {
            Answer::later(move || files::guides(&workspace, home))
        }
        Request::ApplyPatch { folder, patch } => {
            Answer::later(move || files::patch(&folder, &patch))
        }
    });
    pinfold_process::end_all();
    files::finish_patching();
    if fault == Fault::Closed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn whether(fact: bool) -> Answer {
    Answer::Now(Ok(Response::Whether(fact)))
}
