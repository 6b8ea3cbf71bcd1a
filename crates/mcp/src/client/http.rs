//! Streamable HTTP: each message is a POST, and its answer is JSON or a stream of events.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::stream::{self, Stream, StreamExt, TryStreamExt};
use pinfold_config::{McpEndpoint, Secret};
use pinfold_json::TooMany;
use pinfold_model::http::{public_name, root_cause};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::sync::Notify;

use super::{Fault, react};
use crate::lock;
use pinfold_rpc::{MAX_MESSAGE_BYTES, Message};

const SESSION: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const MIN_RESUME_DELAY: Duration = Duration::from_millis(100);

pub(super) struct Http {
    client: reqwest::Client,
    url: Url,
    /// The session's id and the protocol's revision, once they are known.
    session: Mutex<HeaderMap>,
    tools_changed: Arc<Notify>,
}

impl Http {
    pub fn new(
        endpoint: &McpEndpoint,
        tools_changed: Arc<Notify>,
        secrets: &mut Vec<(String, String)>,
    ) -> Result<Self, Fault> {
        let url = Url::parse(endpoint.url.expose())
            .map_err(|cause| Fault::Other(format!("has a bad `url`: {cause}")))?;
        let mut hide = |text: &str| secrets.push((text.to_owned(), "[hidden]".to_owned()));
        url.query_pairs().for_each(|(_, value)| hide(&value));
        let mut all = HeaderMap::new();
        for (name, text) in headers(endpoint)? {
            text.split_whitespace().for_each(&mut hide);
            let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(text).ok());
            let (name, mut value) = header.ok_or_else(|| {
                Fault::Other(format!("has a character that HTTP forbids in its header {name:?}"))
            })?;
            value.set_sensitive(true);
            all.insert(name, value);
        }
        let client = pinfold_model::http::client(&url, all)
            .map_err(|cause| Fault::Other(format!("cannot be reached: {cause}")))?;
        Ok(Self { client, url, session: Mutex::default(), tools_changed })
    }

    pub fn agree_on(&self, version: &'static str) {
        lock(&self.session).insert("mcp-protocol-version", HeaderValue::from_static(version));
    }

    pub async fn send(&self, message: &Message) -> Result<(), Fault> {
        self.fetch(self.post(message)).await.map(drop)
    }

    pub async fn exchange(
        &self,
        id: u64,
        request: &Message,
        headers: &[(String, String)],
    ) -> Result<Value, Fault> {
        let post =
            headers.iter().fold(self.post(request), |it, (name, text)| it.header(name, text));
        let response = self.fetch(post).await?;
        if let Some(session) = response.headers().get(SESSION) {
            lock(&self.session).entry(SESSION).or_insert(session.clone());
        }
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM)) {
            return self.follow(id, response).await;
        }
        let body = body(response).await?;
        match Message::parse(&body) {
            Ok(Message::Response { result, .. }) => result.map_err(Fault::Answer),
            Err(unread) if unread.has_too_many_values() => Err(TooMany.into()),
            _ => {
                Err(self
                    .fault(format!("sent no MCP answer, but: {}. Check its `url`", gist(&body))))
            }
        }
    }

    pub async fn close(&self) {
        if lock(&self.session).contains_key(SESSION) {
            _ = self.fetch(self.client.delete(self.url.clone())).await;
        }
    }

    /// Reads events up to the answer. A server may hang up before that, and expects to be asked
    /// for the rest.
    async fn follow(&self, id: u64, mut response: Response) -> Result<Value, Fault> {
        let (mut last_event, mut delay) = (None, MIN_RESUME_DELAY);
        loop {
            let mut events = SseByteStream::new(bounded(response).boxed());
            while let Some(event) = events.next().await {
                let event = match event {
                    Err(sse_stream::Error::Body(cause)) if is_too_large(&*cause) => {
                        return Err(Fault::too_large());
                    }
                    Err(_) => break,
                    Ok(event) => event,
                };
                last_event = event.id.or(last_event);
                delay = event.retry.map_or(delay, Duration::from_millis).max(MIN_RESUME_DELAY);
                match Message::parse(event.data.unwrap_or_default().as_bytes()) {
                    Ok(Message::Response { id: answered, result }) if answered == id => {
                        return result.map_err(Fault::Answer);
                    }
                    Ok(other) => {
                        if let Some(reply) = react(other, &self.tools_changed) {
                            _ = self.send(&reply).await;
                        }
                    }
                    Err(unread) if unread.has_too_many_values() && unread.id == id => {
                        return Err(TooMany.into());
                    }
                    Err(_) => {}
                }
                // A stream that is always ready must not keep the agent's thread to itself.
                tokio::task::yield_now().await;
            }
            // Never `SessionLost`, which would repeat a call that the server has begun.
            let cut = || self.fault("hung up before it answered".to_owned());
            let rest = self.client.get(self.url.clone()).header(ACCEPT, EVENT_STREAM);
            let rest = rest.header("last-event-id", last_event.as_ref().ok_or_else(cut)?);
            tokio::time::sleep(delay).await;
            response = self.fetch(rest).await.map_err(|_| cut())?;
        }
    }

    fn post(&self, message: &Message) -> RequestBuilder {
        let post = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        post.header(ACCEPT, "application/json, text/event-stream").body(message.to_line())
    }

    async fn fetch(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let session = lock(&self.session).clone();
        let has_session = session.contains_key(SESSION);
        let response = request.headers(session).send().await.map_err(|error| {
            let cause = root_cause(&error.without_url());
            self.fault(format!("cannot be reached: {cause}. Check that it runs, and its `url`"))
        })?;
        let status = response.status();
        let advice = match status {
            _ if status.is_success() => return Ok(response),
            StatusCode::NOT_FOUND if has_session => {
                lock(&self.session).clear();
                return Err(Fault::SessionLost);
            }
            _ if status.is_redirection() => ". Set `url` to its new address, if you trust that",
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                ". Give it a token through `bearer_token_env_var`; pinfold has no OAuth login"
            }
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {
                ". Check that `url` is its streamable HTTP endpoint, which often ends in /mcp"
            }
            _ => "",
        };
        let body = body(response).await.unwrap_or_default();
        let said = match Message::parse(&body) {
            Ok(Message::Response { result: Err(error), .. }) => gist(error.message.as_bytes()),
            _ => gist(&body),
        };
        Err(Fault::Rejected(self.fault(format!("answered {status}: {said}{advice}")).to_string()))
    }

    fn fault(&self, what: String) -> Fault {
        Fault::Other(format!("at {} {what}", public_name(&self.url)))
    }
}

