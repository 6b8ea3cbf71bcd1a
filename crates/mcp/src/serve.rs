//! Offers tools to an MCP client on stdio.
//!
//! Calls run one at a time, in the order of their arrival. Every queue is short, so a client that
//! does not read its answers is soon not read from either.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::pin::pin;
use std::thread;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::rpc::{self, Error, Line, MAX_MESSAGE_BYTES, MAX_MESSAGE_MIB, Malformed, Message};

const MAX_WAITING_CALLS: usize = 256;
const MAX_UNSENT_ANSWERS: usize = 8;

/// The tools on offer.
pub trait Toolbox {
    /// What the client's model should know before it uses them.
    fn instructions(&self) -> String;

    fn tools(&self) -> Vec<pinfold_model::Tool>;

    /// Returns the result's text, or the error's. Once `stop` is ready, it should return soon.
    fn call(
        &self,
        name: &str,
        arguments: String,
        stop: impl Future<Output = ()>,
    ) -> impl Future<Output = Result<String, String>>;
}

struct Call {
    id: Value,
    name: String,
    arguments: String,
}

struct Session<'a, T> {
    toolbox: &'a T,
    answers: mpsc::Sender<Vec<u8>>,
    waiting: VecDeque<Call>,
    /// The call under way, which dropping the sender stops.
    running: Option<(Value, oneshot::Sender<()>)>,
}

/// Returns when the client has gone, and the call under way has stopped.
pub async fn serve(toolbox: &impl Toolbox) -> io::Result<()> {
    let (sender, mut lines) = mpsc::channel(1);
    thread::Builder::new().spawn(move || {
        let mut lines = rpc::lines(io::stdin().lock(), MAX_MESSAGE_BYTES);
        _ = lines.try_for_each(|line| sender.blocking_send(line));
    })?;
    let (answers, mut unsent) = mpsc::channel::<Vec<u8>>(MAX_UNSENT_ANSWERS);
    let (writing, written) = oneshot::channel::<()>();
    thread::Builder::new().spawn(move || {
        while unsent.blocking_recv().is_some_and(|line| io::stdout().write_all(&line).is_ok()) {}
        drop(writing);
    })?;
    Session { toolbox, answers, waiting: VecDeque::new(), running: None }.run(&mut lines).await;
    _ = tokio::time::timeout(std::time::Duration::from_secs(1), written).await;
    Ok(())
}

impl<T: Toolbox> Session<'_, T> {
    async fn run(mut self, lines: &mut mpsc::Receiver<Line>) {
        loop {
            let Some(Call { id, name, arguments }) = self.waiting.pop_front() else {
                match next_line(lines, &self.answers).await {
                    Some(line) => self.take(line).await,
                    None => return,
                }
                continue;
            };
            let (stop, stopped) = oneshot::channel();
            self.running = Some((id, stop));
            let mut call = pin!(self.toolbox.call(&name, arguments, async { _ = stopped.await }));
            let result = loop {
                tokio::select! {
                    biased;
                    result = &mut call => break result,
                    line = next_line(lines, &self.answers) => match line {
                        Some(line) => self.take(line).await,
                        None => {
                            self.running = None;
                            return drop(call.await);
                        }
                    },
                }
            };
            // A cancelled call gets no answer.
            if let Some((id, _)) = self.running.take() {
                let (Ok(text) | Err(text)) = &result;
                let content = json!([{ "type": "text", "text": text }]);
                self.answer(id, Ok(json!({ "content": content, "isError": result.is_err() })))
                    .await;
            }
        }
    }

    async fn take(&mut self, line: Line) {
        let message = match line {
            Line::Whole(line) if line.trim_ascii().is_empty() => return,
            Line::Whole(line) => Message::parse(&line),
            Line::StillTooLong => return,
            Line::TooLong => {
                let problem =
                    format!("the message is over {MAX_MESSAGE_MIB} MiB; send less at once");
                Err(Malformed { id: Value::Null, error: Error::new(rpc::INVALID_REQUEST, problem) })
            }
        };
        match message {
            Err(Malformed { id, error }) => self.answer(id, Err(error)).await,
            Ok(Message::Request { id, method, params }) if method == "tools/call" => {
                if let Err(error) = self.enqueue(id.clone(), &params) {
                    self.answer(id, Err(error)).await;
                }
            }
            Ok(Message::Request { id, method, params }) => {
                self.answer(id, self.reply(&method, &params)).await;
            }
            Ok(Message::Notification { method, params }) if method == "notifications/cancelled" => {
                self.waiting.retain(|call| call.id != params["requestId"]);
                self.running.take_if(|(id, _)| *id == params["requestId"]);
            }
            Ok(Message::Notification { .. } | Message::Response { .. }) => {}
        }
    }

    fn reply(&self, method: &str, params: &Value) -> Result<Value, Error> {
        match method {
            "initialize" => {
                let asked = rpc::VERSIONS.into_iter().find(|it| params["protocolVersion"] == *it);
                Ok(json!({
                    "protocolVersion": asked.unwrap_or(rpc::VERSIONS[0]),
                    "capabilities": { "tools": {} },
                    "serverInfo": rpc::identity(),
                    "instructions": self.toolbox.instructions(),
                }))
            }
            "ping" => Ok(json!({})),
            "tools/list" => {
                let listed = |tool: pinfold_model::Tool| {
                    let pinfold_model::Tool { name, description, parameters, .. } = tool;
                    json!({ "name": name, "description": description, "inputSchema": parameters })
                };
                Ok(
                    json!({ "tools": self.toolbox.tools().into_iter().map(listed).collect::<Value>() }),
                )
            }
            _ => Err(Error::no_method(method)),
        }
    }

    fn enqueue(&mut self, id: Value, params: &Value) -> Result<(), Error> {
        let name = params["name"].as_str().unwrap_or_default().to_owned();
        if !self.toolbox.tools().iter().any(|tool| tool.name == name) {
            let problem = format!("there is no tool named `{name:.64}`; see tools/list");
            return Err(Error::new(rpc::INVALID_PARAMS, problem));
        }
        let bytes = |call: &Call| call.arguments.len() + call.id.as_str().map_or(0, str::len);
        if self.waiting.len() >= MAX_WAITING_CALLS
            || self.waiting.iter().map(bytes).sum::<usize>() > MAX_MESSAGE_BYTES
        {
            return Err(Error::new(rpc::BUSY, "too many calls are waiting; await their results"));
        }
        let arguments = params.get("arguments").map_or("{}".to_owned(), Value::to_string);
        self.waiting.push_back(Call { id, name, arguments });
        Ok(())
    }

    async fn answer(&self, id: Value, result: Result<Value, Error>) {
        // A client that has gone is noticed by `next_line`.
        _ = self.answers.send(Message::Response { id, result }.to_line()).await;
    }
}

/// `None` once either direction has closed.
async fn next_line(
    lines: &mut mpsc::Receiver<Line>,
    answers: &mpsc::Sender<Vec<u8>>,
) -> Option<Line> {
    tokio::select! {
        line = lines.recv() => line,
        () = answers.closed() => None,
    }
}
