//! Offers tools to an MCP client on stdio.
//!
//! Calls run one at a time, in the order of their arrival. Every queue is short, so a client that
//! does not read its answers is soon not read from either.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;

use pinfold_rpc::{self as rpc, Error, Incoming, MAX_MESSAGE_BYTES, Message, Outgoing};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::VERSIONS;

const MAX_WAITING_CALLS: usize = 256;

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
    outgoing: Outgoing,
    waiting: VecDeque<Call>,
    /// The call under way, which dropping the sender stops.
    running: Option<(Value, oneshot::Sender<()>)>,
}

/// Returns when the client has gone, and the call under way has stopped.
pub async fn serve(toolbox: &impl Toolbox) -> io::Result<()> {
    let (mut incoming, outgoing) = rpc::stdio()?;
    Session { toolbox, outgoing, waiting: VecDeque::new(), running: None }.run(&mut incoming).await;
    incoming.close().await;
    Ok(())
}

impl<T: Toolbox> Session<'_, T> {
    async fn run(mut self, incoming: &mut Incoming) {
        loop {
            let Some(Call { id, name, arguments }) = self.waiting.pop_front() else {
                match incoming.next().await {
                    Some(message) => self.take(message).await,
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
                    message = incoming.next() => match message {
                        Some(message) => self.take(message).await,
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
                self.outgoing
                    .answer(id, Ok(json!({ "content": content, "isError": result.is_err() })))
                    .await;
            }
        }
    }

    async fn take(&mut self, message: Message) {
        match message {
            Message::Request { id, method, params } if method == "tools/call" => {
                if let Err(error) = self.enqueue(id.clone(), &params) {
                    self.outgoing.answer(id, Err(error)).await;
                }
            }
            Message::Request { id, method, params } => {
                self.outgoing.answer(id, self.reply(&method, &params)).await;
            }
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                self.waiting.retain(|call| call.id != params["requestId"]);
                self.running.take_if(|(id, _)| *id == params["requestId"]);
            }
            Message::Notification { .. } | Message::Response { .. } => {}
        }
    }

    fn reply(&self, method: &str, params: &Value) -> Result<Value, Error> {
        match method {
            "initialize" => {
                let asked = VERSIONS.into_iter().find(|it| params["protocolVersion"] == *it);
                Ok(json!({
                    "protocolVersion": asked.unwrap_or(VERSIONS[0]),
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
}
