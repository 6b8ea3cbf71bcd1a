//! The connections that wait for the user's decision.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::{Held, HeldId, lock};

#[derive(Default)]
pub(in crate::local) struct Questions {
    waiting: Mutex<Vec<Held>>,
    changed: Condvar,
}

impl Questions {
    pub fn next(&self, wait: Duration) -> Option<Held> {
        let waited = self.changed.wait_timeout_while(lock(&self.waiting), wait, |it| it.is_empty());
        waited.unwrap_or_else(PoisonError::into_inner).0.pop()
    }

    pub fn answer(&self, id: HeldId, _: bool) {
        lock(&self.waiting).retain(|held| held.id != id);
    }
}
