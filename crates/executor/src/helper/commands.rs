//! The helper's commands.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::{env, io};

use pinfold_process::{Launch, Process, Status, TerminalSize};
use pinfold_shell::{Invocation, LAUNCH_PATH};

use super::Answer;
use super::protocol::{Job, Reply, Response};
use crate::{Live, SessionId, Wait, lock};

const ENDED: &str = "the command has already ended";
const NO_TERMINAL: &str = "this command has no terminal, so its stdin is closed and it takes only \
    Ctrl-C (\\u0003). To type into a program, start it with tty set to true (on Windows, that takes \
    build 17763 or later)";

/// The commands whose end has not been reported yet.
#[derive(Clone, Default)]
pub(super) struct Commands(Arc<Mutex<HashMap<SessionId, Process>>>);

impl Commands {
    /// Spawns before it returns, so that a `Cancel` right behind finds the command, and so that
    /// the command's parent is the thread that lasts as long as the helper.
    pub(super) fn run(&mut self, session: SessionId, job: Job, wait: Wait, live: bool) -> Answer {
        let started = invocation(&job).and_then(|invocation| {
            let process = launch(&job, invocation).and_then(|launch| Process::spawn(&launch));
            process.map_err(|cause| why_not_started(&job, &cause))
        });
        match started {
            Ok(process) => {
                lock(&self.0).insert(session, process);
                self.resume(session, String::new(), wait, live)
            }
            Err(problem) => Answer::Now(Err(problem)),
        }
    }

    pub(super) fn resume(
        &self,
        session: SessionId,
        input: String,
        wait: Wait,
        live: bool,
    ) -> Answer {
        let commands = self.clone();
        Answer::with_notes(move |note| {
            commands.converse(session, &input, wait, live.then_some(note))
        })
    }

    pub(super) fn peek(&self, session: SessionId, wait: Wait) -> Answer {
        let process = self.find(session);
        Answer::later(move || {
            let (output, status) = process.ok_or(ENDED)?.peek(wait.time, wait.max_output_bytes);
            Ok(Response::Progress(output, status))
        })
    }

    fn converse(&self, session: SessionId, input: &str, wait: Wait, live: Live) -> Reply {
        let process = self.find(session).ok_or(ENDED)?;
        // If it ended in the meantime, its last output says more than an error would.
        if !input.is_empty()
            && let Err(cause) = process.write(input)
            && process.status() == Status::Running
        {
            return Err(match cause.kind() {
                io::ErrorKind::Unsupported => NO_TERMINAL.to_owned(),
                _ => format!("cannot type into the command: {cause}"),
            });
        }
        let (output, status) = match live {
            Some(show) => process.collect_live(wait.time, wait.max_output_bytes, show),
            None => process.collect(wait.time, wait.max_output_bytes),
        };
        if status != Status::Running {
            lock(&self.0).remove(&session);
        }
        Ok(Response::Progress(output, status))
    }

    pub(super) fn cancel(&self, session: SessionId) -> Answer {
        let process = self.find(session);
        Answer::later(move || {
            process.inspect(Process::cancel);
            Ok(Response::Done)
        })
    }

    pub(super) fn forget_if_ended(&self, session: SessionId) -> bool {
        let ended = self.find(session).is_none_or(|process| process.status() != Status::Running);
        if ended {
            lock(&self.0).remove(&session);
        }
        ended
    }

    fn find(&self, session: SessionId) -> Option<Process> {
        lock(&self.0).get(&session).cloned()
    }
}

fn invocation(
    Job { shell, line, folder, login, option, snapshot, .. }: &Job,
) -> Result<Invocation, String> {
    let mut invocation = match snapshot {
        Some(snapshot) => snapshot.invocation(shell, line, folder)?,
        None => shell.invocation(line, *login, folder)?,
    };
    invocation.arguments.splice(..0, option.clone());
    Ok(invocation)
}

fn launch(job: &Job, invocation: Invocation) -> io::Result<Launch> {
    let mut added: Vec<(OsString, OsString)> =
        job.variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
    added.extend(invocation.variables.iter().map(|(name, value)| (name.into(), value.into())));
    let exports = || job.snapshot.iter().flat_map(|snapshot| &snapshot.exports);
    // With no `PATH` at all, the shell's own default is left to apply.
    if let Some(path) = env::var_os("PATH") {
        let aliases = job.aliases.as_ref().and_then(|folder| folder.to_native().ok());
        let mut folders: Vec<_> = env::split_paths(&path).collect();
        let profiles = exports().filter(|(name, _)| name == "PATH");
        for folder in profiles.flat_map(|(_, path)| env::split_paths(path)) {
            if folder.is_absolute() && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        let path = env::join_paths(folders.into_iter().chain(aliases)).unwrap_or(path);
        added.extend(invocation.restores_path.then(|| (LAUNCH_PATH.into(), path.clone())));
        added.push(("PATH".into(), path));
    }
    let mut variables: Vec<_> = env::vars_os().collect();
    variables.retain(|(name, _)| added.iter().all(|(other, _)| other != name));
    variables.extend(added);
    // What pinfold was started with, or has set, outranks the profile.
    for (name, value) in exports() {
        if variables.iter().all(|(other, _)| other != name.as_str()) {
            variables.push((name.into(), value.into()));
        }
    }
    Ok(Launch {
        program: job.shell.program.to_native()?,
        arguments: invocation.arguments,
        verbatim: invocation.verbatim,
        folder: job.folder.to_native()?,
        variables,
        terminal: job.tty.then(TerminalSize::default),
        time_limit: job.time_limit,
    })
}

/// The system gives the same errors for a bad folder as for a bad program.
fn why_not_started(Job { folder, shell, line, .. }: &Job, cause: &io::Error) -> String {
    // The final `.` needs what entering the folder needs.
    if let Err(cause) = folder.to_native().and_then(|folder| folder.join(".").metadata()) {
        format!("cannot run in the folder {folder}: {cause}")
    } else if line.contains('\0') {
        "the command holds a NUL character; write it as an escape, as in printf '\\0'".to_owned()
    } else if cause.kind() == io::ErrorKind::ArgumentListTooLong {
        let size = line.len();
        format!(
            "the command is too long for this system ({size} bytes); write it to a file with a patch, and run that"
        )
    } else {
        format!("cannot start the shell {}: {cause}", shell.program)
    }
}
