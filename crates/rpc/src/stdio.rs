//! A server's connection to its client, on stdin and stdout.
//!
//! Both queues are short, so a client that does not read is soon not read from either, and whoever
//! has something to tell it waits.

use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::{
    Error, INVALID_REQUEST, Line, MAX_MESSAGE_BYTES, MAX_MESSAGE_MIB, Malformed, Message, lines,
};

const MAX_UNSENT_MESSAGES: usize = 32;
const CLOSING_TIME: Duration = Duration::from_secs(1);

pub struct Incoming {
    messages: mpsc::Receiver<Message>,
    outgoing: Outgoing,
    written: oneshot::Receiver<()>,
}

#[derive(Clone)]
pub struct Outgoing(mpsc::Sender<Vec<u8>>);

/// What is no message is answered with an error here, and never seen by the caller.
pub fn stdio() -> io::Result<(Incoming, Outgoing)> {
    let (sender, mut unsent) = mpsc::channel::<Vec<u8>>(MAX_UNSENT_MESSAGES);
    let (writing, written) = oneshot::channel::<()>();
    thread::Builder::new().spawn(move || {
        while unsent.blocking_recv().is_some_and(|line| io::stdout().write_all(&line).is_ok()) {}
        drop(writing);
    })?;
    let (received, messages) = mpsc::channel(1);
    // Weak, so that a reader which is stuck on stdin does not keep the writer from ending.
    let errors = sender.downgrade();
    thread::Builder::new().spawn(move || {
        let mut parsed = lines(io::stdin().lock(), MAX_MESSAGE_BYTES).filter_map(parse);
        parsed.try_for_each(|message| match message {
            Ok(message) => received.blocking_send(message).ok(),
            Err(Malformed { id, error }) => {
                let answer = Message::Response { id, result: Err(error) };
                errors.upgrade()?.blocking_send(answer.to_line()).ok()
            }
        })
    })?;
    let outgoing = Outgoing(sender);
    Ok((Incoming { messages, outgoing: outgoing.clone(), written }, outgoing))
}

fn parse(line: Line) -> Option<Result<Message, Malformed>> {
    match line {
        Line::Whole(line) => (!line.trim_ascii().is_empty()).then(|| Message::parse(&line)),
        Line::StillTooLong => None,
        Line::TooLong => {
            let problem = format!("the message is over {MAX_MESSAGE_MIB} MiB; send less at once");
            Some(Err(Malformed { id: Value::Null, error: Error::new(INVALID_REQUEST, problem) }))
        }
    }
}

impl Incoming {
    /// `None` once either direction has closed. No message is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Message> {
        tokio::select! {
            message = self.messages.recv() => message,
            () = self.outgoing.0.closed() => None,
        }
    }

    /// Waits briefly for the last messages to go out. Drop every [`Outgoing`] first.
    pub async fn close(self) {
        drop(self.outgoing);
        _ = tokio::time::timeout(CLOSING_TIME, self.written).await;
    }
}

/// A client that has gone is noticed by [`Incoming::next`], so these cannot fail.
impl Outgoing {
    /// Waits until there is room for a message.
    pub async fn ready(&self) {
        _ = self.0.reserve().await;
    }

    pub async fn answer(&self, id: Value, result: Result<Value, Error>) {
        self.send(Message::Response { id, result }).await;
    }

    pub async fn notify(&self, method: &str, params: Value) {
        self.send(Message::Notification { method: method.to_owned(), params }).await;
    }

    /// The answer comes through [`Incoming`], with this id.
    pub async fn ask(&self, id: Value, method: &str, params: Value) {
        self.send(Message::Request { id, method: method.to_owned(), params }).await;
    }

    async fn send(&self, message: Message) {
        let line = message.to_line();
        drop(message);
        _ = self.0.send(line).await;
    }
}
