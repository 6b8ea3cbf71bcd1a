//! A turn that reviews changes, and can write nothing.

use std::time::Duration;

use pinfold_config::{ApprovalPolicy, Settings};
use pinfold_executor::{Command, Error, Progress, State, Wait};

use crate::turn::Turn;
use crate::worker::Worker;
use crate::{Detail, Event, Input, Outcome, Review, ReviewTarget};

const LIST_WAIT: Wait = Wait { time: Duration::from_secs(60), max_output_bytes: 8_000 };

/// What is reviewed, and the commands that show it and list its files.
struct Change {
    title: String,
    show: String,
    list: String,
}

impl Worker {
    pub async fn review(&mut self, review: &Review, turn: &mut Turn) -> Outcome {
        if let Err(error) = self.workspace.change(&self.link, |it| it.is_read_only = true).await {
            return Outcome::Failed(error.to_string());
        }
        let settings = self.choices.settings.clone();
        self.tools.configure(&Settings { approval_policy: ApprovalPolicy::Never, ..settings });

        self.tools.mcp.only_reads = true;
        let outcome = match self.set_task(review).await {
            Ok(()) => self.work(None, turn).await,
            Err(_) if self.link.is_interrupted() => Outcome::Interrupted,
            Err(problem) => Outcome::Failed(problem),
        };

        self.tools.mcp.only_reads = false;
        self.tools.configure(&self.choices.settings);
        if let Err(error) = self.workspace.change(&self.link, |it| it.is_read_only = false).await {
            self.link.emit(Event::Notice(format!("The thread stays read-only: {error}"))).await;
        }
        outcome
    }

    async fn set_task(&mut self, review: &Review) -> Result<(), String> {
        let change = Change::of(&review.target)?;
        let (files, Change { title, show, .. }) = (self.list_files(&change).await?, change);
        let focus = review.focus.as_ref().map(|it| format!("\n\n{it}")).unwrap_or_default();
        let task = include_str!("review.md");
        let but = match review.target {
            ReviewTarget::Uncommitted => ", except what is marked `??` below: read that whole",
            _ => "",
        };
        let task = format!("{task}\nThe change: {title}. `{show}` shows it{but}.\n{files}{focus}");
        self.history.push(Input { text: task, images: review.images.clone() }.into());
        let (text, images) = (format!("Review {title}.{focus}"), review.images.len());
        self.link.complete(Detail::User { text, images }).await;
        Ok(())
    }

    /// Finds a wrong name or an empty change before the model is paid for that.
    async fn list_files(&self, change: &Change) -> Result<String, String> {
        let command = Command::new(&change.list, self.workspace.place().workspace.clone());
        let run =
            self.workspace.call(&self.link, |executor, it| executor.run(it, command, LIST_WAIT));
        let Progress { output, state, .. } = match run.await {
            // With no sandbox, the model has to find a way that is provably safe.
            Err(Error::NeedsApproval(_)) => return Ok(String::new()),
            result => result.map_err(|error| error.to_string())?,
        };
        let (files, title) = (output.to_string(), &change.title);
        match state {
            State::Ended(exit) if exit.shell_code() != 0 => {
                Err(format!("git cannot show {title}: {}", files.trim_end()))
            }
            State::Ended(_) if files.trim().is_empty() => {
                Err(format!("there is nothing to review in {title}"))
            }
            _ => Ok(files),
        }
    }
}

impl Change {
    fn of(target: &ReviewTarget) -> Result<Self, String> {
        let (title, show, list) = match target {
            ReviewTarget::Uncommitted => (
                "the uncommitted changes, untracked files included".to_owned(),
                "git diff HEAD".to_owned(),
                Some("git status --short".to_owned()),
            ),
            ReviewTarget::Base(branch) => (
                format!("the changes against {}", revision(branch)?),
                format!("git diff --merge-base {branch}"),
                None,
            ),
            ReviewTarget::Commit(commit) => {
                (format!("the commit {}", revision(commit)?), format!("git show {commit}"), None)
            }
        };
        Ok(Self { title, list: list.unwrap_or_else(|| format!("{show} --stat --")), show })
    }
}

/// A name that means the same in every shell, and that git takes for no option.
fn revision(name: &str) -> Result<&str, String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._/@~^+-".contains(c));
    if !is_plain || !name.starts_with(char::is_alphanumeric) {
        return Err(format!("{name:?} is not a plain name of a branch or commit; give its hash"));
    }
    Ok(name)
}
