//! Input for a running command, which is a command line too if a shell reads it.

use pinfold_shell::Dialect;
use pinfold_shell::analysis::MAX_LINE_BYTES;

use super::calls::Calls;
use crate::{Objection, Rules};

const CTRL_C: char = '\u{3}';
const CTRL_D: char = '\u{4}';

/// What has been typed into one running command and not yet entered.
#[derive(Clone, Debug)]
pub struct Typing {
    /// The language of the shell that reads the input, where one is known to.
    shell: Option<Dialect>,
    unfinished: String,
}

impl Typing {
    /// For the command that `line` started.
    pub fn new(dialect: Dialect, line: &str) -> Self {
        Self { shell: Calls::of(dialect, line).listening_shell, unfinished: String::new() }
    }

    /// The lines that `input` would enter, with what was typed of them before.
    fn entered(&self, input: &str) -> String {
        let text = self.with(input);
        text[..entered_length(&text)].replace(CTRL_C, "\n")
    }

    /// Notes that `input` was sent.
    pub fn typed(&mut self, input: &str) {
        let text = self.with(input);
        let unfinished = text[entered_length(&text)..].rsplit(CTRL_C).next().unwrap_or_default();
        // One byte over the limit is enough to keep the line unreadable.
        self.unfinished =
            unfinished[..unfinished.ceil_char_boundary(MAX_LINE_BYTES + 1)].to_owned();
    }

    /// `input` after what was typed of its line before.
    pub fn with(&self, input: &str) -> String {
        format!("{}{input}", self.unfinished).replace("\r\n", "\n").replace(['\r', CTRL_D], "\n")
    }
}

/// Up to the last line end that no backslash continues.
fn entered_length(text: &str) -> usize {
    let end = text.rmatch_indices('\n').find(|(at, _)| !text[..*at].ends_with('\\'));
    end.map_or(0, |(at, _)| at + 1)
}

impl Rules {
    /// The strictest objection to sending `input`, if there is any.
    pub fn objection_to_input(&self, typing: &Typing, input: &str) -> Option<Objection> {
        self.objecting().next()?;
        let lines = typing.entered(input);
        if lines.trim().is_empty() {
            return None;
        }
        let mut calls = Calls::of(typing.shell.unwrap_or(Dialect::Posix), &lines);
        if typing.shell.is_none() {
            // Another program's input is no shell's language, though it may be passed to one.
            calls.runs_made_text |= calls.unreadable.take().is_some();
        } else if lines.contains(|c: char| c.is_control() && c != '\n') {
            calls.unreadable = Some("it has keys that edit the line");
        }
        self.objection_to(&calls, &lines)
    }
}
