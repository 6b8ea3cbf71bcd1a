//! How an attempt fails, and what the user is told when there will be no other.

use std::time::Duration;

use serde_json::Value;

use crate::ballast::Ballast;

/// What servers say when a request does not fit the model's context.
const OVERFLOW_SIGNS: &[&str] = &[
    "context_length_exceeded",              // OpenAI, Groq
    "exceeds the context window",           // OpenAI
    "maximum context length",               // OpenAI, OpenRouter, vLLM, DeepSeek, Mistral
    "prompt is too long",                   // Anthropic
    "exceed context limit",                 // Anthropic
    "request_too_large",                    // Anthropic
    "input is too long",                    // Bedrock
    "exceeds the maximum number of tokens", // Gemini
    "maximum prompt length",                // xAI
    "exceed_context_size_error",            // llama.cpp
    "exceeds the available context size",   // llama.cpp
    "context size has been exceeded",       // llama.cpp
    "greater than the context length",      // LM Studio
    "context length of only",               // LM Studio
    "exceeds the context length",           // Ollama
    "exceeded max context length",          // Ollama
];

const PASSING_LABELS: &[&str] =
    &["server_error", "rate_limit", "overloaded", "api_error", "timeout_error"];

/// A message for the user. It holds no key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) message: String,
    pub(crate) overflow: bool,
}

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { message, overflow: false }
    }

    /// Whether the request was too long for the model, so that a shorter history would do.
    pub fn is_context_overflow(&self) -> bool {
        self.overflow
    }
}

/// Why one attempt brought no reply.
#[derive(Debug, PartialEq)]
pub(crate) struct Failure {
    pub kind: Kind,
    /// Continues a sentence whose subject is the endpoint. It may still hold a key.
    pub what: String,
    /// What the user can do about it.
    pub advice: Option<String>,
    /// What in the history the provider seems to object to.
    pub blames: Option<Ballast>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// Asking again would not help.
    Final,
    /// The history is too long.
    Overflow,
    /// The request was not taken. The endpoint may have said how long to wait.
    Request(Option<Duration>),
    /// The reply broke off or stalled.
    Stream,
}

impl Failure {
    pub fn new(kind: Kind, what: impl Into<String>) -> Self {
        Self { kind, what: what.into(), advice: None, blames: None }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    pub fn overflow(what: impl Into<String>) -> Self {
        Self::new(Kind::Overflow, what)
    }

    pub fn wrong_format(what: impl Into<String>) -> Self {
        Self::new(Kind::Final, what)
            .advise("Check the provider's wire_api, and that its base_url includes the /v1")
    }
}

/// An error in a provider's own words.
#[derive(Debug, Default)]
pub(crate) struct Complaint {
    pub message: String,
    /// Its `code` and `type`, which providers fill with names or with HTTP statuses.
    labels: Vec<String>,
}

impl Complaint {
    /// Reads `{"error": {"message": ..}}` and the flatter shapes of other servers.
    pub fn from_json(body: &Value) -> Self {
        // Gemini wraps it in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut message = text(error.get("message").or(error.get("detail")).unwrap_or(error));
        // OpenRouter passes on the words of the provider behind it.
        message.extend(error["metadata"]["raw"].as_str().map(|raw| format!(": {raw}")));
        Self {
            message,
            labels: ["code", "type"].iter().filter_map(|key| error.get(key)).map(text).collect(),
        }
    }

    pub fn from_body(body: &str) -> Self {
        match serde_json::from_str(body) {
            Ok(json) => Self::from_json(&json),
            Err(_) => Self { message: body.to_owned(), ..Self::default() },
        }
    }

    /// An empty account comes as a 429, but waiting does not fill it.
    pub fn is_out_of_credit(&self) -> bool {
        self.labels.iter().any(|label| label == "insufficient_quota")
    }

    /// Few servers have a code for it, so their words are all there is to go by.
    pub fn is_overflow(&self) -> bool {
        let said = format!("{} {}", self.labels.join(" "), self.message).to_lowercase();
        OVERFLOW_SIGNS.iter().any(|sign| said.contains(sign))
    }

    /// The failure that it means when it arrives in the middle of a stream.
    pub fn in_stream(self) -> Failure {
        let passes = self.labels.iter().any(|label| {
            label.parse().is_ok_and(is_passing_status)
                || PASSING_LABELS.iter().any(|passing| label.contains(passing))
        });
        let kind = match passes && !self.is_out_of_credit() {
            _ if self.is_overflow() => Kind::Overflow,
            true => Kind::Stream,
            false => Kind::Final,
        };
        Failure::new(kind, format!("reported an error: {}", self.message))
    }
}

/// Whether the same request may succeed later.
pub(crate) fn is_passing_status(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..=599)
}

/// The innermost cause. The outer ones of an HTTP error say little, and quote the whole URL.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
