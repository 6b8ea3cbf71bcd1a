//! The one way in which the agent reaches a workspace.
//!
//! Everything here can be serialised, so an executor behind a pipe looks like one in this process.

use std::time::Duration;

use pinfold_patch::FileChange;
use pinfold_paths::PathUri;
use pinfold_policy::{Denial, Grant, Network, Platform, Profile, Review};
use pinfold_process::{Excerpt, Exit};
use serde::{Deserialize, Serialize};

use crate::Guides;

/// The most paths that one search gives.
pub(crate) const MAX_FOUND_FILES: usize = 1000;

/// Works in one workspace for one thread. Calls block, and may come from several threads at once.
///
/// Dropping it ends every process that it started.
pub trait Executor: crate::Turns + Send + Sync {
    /// Describes the machine, and what the sandbox enforces there under `profile`. Fails if it
    /// cannot be enforced.
    fn describe(&self, profile: &Profile) -> Result<Description>;

    /// Starts a command, and collects its output until it ends or the wait is over.
    fn run_live(
        &self,
        profile: &Profile,
        command: Command,
        wait: Wait,
        live: Live,
    ) -> Result<Progress>;

    fn run(&self, profile: &Profile, command: Command, wait: Wait) -> Result<Progress> {
        self.run_live(profile, command, wait, None)
    }

    /// Sends input, which may be empty, to a command that is still running, and collects again.
    fn resume_live(
        &self,
        session: SessionId,
        input: &str,
        wait: Wait,
        live: Live,
    ) -> Result<Progress>;

    fn resume(&self, session: SessionId, input: &str, wait: Wait) -> Result<Progress> {
        self.resume_live(session, input, wait, None)
    }

    /// Waits as `resume` does, but as an onlooker: the output and the news of the command's end
    /// stay for `resume`, and `interrupt` does not count this call.
    fn peek(&self, session: SessionId, wait: Wait) -> Result<Progress>;

    /// The commands that are running, oldest first.
    fn sessions(&self) -> Result<Vec<RunningCommand>>;

    /// Ends a command's whole process tree. `resume` still gives its last output.
    fn stop(&self, session: SessionId) -> Result<()>;

    /// Ends the whole process tree of each command that a call is waiting on, so that those calls
    /// return. Commands that were left running in the background go on.
    fn interrupt(&self) -> Result<()>;

    /// Reads a whole regular file of at most `max_bytes`.
    fn read_file(&self, profile: &Profile, path: &PathUri, max_bytes: u64) -> Result<Vec<u8>>;

    /// The workspace's files and folders whose paths hold the letters of `query` in order, the best
    /// first. They are relative, with `/` between names and after a folder's. Nothing that is
    /// ignored or hidden is among them.
    fn find_files(&self, profile: &Profile, query: &str, limit: usize) -> Result<Vec<String>>;

    /// The instruction files and skills of the project, and the skills in the user's home there.
    fn guides(&self, profile: &Profile) -> Result<Guides>;

    /// [`Self::describe`] and [`Self::guides`] together, as a thread begins with them.
    fn survey(&self, profile: &Profile) -> Result<(Description, Result<Guides>)> {
        Ok((self.describe(profile)?, self.guides(profile)))
    }

    /// Applies a patch whose relative paths start at `folder`, whole or not at all.
    fn apply_patch(
        &self,
        profile: &Profile,
        folder: &PathUri,
        patch: &str,
    ) -> Result<Vec<FileChange>>;

    /// Gives the profile's hosts and forwarded ports to the whole thread, also to the commands that
    /// are running. Every call that takes a profile does the same.
    fn set_network(&self, profile: &Profile) -> Result<()>;

    /// Waits up to `wait`, or until an interrupt, for a connection that the user could allow.
    ///
    /// The proxy holds such connections only while a call waits here or a question is open, and
    /// refuses them at once otherwise. A front end that will ask calls this before its first
    /// command, if only with no wait, so that npm gets a cache that it can download into.
    fn next_held_connection(&self, wait: Duration) -> Result<Option<Held>>;

