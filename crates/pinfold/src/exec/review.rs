//! `pinfold review`: a turn like that of `exec`, with a fixed task.

use std::process::ExitCode;

use pinfold_agent::{Image, Job, Review, ReviewTarget};

use super::Shared;
use super::run::one_turn;
use crate::images::Images;

/// Review changes, with nothing writable
#[derive(clap::Args)]
pub struct Args {
    /// What to look at most
    focus: Option<String>,
    #[command(flatten)]
    images: Images,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    shared: Shared,
}

/// What to review. `exec review` takes it too.
#[derive(clap::Args)]
#[group(multiple = false)]
pub(super) struct Change {
    /// Review staged, unstaged and untracked changes, which is the default
    #[arg(long)]
    uncommitted: bool,
    /// Review everything since the work left this branch
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Review one commit
    #[arg(long, value_name = "COMMIT")]
    commit: Option<String>,
}

impl Change {
    pub fn is_named(&self) -> bool {
        self.uncommitted || self.base.is_some() || self.commit.is_some()
    }

    pub fn review(self, focus: Option<String>, images: Vec<Image>) -> Job {
        let target = self.base.map(ReviewTarget::Base).or(self.commit.map(ReviewTarget::Commit));
        Job::Review(Review { target: target.unwrap_or_default(), focus, images })
    }
}

pub fn run(Args { focus, images, change, shared }: Args) -> ExitCode {
    one_turn(shared, |_| Ok(change.review(focus, images.read()?)))
}
