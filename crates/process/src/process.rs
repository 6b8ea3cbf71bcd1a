//! One command and the tree below it.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::record::Record;
use crate::system::Child;
use crate::{Excerpt, Launch, Status, TerminalSize};

const CTRL_C: &str = "\u{3}";

/// A handle on a command. Dropping it leaves the command and its descendants running.
#[derive(Clone)]
pub struct Process {
    child: Arc<Child>,
    record: Arc<Record>,
}

impl Process {
    /// Starts a command. On Linux it is killed when the calling thread ends.
    pub fn spawn(launch: &Launch) -> io::Result<Self> {
        let record = Arc::new(Record::new());
        let child = Arc::new(Child::spawn(launch, Arc::clone(&record))?);
        let process = Self { child, record };
        if let Some(limit) = launch.time_limit {
            let watched = process.clone();
            let timer = thread::Builder::new().spawn(move || watched.enforce(limit));
            timer.inspect_err(|_| process.cancel())?;
        }
        Ok(process)
    }

    /// Waits until the command ends or `time` is up, and takes its output since the last call.
    pub fn collect(&self, time: Duration, max_bytes: usize) -> (Excerpt, Status) {
        self.record.collect(time, max_bytes)
    }

    /// As [`Self::collect`], and meanwhile passes the output to `show` as it comes, at a bounded
    /// rate. A call that is over within a few milliseconds shows nothing.
    pub fn collect_live(
        &self,
        time: Duration,
        max_bytes: usize,
        show: &dyn Fn(String),
    ) -> (Excerpt, Status) {
        self.record.collect_live(time, max_bytes, show)
    }

    /// As [`Self::collect`], but leaves the output to be collected.
    pub fn peek(&self, time: Duration, max_bytes: usize) -> (Excerpt, Status) {
        self.record.peek(time, max_bytes)
    }

    pub fn status(&self) -> Status {
        self.record.status()
    }

    /// Types into the command's terminal. With no terminal, only Ctrl-C is taken, and anything
    /// else is `Unsupported`.
    pub fn write(&self, input: &str) -> io::Result<()> {
        if self.child.has_terminal() {
            // Enter sends a carriage return, and programs in raw mode accept nothing else.
            self.child.type_in(input.replace("\r\n", "\r").replace('\n', "\r").as_bytes())
        } else if input.trim_end_matches(['\r', '\n']) == CTRL_C {
            self.interrupt();
            Ok(())
        } else {
            Err(io::Error::new(io::ErrorKind::Unsupported, "the command has no terminal"))
        }
    }

    /// Resizes the command's terminal, if it has one.
    pub fn resize(&self, size: TerminalSize) -> io::Result<()> {
        self.child.resize(size)
    }

    /// Asks the command to stop, as Ctrl-C would.
    pub fn interrupt(&self) {
        if self.status() == Status::Running {
            self.child.interrupt();
        }
    }

    /// Ends the command and every descendant, and returns when they are gone.
    pub fn cancel(&self) {
        self.record.cancel(false, || self.child.end_tree());
    }

    fn enforce(&self, limit: Duration) {
        let started = Instant::now();
        if self.record.wait(limit) != Status::Running && !self.child.tree_is_alive() {
            return;
        }
        thread::sleep(limit.saturating_sub(started.elapsed()));
        self.record.cancel(true, || self.child.end_tree());
    }
}
