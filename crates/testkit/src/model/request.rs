//! A request that the scripted model received.

use std::io::{self, BufRead};
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::Format;

#[derive(Clone, Debug)]
pub struct Request {
    /// When its last byte arrived.
    pub time: Instant,
    /// Counts connections from 0, so it shows whether one was reused.
    pub connection: usize,
    pub method: String,
    /// The path and query.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Arc<str>,
}

impl Request {
    /// Reads the next request, or `None` if the client has closed the connection.
    pub(super) fn read(reader: &mut impl BufRead, connection: usize) -> io::Result<Option<Self>> {
        let mut lines = reader.lines();
        let Some(first) = lines.next().transpose()? else { return Ok(None) };
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let mut headers = Vec::new();
        for line in lines {
            let line = line?;
            let Some((name, value)) = line.split_once(':') else { break };
            headers.push((name.to_ascii_lowercase(), value.trim().to_owned()));
        }
        let length = headers.iter().find(|(name, _)| name == "content-length");
        let mut body = vec![0; length.and_then(|(_, value)| value.parse().ok()).unwrap_or(0)];
        reader.read_exact(&mut body)?;
        let body = String::from_utf8(body).map_err(io::Error::other)?.into();
        Ok(Some(Self { time: Instant::now(), connection, method, target, headers, body }))
    }

    pub(super) fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    pub fn format(&self) -> Format {
        Format::at(self.path()).unwrap_or(Format::Responses)
    }

    /// The value of the header with this lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect("the request is JSON")
    }

    /// The entries of one of the request's lists, such as `input` or `tools`.
    pub fn list(&self, key: &str) -> Vec<Value> {
        match self.json()[key].take() {
            Value::Array(entries) => entries,
            _ => Vec::new(),
        }
    }

    /// The items or messages of the history.
    pub fn history(&self) -> Vec<Value> {
        self.list(if self.format() == Format::Responses { "input" } else { "messages" })
    }

    /// The description of the tool with this name, if it is offered.
    pub fn tool(&self, name: &str) -> Option<Value> {
        let mut tools = self.list("tools").into_iter();
        tools.find(|tool| tool["name"] == name || tool["function"]["name"] == name)
    }

    /// The text that each tool answered, oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        let mut results = Vec::new();
        for entry in self.history() {
            if entry["type"].as_str().is_some_and(|kind| kind.ends_with("_call_output")) {
                results.push(texts(&entry["output"]).concat());
            } else if entry["role"] == "tool" {
                results.push(texts(&entry["content"]).concat());
            }
            let blocks = list(&entry["content"]).iter().filter(|b| b["type"] == "tool_result");
            results.extend(blocks.map(|block| texts(&block["content"]).concat()));
        }
        results
    }

    /// Each text in the user's messages, oldest first. In Chat, neighbours have become one.
    pub fn user_texts(&self) -> Vec<String> {
        let messages = self.history().into_iter().filter(|entry| entry["role"] == "user");
        messages.flat_map(|message| texts(&message["content"])).collect()
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The texts of content that is a string or a list of parts.
fn texts(content: &Value) -> Vec<String> {
    let parts = list(content).iter().map(|part| &part["text"]);
    parts.chain([content]).filter_map(Value::as_str).map(str::to_owned).collect()
}
