//! Lays the history out, in order, on a thread of its own. Highlighting can take a while, and no
//! key should wait for it.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::markdown::{self, Look, Stream};
use crate::text::{Row, first_bytes};
use crate::view::{MARGIN, item};

/// A long text is taken in steps of this size, and what is ready goes out at least this often.
const STEP_BYTES: usize = 2048;
const REPORT_EVERY: Duration = Duration::from_millis(15);
const KEEP_GRAMMARS: Duration = Duration::from_secs(10);

pub enum Entry {
    Look(Look),
    /// Something whole. A blank row goes before it.
    Block(Box<dyn FnOnce(Look) -> Vec<Row> + Send>),
    /// More of the message that is streaming.
    Words(String),
    /// Its last rows join the history.
    MessageEnd,
    /// Its last rows are dropped.
    MessageVoid,
}

pub struct Written {
    pub finished: Vec<Row>,
    /// The end of the streaming message, as it looks so far.
    pub preview: Vec<Row>,
}

pub struct Scribe {
    entries: Sender<Entry>,
    thread: JoinHandle<()>,
}

impl Scribe {
    pub fn start(look: Look, tell: impl Fn(Written) + Send + 'static) -> Self {
        let (entries, waiting) = mpsc::channel();
        let thread = thread::spawn(move || {
            let (finished, reported) = (Vec::new(), Instant::now());
            Desk { look, message: None, finished, reported, tell }.work(&waiting);
        });
        Self { entries, thread }
    }

    pub fn add(&self, entry: Entry) {
        _ = self.entries.send(entry);
    }

    /// Returns when everything has been told.
    pub fn finish(self) {
        self.add(Entry::MessageEnd);
        drop(self.entries);
        _ = self.thread.join();
    }
}

struct Desk<T> {
    look: Look,
    /// The streaming message, and whether its next row is its first.
    message: Option<(Stream, bool)>,
    finished: Vec<Row>,
    reported: Instant,
    tell: T,
}

impl<T: Fn(Written)> Desk<T> {
    fn work(mut self, entries: &Receiver<Entry>) {
        while let Some(first) = next(entries) {
            self.reported = Instant::now();
            std::iter::once(first).chain(entries.try_iter()).for_each(|entry| self.take(entry));
            self.report();
        }
    }

    fn take(&mut self, entry: Entry) {
        let inner = self.look.narrower(MARGIN);
        match entry {
            Entry::Look(look) => self.look = look,
            Entry::Block(lay_out) => self.finished.extend(apart(lay_out(self.look))),
            Entry::Words(words) => {
                let mut rest = words.as_str();
                while !rest.is_empty() {
                    let step = first_bytes(rest, STEP_BYTES);
                    let (stream, opens) =
                        self.message.get_or_insert_with(|| (Stream::default(), true));
                    let rows = message_rows(stream.push(step, inner), *opens, self.look);
                    *opens &= rows.is_empty();
                    self.finished.extend(rows);
                    rest = &rest[step.len()..];
                    if self.reported.elapsed() > REPORT_EVERY {
                        self.report();
                    }
                }
            }
            Entry::MessageEnd => {
                if let Some((stream, opens)) = self.message.take() {
                    self.finished.extend(message_rows(stream.finish(inner), opens, self.look));
                }
            }
            Entry::MessageVoid => self.message = None,
        }
    }

    fn report(&mut self) {
        let preview = self.message.as_ref().map(|(stream, opens)| {
            message_rows(stream.preview(self.look.narrower(MARGIN)), *opens, self.look)
        });
        let (finished, preview) = (std::mem::take(&mut self.finished), preview.unwrap_or_default());
        (self.tell)(Written { finished, preview });
        self.reported = Instant::now();
    }
}

fn next(entries: &Receiver<Entry>) -> Option<Entry> {
    let soon = markdown::grammars_are_loaded().then(|| entries.recv_timeout(KEEP_GRAMMARS).ok());
    soon.flatten().or_else(|| {
        markdown::unload_grammars();
        entries.recv().ok()
    })
}

fn message_rows(rows: Vec<Row>, opens: bool, look: Look) -> Vec<Row> {
    let rows = item::message(rows, opens, look);
    if opens { apart(rows) } else { rows }
}

/// Puts a blank row before the rows, if there are any.
pub fn apart(mut rows: Vec<Row>) -> Vec<Row> {
    if !rows.is_empty() {
        rows.insert(0, Row::default());
    }
    rows
}
