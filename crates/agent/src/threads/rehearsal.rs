//! A thread with no model and no machine, for the fuzzers.

use std::borrow::Cow;

use pinfold_model::Entry;

use super::{Error, Record, Store};
use crate::Event;

#[doc(hidden)]
impl Store {
    /// Resumes a thread and begins a turn with this prompt. Gives the history that it went on from.
    pub fn rehearse(&self, id: &str, prompt: &str) -> Result<Vec<Entry>, Error> {
        let (replay, recorder) = self.resume(id)?;
        recorder.note(&Event::TurnStarted(replay.last_turn.next()), replay.next_item);
        recorder.append(&Record::Entry(Cow::Owned(Entry::user(prompt))));
        Ok(replay.entries)
    }
}
