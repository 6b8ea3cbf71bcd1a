//! The things that happen in a turn. Completed ones go into the thread's file, so their serialised
//! form is a stored format: give a new field a default, and rename nothing.

use std::fmt;

use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Denial, FileChange, Findings};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub id: ItemId,
    pub detail: Detail,
}

/// Unique in its thread.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ItemId(pub u64);

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "item_{}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// What the user said, at the moment when the model gets it.
    User {
        text: String,
        images: usize,
    },
    Message(String),
    Reasoning(String),
    Command(CommandRun),
    Patch(PatchRun),
    Plan(Vec<PlanStep>),
    ImageViewed(PathUri),
    /// A call of an MCP server's tool.
    ToolCall(ToolRun),
    /// What the provider searched the web for.
    WebSearch(String),
    /// The older part of the history is replaced by a summary.
    Compaction,
    /// A turn was undone or redone. The report displays as plain text.
    Restored(super::Report),
    /// A call that was not carried out. The model was told why, and the turn goes on.
    BadCall {
        tool: String,
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandRun {
    pub line: String,
    /// What it printed over all calls. The middle of a long text is left out.
    pub output: String,
    pub status: CommandStatus,
    /// What the sandbox is known to have denied it.
    pub denials: Vec<Denial>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandStatus {
    Running,
    /// With its exit code, or 128 plus its signal.
    Exited(i32),
    /// It could not start, or it passed the profile's time limit.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PatchRun {
    /// As the model wrote it.
    pub text: String,
    #[serde(default, rename = "starts")]
    pub findings: Findings,
    /// What it changed, or why it changed nothing.
    pub result: Result<Vec<FileChange>, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolRun {
    pub server: String,
    pub tool: String,
    pub arguments: Value,
    pub status: ToolStatus,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Running,
    Returned(ToolOutput),
    /// It was not allowed, or the server gave no result.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolOutput {
    /// What the model was told.
    pub text: String,
    /// Whether the tool says that it failed.
    pub is_error: bool,
    /// MCP's content blocks, and its structured content or null. A large result is only `text`.
    pub content: Vec<Value>,
    pub structured: Value,
}

impl ToolStatus {
    /// Why the call failed, by the tool's word or by pinfold's.
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Failed(why) | Self::Returned(ToolOutput { text: why, is_error: true, .. }) => {
                Some(why)
            }
            Self::Running | Self::Returned(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanStep {
    pub step: String,
    pub status: StepStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
}
