//! What the executor asks of the helper.

use std::time::Duration;

use pinfold_patch::FileChange;
use pinfold_paths::PathUri;
use pinfold_process::{Excerpt, Status};
use pinfold_shell::{Shell, Snapshot};
use serde::{Deserialize, Serialize};

use crate::{Bytes, Guides, SessionId, Wait};

/// The largest file that can be read. In Base64 it still fits in a frame.
pub(crate) const MAX_FILE_BYTES: u64 = crate::wire::MAX_FRAME_BYTES as u64 / 2;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Run {
        session: SessionId,
        job: Job,
        wait: Wait,
        /// Whether to send the output ahead, in notes.
        #[serde(default)]
        live: bool,
    },
    Resume {
        session: SessionId,
        input: String,
        wait: Wait,
        live: bool,
    },
    Peek {
        session: SessionId,
        wait: Wait,
    },
    /// Ends a command's tree.
    Cancel {
        session: SessionId,
    },
    /// Drops a command's uncollected output if it has ended, and says whether it had.
    ForgetIfEnded {
        session: SessionId,
    },
    /// Asks whether any command or background process is left.
    AnyAlive,
    /// Asks for the names of the variables that every command gets.
    VariableNames,
    ReadFile {
        path: PathUri,
        max_bytes: u64,
    },
    FindFiles {
        root: PathUri,
        /// What the walk need not enter.
        hidden: Vec<PathUri>,
        query: String,
        limit: usize,
    },
    Guides {
        workspace: PathUri,
        home: Option<PathUri>,
    },
    ApplyPatch {
        folder: PathUri,
        patch: String,
    },
    Restore {
        steps: Vec<pinfold_undo::Step>,
    },
}

/// A command with every choice made.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) shell: Shell,
    pub(crate) line: String,
    pub(crate) login: bool,
    /// An option for a POSIX shell, such as `-i`.
    pub(crate) option: Option<String>,
    /// What the shell starts from, in place of its profile.
    pub(crate) snapshot: Option<Snapshot>,
    pub(crate) folder: PathUri,
    pub(crate) tty: bool,
    pub(crate) time_limit: Option<Duration>,
    /// Variables that go on top of the helper's own, which are the policy's.
    pub(crate) variables: Vec<(String, String)>,
    /// A folder for the end of `PATH`.
    pub(crate) aliases: Option<PathUri>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Response {
    Progress(Excerpt, Status),
    Done,
    Whether(bool),
    File(Bytes),
    Names(Vec<String>),
    Paths(Vec<String>),
    Guides(Guides),
    Patched(Vec<FileChange>),
    Restored(Vec<pinfold_undo::Outcome>),
}

/// An error is a message for the model.
pub(crate) type Reply = Result<Response, String>;
