//! The conversation with one server, over either transport.

mod http;
mod launch;
mod stateless;
mod stdio;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use pinfold_config::McpTransport;
use pinfold_json::{Tally, TooMany};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use self::http::Http;
pub use self::http::public_url;
pub use self::launch::{CONFINED_ARGUMENT, Confinement, Host, TETHER_ARGUMENT};
use self::stdio::Stdio;
use crate::VERSIONS;
use pinfold_rpc::{self as rpc, MAX_MESSAGE_BYTES, MAX_MESSAGE_MIB, Message};

const MAX_TOOLS: usize = 1000;
/// How long a server gets to take a message whose answer does not matter.
const COURTESY: Duration = Duration::from_secs(1);
/// Shorter values are settings such as `1` or `debug`, and hiding them would garble messages.
const MIN_SECRET_BYTES: usize = 8;

/// What went wrong, in words that follow the server's name.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("answered with an error: {:.2000}", .0.message)]
    Answer(rpc::Error),
    /// The server has turned the request down at the HTTP level, and so has not acted on it.
    #[error("{0}")]
    Rejected(String),
    #[error("has forgotten its session with pinfold")]
    SessionLost,
    #[error("{0}")]
    Other(String),
}

impl From<TooMany> for Fault {
    fn from(many: TooMany) -> Self {
        Self::Other(format!("sent an answer of {many}"))
    }
}

impl Fault {
    fn too_large() -> Self {
        Self::Other(format!("sent a message of more than {MAX_MESSAGE_MIB} MiB"))
    }
}

enum Transport {
    Stdio(Stdio),
    Http(Http),
}

pub(crate) struct Client {
    transport: Transport,
    requests: AtomicU64,
    is_stateless: AtomicBool,
    tools_changed: Arc<Notify>,
    /// The values that a message must not repeat, each with what to show in its place.
    secrets: Vec<(String, String)>,
}

impl Client {
    /// Starts the program, or sets up TLS. Both block for a moment.
    pub fn open(config: &McpTransport, host: &Host) -> Result<Self, Fault> {
        let (tools_changed, mut secrets) = (Arc::new(Notify::new()), Vec::new());
        let notify = Arc::clone(&tools_changed);
        let transport = match config {
            McpTransport::Stdio(program) => {
                let command = launch::command(program, host, &mut secrets)?;
                Transport::Stdio(Stdio::start(command, notify)?)
            }
            McpTransport::Http(endpoint) => {
                Transport::Http(Http::new(endpoint, notify, &mut secrets)?)
            }
        };
        secrets.retain(|(value, _)| value.len() >= MIN_SECRET_BYTES);
        let (requests, is_stateless) = Default::default();
        Ok(Self { transport, requests, is_stateless, tools_changed, secrets })
    }

    /// Agrees on a revision of the protocol. Returns whether the server has tools.
    pub async fn greet(&self) -> Result<bool, Fault> {
        let has_tools = |answer: &Value| answer["capabilities"].get("tools").is_some();
        let offer = json!({
            "protocolVersion": VERSIONS[0], "capabilities": {}, "clientInfo": rpc::identity(),
        });
        let answer = match self.exchange(self.new_id(), "initialize", offer, &[]).await {
            // The stateless revision has no such method.
            Err(refusal @ (Fault::Answer(_) | Fault::Rejected(_))) => {
                self.is_stateless.store(true, Ordering::Relaxed);
                let found = self.exchange(self.new_id(), "server/discover", json!({}), &[]).await;
                self.is_stateless.store(found.is_ok(), Ordering::Relaxed);
                return found.map(|answer| has_tools(&answer)).map_err(|_| refusal);
            }
            answer => answer?,
        };
        let chosen = &answer["protocolVersion"];
        let version = VERSIONS.into_iter().find(|known| chosen == known).ok_or_else(|| {
            let chosen = chosen.to_string();
            Fault::Other(format!("speaks MCP {chosen:.40}, which pinfold does not know"))
        })?;
        if let Transport::Http(http) = &self.transport {
            http.agree_on(version);
        }
        self.notify("notifications/initialized", json!({})).await?;
        Ok(has_tools(&answer))
    }

    pub async fn list_tools(&self) -> Result<Vec<Value>, Fault> {
        let (mut tools, mut bytes, mut params) = (Vec::new(), 0, json!({}));
        let mut values = Tally::default();
        for _ in 0..MAX_TOOLS {
            let mut page = self.request(self.new_id(), "tools/list", params, &[]).await?;
            values.add(pinfold_json::count(&page))?;
            bytes += page.to_string().len();
            let Some(Value::Array(more)) = page.get_mut("tools").map(Value::take) else {
                return Err(Fault::Other("answered `tools/list` with no list".to_owned()));
            };
            tools.extend(more);
            match page["nextCursor"].as_str() {
                _ if tools.len() > MAX_TOOLS || bytes > MAX_MESSAGE_BYTES => break,
                None | Some("") => return Ok(tools),
                Some(cursor) => params = json!({ "cursor": cursor }),
            }
        }
        Err(Fault::Other(format!("lists over {MAX_TOOLS} tools, or over {MAX_MESSAGE_MIB} MiB")))
    }

