//! What is put to the user, and what a yes opens.
//!
//! The words of a request come from the model or from a command's output, so they only nominate.
//! The executor reviews each grant, and the reviewed grant is both what is shown and what is given.

mod command;
mod denial;
mod files;
mod grants;
mod input;
mod instructions;
mod loans;
mod network;
mod prefixes;
mod standing;

use std::sync::{Arc, Mutex, MutexGuard};

use pinfold_config::{ApprovalPolicy, printable};
use pinfold_executor::{Error, Executor, Result};
use pinfold_policy::{Grant, Profile};
use pinfold_rules::Approval;

pub(crate) use self::command::{Case, Wish};
pub(crate) use self::grants::{Permit, Retry};
pub(crate) use self::input::Session;
pub(crate) use self::instructions::{notice, unenforced_instructions};
use self::standing::Recalled;
pub(crate) use self::standing::Standing;
pub use self::standing::far_memory;
use crate::link::Link;
use crate::workspace::{Chosen, Workspace};
use crate::{Choice, Decision, Event, ItemId, Job, Question, Subject};

const NOBODY_TO_ASK: &str = "approvals are off, so nobody can be asked";
const CARRY_ON: &str = "Do not work around this: do what you can, and tell the user what is needed";

pub(crate) struct Approvals {
    workspace: Arc<Workspace>,
    link: Arc<Link>,
    standing: Standing,
    state: Mutex<State>,
    /// Held from a grant's review to its answer, so that one answer spares the next question.
    one_at_a_time: tokio::sync::Mutex<()>,
    watcher: network::Watcher,
    borrower: loans::Borrower,
}

struct State {
    policy: ApprovalPolicy,
    /// Whether the user wrote this turn's command.
    is_users_turn: bool,
    /// The prefixes that are allowed for the thread or for good.
    prefixes: Vec<Approval>,
    /// What the user has said no to. Only the model can bring it up again.
    declined: Vec<Grant>,
    /// The hosts that are allowed until a command starts or ends.
    passing: Vec<Grant>,
    edits_are_allowed: bool,
    era: Era,
}

/// Tells the time under one chosen profile, or in one review, from any other. A command keeps the
/// walls of the era in which it started.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Era {
    changes_of_profile: u64,
    is_review: bool,
}

impl Approvals {
    pub fn new(workspace: Arc<Workspace>, link: Arc<Link>, mut standing: Standing) -> Arc<Self> {
        let state = State {
            policy: link.info().approval_policy,
            is_users_turn: false,
            prefixes: std::mem::take(&mut standing.prefixes),
            declined: Vec::new(),
            passing: Vec::new(),
            edits_are_allowed: false,
            era: Era::default(),
        };
        let (one_at_a_time, watcher, borrower) = Default::default();
        let state = state.into();
        Arc::new(Self { workspace, link, standing, state, one_at_a_time, watcher, borrower })
    }

    pub fn set_policy(&self, policy: ApprovalPolicy) {
        self.state().policy = policy;
    }

    pub fn begin_turn(&self, job: &Job) {
        let mut state = self.state();
        state.is_users_turn = matches!(job, Job::Command(_));
        state.era.is_review = matches!(job, Job::Review(_));
    }

    /// Starts afresh from `profile` and the project's remembered approvals.
    pub async fn change_profile(&self, profile: Profile) -> Result<()> {
        let memory = self.standing.memory.clone();
        let recall = move |executor: &dyn Executor, _: &Profile| {
            Ok(standing::recall(memory.as_ref(), executor, profile))
        };
        let Recalled { profile, prefixes, mut notices } = self.workspace.query(recall).await?;
        let is_the_same = profile == *self.workspace.profile();
        let afresh = |chosen: &mut Chosen| *chosen = Chosen { profile, is_read_only: false };
        self.workspace.change(&self.link, afresh).await?;
        {
            let mut state = self.state();
            state.era.changes_of_profile += u64::from(!is_the_same);
            (state.prefixes, state.edits_are_allowed) = (prefixes, false);
            state.passing.clear();
        }
        if is_the_same {
            return Ok(());
        }
        let running = self.workspace.query(|executor, _| executor.sessions()).await;
        notices.extend(running.unwrap_or_default().iter().map(|command| {
            let line = printable(&command.line);
            format!("`{line:.200}` still runs with the access that it started with.")
        }));
        for notice in notices {
            self.link.emit(Event::Notice(notice)).await;
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        pinfold_process::lock(&self.state)
    }

    fn can_ask(&self) -> bool {
        self.state().policy != ApprovalPolicy::Never
    }

    /// Whether what is not provably safe needs the user's yes.
    fn distrusts(&self) -> bool {
        let state = self.state();
        state.policy == ApprovalPolicy::Untrusted && !state.is_users_turn
    }

    /// Nothing remembered loosens a read-only profile, so there is no "always" under one.
    fn can_remember(&self) -> bool {
        self.standing.memory.is_some() && !self.workspace.profile().is_read_only()
    }

    /// If that fails, the approval still holds for this thread.
    async fn remember(&self, approvals: Vec<Approval>) {
        let Some(memory) = self.standing.memory.clone() else { return };
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || memory.add(&approvals)).await {
            self.link.emit(Event::Notice(format!("Allowed for this thread only: {error}"))).await;
        }
    }

    /// What the model is told when the answer was no.
    fn declined(&self, what: &str) -> Error {
        Error::Failed(match self.link.is_interrupted() {
            true => "the user interrupted this call before it was approved".to_owned(),
            false => format!("the user declined {what}. {CARRY_ON}"),
        })
    }
}

/// A question that has no choices yet.
fn question(item: Option<ItemId>, subject: Subject, reason: Option<String>) -> Question {
    Question { item, subject, reason, warning: None, denials: Vec::new(), choices: Vec::new() }
}

fn choice(decision: Decision, label: impl Into<String>) -> Choice {
    Choice { decision, label: label.into() }
}
