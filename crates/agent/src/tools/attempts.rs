//! A command's way through its approvals: it runs, and runs again with what the user allows.

use std::sync::Arc;
use std::time::Instant;

use pinfold_executor::{Error, Progress, Result, SessionId, State, Wait};
use pinfold_policy::Profile;

use super::command_item::{CommandItem, showing};
use super::{Answer, Tools};
use crate::approval::{Case, Retry, Session};

/// Each run may get one step further, and meet another denial.
const MAX_RUNS: usize = 5;
/// How often one call waits anew because the user was asked about a connection.
const MAX_EXTRA_WAITS: usize = 8;

impl Tools {
    /// `notes` tell the model what has become of earlier runs.
    pub(super) async fn run(
        &self,
        mut item: CommandItem,
        mut case: Case,
        wait: Wait,
        mut notes: Vec<String>,
    ) -> Result<Answer> {
        case.item = item.id();
        loop {
            let (began, usual) = (Instant::now(), self.workspace.profile());
            self.approvals.command_starts(&case).await;
            let attempt = self.attempt(&mut item, &mut case, wait).await;
            match attempt {
                Ok(Progress { state: State::Running(_), .. }) => {
                    self.approvals.command_goes_on(case.item).await;
                }
                _ => self.approvals.command_ended(case.item).await,
            }
            let progress = match attempt {
                Ok(progress) => progress,
                Err(error) => {
                    item.fail(&error, &self.link).await;
                    return Err(error);
                }
            };
            let mut answer = self.result(&progress, began);
            if notes.len() + 1 < MAX_RUNS
                && self.gets_another_run(&mut case, &usual, &progress, &mut notes).await
            {
                item.begin_again(&self.link).await;
                continue;
            }
            item.settle(progress.state, &self.link).await;
            if let State::Running(session) = progress.state {
                self.watch_in_background(session, item);
                self.sessions.lock().await.insert(session, Session::new(case));
            }
            answer.add_lines(&notes);
            return Ok(answer);
        }
    }

    /// Asks about the denials of a command that has failed.
    pub(super) async fn gets_another_run(
        &self,
        case: &mut Case,
        usual: &Profile,
        now: &Progress,
        notes: &mut Vec<String>,
    ) -> bool {
        let has_failed = matches!(now.state, State::Ended(exit) if exit.shell_code() != 0);
        let Some(denial) =
            now.denials.first().filter(|_| has_failed && !self.link.is_interrupted())
        else {
            return false;
        };
        match self.approvals.after_denial(case, usual, &now.denials).await {
            Retry::Again(why) => {
                notes.push(format!(
                    "An earlier run was denied {:?}. Then {why}, and it was run again from the start.",
                    denial.target
                ));
                true
            }
            Retry::Not(why) => {
                notes.extend(why);
                false
            }
        }
    }

    async fn attempt(
        &self,
        item: &mut CommandItem,
        case: &mut Case,
        wait: Wait,
    ) -> Result<Progress> {
        self.approvals.watch_connections().await?;
        let mark = self.approvals.connections_so_far();
        let progress = match self.start(item, case, wait).await {
            Err(Error::NeedsApproval(doubt)) => {
                self.approvals.without_sandbox(case, &doubt).await?;
                self.start(item, case, wait).await
            }
            outcome => outcome,
        };
        self.outwait_questions(item, progress?, wait, mark).await
    }

    async fn start(&self, item: &mut CommandItem, case: &Case, wait: Wait) -> Result<Progress> {
        let (command, permit) = (case.command.clone(), case.permit.clone());
        let (audience, link) = (item.audience(), Arc::clone(&self.link));
        let call = self.workspace.call(&self.link, move |executor, usual| {
            permit.apply(usual, |profile| {
                showing(audience, &link, |live| executor.run_live(profile, command, wait, live))
            })
        });
        let (progress, was_shown) = call.await?;
        item.absorb(&progress, was_shown, &self.link).await;
        Ok(progress)
    }

    pub(super) async fn resume(
        &self,
        item: &mut CommandItem,
        session: SessionId,
        input: String,
        wait: Wait,
    ) -> Result<Progress> {
        let (audience, link) = (item.audience(), Arc::clone(&self.link));
        let call = self.workspace.call(&self.link, move |executor, _| {
            showing(audience, &link, |live| executor.resume_live(session, &input, wait, live))
        });
        let (progress, was_shown) = call.await.map_err(|error| match error {
            Error::NeedsApproval(doubt) => Error::Failed(format!(
                "nothing was sent: there is no sandbox, and {doubt}. Put it in a command of its own"
            )),
            other => other,
        })?;
        item.absorb(&progress, was_shown, &self.link).await;
        Ok(progress)
    }

    /// The time that the user takes over a connection is not the command's.
    pub(super) async fn outwait_questions(
        &self,
        item: &mut CommandItem,
        mut progress: Progress,
        wait: Wait,
        mut mark: u64,
    ) -> Result<Progress> {
        for _ in 0..MAX_EXTRA_WAITS {
            let State::Running(session) = progress.state else { break };
            let output = progress.output.to_string();
            let room = wait.max_output_bytes.saturating_sub(output.len());
            if room < wait.max_output_bytes / 2 || !self.approvals.was_held_since(mark).await {
                break;
            }
            mark = self.approvals.connections_so_far();
            let wait = Wait { max_output_bytes: room, ..wait };
            let mut later = self.resume(item, session, String::new(), wait).await?;
            later.output.head.insert_str(0, &output);
            later.denials.splice(..0, progress.denials);
            progress = later;
        }
        Ok(progress)
    }
}
