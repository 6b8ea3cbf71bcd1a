//! What an agent asks of `pinfold exec-server`.

use std::time::Duration;

use pinfold_patch::FileChange;
use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Grant, Profile, Review};
use serde::{Deserialize, Serialize};

use crate::{
    Bytes, Command, Description, Guides, Held, HeldId, Inspection, Progress, RunningCommand,
    SessionId, Wait,
};

/// Goes up with any change to the messages or to the types in them. `Hello`, and the error that
/// answers it, never change their form, so that any two versions can tell that they differ.
pub(super) const VERSION: u32 = 3;

/// What a connection is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opening {
    /// The workspace, as the far machine spells it. By default, the folder that the server is in.
    pub folder: Option<String>,
    /// The silence after which each end takes the other for lost. A network that breaks without a
    /// word closes no pipe.
    pub silence_limit: Duration,
}

impl Default for Opening {
    fn default() -> Self {
        Self { folder: None, silence_limit: Duration::from_secs(300) }
    }
}

/// What the server has to say about the folder that it has opened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Welcome {
    /// Lines for the user.
    pub warnings: Vec<String>,
    /// The `.pinfold` folders that count there, from the project's root down.
    pub projects: Vec<ProjectFiles>,
}

/// A `.pinfold` folder's files. The agent decides what of them applies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectFiles {
    pub folder: PathUri,
    pub config: Option<Bytes>,
    /// By name, in the order in which they are read.
    pub rules: Vec<(String, Bytes)>,
}

/// `Hello` comes first, `Open` second, and then the calls of [`crate::Executor`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Request {
    Hello {
        version: u32,
    },
    Open(Opening),
    /// Shows that the client is still there.
    Ping,
    Describe {
        profile: Profile,
    },
    Run {
        profile: Profile,
        command: Command,
        wait: Wait,
        /// Whether to send the output ahead, in notes.
        #[serde(default)]
        live: bool,
    },
    Resume {
        session: SessionId,
        input: String,
        wait: Wait,
        #[serde(default)]
        live: bool,
    },
    Peek {
        session: SessionId,
        wait: Wait,
    },
    Sessions,
    Stop {
        session: SessionId,
    },
    Interrupt,
    Turns(super::turns::Call),
    ReadFile {
        profile: Profile,
        path: PathUri,
        max_bytes: u64,
    },
    FindFiles {
        profile: Profile,
        query: String,
        limit: usize,
    },
    Guides {
        profile: Profile,
    },
    ApplyPatch {
        profile: Profile,
        folder: PathUri,
        patch: String,
    },
    Review {
        profile: Profile,
        wanted: Vec<Grant>,
    },
    Inspect {
        profile: Profile,
        command: Command,
    },
    SetNetwork {
        profile: Profile,
    },
    NextHeldConnection {
        wait: Duration,
    },
    AnswerConnection {
        id: HeldId,
        allow: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Response {
    Hello { version: u32 },
    Opened { convention: Convention, welcome: Welcome },
    Done,
    Description(Box<Description>),
    Progress(Progress),
    Turns(Box<super::turns::Answer>),
    Reviews(Vec<Review>),
    Inspection(Inspection),
    Sessions(Vec<RunningCommand>),
    File(Bytes),
    Paths(Vec<String>),
    Guides(Guides),
    Patched(Vec<FileChange>),
    Held(Option<Held>),
}

pub(super) fn mismatch(agent: u32, server: u32) -> String {
    format!(
        "the agent speaks version {agent} of the executor protocol, and the exec-server version \
         {server}; install the same release of pinfold on both machines"
    )
}

/// How `wire` reports a call that it could not take or answer.
impl From<String> for crate::Error {
    fn from(problem: String) -> Self {
        Self::Failed(problem)
    }
}
