//! What the model of a resumed or forked thread must be told, because its history says otherwise.

use pinfold_model::Entry;

use crate::tools::STILL_RUNNING;
use crate::{compaction, history};

const SESSIONS_ARE_GONE: &str = "This thread was closed and opened again. Every command that was \
    still running has ended, and its session ID is void: the same number may be given to a new \
    command. Start again what you still need.";

/// `None` unless a command has been left running since the model was last reminded.
pub(crate) fn reminder(entries: &[Entry]) -> Option<Entry> {
    let reminder = Entry::user(SESSIONS_ARE_GONE);
    let names_a_session = |entry: &Entry| match entry {
        Entry::Results(results) => results.iter().any(|it| it.text.contains(STILL_RUNNING)),
        Entry::User(_) => history::input_of(entry).is_some_and(|it| {
            it.text.contains(STILL_RUNNING)
                || compaction::is_summary(&it.text) && it.text.to_lowercase().contains("session")
        }),
        Entry::Reply(_) => false,
    };
    let is_needed = entries.iter().rev().take_while(|it| **it != reminder).any(names_a_session);
    is_needed.then_some(reminder)
}
