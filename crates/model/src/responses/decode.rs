//! Reads a Responses stream.
//!
//! Servers differ in which events and fields they send, so nothing is required but the event that
//! ends the reply. Items come from the events that finish them, or else from that last event.

use std::mem;

use pinfold_config::WireApi;
use pinfold_json::Tally;
use serde_json::Value;

use crate::error::{Complaint, Failure};
use crate::json::{self, MAX_ITEMS, count, list, text};
use crate::wire::{Decoded, Decoder, Ending, Piece, Response};
use crate::{Content, ToolCall, Usage};

#[derive(Default)]
pub(super) struct ReplyDecoder {
    items: Vec<Value>,
    kept: Tally,
    /// Stands in for a message that the server streamed but never finished.
    streamed_text: String,
}

impl Decoder for ReplyDecoder {
    fn decode(&mut self, data: &str, found: &mut Vec<Decoded>) -> Result<(), Failure> {
        if data.trim() == "[DONE]" {
            return Ok(());
        }
        let mut event = json::event(data)?;
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => {
                self.streamed_text += text(&event["delta"]);
                found.push(Decoded::Text(text(&event["delta"]).to_owned()));
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                found.push(Decoded::Reasoning(text(&event["delta"]).to_owned()));
            }
            "response.output_item.done" if self.items.len() == MAX_ITEMS => {
                return Err(json::too_many_items());
            }
            "response.output_item.done" => {
                self.kept.add(pinfold_json::count(&event["item"]))?;
                self.items.push(event["item"].take());
            }
            kind @ ("response.completed" | "response.incomplete" | "response.failed") => {
                // Some servers end every reply with `completed`, and tell the truth inside.
                let response = &event["response"];
                let ended_as =
                    |status: &str| kind.ends_with(status) || response["status"] == status;
                if ended_as("failed") || ended_as("cancelled") {
                    return Err(Complaint::from_json(&response["error"]).in_stream());
                }
                if list(&response["output"]).len() > MAX_ITEMS {
                    return Err(json::too_many_items());
                }
                found.push(Decoded::Done(self.response(response, ended_as("incomplete"))));
            }
            "error" => return Err(Complaint::from_json(&event).in_stream()),
            "" if !event["error"].is_null() => return Err(Complaint::from_json(&event).in_stream()),
            _ => json::expect_format(&event, WireApi::Responses)?,
        }
        Ok(())
    }
}

impl ReplyDecoder {
    fn response(&mut self, response: &Value, incomplete: bool) -> Response {
        let listed = list(&response["output"]);
        let items = if listed.len() > self.items.len() { listed } else { &self.items };
        let mut pieces: Vec<Piece> = items.iter().filter_map(piece).collect();
        let has_text = pieces.iter().any(|piece| matches!(piece.content, Content::Text(_)));
        if !has_text && !self.streamed_text.is_empty() {
            let content = Content::Text(mem::take(&mut self.streamed_text));
            let place = pieces.iter().take_while(|p| matches!(p.content, Content::Reasoning(_)));
            pieces.insert(place.count(), content.into());
        }
        let incomplete = incomplete || items.iter().any(|item| item["status"] == "incomplete");
        let reason = response["incomplete_details"]["reason"].as_str().unwrap_or("no reason given");
        let ending =
            if incomplete { Ending::CutShort(reason.to_owned()) } else { Ending::Finished };
        let usage = &response["usage"];
        let usage = Usage {
            input: count(&usage["input_tokens"]),
            cache_read: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_written: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            output: count(&usage["output_tokens"]),
            reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"]),
        };
        Response { pieces, usage, ending, context_tokens: None }
    }
}

fn piece(item: &Value) -> Option<Piece> {
    let call = |input: &Value, freeform| {
        let (id, name) = (text(&item["call_id"]).to_owned(), text(&item["name"]).to_owned());
        Content::Call(ToolCall { id, name, input: json::arguments(input), freeform })
    };
    let (content, echoed): (_, &[&str]) = match text(&item["type"]) {
        "message" => (Content::Text(joined(&item["content"], "")?), &["id", "phase"]),
        "reasoning" => {
            let shown = joined(&item["summary"], "\n\n").or_else(|| joined(&item["content"], ""));
            let echoed = &["id", "summary", "content", "encrypted_content"];
            (Content::Reasoning(shown.unwrap_or_default()), echoed)
        }
        "function_call" => (call(&item["arguments"], false), &["id"]),
        "custom_tool_call" => (call(&item["input"], true), &["id"]),
        "web_search_call" => {
            // It may also open a page that it has found.
            let action = &item["action"];
            let subjects = [&action["query"], &action["queries"][0], &action["url"]];
            let query = subjects.into_iter().find_map(Value::as_str).unwrap_or_default();
            (Content::WebSearch { query: query.to_owned() }, &["id", "status", "action"])
        }
        _ => return None,
    };
    Some(Piece { content, echo: json::picked(item, echoed) })
}

/// The text of a list of content parts, unless there is none.
fn joined(content: &Value, separator: &str) -> Option<String> {
    let pieces = list(content).iter().filter_map(|p| p["text"].as_str().or(p["refusal"].as_str()));
    let whole = pieces.chain(content.as_str()).collect::<Vec<_>>().join(separator);
    (!whole.is_empty()).then_some(whole)
}
