//! A turn that reviews changes, and can write nothing.

use std::sync::Arc;

use pinfold_config::{ApprovalPolicy, Settings};
use pinfold_model::Entry;

use crate::turn::Turn;
use crate::worker::Worker;
use crate::{Detail, Event, Outcome, Review, ReviewTarget};

impl Worker {
    pub async fn review(&mut self, review: &Review, turn: &mut Turn) -> Outcome {
        let (title, how) = match describe(&review.target) {
            Ok(described) => described,
            Err(problem) => return Outcome::Failed(problem),
        };
        let usual = self.workspace.profile();
        let read_only = Arc::new(usual.without_writes());
        if let Err(error) = self.workspace.set_profile(&self.link, read_only).await {
            return Outcome::Failed(error.to_string());
        }
        let settings = self.choices.settings.clone();
        self.tools.configure(&Settings { approval_policy: ApprovalPolicy::Never, ..settings });

        let focus = review.focus.as_ref().map(|it| format!("\n\n{it}")).unwrap_or_default();
        let task = format!("{}\nThe change: {title}. {how}{focus}", include_str!("review.md"));
        self.history.push(Entry::user(task));
        self.link
            .complete(Detail::User { text: format!("Review {title}.{focus}"), images: 0 })
            .await;
        let outcome = self.work(None, turn).await;

        self.tools.configure(&self.choices.settings);
        if let Err(error) = self.workspace.set_profile(&self.link, usual).await {
            self.link.emit(Event::Notice(format!("The thread stays read-only: {error}"))).await;
        }
        outcome
    }
}

/// What is reviewed, and how the model gets to see it.
fn describe(target: &ReviewTarget) -> Result<(String, String), String> {
    Ok(match target {
        ReviewTarget::Uncommitted => (
            "the uncommitted changes".to_owned(),
            "`git diff HEAD` shows them, and `git status --short` the untracked files, which \
             belong to it too."
                .to_owned(),
        ),
        ReviewTarget::Base(branch) => (
            format!("the changes against {}", revision(branch)?),
            format!("`git diff --merge-base {branch}` shows them."),
        ),
        ReviewTarget::Commit(commit) => {
            (format!("the commit {}", revision(commit)?), format!("`git show {commit}` shows it."))
        }
    })
}

/// A name that means the same in every shell, and that git takes for no option.
fn revision(name: &str) -> Result<&str, String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._/@~^+-".contains(c));
    if !is_plain || !name.starts_with(char::is_alphanumeric) {
        return Err(format!("{name:?} is not a plain name of a branch or commit; give its hash"));
    }
    Ok(name)
}