/// A server's address without the parts that may hold a key.
pub fn public_url(url: &Secret) -> Option<String> {
    Url::parse(url.expose()).ok().as_ref().map(public_name)
}

fn headers(endpoint: &McpEndpoint) -> Result<Vec<(String, String)>, Fault> {
    let read = |name: &str| {
        std::env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
    };
    let fixed = endpoint.headers.iter().map(|(name, text)| (name.clone(), text.expose().into()));
    let named = endpoint.header_variables.iter();
    let mut all: Vec<_> =
        fixed.chain(named.filter_map(|(name, from)| Some((name.clone(), read(from)?)))).collect();
    if let Some(variable) = &endpoint.bearer_token_env_var {
        let unset = || Fault::Other(format!("needs a token; set the variable {variable}"));
        all.push(("authorization".into(), format!("Bearer {}", read(variable).ok_or_else(unset)?)));
    }
    Ok(all)
}

/// The body's chunks, up to the size of the largest message.
fn bounded(response: Response) -> impl Stream<Item = io::Result<bytes::Bytes>> + Send {
    stream::try_unfold((response, 0), |(mut response, bytes)| async move {
        match response.chunk().await.map_err(|error| io::Error::other(error.without_url()))? {
            Some(chunk) if bytes + chunk.len() > MAX_MESSAGE_BYTES => {
                Err(io::ErrorKind::FileTooLarge.into())
            }
            chunk => Ok(chunk.map(|chunk| (chunk.clone(), (response, bytes + chunk.len())))),
        }
    })
}

async fn body(response: Response) -> Result<Vec<u8>, Fault> {
    match bounded(response).try_collect::<Vec<_>>().await {
        Ok(chunks) => Ok(chunks.concat()),
        Err(cause) if is_too_large(&cause) => Err(Fault::too_large()),
        Err(cause) => Err(Fault::Other(format!("broke off its answer: {}", root_cause(&cause)))),
    }
}

fn is_too_large(error: &(dyn std::error::Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::FileTooLarge)
}

/// The start of a body, on one line.
fn gist(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(&body[..body.len().min(400)]);
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.is_empty() { "nothing more".to_owned() } else { words }
}
