//! `exec_command` and `write_stdin`.

use std::time::{Duration, Instant};

use pinfold_executor::{Command, Error, Progress, Result, SessionId, State, Wait};
use pinfold_shell::{Dialect, analysis};
use serde::Deserialize;

use super::command_item::{CommandItem, TIMED_OUT};
use super::{Answer, Tools, wish};
use crate::approval::Wish;
use crate::history::BYTES_PER_TOKEN;

pub(crate) const STILL_RUNNING: &str = "Process running with session ID";
const DEFAULT_WAIT_MS: f64 = 10_000.0;
const DEFAULT_WAIT_AFTER_INPUT_MS: f64 = 250.0;
const MAX_WAIT_MS: f64 = 3_600_000.0;
const DEFAULT_OUTPUT_TOKENS: f64 = 10_000.0;
const MAX_OUTPUT_TOKENS: f64 = 50_000.0;

/// Any number is taken, and brought into range.
#[derive(Deserialize)]
pub(super) struct Start {
    cmd: String,
    workdir: Option<String>,
    shell: Option<String>,
    login: Option<bool>,
    #[serde(default)]
    tty: bool,
    yield_time_ms: Option<f64>,
    max_output_tokens: Option<f64>,
    #[serde(flatten)]
    wish: wish::Arguments,
}

#[derive(Deserialize)]
pub(super) struct Input {
    session_id: SessionId,
    #[serde(default)]
    chars: String,
    yield_time_ms: Option<f64>,
    max_output_tokens: Option<f64>,
}

impl Start {
    /// This decides only the order of work. In doubt the answer is no, which costs a little time.
    pub fn only_reads(&self, default_shell: &str) -> bool {
        let shell = self.shell.as_deref().filter(|name| !name.is_empty()).unwrap_or(default_shell);
        let asks = self.wish.wish().is_ok_and(|wish| wish.to_leave || !wish.grants.is_empty());
        !self.tty && !asks && analysis::only_reads(Dialect::of(shell), &self.cmd)
    }
}

impl Tools {
    /// The command to run, unless the call asks for something that is not allowed.
    pub(super) fn command(&self, start: &Start) -> Result<(Command, Wish)> {
        if start.login == Some(true) && !self.allow_login_shell {
            let reason = "the user has turned login shells off. Run the command without login";
            return Err(Error::Failed(reason.to_owned()));
        }
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let command = Command {
            line: start.cmd.clone(),
            folder: self.workspace.path(given(&start.workdir).as_deref().unwrap_or("."))?,
            shell: given(&start.shell),
            login: start.login,
            tty: start.tty,
        };
        Ok((command, start.wish.wish()?))
    }

    pub(super) async fn exec_command(
        &self,
        (command, wish): (Command, Wish),
        start: &Start,
    ) -> Result<Answer> {
        let wait = wait(start.yield_time_ms.unwrap_or(DEFAULT_WAIT_MS), start.max_output_tokens);
        let mut item = CommandItem::start(command.line.clone(), self.live_output, &self.link).await;
        match self.approvals.admit(item.id(), command, wish).await {
            Ok(case) => self.run(item, case, wait, Vec::new()).await,
            Err(error) => {
                item.fail(&error, &self.link).await;
                Err(error)
            }
        }
    }

    pub(super) async fn write_stdin(&self, input: &Input) -> Result<Answer> {
        let (id, chars) = (input.session_id, input.chars.clone());
        let mut sessions = self.sessions.lock().await;
        let (item, session) =
            self.background.item(id).zip(sessions.get_mut(&id)).ok_or_else(|| {
                let what = format!("no command is running with session ID {}", id.0);
                Error::Failed(what + ". Start one with exec_command")
            })?;
        self.approvals.admit_input(session, &chars).await?;
        let mut item = item.lock().await;
        let default = if chars.is_empty() { DEFAULT_WAIT_MS } else { DEFAULT_WAIT_AFTER_INPUT_MS };
        let wait = wait(input.yield_time_ms.unwrap_or(default), input.max_output_tokens);
        let (began, mark) = (Instant::now(), self.approvals.connections_so_far());
        let progress = self.resume(&mut item, id, chars, wait).await?;
        let progress = self.outwait_questions(&mut item, progress, wait, mark).await?;
        let mut answer = self.result(&progress, began);
        item.settle(progress.state, &self.link).await;
        if matches!(progress.state, State::Running(_)) {
            return Ok(answer);
        }
        self.background.forget(id);
        self.approvals.command_ended(item.id()).await;
        let ended = sessions.remove(&id).filter(|session| !session.has_had_input);
        drop(sessions);
        // A long build meets its denial after the call that started it.
        let (usual, mut notes) = (self.workspace.profile(), Vec::new());
        if let Some(mut case) = ended.map(|session| session.case)
            && self.gets_another_run(&mut case, &usual, &progress, &mut notes).await
        {
            let line = case.command.line.clone();
            let item = CommandItem::start(line, self.live_output, &self.link).await;
            return self.run(item, case, wait, notes).await;
        }
        answer.add_lines(&notes);
        Ok(answer)
    }

    /// Tells the model what a command did during one call.
    pub(super) fn result(&self, now: &Progress, began: Instant) -> Answer {
        let mut status = match now.state {
            State::Running(session) => format!("{STILL_RUNNING} {}", session.0),
            State::Ended(exit) => format!("Process exited with code {}", exit.shell_code()),
            State::TimedOut => format!("Process {TIMED_OUT}"),
        };
        if self.link.is_interrupted() {
            status += "\nThe user interrupted this call";
        }
        let (seconds, output) = (began.elapsed().as_secs_f64(), &now.output);
        let mut answer =
            Answer::from(format!("Wall time: {seconds:.4} seconds\n{status}\nOutput:\n{output}"));
        answer.add_lines(&now.denials);
        answer
    }
}

fn wait(milliseconds: f64, tokens: Option<f64>) -> Wait {
    Wait {
        time: Duration::from_millis(milliseconds.clamp(0.0, MAX_WAIT_MS) as u64),
        max_output_bytes: output_bytes(tokens),
    }
}

pub(super) fn output_bytes(tokens: Option<f64>) -> usize {
    let tokens = tokens.filter(|tokens| *tokens >= 1.0).unwrap_or(DEFAULT_OUTPUT_TOKENS);
    (tokens.min(MAX_OUTPUT_TOKENS) * BYTES_PER_TOKEN as f64) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wild_numbers_are_brought_into_range() {
        assert_eq!(wait(-5.0, Some(0.0)), Wait { time: Duration::ZERO, max_output_bytes: 40_000 });
        let longest = Wait { time: Duration::from_secs(3600), max_output_bytes: 200_000 };
        assert_eq!(wait(1e300, Some(1e300)), longest);
    }
}
