//! The connections that wait for the user's decision.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pinfold_policy::Denial;
use tokio::sync::watch;

use crate::{Held, HeldId, lock};

/// Past this, connections to further hosts are refused without a question.
const MAX_QUESTIONS: usize = 32;
/// How long a front end that has just been here gets to come back for the next question.
const BETWEEN_CALLS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(in crate::local) struct Questions {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    unanswered: Vec<Question>,
    last_id: u64,
    waiting_calls: usize,
    last_visit: Option<Instant>,
    interrupts: u64,
}

struct Question {
    held: Held,
    is_open: bool,
    /// Each waiting connection has a receiver.
    allowed: watch::Sender<bool>,
}

impl State {
    fn is_attended(&self) -> bool {
        self.waiting_calls > 0
            || self.unanswered.iter().any(|question| question.is_open)
            || self.last_visit.is_some_and(|visit| visit.elapsed() < BETWEEN_CALLS)
    }

    /// The oldest question that nobody has been given.
    fn next(&mut self) -> Option<&mut Question> {
        self.unanswered.retain(|it| it.is_open || it.allowed.receiver_count() > 0);
        self.unanswered.iter_mut().find(|question| !question.is_open)
    }
}

impl Questions {
    /// Whether the user lets this connection through.
    pub async fn ask(&self, denial: Denial) -> bool {
        let Some(mut allowed) = self.join(denial) else { return false };
        loop {
            match tokio::time::timeout(BETWEEN_CALLS, allowed.changed()).await {
                Ok(_) => return *allowed.borrow(),
                Err(_) if !lock(&self.state).is_attended() => return false,
                Err(_) => {}
            }
        }
    }

    fn join(&self, denial: Denial) -> Option<watch::Receiver<bool>> {
        let state = &mut *lock(&self.state);
        state.next();
        if let Some(same) =
            state.unanswered.iter().find(|it| it.held.denial.target == denial.target)
        {
            return Some(same.allowed.subscribe());
        }
        if !state.is_attended() || state.unanswered.len() == MAX_QUESTIONS {
            return None;
        }
        state.last_id += 1;
        let (held, (allowed, answer)) =
            (Held { id: HeldId(state.last_id), denial }, watch::channel(false));
        state.unanswered.push(Question { held, is_open: false, allowed });
        self.changed.notify_all();
        Some(answer)
    }

    pub fn next(&self, wait: Duration) -> Option<Held> {
        let mut state = lock(&self.state);
        state.waiting_calls += 1;
        let interrupts = state.interrupts;
        let is_quiet = |state: &mut State| state.interrupts == interrupts && state.next().is_none();
        let waited = self.changed.wait_timeout_while(state, wait, is_quiet);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.waiting_calls -= 1;
        state.last_visit = Some(Instant::now());
        let question = state.next()?;
        question.is_open = true;
        Some(question.held.clone())
    }

    pub fn answer(&self, id: HeldId, allow: bool) {
        lock(&self.state).last_visit = Some(Instant::now());
        self.settle(|question| question.held.id == id, allow);
    }

    /// Lets through the connections that new rules allow, unless the user is being asked already.
    pub fn release(&self, is_allowed: impl Fn(&Denial) -> bool) {
        self.settle(|question| !question.is_open && is_allowed(&question.held.denial), true);
    }

    fn settle(&self, pick: impl Fn(&Question) -> bool, allow: bool) {
        for question in lock(&self.state).unanswered.extract_if(.., |question| pick(question)) {
            question.allowed.send_replace(allow);
        }
    }

    pub fn interrupt(&self) {
        lock(&self.state).interrupts += 1;
        self.changed.notify_all();
    }

    /// Whether this thread's front end is one that asks.
    pub fn can_be_asked(&self) -> bool {
        let state = lock(&self.state);
        state.last_visit.is_some() || state.waiting_calls > 0
    }
}