    /// Lets through or refuses the connections that wait on this question. It changes no rule: to
    /// allow the host from now on, add it to the profile and call [`Self::set_network`] first.
    fn answer_connection(&self, id: HeldId, allow: bool) -> Result<()>;

    /// What each grant would open on top of `profile` and of the grants before it.
    fn review(&self, profile: &Profile, wanted: &[Grant]) -> Result<Vec<Review>>;

    /// Looks at a command without running it.
    fn inspect(&self, profile: &Profile, command: Command) -> Result<Inspection>;
}

/// What the user and the model are told about the place where commands run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub platform: Platform,
    pub workspace: PathUri,
    pub in_git_repository: bool,
    /// The name of the shell that runs commands, such as `bash`.
    pub shell: String,
    /// The backend that enforces the profile, or `None` with full access and where there is none.
    pub backend: Option<String>,
    /// Whether the profile asks for a sandbox and the machine has none. The executor then runs
    /// only the commands that it can prove safe.
    pub unenforced: bool,
    pub writable_roots: Vec<PathUri>,
    pub network: Network,
    /// Whether commands have the proxy, so that a host can be allowed while they run.
    pub has_proxy: bool,
    /// The workspace's hidden files.
    pub hidden_files: Vec<PathUri>,
    /// The names of the variables that were withheld as secrets.
    pub withheld_variables: Vec<String>,
}

impl Description {
    /// Whether the profile itself asks for no sandbox.
    pub fn has_full_access(&self) -> bool {
        self.backend.is_none() && !self.unenforced
    }
}

/// A question for the user. Every connection to the same target waits on the one answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub id: HeldId,
    /// What a refusal would record. Its target is `host:port`.
    pub denial: Denial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HeldId(pub u64);

/// A shell command line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    pub line: String,
    pub folder: PathUri,
    /// A shell's name or path, in place of the detected one.
    pub shell: Option<String>,
    /// Whether the shell runs its profile. `None` leaves that to the environment filter.
    pub login: Option<bool>,
    pub tty: bool,
}

impl Command {
    /// For the default shell, with no terminal.
    pub fn new(line: &str, folder: PathUri) -> Self {
        Self { line: line.to_owned(), folder, shell: None, login: None, tty: false }
    }
}

/// What the user may have to be asked before a command runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    /// Why it is not provably read-only, unless it is.
    pub doubt: Option<String>,
    /// The hook or filter that keeps its git calls from their grant, if nothing else does.
    pub git_hooks: Option<String>,
}

/// How long one call waits, and how much output it brings back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub time: Duration,
    pub max_output_bytes: usize,
}

/// Names a command that outlived the call that started it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionId(pub u32);

/// Gets a command's output while a call waits, in whole characters and at a bounded rate: a flood
/// comes with marks where it was cut. A call that is over quickly passes it nothing. One that passes
/// anything goes on to the end of its output. The call's own result is the same without it.
pub type Live<'a> = Option<&'a dyn Fn(String)>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunningCommand {
    pub session: SessionId,
    pub line: String,
    /// The time since it started.
    pub age: Duration,
}

/// What a command did during one call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Its output since the last call.
    pub output: Excerpt,
    pub state: State,
    /// What the sandbox is known to have denied it.
    #[serde(default)]
    pub denials: Vec<Denial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running(SessionId),
    Ended(Exit),
    /// It passed the profile's time limit, and its tree was ended.
    TimedOut,
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Error {
    /// The profile cannot be resolved or enforced. Nothing ran.
    #[error("{0}")]
    Refused(String),
    /// This request failed, for a reason that the model can act on.
    #[error("{0}")]
    Failed(String),
    /// The policy denies this read or patch. Nothing changed, and `problem` names each denial.
    #[error("{problem}")]
    Denied { problem: String, denials: Vec<Denial> },
    /// No sandbox confines this command or input, and for the reason given it is not provably
    /// safe. Nothing ran, and only the user can allow it.
    #[error("{0}")]
    NeedsApproval(String),
    /// The other end went away or broke the protocol.
    #[error("{0}")]
    Lost(String),
}