    /// Calls a tool. If `patience` runs out or `stop` comes first, the server is told to give up.
    pub async fn call(
        &self,
        tool: &crate::Tool,
        arguments: Value,
        patience: Duration,
        stop: impl Future<Output = ()>,
    ) -> Result<Value, Fault> {
        let id = self.new_id();
        let headers = stateless::call_headers(&tool.own_name, &tool.own_schema, &arguments);
        let params = json!({ "name": tool.own_name, "arguments": arguments });
        let why = tokio::select! {
            result = self.request(id, "tools/call", params, &headers) => return result,
            () = sleep(patience) => {
                format!("did not answer in {patience:?} (its `tool_timeout_sec`)")
            }
            () = stop => "had not answered when the user interrupted the call".to_owned(),
        };
        let cancel = self.notify("notifications/cancelled", json!({ "requestId": id }));
        _ = timeout(COURTESY, cancel).await;
        Err(Fault::Other(format!("{why}. The call was cancelled, but may have had its effect")))
    }

    pub async fn tools_changed(&self) {
        self.tools_changed.notified().await;
    }

    /// Returns when the server is gone for good.
    pub async fn ended(&self) -> Fault {
        match &self.transport {
            Transport::Stdio(stdio) => stdio.ended().await,
            Transport::Http(_) => std::future::pending().await,
        }
    }

    pub async fn close(&self) {
        match &self.transport {
            Transport::Stdio(stdio) => stdio.close().await,
            Transport::Http(http) => _ = timeout(COURTESY, http.close()).await,
        }
    }

    /// Lines that show what a program has printed apart from the protocol.
    pub fn last_words(&self) -> String {
        match &self.transport {
            Transport::Stdio(stdio) => stdio.last_words(),
            Transport::Http(_) => String::new(),
        }
    }

    pub fn without_secrets(&self, text: String) -> String {
        self.secrets.iter().fold(text, |text, (value, name)| text.replace(value, name))
    }

    fn new_id(&self) -> u64 {
        self.requests.fetch_add(1, Ordering::Relaxed) + 1
    }

    async fn request(
        &self,
        id: u64,
        method: &str,
        params: Value,
        headers: &[(String, String)],
    ) -> Result<Value, Fault> {
        match self.exchange(id, method, params.clone(), headers).await {
            Err(Fault::SessionLost) => {
                self.greet().await?;
                self.exchange(id, method, params, headers).await
            }
            result => result,
        }
    }

    /// Only a stateless server gets the `headers`.
    async fn exchange(
        &self,
        id: u64,
        method: &str,
        mut params: Value,
        headers: &[(String, String)],
    ) -> Result<Value, Fault> {
        let headers = match self.is_stateless.load(Ordering::Relaxed) {
            true => [&stateless::introduce(method, &mut params), headers].concat(),
            false => Vec::new(),
        };
        let request = Message::Request { id: id.into(), method: method.to_owned(), params };
        let result = match &self.transport {
            Transport::Stdio(stdio) => stdio.exchange(id, &request).await,
            Transport::Http(http) => http.exchange(id, &request, &headers).await,
        };
        result.and_then(stateless::complete)
    }

    async fn notify(&self, method: &str, params: Value) -> Result<(), Fault> {
        let message = Message::Notification { method: method.to_owned(), params };
        match &self.transport {
            Transport::Stdio(stdio) => stdio.send(&message),
            // There, closing a request's connection has cancelled it.
            Transport::Http(_) if self.is_stateless.load(Ordering::Relaxed) => Ok(()),
            Transport::Http(http) => http.send(&message).await,
        }
    }
}

/// Deals with a message that answers no request of ours. Returns the reply, if it needs one.
fn react(message: Message, tools_changed: &Notify) -> Option<Message> {
    match message {
        Message::Request { id, method, .. } => {
            let result =
                if method == "ping" { Ok(json!({})) } else { Err(rpc::Error::no_method(&method)) };
            return Some(Message::Response { id, result });
        }
        Message::Notification { method, .. } if method == "notifications/tools/list_changed" => {
            tools_changed.notify_one();
        }
        Message::Notification { .. } | Message::Response { .. } => {}
    }
    None
}
