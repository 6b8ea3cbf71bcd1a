//! What a command has printed and how it stands, shared by the threads that watch it.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::output::Buffer;
use crate::{Excerpt, Exit, MAX_EXCERPT_BYTES, lock};

/// The most output that one glimpse shows.
const MAX_GLIMPSE_BYTES: usize = 16 << 10;
/// The least time before each glimpse. A command that ends sooner gets none.
const GLIMPSE_PAUSE: Duration = Duration::from_millis(30);
/// A long glimpse is followed by a longer pause, which holds a flood to about 64 kB a second.
const PAUSE_FOR_EACH_BYTE: Duration = Duration::from_micros(16);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Ended(Exit),
    /// It passed its time limit, and its tree was ended.
    TimedOut,
}

pub(crate) struct Record {
    state: Mutex<State>,
    settled: Condvar,
}

struct State {
    output: Buffer,
    exit: Option<Exit>,
    timed_out: bool,
    /// How many threads are ending the tree. Nobody hears of the exit until they are done.
    cancelling: usize,
    /// Whether somebody sleeps until there is more output.
    output_is_awaited: bool,
}

impl State {
    fn status(&self) -> Status {
        match self.exit {
            Some(_) if self.cancelling > 0 => Status::Running,
            Some(_) if self.timed_out => Status::TimedOut,
            Some(exit) => Status::Ended(exit),
            None => Status::Running,
        }
    }
}

impl Record {
    pub(crate) fn new() -> Self {
        let output = Buffer::new(MAX_EXCERPT_BYTES);
        let state =
            State { output, exit: None, timed_out: false, cancelling: 0, output_is_awaited: false };
        Self { state: Mutex::new(state), settled: Condvar::new() }
    }

    /// Adds output. What background children print after the command's end is thrown away.
    pub(crate) fn push(&self, bytes: &[u8]) {
        let mut state = lock(&self.state);
        if state.exit.is_none() {
            state.output.push(bytes);
            if std::mem::take(&mut state.output_is_awaited) {
                self.settled.notify_all();
            }
        }
    }

    pub(crate) fn end(&self, exit: Exit) {
        lock(&self.state).exit = Some(exit);
        self.settled.notify_all();
    }

    /// Runs `end_tree`, and holds back the news of the command's end until it returns.
    pub(crate) fn cancel(&self, timed_out: bool, end_tree: impl FnOnce()) {
        {
            let mut state = lock(&self.state);
            state.timed_out |= timed_out && state.exit.is_none();
            state.cancelling += 1;
        }
        end_tree();
        lock(&self.state).cancelling -= 1;
        self.settled.notify_all();
    }

    pub(crate) fn status(&self) -> Status {
        lock(&self.state).status()
    }

    pub(crate) fn wait(&self, time: Duration) -> Status {
        self.after(time).status()
    }

    pub(crate) fn collect(&self, time: Duration, max_bytes: usize) -> (Excerpt, Status) {
        let mut state = self.after(time);
        let status = state.status();
        (state.output.take(max_bytes, status != Status::Running), status)
    }

    /// As `collect`, but the output stays for that.
    pub(crate) fn peek(&self, time: Duration, max_bytes: usize) -> (Excerpt, Status) {
        let state = self.after(time);
        let status = state.status();
        (state.output.clone().take(max_bytes, status != Status::Running), status)
    }

    /// As `collect`, and meanwhile shows the output as it comes: all of it or, if the call is over
    /// before the first glimpse, none.
    pub(crate) fn collect_live(
        &self,
        time: Duration,
        max_bytes: usize,
        show: &dyn Fn(String),
    ) -> (Excerpt, Status) {
        let began = Instant::now();
        let time_left = || time.saturating_sub(began.elapsed());
        let (mut pause, mut held_back, mut has_shown) = (GLIMPSE_PAUSE, 0, false);
        loop {
            let silent = |state: &mut State| {
                state.output_is_awaited = state.output.unseen() <= held_back;
                state.output_is_awaited && state.status() == Status::Running
            };
            let state = self.after(pause.min(time_left()));
            let waited = self.settled.wait_timeout_while(state, time_left(), silent);
            let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
            let status = state.status();
            let has_ended = status != Status::Running;
            let is_over = has_ended || time_left().is_zero();
            let glimpse = (has_shown || !is_over)
                .then(|| state.output.glimpse(MAX_GLIMPSE_BYTES, has_ended).to_string())
                .filter(|text| !text.is_empty());
            held_back = state.output.unseen();
            let collected = is_over.then(|| state.output.take(max_bytes, has_ended));
            drop(state);
            if let Some(text) = glimpse {
                pause = GLIMPSE_PAUSE.max(PAUSE_FOR_EACH_BYTE * text.len() as u32);
                has_shown = true;
                show(text);
            }
            if let Some(output) = collected {
                return (output, status);
            }
        }
    }

    fn after(&self, time: Duration) -> MutexGuard<'_, State> {
        let running = |state: &mut State| state.status() == Status::Running;
        let waited = self.settled.wait_timeout_while(lock(&self.state), time, running);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
