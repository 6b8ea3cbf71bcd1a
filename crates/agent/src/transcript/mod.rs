//! A thread's events, folded into how things stand, for a front end that comes and goes.
//!
//! Each change has a revision. A reader names the last one that it saw and gets what differs, so
//! nothing is queued for it however far it falls behind.

mod row;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

pub use self::row::{Change, Content, Row};
use crate::threads::Turn;
use crate::{
    ApprovalId, CommandStatus, ContextUse, Detail, Event, Item, ItemId, Outcome, Question, Retry,
};

/// Older rows are dropped. They stay in the thread's file.
const MAX_ROWS: usize = 10_000;

#[derive(Default)]
pub struct Transcript {
    revision: u64,
    rows: VecDeque<Row>,
    /// The items that have not completed, and the keys of their rows.
    open: BTreeMap<ItemId, u64>,
    pub is_working: bool,
    pub questions: BTreeMap<ApprovalId, Question>,
    /// What the user has added to the turn, and the model has not had yet.
    pub steering: Vec<String>,
    /// Why the model is being asked again.
    pub retry: Option<Retry>,
    pub context: Option<ContextUse>,
}

impl Transcript {
    pub fn of(stored: Vec<Turn>) -> Self {
        let mut transcript = Self { revision: 1, ..Self::default() };
        for Turn { items, outcome, .. } in stored {
            items.into_iter().for_each(|item| _ = transcript.push(Content::Item(item)));
            transcript.push_ending(outcome.unwrap_or(Outcome::Interrupted));
        }
        transcript
    }

    /// Starts at 1.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Oldest first. Their keys count up by one.
    pub fn rows(&self) -> &VecDeque<Row> {
        &self.rows
    }

    /// Whether a turn, a command or a question would be cut off if the thread were closed.
    pub fn is_busy(&self) -> bool {
        self.is_working || !self.open.is_empty() || !self.questions.is_empty()
    }

    /// Call it when the thread has taken a `Request::Steer`.
    pub fn note_steering(&mut self, text: String) {
        self.revision += 1;
        self.steering.push(text);
    }

    pub fn apply(&mut self, event: Event) {
        self.revision += 1;
        match event {
            Event::ThreadStarted(info) => {
                info.notices.into_iter().for_each(|text| _ = self.push(Content::Notice(text)));
            }
            Event::Changed(_) => {}
            Event::Notice(text) => _ = self.push(Content::Notice(text)),
            Event::TurnStarted(_) => self.is_working = true,
            Event::TextPreview { item, text } => self.preview(item, Detail::Message, &text),
            Event::ReasoningPreview { item, text } => self.preview(item, Detail::Reasoning, &text),
            Event::CommandOutput { item, text } => self.extend(item, &text),
            Event::Retrying(retry) => {
                self.void_previews();
                self.retry = Some(retry);
            }
            Event::ItemStarted(item) | Event::ItemUpdated(item) => self.put(item),
            Event::ItemCompleted(item) => {
                let id = item.id;
                if let Detail::User { text, .. } = &item.detail
                    && self.steering.first() == Some(text)
                {
                    self.steering.remove(0);
                }
                self.put(item);
                self.open.remove(&id);
            }
            Event::ApprovalAsked { approval, question } => {
                self.questions.insert(approval, question);
            }
            Event::ApprovalSettled { approval, decision } => {
                if let Some(question) = self.questions.remove(&approval) {
                    self.push(Content::Answered(question.into(), decision));
                }
            }
            Event::Context(context) => (self.context, self.retry) = (Some(context), None),
            Event::TurnEnded { outcome, unsent, .. } => {
                self.void_previews();
                self.push_ending(outcome);
                unsent.into_iter().for_each(|input| _ = self.push(Content::Unsent(input.text)));
                self.steering.clear();
                (self.is_working, self.retry) = (false, None);
            }
        }
    }

    /// Whether more of this item is to come.
    pub fn is_open(&self, item: ItemId) -> bool {
        self.open.contains_key(&item)
    }

    fn push(&mut self, content: Content) -> u64 {
        let key = self.rows.back().map_or(0, |row| row.key + 1);
        if self.rows.len() == MAX_ROWS {
            self.rows.pop_front();
        }
        self.rows.push_back(Row::new(key, content, self.revision));
        key
    }

    fn push_ending(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Completed { .. } => {}
            Outcome::Interrupted => _ = self.push(Content::Interrupted),
            Outcome::Failed(why) => _ = self.push(Content::Failed(why)),
        }
    }

    fn row_of(&mut self, item: ItemId) -> Option<&mut Row> {
        let index = self.open.get(&item)?.checked_sub(self.rows.front()?.key)?;
        self.rows.get_mut(index as usize)
    }

    fn put(&mut self, mut item: Item) {
        let (id, revision) = (item.id, self.revision);
        let Some(row) = self.row_of(id) else {
            let key = self.push(Content::Item(item));
            self.open.insert(id, key);
            return;
        };
        // A running command's own record may lag behind its live output.
        if let Detail::Command(run) = &mut item.detail
            && run.status == CommandStatus::Running
            && let Some(shown) = row.content.text().filter(|shown| !shown.is_empty())
        {
            shown.clone_into(&mut run.output);
        }
        *row = Row::new(row.key, Content::Item(item), revision);
    }

    fn preview(&mut self, id: ItemId, kind: fn(String) -> Detail, text: &str) {
        self.retry = None;
        if !self.is_open(id) {
            self.put(Item { id, detail: kind(String::new()) });
        }
        self.extend(id, text);
    }

    fn extend(&mut self, id: ItemId, text: &str) {
        let revision = self.revision;
        if let Some(row) = self.row_of(id) {
            row.extend(text, revision);
        }
    }

    fn void_previews(&mut self) {
        let revision = self.revision;
        for id in Vec::from_iter(self.open.keys().copied()) {
            if let Some(row) = self.row_of(id)
                && let Content::Item(Item {
                    detail: Detail::Message(_) | Detail::Reasoning(_), ..
                }) = row.content
            {
                *row = Row::new(row.key, Content::Void, revision);
                self.open.remove(&id);
            }
        }
    }
}
