//! What a session shows: the messages in their order, and pinfold's notices between them.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use pinfold_agent::{Retry, TurnId};
use serde_json::{Value, json};

use super::markdown::escaped;
use super::stream::{Chunk, Stream};
use super::{Server, content};

pub(super) const USER: &str = "user_message_chunk";
pub(super) const MESSAGE: &str = "agent_message_chunk";
pub(super) const THOUGHT: &str = "agent_thought_chunk";
const STARTS_AGAIN: &str = "*The reply broke off, and starts again.*\n\n";
const MAX_HELD_NOTICES: usize = 32;

pub(super) struct Transcript {
    pub server: Arc<Server>,
    pub session: String,
    /// The reply that is streaming, by the kind of its chunks, with their message's id.
    streams: HashMap<&'static str, (String, Stream)>,
    /// The kind and message of the last chunk, unless a tool call or a new turn came after it.
    last_chunk: Option<(&'static str, String)>,
    /// For a client that shows them as messages: those that came between turns or within a reply.
    held_notices: Vec<String>,
    pub turn: TurnId,
    is_in_turn: bool,
    ids: u64,
}

impl Transcript {
    pub fn new(server: Arc<Server>, session: String) -> Self {
        let (streams, last_chunk, held_notices, turn, is_in_turn, ids) = Default::default();
        Self { server, session, streams, last_chunk, held_notices, turn, is_in_turn, ids }
    }

    pub async fn begin_turn(&mut self, turn: TurnId) {
        (self.turn, self.is_in_turn, self.last_chunk) = (turn, true, None);
        self.end_reply().await;
    }

    pub async fn end_turn(&mut self) {
        self.end_reply().await;
        self.is_in_turn = false;
    }

    pub async fn retry(&mut self, retry: &Retry) {
        self.streams.values_mut().for_each(|(_, stream)| stream.retry());
        // Held until the reply has gone on, it would be no news.
        if self.shows_notices() || !self.is_streaming() {
            self.notice(retry.to_string()).await;
        }
    }

    pub async fn tool_call(&mut self, kind: &str, id: &str, mut shape: Value) {
        if kind == "tool_call" {
            self.last_chunk = None;
        }
        shape["toolCallId"] = id.into();
        self.update(kind, shape).await;
    }

    pub async fn stream(&mut self, kind: &'static str, next: impl FnOnce(&mut Stream) -> Chunk) {
        let (mut id, mut stream) =
            self.streams.remove(kind).unwrap_or_else(|| (self.new_id(), Stream::default()));
        let text = match next(&mut stream) {
            Chunk::More(text) => text,
            Chunk::Anew(text) => {
                id = self.new_id();
                format!("{STARTS_AGAIN}{text}")
            }
        };
        self.chunk(kind, id.clone(), &text).await;
        self.streams.insert(kind, (id, stream));
    }

    pub async fn chunk(&mut self, kind: &'static str, id: String, text: &str) {
        if text.is_empty() {
            return;
        }
        // A client that ignores the ids would run two messages together.
        let last = self.last_chunk.replace((kind, id.clone()));
        let gap = if last.is_some_and(|last| last.0 == kind && last.1 != id) { "\n\n" } else { "" };
        let content = content::text(&format!("{gap}{text}"));
        self.update(kind, json!({ "messageId": id, "content": content })).await;
    }

    pub async fn end_reply(&mut self) {
        self.streams.clear();
        for notice in mem::take(&mut self.held_notices) {
            self.remark(&notice).await;
        }
    }

    pub async fn notice(&mut self, text: String) {
        let must_wait = !self.is_in_turn || self.is_streaming();
        if self.shows_notices() {
            self.update("notice", json!({ "severity": "warning", "title": text })).await;
        } else if must_wait && self.held_notices.len() < MAX_HELD_NOTICES {
            self.held_notices.push(text);
        } else {
            self.remark(&text).await;
        }
    }

    /// pinfold's own words, among the model's.
    pub async fn remark(&mut self, text: &str) {
        let id = self.new_id();
        self.chunk(MESSAGE, id, &format!("**pinfold:** {}", escaped(text))).await;
    }

    fn shows_notices(&self) -> bool {
        self.server.shows_notices.get() == Some(&true)
    }

    fn is_streaming(&self) -> bool {
        self.streams.values().any(|(_, stream)| stream.has_begun())
    }

    /// For what is no item. The turn keeps it apart from the ids of an earlier process.
    pub fn new_id(&mut self) -> String {
        self.ids += 1;
        format!("{}_{}", self.turn, self.ids)
    }

    pub async fn update(&self, kind: &str, update: Value) {
        self.server.update(&self.session, kind, update).await;
    }
}
