//! What an adapter for one wire format provides.

use serde_json::{Map, Value};

use crate::error::Failure;
use crate::{Content, Input, Preamble, ToolResult, Usage};

/// A request is a JSON object of fixed fields, followed by one list that holds the history.
pub(crate) trait Wire: Send + Sync {
    /// The path below `base_url`.
    fn path(&self) -> &'static str;

    /// The headers that the format needs, the key's among them.
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    fn takes_freeform_calls(&self) -> bool {
        false
    }

    /// Another model may have made the call, with an id of its own kind.
    fn takes_call_id(&self, id: &str) -> bool;

    fn has_web_search(&self) -> bool;

    /// An object.
    fn fixed_fields(&self, preamble: &Preamble) -> Value;

    /// The name of the list.
    fn history_field(&self) -> &'static str;

    /// What the list always starts with, in a format that keeps its instructions there.
    fn opening_item(&self, _: &Preamble) -> Option<Value> {
        None
    }

    fn user(&self, inputs: Vec<Input>) -> Vec<Value>;

    /// Only the pieces that this model made have an echo.
    fn reply(&self, pieces: Vec<Piece>) -> Vec<Value>;

    fn results(&self, results: Vec<ToolResult>) -> Vec<Value>;

    /// Makes one item of two that may not follow each other, or else hands `next` back.
    fn merge(&self, _last: &mut Value, next: Value) -> Option<Value> {
        Some(next)
    }

    /// The list's last item, marked as the end of what to cache, in a format that needs a mark.
    fn with_cache_point(&self, _last: &Value) -> Option<Value> {
        None
    }

    /// What is left of an item of the list when its reasoning is taken out.
    fn without_reasoning(&self, item: Value) -> Option<Value>;

    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Reads the events of one response.
pub(crate) trait Decoder: Send {
    /// Takes the data of the next event, and adds what follows from it to `found`.
    fn decode(&mut self, data: &str, found: &mut Vec<Decoded>) -> Result<(), Failure>;

    /// The stream has ended in good order, but without the event that closes a response.
    fn at_end(&mut self) -> Option<Response> {
        None
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Decoded {
    Text(String),
    Reasoning(String),
    Done(Response),
}

/// What one request brought.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Response {
    pub pieces: Vec<Piece>,
    pub usage: Usage,
    pub ending: Ending,
    /// The size of the conversation, if `usage` counts parts of it more than once.
    pub context_tokens: Option<u64>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) enum Ending {
    #[default]
    Finished,
    /// The provider's own tools took long. It goes on when it is sent what it has said so far.
    Paused,
    /// For this reason.
    CutShort(String),
}

/// A part of a reply, with the fields that the provider wants back.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Piece {
    pub content: Content,
    pub echo: Map<String, Value>,
}

impl Piece {
    /// How many JSON values it takes to carry it out and to send it back.
    pub fn values(&self) -> usize {
        let arguments = match &self.content {
            Content::Call(call) if !call.freeform => {
                pinfold_json::count_in_text(call.input.as_bytes())
            }
            _ => 0,
        };
        arguments + self.echo.values().map(pinfold_json::count).sum::<usize>()
    }
}

impl From<Content> for Piece {
    fn from(content: Content) -> Self {
        Self { content, echo: Map::new() }
    }
}
