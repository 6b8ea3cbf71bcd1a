//! `pinfold review`: a turn like that of `exec`, with a fixed task.

use std::process::ExitCode;

use pinfold_agent::{Job, Review, ReviewTarget};

use super::Shared;
use super::run::one_turn;

/// Review changes, with nothing writable
#[derive(clap::Args)]
pub struct Args {
    /// What to look at most
    focus: Option<String>,
    /// Review staged, unstaged and untracked changes, which is the default
    #[arg(long, group = "change")]
    uncommitted: bool,
    /// Review everything since the work left this branch
    #[arg(long, value_name = "BRANCH", group = "change")]
    base: Option<String>,
    /// Review one commit
    #[arg(long, value_name = "COMMIT", group = "change")]
    commit: Option<String>,
    #[command(flatten)]
    shared: Shared,
}

pub fn run(Args { focus, base, commit, shared, .. }: Args) -> ExitCode {
    let target = base.map(ReviewTarget::Base).or(commit.map(ReviewTarget::Commit));
    one_turn(shared, |_| Ok(Job::Review(Review { target: target.unwrap_or_default(), focus })))
}
