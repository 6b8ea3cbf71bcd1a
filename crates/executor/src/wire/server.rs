//! The answering end.

use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Fault;
use super::frame::{self, Frame};
use crate::lock;

/// The most answers that are worked on at once. Further requests get an error.
pub(super) const MAX_OPEN_CALLS: usize = 256;

pub(crate) enum Answer<T, E> {
    Now(Result<T, E>),
    /// Work that may block, and so gets a thread.
    Later(Work<T, E>),
}

type Work<T, E> = Box<dyn FnOnce(&dyn Fn(String)) -> Result<T, E> + Send>;

impl<T, E> Answer<T, E> {
    pub(crate) fn later(work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Self {
        Self::with_notes(|_| work())
    }

    /// `work` gets a function that sends a note ahead of the answer.
    pub(crate) fn with_notes(
        work: impl FnOnce(&dyn Fn(String)) -> Result<T, E> + Send + 'static,
    ) -> Self {
        Self::Later(Box::new(work))
    }
}

/// Hands requests to `handle`, in order and on the calling thread, until the input ends or turns
/// bad. It does not wait for answers that are still being worked on.
pub(crate) fn serve<Q, T, E>(
    mut input: impl BufRead,
    output: impl Write + Send + 'static,
    mut handle: impl FnMut(Q) -> Answer<T, E>,
) -> Fault
where
    Q: DeserializeOwned,
    T: Serialize + 'static,
    E: Serialize + From<String> + 'static,
{
    let output = Arc::new(Mutex::new(output));
    loop {
        let Frame { id, body } = match frame::read(&mut input) {
            Ok(frame) => frame,
            Err(fault) => return fault,
        };
        let refuse = |problem: String| reply::<T, E>(&output, id, &Err(problem.into()));
        match handle(body) {
            Answer::Now(answer) => reply(&output, id, &answer),
            // Each open call holds one reference.
            Answer::Later(_) if Arc::strong_count(&output) > MAX_OPEN_CALLS => {
                refuse(format!("{MAX_OPEN_CALLS} calls are open already; let some finish first"));
            }
            Answer::Later(work) => {
                let output = Arc::clone(&output);
                let answer = move || {
                    let note = |text: String| write(&output, frame::encode_note(id, &text));
                    reply(&output, id, &work(&note));
                };
                if let Err(cause) = thread::Builder::new().spawn(answer) {
                    refuse(format!("cannot start a thread for the call: {cause}"));
                }
            }
        }
    }
}

fn reply<T, E>(output: &Mutex<impl Write>, id: u64, answer: &Result<T, E>)
where
    T: Serialize,
    E: Serialize + From<String>,
{
    let too_large = || Err::<T, E>("the answer is too large to send".to_owned().into());
    write(output, frame::encode(id, answer).or_else(|_| frame::encode(id, &too_large())));
}

fn write(output: &Mutex<impl Write>, line: Result<Vec<u8>, Fault>) {
    if let Ok(line) = line {
        let mut output = lock(output);
        // If the client has gone, the input ends too.
        let _ = output.write_all(&line).and_then(|()| output.flush());
    }
}
