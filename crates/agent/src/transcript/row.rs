//! One line of a transcript, and when it changed.

use crate::{CommandRun, Decision, Detail, Item, Question};

/// Past this, a running command's row keeps the later half of its output.
pub(super) const MAX_LIVE_OUTPUT_BYTES: usize = 256 * 1024;

pub struct Row {
    pub key: u64,
    pub content: Content,
    /// The revision since which only its text has grown.
    written: u64,
    /// Each revision that added text, with the length before it.
    growth: Vec<(u64, usize)>,
}

pub enum Content {
    Item(Item),
    Notice(String),
    Answered(Box<Question>, Decision),
    Interrupted,
    Failed(String),
    /// The user wrote this, and the turn ended before the model saw it.
    Unsent(String),
    /// A preview that came to nothing.
    Void,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Change<'a> {
    Whole,
    /// This was added to the end of its text.
    Grown(&'a str),
}

impl Row {
    pub(super) fn new(key: u64, content: Content, revision: u64) -> Self {
        Self { key, content, written: revision, growth: Vec::new() }
    }

    pub fn change_since(&self, revision: u64) -> Option<Change<'_>> {
        if self.written > revision {
            return Some(Change::Whole);
        }
        let unseen = self.growth.partition_point(|(when, _)| *when <= revision);
        let (_, length) = self.growth.get(unseen)?;
        Some(Change::Grown(&self.content.text()?[*length..]))
    }

    pub(super) fn extend(&mut self, more: &str, revision: u64) {
        let Content::Item(Item { detail, .. }) = &mut self.content else { return };
        let (text, limit) = match detail {
            // The model's client bounds a reply.
            Detail::Message(text) | Detail::Reasoning(text) => (text, usize::MAX),
            Detail::Command(run) => (&mut run.output, MAX_LIVE_OUTPUT_BYTES),
            _ => return,
        };
        self.growth.push((revision, text.len()));
        *text += more;
        if text.len() > limit {
            let kept = text.ceil_char_boundary(text.len() - limit / 2);
            text.replace_range(..kept, "[... output cut ...]\n");
            (self.written, self.growth) = (revision, Vec::new());
        }
    }
}

impl Content {
    /// The part that streams.
    pub fn text(&self) -> Option<&str> {
        let Self::Item(item) = self else { return None };
        match &item.detail {
            Detail::Message(text)
            | Detail::Reasoning(text)
            | Detail::Command(CommandRun { output: text, .. }) => Some(text),
            _ => None,
        }
    }
}
