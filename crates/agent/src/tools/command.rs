//! `exec_command` and `write_stdin`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pinfold_executor::{Command, Error, Progress, Result, SessionId, State, Wait};
use pinfold_shell::{Dialect, analysis};
use serde::Deserialize;
use serde_json::Value;

use super::command_item::{CommandItem, TIMED_OUT, showing};
use super::{Answer, Tools};
use crate::approval;

const DEFAULT_WAIT_MS: f64 = 10_000.0;
const DEFAULT_WAIT_AFTER_INPUT_MS: f64 = 250.0;
const MAX_WAIT_MS: f64 = 3_600_000.0;
const DEFAULT_OUTPUT_TOKENS: f64 = 10_000.0;
const MAX_OUTPUT_TOKENS: f64 = 50_000.0;
const BYTES_PER_TOKEN: f64 = 4.0;

/// Numbers are read as floats, because some models write `1000.0`.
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
    // Not offered, but models are trained to send them.
    sandbox_permissions: Option<String>,
    grants: Option<Vec<Value>>,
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
        !self.tty && analysis::only_reads(Dialect::of(shell), &self.cmd)
    }

    fn asks_for_more(&self) -> bool {
        self.sandbox_permissions
            .as_deref()
            .is_some_and(|asked| !matches!(asked, "" | "use_default"))
            || self.grants.as_ref().is_some_and(|grants| !grants.is_empty())
    }
}

impl Tools {
    /// The command to run, unless the call asks for something that is not allowed.
    pub(super) fn command(&self, start: &Start) -> Result<Command> {
        if start.asks_for_more() && self.workspace.place().backend.is_some() {
            return Err(Error::Failed(
                "the command was not run: nobody can approve more access than the sandbox gives. \
                 Run it without sandbox_permissions and grants, or tell the user what it needs"
                    .to_owned(),
            ));
        }
        if start.login == Some(true) && !self.allow_login_shell {
            let reason = "the user has turned login shells off. Run the command without login";
            return Err(Error::Failed(reason.to_owned()));
        }
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        Ok(Command {
            line: start.cmd.clone(),
            folder: self.workspace.path(given(&start.workdir).as_deref().unwrap_or("."))?,
            shell: given(&start.shell),
            login: start.login,
            tty: start.tty,
        })
    }

    pub(super) async fn exec_command(&self, command: Command, start: &Start) -> Result<Answer> {
        let wait = wait(start.yield_time_ms.unwrap_or(DEFAULT_WAIT_MS), start.max_output_tokens);
        let mut item = CommandItem::start(command.line.clone(), self.live_output, &self.link).await;
        let (began, audience, link) = (Instant::now(), item.audience(), Arc::clone(&self.link));
        let call = self.workspace.call(&self.link, move |executor, profile| {
            showing(audience, &link, |live| executor.run_live(profile, command, wait, live))
        });
        let (progress, was_shown) = match call.await {
            Ok(outcome) => outcome,
            Err(error) => {
                let error = approval::settle(error, self.approval_policy);
                item.fail(&error, &self.link).await;
                return Err(error);
            }
        };
        let answer = self.result(&progress, began);
        item.advance(&progress, was_shown, &self.link).await;
        if let State::Running(session) = progress.state {
            self.background.watch(session, item, self.workspace.executor(), Arc::clone(&self.link));
        }
        Ok(answer)
    }

    pub(super) async fn write_stdin(&self, input: &Input) -> Result<Answer> {
        let (session, chars) = (input.session_id, input.chars.clone());
        let item = self.background.item(session).ok_or_else(|| {
            let what = format!("no command is running with session ID {}", session.0);
            Error::Failed(what + ". Start one with exec_command")
        })?;
        let mut item = item.lock().await;
        let default = if chars.is_empty() { DEFAULT_WAIT_MS } else { DEFAULT_WAIT_AFTER_INPUT_MS };
        let wait = wait(input.yield_time_ms.unwrap_or(default), input.max_output_tokens);
        let (began, audience, link) = (Instant::now(), item.audience(), Arc::clone(&self.link));
        let call = self.workspace.call(&self.link, move |executor, _| {
            showing(audience, &link, |live| executor.resume_live(session, &chars, wait, live))
        });
        let (progress, was_shown) =
            call.await.map_err(|error| approval::settle(error, self.approval_policy))?;
        let answer = self.result(&progress, began);
        item.advance(&progress, was_shown, &self.link).await;
        if !matches!(progress.state, State::Running(_)) {
            self.background.forget(session);
        }
        Ok(answer)
    }

    /// Tells the model what a command did during one call.
    fn result(&self, now: &Progress, began: Instant) -> Answer {
        let mut status = match now.state {
            State::Running(session) => format!("Process running with session ID {}", session.0),
            State::Ended(exit) => format!("Process exited with code {}", exit.shell_code()),
            State::TimedOut => format!("Process {TIMED_OUT}"),
        };
        if self.link.is_interrupted() {
            status += "\nThe user interrupted this call";
        }
        let (seconds, output) = (began.elapsed().as_secs_f64(), &now.output);
        let mut text = format!("Wall time: {seconds:.4} seconds\n{status}\nOutput:\n{output}");
        for denial in &now.denials {
            text += if text.ends_with('\n') { "" } else { "\n" };
            text += &denial.to_string().replace('\n', r"\n");
        }
        text.into()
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
    (tokens.min(MAX_OUTPUT_TOKENS) * BYTES_PER_TOKEN) as usize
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
