//! What every front end says to a thread, and hears from it.
//!
//! All text here may come from a model or a command. A front end shows it and never obeys it.

use std::fmt;

pub use pinfold_executor::Description;
pub use pinfold_model::{Retry, Usage};
pub use pinfold_patch::{ChangeKind, FileChange};
use pinfold_paths::PathUri;
pub use pinfold_policy::Denial;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    StartTurn {
        prompt: String,
    },
    /// Ends the turn and the commands that it is waiting on. Between turns it does nothing.
    Interrupt,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Always the first.
    ThreadStarted(ThreadInfo),
    TurnStarted,
    /// More of the reply that is streaming. Its completed items replace these previews.
    TextPreview(String),
    ReasoningPreview(String),
    /// The previews so far are void.
    Retrying(Retry),
    /// An item that takes time has begun. Others only complete.
    ItemStarted(Item),
    /// A command printed more. This is only the new part, which may end within a line. A flood comes
    /// with marks where it was cut.
    CommandOutput {
        item: ItemId,
        text: String,
    },
    ItemUpdated(Item),
    ItemCompleted(Item),
    /// The last event of every turn. A command that runs in the background stays open past it.
    TurnEnded {
        outcome: Outcome,
        usage: Usage,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadInfo {
    pub id: String,
    pub model: String,
    pub provider: String,
    /// The name of the permission profile.
    pub profile: String,
    pub place: Description,
    /// What the user should know before the first turn, a sentence each.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The model finished, with these words if its last reply had any.
    Completed {
        answer: Option<String>,
    },
    Interrupted,
    Failed(String),
}

/// One thing that happened in a turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub id: ItemId,
    pub detail: Detail,
}

/// Unique in its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub u64);

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "item_{}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detail {
    Message(String),
    Reasoning(String),
    Command(CommandRun),
    /// What a patch changed, or why it changed nothing.
    Patch(Result<Vec<FileChange>, String>),
    Plan(Vec<PlanStep>),
    ImageViewed(PathUri),
    /// A call that was not carried out. The model was told why, and the turn goes on.
    BadCall {
        tool: String,
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandRun {
    pub line: String,
    /// What it printed over all calls. The middle of a long text is left out.
    pub output: String,
    pub status: CommandStatus,
    /// What the sandbox is known to have denied it.
    pub denials: Vec<Denial>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommandStatus {
    Running,
    /// With its exit code, or 128 plus its signal.
    Exited(i32),
    /// It could not start, or it passed the profile's time limit.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct PlanStep {
    pub step: String,
    pub status: StepStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
}
