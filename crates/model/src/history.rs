//! What is said to a model and by it, in no provider's format.
//!
//! The serialised forms are stored in thread files, so a name here does not change.

use std::ops::{AddAssign, Not};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Image;

/// The part of every request that stays the same, so that a provider's prompt cache hits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Preamble {
    pub instructions: String,
    pub tools: Vec<Tool>,
    /// Steers a conversation's requests to the same cache.
    pub cache_key: String,
    /// Offers the provider's own search tool, where it has one.
    pub web_search: bool,
    /// The JSON Schema that the model's answer must follow.
    pub output_schema: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// Whether it takes plain text in place of its one argument `input`, where the endpoint
    /// allows that.
    pub freeform: bool,
}

/// One side's move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    User(Vec<Input>),
    Reply(Vec<Part>),
    /// One result for each call of the reply before it.
    Results(Vec<ToolResult>),
}

impl Entry {
    /// The user's words, with no image.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Input::Text(text.into())])
    }
}

/// A piece of what the user sends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Text(String),
    Image(Image),
}

/// A piece of a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub content: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub echo: Option<Echo>,
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, echo: None }
    }
}

/// Fields that a provider wants back with a part, such as an id or sealed reasoning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    /// Any other would refuse them.
    pub maker: Maker,
    pub fields: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Maker {
    /// As `wire_api` names it.
    pub format: String,
    pub provider: String,
    pub model: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    /// As much of the reasoning as the provider shows, which may be nothing.
    Reasoning(String),
    Call(ToolCall),
    /// A search that the provider has made itself. It takes no result.
    WebSearch {
        query: String,
    },
    /// Nothing to show or do: all of it is in the echo, such as what a search found.
    Sealed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Unique in its conversation.
    pub id: String,
    pub name: String,
    /// As the model wrote it: plain text if `freeform`, and otherwise meant to be a JSON object.
    pub input: String,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub freeform: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    /// Whether the call was.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub freeform: bool,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// As the model wrote them, to act on.
    pub parts: Vec<Part>,
    /// The valid form of `parts` that went into the history, to store.
    pub recorded: Entry,
    /// What it cost, over all the requests that it took.
    pub usage: Usage,
    /// The size of the conversation with this reply in it, or 0 if the provider does not say.
    pub context_tokens: u64,
    /// Why the provider stopped it before its end. Such a reply holds only text.
    pub cut_short: Option<String>,
}

impl Reply {
    /// Whether it was cut short by the limit on its length, in any format's word for that.
    pub fn hit_output_limit(&self) -> bool {
        let reason = self.cut_short.as_deref().unwrap_or_default().to_lowercase();
        ["length", "max_tokens", "max_output_tokens"].iter().any(|word| reason.contains(word))
    }
}

/// Counts of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    /// The part of `input` that was read from the prompt cache.
    pub cache_read: u64,
    /// The part of `input` that was written to it.
    pub cache_written: u64,
    pub output: u64,
    /// The part of `output` that was spent on reasoning.
    pub reasoning: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_written = self.cache_written.saturating_add(more.cache_written);
        self.output = self.output.saturating_add(more.output);
        self.reasoning = self.reasoning.saturating_add(more.reasoning);
    }
}
