//! What a front end asks of a thread.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value;

use super::{ApprovalId, Decision, Image};
use crate::Choices;

/// More than any model's context holds.
pub const MAX_PROMPT_MIB: usize = 16;

#[derive(Debug)]
pub enum Request {
    /// Starts a turn, which is refused while another runs.
    Start(Job),
    /// Adds to the running turn. The model sees it with its next request.
    Steer(Input),
    /// Ends the turn and the commands that it is waiting on. Between turns it does nothing.
    Interrupt,
    Answer {
        approval: ApprovalId,
        decision: Decision,
    },
    /// Takes another model, profile or approval policy, once no turn is running.
    Change(Box<Choices>),
}

/// The work of one turn. Each kind is framed by `TurnStarted` and `TurnEnded`.
#[derive(Debug)]
pub enum Job {
    Prompt {
        input: Input,
        /// A JSON Schema for the turn's last message.
        output_schema: Option<Value>,
    },
    /// Runs the user's own command line in the sandbox. The model sees the result later.
    Command(String),
    /// Replaces the older part of the history with a summary.
    Compact,
    /// Reviews changes, with nothing writable.
    Review(Review),
    /// Reverses the changes of the workspace's last turn that stands. The model is told.
    Undo,
    Redo,
}

impl Request {
    pub fn prompt(input: impl Into<Input>) -> Self {
        Self::Start(Job::Prompt { input: input.into(), output_schema: None })
    }
}

/// The user's words, and the images that go with them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    pub text: String,
    pub images: Vec<Image>,
}

impl Input {
    /// Attaches a file of this machine. The user named it, so no sandbox stands in the way.
    pub fn attach(&mut self, path: &Path) -> Result<(), String> {
        let mut bytes = Vec::new();
        let read = File::open(path)
            .and_then(|file| file.take(Image::MAX_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|cause| format!("cannot read the image {}: {cause}", path.display()))?;
        let image =
            Image::from_bytes(bytes).map_err(|what| format!("{} {what}", path.display()))?;
        self.images.push(image);
        Ok(())
    }
}

impl<T: Into<String>> From<T> for Input {
    fn from(text: T) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Review {
    pub target: ReviewTarget,
    /// What the user wants looked at most.
    pub focus: Option<String>,
    pub images: Vec<Image>,
}

impl Review {
    pub const SYNTAX: &str = "[--base BRANCH | --commit ID] [FOCUS]";

    /// Reads the words after `/review`.
    pub fn from_words(words: &str) -> Result<Self, String> {
        fn first_word(text: &str) -> (&str, &str) {
            text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""))
        }
        let (flag, rest) = first_word(words);
        let (name, after_name) = first_word(rest);
        let (target, focus) = match flag {
            "--base" if !name.is_empty() => (ReviewTarget::Base(name.into()), after_name),
            "--commit" if !name.is_empty() => (ReviewTarget::Commit(name.into()), after_name),
            _ if flag.starts_with("--") => return Err(format!("Write /review {}", Self::SYNTAX)),
            _ => (ReviewTarget::Uncommitted, words),
        };
        let focus = Some(focus.trim().to_owned()).filter(|it| !it.is_empty());
        Ok(Self { target, focus, images: Vec::new() })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ReviewTarget {
    /// Staged, unstaged and untracked changes.
    #[default]
    Uncommitted,
    /// Everything since the work left this branch.
    Base(String),
    Commit(String),
}

/// Why a request was not taken.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    #[error("a turn is still running; wait for it or interrupt it")]
    Busy,
    #[error("no turn is running that could take more input; start one")]
    NothingToSteer,
    #[error("that question is not open, or did not offer that answer")]
    NotAsked,
    #[error("the prompt is empty")]
    Empty,
    #[error("the prompt is over {MAX_PROMPT_MIB} MiB. Save it as a file, and name that instead")]
    TooLong,
    #[error("the thread has ended")]
    Ended,
}
