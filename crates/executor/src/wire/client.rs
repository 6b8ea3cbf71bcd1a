//! The asking end. No call can hang on a server that neither reads nor writes.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Fault;
use super::frame::{self, AnswerOrNote};
use crate::{Live, lock};

/// A second look for an answer. After this process was suspended, the clock has run on while the
/// answer sat unread.
const SECOND_LOOK: Duration = Duration::from_millis(500);
const MAX_NOTE_BYTES: usize = 64 << 10;
/// A caller that is this far behind misses notes.
const MAX_QUEUED_NOTES: usize = 256;

/// Gets answers of type `A`. The first fault fails every call, open or later.
pub(crate) struct Client<A> {
    calls: Arc<Mutex<Calls<A>>>,
    /// Disconnects when the server's output ends.
    reading: Mutex<Receiver<()>>,
}

struct Calls<A> {
    last_id: u64,
    open: HashMap<u64, Caller<A>>,
    /// The queue of the thread that writes. It holds at most the open calls' requests.
    outbox: Result<Sender<Vec<u8>>, Fault>,
}

struct Caller<A> {
    inbox: Sender<Delivery<A>>,
    /// Each queued note holds one reference.
    queued: Arc<()>,
}

enum Delivery<A> {
    Note { text: String, _queued: Arc<()> },
    Answer(Result<A, Fault>),
}

impl<A> Calls<A> {
    fn deliver(&mut self, AnswerOrNote { id, body, note }: AnswerOrNote<A>) -> Result<(), Fault> {
        let Caller { inbox, queued } = self.open.get(&id).ok_or(Fault::Garbled)?;
        match (body, note) {
            (Some(answer), None) => {
                let _ = inbox.send(Delivery::Answer(Ok(answer)));
                self.open.remove(&id);
            }
            (None, Some(text)) if text.len() <= MAX_NOTE_BYTES => {
                if Arc::strong_count(queued) <= MAX_QUEUED_NOTES {
                    let _ = inbox.send(Delivery::Note { text, _queued: Arc::clone(queued) });
                }
            }
            _ => return Err(Fault::Garbled),
        }
        Ok(())
    }

    fn fail(&mut self, fault: Fault) -> Fault {
        let first = self.outbox.as_ref().err().copied().unwrap_or(fault);
        self.outbox = Err(first);
        for (_, caller) in self.open.drain() {
            let _ = caller.inbox.send(Delivery::Answer(Err(first)));
        }
        first
    }
}

/// A request that was sent.
pub(crate) struct Pending<'a, A> {
    client: &'a Client<A>,
    answer: Receiver<Delivery<A>>,
}

impl<A: DeserializeOwned + Send + 'static> Client<A> {
    pub(crate) fn new(
        mut to_server: impl Write + Send + 'static,
        from_server: impl Read + Send + 'static,
    ) -> io::Result<Self> {
        let (outbox, lines) = mpsc::channel::<Vec<u8>>();
        // A failed write shows as the end of the server's output, or as its silence.
        thread::Builder::new()
            .spawn(move || lines.iter().try_for_each(|line| to_server.write_all(&line)))?;
        let calls = Calls { last_id: 0, open: HashMap::new(), outbox: Ok(outbox) };
        let calls = Arc::new(Mutex::new(calls));
        let (still_reading, reading) = mpsc::channel();
        let answered = Arc::downgrade(&calls);
        thread::Builder::new().spawn(move || {
            let _still_reading = still_reading;
            let mut input = BufReader::new(from_server);
            loop {
                let frame = frame::read_as(&mut input);
                let Some(calls) = answered.upgrade() else { return };
                let mut calls = lock(&calls);
                if let Err(fault) = frame.and_then(|frame| calls.deliver(frame)) {
                    calls.fail(fault);
                    return;
                }
            }
        })?;
        Ok(Self { calls, reading: Mutex::new(reading) })
    }
}

impl<A> Client<A> {
    /// Queues a request behind those sent before. If it does not fit in a frame, nothing is sent
    /// and the connection stays usable.
    pub(crate) fn send(&self, request: &impl Serialize) -> Option<Pending<'_, A>> {
        let (inbox, answer) = mpsc::channel();
        let calls = &mut *lock(&self.calls);
        calls.last_id += 1;
        match &calls.outbox {
            Ok(outbox) => {
                let _ = outbox.send(frame::encode(calls.last_id, request).ok()?);
                calls.open.insert(calls.last_id, Caller { inbox, queued: Arc::default() });
            }
            Err(fault) => drop(inbox.send(Delivery::Answer(Err(*fault)))),
        }
        Some(Pending { client: self, answer })
    }

    /// Gives up on the server and closes its input. Returns the first fault.
    pub(crate) fn fail(&self, fault: Fault) -> Fault {
        lock(&self.calls).fail(fault)
    }

    pub(crate) fn is_broken(&self) -> bool {
        lock(&self.calls).outbox.is_err()
    }

    /// Closes the server's input, and waits until its output ends.
    pub(crate) fn close(&self, patience: Duration) {
        self.fail(Fault::Closed);
        let _ = lock(&self.reading).recv_timeout(patience);
    }
}

impl<A> Pending<'_, A> {
    pub(crate) fn wait(self, patience: Duration) -> Result<A, Fault> {
        self.wait_live(patience, None)
    }

    /// Passes the notes that come meanwhile to `live`. They buy the server no time.
    pub(crate) fn wait_live(self, patience: Duration, live: Live) -> Result<A, Fault> {
        for (time, live) in [(patience, live), (SECOND_LOOK, None)] {
            let began = Instant::now();
            while let Some(time_left) = time.checked_sub(began.elapsed()) {
                match self.answer.recv_timeout(time_left) {
                    Ok(Delivery::Answer(answer)) => return answer,
                    Ok(Delivery::Note { text, .. }) => _ = live.map(|show| show(text)),
                    Err(RecvTimeoutError::Timeout) => break,
                    Err(RecvTimeoutError::Disconnected) => return Err(Fault::Closed),
                }
            }
        }
        Err(self.client.fail(Fault::Silent))
    }
}
