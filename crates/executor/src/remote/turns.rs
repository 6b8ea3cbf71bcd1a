//! [`Turns`] across the link. The snapshots stay on the far machine.

use std::time::Duration;

use pinfold_policy::Profile;
use pinfold_undo::{Diff, Direction, MAX_REPORTS, Report};
use serde::{Deserialize, Serialize};

use super::RemoteExecutor;
use super::connection::bounded;
use super::protocol::{Request, Response};
use super::server::native;
use crate::{Executor, Result, Turns};

/// A first snapshot, or the undo of very many files, on a slow disk.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Call {
    Begin { profile: Profile, thread: String, prompt: String },
    End,
    Restore { profile: Profile, direction: Direction },
    Diff { profile: Profile },
    TakeReports { profile: Profile, thread: String },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Answer {
    Ended,
    Texts(Vec<String>),
    Restored(Option<Report>),
    Diff(Option<Diff>),
}

pub(super) fn serve(executor: &dyn Executor, call: Call) -> Result<Response> {
    let answer = match call {
        Call::Begin { profile, thread, prompt } => {
            Answer::Texts(executor.begin_turn(native(&profile)?, &thread, &prompt)?)
        }
        Call::End => executor.end_turn().map(|()| Answer::Ended)?,
        Call::Restore { profile, direction } => {
            Answer::Restored(executor.restore(native(&profile)?, direction)?)
        }
        Call::Diff { profile } => Answer::Diff(executor.diff(native(&profile)?)?),
        Call::TakeReports { profile, thread } => {
            Answer::Texts(executor.take_reports(native(&profile)?, &thread)?)
        }
    };
    Ok(Response::Turns(answer.into()))
}

impl RemoteExecutor {
    fn ask<T>(&self, call: Call, check: impl FnOnce(Answer) -> Option<T>) -> Result<T> {
        self.connection.call(&Request::Turns(call), PATIENCE, |response| match response {
            Response::Turns(answer) => check(*answer),
            _ => None,
        })
    }
}

fn texts(answer: Answer) -> Option<Vec<String>> {
    let Answer::Texts(texts) = answer else { return None };
    Some(texts.into_iter().take(MAX_REPORTS).map(bounded).collect())
}

impl Turns for RemoteExecutor {
    fn begin_turn(&self, profile: &Profile, thread: &str, prompt: &str) -> Result<Vec<String>> {
        let (thread, prompt) = (thread.to_owned(), prompt.to_owned());
        self.ask(Call::Begin { profile: profile.clone(), thread, prompt }, texts)
    }

    fn end_turn(&self) -> Result<()> {
        self.ask(Call::End, |answer| matches!(answer, Answer::Ended).then_some(()))
    }

    fn restore(&self, profile: &Profile, direction: Direction) -> Result<Option<Report>> {
        self.ask(Call::Restore { profile: profile.clone(), direction }, |answer| {
            let Answer::Restored(report) = answer else { return None };
            let is_sound = |it: &Report| it.direction == direction && self.all_far(it.paths());
            report.iter().all(is_sound).then_some(report)
        })
    }

    fn diff(&self, profile: &Profile) -> Result<Option<Diff>> {
        self.ask(Call::Diff { profile: profile.clone() }, |answer| {
            let Answer::Diff(diff) = answer else { return None };
            diff.iter().all(|diff| self.all_far(diff.paths())).then_some(diff)
        })
    }

    fn take_reports(&self, profile: &Profile, thread: &str) -> Result<Vec<String>> {
        self.ask(Call::TakeReports { profile: profile.clone(), thread: thread.to_owned() }, texts)
    }
}
