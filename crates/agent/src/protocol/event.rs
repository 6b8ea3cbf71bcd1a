//! What a thread tells its front end.

use std::fmt;

use pinfold_config::ApprovalPolicy;
use serde::{Deserialize, Serialize};

use super::{ApprovalId, Decision, Description, Input, Item, ItemId, Question, Retry, Usage};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Always the first.
    ThreadStarted(ThreadInfo),
    /// The model or what the sandbox enforces is now different.
    Changed(ThreadInfo),
    /// Something that the user should know, in a sentence or two.
    Notice(String),
    TurnStarted(TurnId),
    /// More of the message that is streaming. The completed item replaces its previews.
    TextPreview {
        item: ItemId,
        text: String,
    },
    ReasoningPreview {
        item: ItemId,
        text: String,
    },
    /// The previews of items that have not completed are void, as they are when a turn ends.
    Retrying(Retry),
    /// An item that takes time has begun. Others only complete.
    ItemStarted(Item),
    /// A command printed more. This is only the new part, which may end within a line. A flood
    /// comes with marks where it was cut.
    CommandOutput {
        item: ItemId,
        text: String,
    },
    ItemUpdated(Item),
    ItemCompleted(Item),
    /// Waits for `Request::Answer`. Several can be open at once, and one can come between turns.
    ApprovalAsked {
        approval: ApprovalId,
        question: Question,
    },
    /// It was answered, or it lapsed and so was denied.
    ApprovalSettled {
        approval: ApprovalId,
        decision: Decision,
    },
    /// After each reply and each compaction.
    Context(ContextUse),
    /// The last event of every turn. A command that runs in the background stays open past it.
    TurnEnded {
        turn: TurnId,
        outcome: Outcome,
        usage: Usage,
        /// What the user wrote and the model will not see, for putting back into the draft.
        unsent: Vec<Input>,
        /// Whether it failed because the last reply reached the model's limit on length.
        hit_output_limit: bool,
    },
}

/// Counts a thread's turns from 1.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct TurnId(pub u64);

impl TurnId {
    /// A damaged file may hold any number.
    pub(crate) fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

impl fmt::Display for TurnId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "turn_{}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadInfo {
    pub id: String,
    pub model: String,
    pub reasoning_effort: Option<String>,
    /// The provider's name, for people.
    pub provider: String,
    /// The name of the permission profile.
    pub profile: String,
    pub approval_policy: ApprovalPolicy,
    pub place: Description,
    /// What the user should know before the first turn, a sentence each.
    pub notices: Vec<String>,
}

/// How full the model's context is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ContextUse {
    /// The provider's last count, plus an estimate of what came after it.
    pub tokens: u64,
    /// The model's limit, if it is known.
    pub window: Option<u64>,
    /// What the last request cost.
    pub last: Usage,
    /// What all of them, summaries too, have cost since the thread was started or resumed.
    pub total: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The work is done. The model ended with these words, if its last reply had any.
    Completed {
        /// The thread's file has it as an item.
        #[serde(skip)]
        answer: Option<String>,
    },
    Interrupted,
    Failed(String),
}
