//! Snapshots around a turn's changes, and undo, redo and diff for front ends.

use std::sync::Mutex;

use pinfold_executor::Error;
use pinfold_model::Entry;
use pinfold_undo::{Diff, Direction};

use crate::link::Link;
use crate::worker::Worker;
use crate::workspace::Workspace;
use crate::{Detail, Event, Job, Outcome, Thread, TurnId};

/// Enough of a prompt to know the turn by.
const PROMPT_CHARACTERS: usize = 200;

/// How far the current turn has come.
#[derive(Default)]
enum Stage {
    /// It has changed nothing yet. This is how its prompt starts.
    Unchanged(String),
    Begun,
    /// No turn runs, or it takes no snapshots.
    #[default]
    None,
}

/// A failing snapshot is a notice, and the turn goes on.
#[derive(Default)]
pub(crate) struct Snapshots {
    stage: Mutex<Stage>,
}

impl Snapshots {
    fn replace(&self, stage: Stage) -> Stage {
        let mut current = pinfold_process::lock(&self.stage);
        std::mem::replace(&mut current, stage)
    }

    /// Call it before anything that may change a file. Only a turn's first call does any work.
    pub async fn before_change(&self, workspace: &Workspace, link: &Link) {
        let prompt = match self.replace(Stage::Begun) {
            Stage::Unchanged(prompt) => prompt,
            stage => return drop(self.replace(stage)),
        };
        let thread = link.info().id;
        let begun = workspace.query(move |it, profile| it.begin_turn(profile, &thread, &prompt));
        let notices = match begun.await {
            Ok(left_out) => {
                left_out.iter().map(|why| format!("Not covered by undo: {why}.")).collect()
            }
            Err(error) => {
                self.replace(Stage::None);
                Vec::from_iter(notice("This turn cannot be undone", &error))
            }
        };
        for notice in notices {
            link.emit(Event::Notice(notice)).await;
        }
    }
}

/// The loss of the executor fails the turn, which says so itself.
fn notice(consequence: &str, error: &Error) -> Option<String> {
    (!matches!(error, Error::Lost(_))).then(|| format!("{consequence}: {error}."))
}

impl Worker {
    pub async fn before_turn(&mut self, turn: TurnId, job: &Job) {
        let prompt = match job {
            Job::Prompt { input, .. } => &input.text,
            Job::Command(line) => line,
            _ => "",
        };
        let start = prompt.trim_start().chars().take(PROMPT_CHARACTERS).collect();
        if self.choices.settings.undo {
            self.tools.snapshots.replace(Stage::Unchanged(start));
        }
        if turn > TurnId(1) {
            // The user may have run `pinfold undo` since the last turn.
            self.take_reports().await.iter().for_each(|report| self.tell_model(report));
        }
    }

    /// Call it however the turn ended.
    pub async fn after_turn(&self) {
        if matches!(self.tools.snapshots.replace(Stage::None), Stage::Begun)
            && let Err(error) = self.workspace.query(|executor, _| executor.end_turn()).await
            && let Some(notice) =
                notice("The turn's last snapshot failed, so undo may take later edits too", &error)
        {
            self.link.emit(Event::Notice(notice)).await;
        }
    }

    pub async fn restore(&mut self, direction: Direction) -> Outcome {
        match self.workspace.query(move |it, profile| it.restore(profile, direction)).await {
            Err(error) => return Outcome::Failed(format!("cannot {direction}: {error}")),
            Ok(None) => {
                self.link.emit(Event::Notice(format!("There is no turn to {direction}."))).await
            }
            Ok(Some(report)) => {
                // It is among these only if the turn was this thread's.
                self.take_reports().await;
                self.tell_model(&report.to_string());
                self.link.complete(Detail::Restored(report)).await;
            }
        }
        Outcome::Completed { answer: None }
    }

    async fn take_reports(&self) -> Vec<String> {
        let thread = self.link.info().id;
        let reports = self.workspace.query(move |it, profile| it.take_reports(profile, &thread));
        reports.await.unwrap_or_default()
    }

    fn tell_model(&mut self, report: &str) {
        self.history.push(Entry::user(format!(
            "I used pinfold's undo or redo, so these files may not be as you last saw them.\n\
             {report:.8000}"
        )));
    }
}

impl Thread {
    /// What the last turn that stands changed in this workspace, or the running turn so far.
    pub async fn diff(&self) -> Result<Option<Diff>, Error> {
        self.workspace.query(|executor, profile| executor.diff(profile)).await
    }
}
