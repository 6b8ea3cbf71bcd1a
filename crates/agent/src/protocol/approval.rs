//! What the user is asked, and how they can answer.

use pinfold_paths::PathUri;
use serde_json::Value;

use super::{Denial, Findings, ItemId};

/// Unique in a running thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApprovalId(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// The item that waits for the answer, if one does.
    pub item: Option<ItemId>,
    pub subject: Subject,
    /// Why it is asked: the model's justification, a rule's, or pinfold's own reason.
    pub reason: Option<String>,
    /// pinfold's own words, where a yes opens a secret or very much. Show them, and preselect no yes.
    pub warning: Option<String>,
    /// What the sandbox denied.
    pub denials: Vec<Denial>,
    /// The ways to say yes, the narrowest first. [`Decision::Deny`] is always open too.
    pub choices: Vec<Choice>,
}

/// What wants to go ahead.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Command {
        line: String,
        folder: PathUri,
    },
    /// The text of a patch that parses, and where its hunks were found.
    Patch(String, Findings),
    /// A file that the model wants to see.
    Read(PathUri),
    /// A connection to `host:port`, which the proxy holds meanwhile.
    Connection(String),
    Tool {
        server: String,
        tool: String,
        arguments: Value,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub decision: Decision,
    /// Exactly what it allows, such as `Allow writing /data for this thread`.
    pub label: String,
}

/// A question offers each of these at most once, so a front end can give each a fixed key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Decision {
    Once,
    ForThread,
    /// Always, in this project.
    Always,
    /// Once, outside the sandbox.
    Unsandboxed,
    Deny,
}
