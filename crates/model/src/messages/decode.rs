//! Reads a Messages stream: numbered blocks, each opened and then filled by deltas.

use std::mem;

use pinfold_config::WireApi;
use pinfold_json::Tally;
use serde_json::{Map, Value, json};

use super::BLOCKS;
use crate::conversation::is_blank;
use crate::error::{Complaint, Failure, Kind};
use crate::json::{self, MAX_ITEMS, count, list, text};
use crate::wire::{Decoded, Decoder, Ending, Piece, Response};
use crate::{Content, ToolCall, Usage};

#[derive(Default)]
pub(super) struct BlockDecoder {
    blocks: Vec<Block>,
    kept: Tally,
    usage: Usage,
    /// The input that was not cached, which this format counts apart.
    fresh_input: u64,
    /// The whole input at the start. With each search, the later count takes it in once more.
    first_input: u64,
    ending: Option<Ending>,
}

struct Block {
    index: Option<u64>,
    /// An object.
    value: Value,
    /// A tool's input, as it arrives.
    input: String,
}

impl Decoder for BlockDecoder {
    fn decode(&mut self, data: &str, found: &mut Vec<Decoded>) -> Result<(), Failure> {
        if data.trim() == "[DONE]" {
            return Ok(());
        }
        let mut event = json::event(data)?;
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => {
                self.count(&event["message"]["usage"]);
                self.first_input = self.usage.input;
            }
            "content_block_start" if self.blocks.len() == MAX_ITEMS => {
                return Err(json::too_many_items());
            }
            "content_block_start" if event["content_block"].is_object() => {
                let value = event["content_block"].take();
                self.kept.add(pinfold_json::count(&value))?;
                preview(&value, found);
                self.blocks.push(Block { index, value, input: String::new() });
            }
            "content_block_delta" => {
                if let Some(block) = self.blocks.iter_mut().rfind(|block| block.index == index) {
                    block.add(&event["delta"], &mut self.kept)?;
                    preview(&event["delta"], found);
                }
            }
            "message_delta" => {
                self.count(&event["usage"]);
                self.ending = ending(&event["delta"])?.or(self.ending.take());
            }
            "message_stop" => {
                self.ending.get_or_insert_default();
                found.extend(self.at_end().map(Decoded::Done));
            }
            _ if event["type"] == "error" || !event["error"].is_null() => {
                return Err(Complaint::from_json(&event).in_stream());
            }
            _ => json::expect_format(&event, WireApi::Messages)?,
        }
        Ok(())
    }

    fn at_end(&mut self) -> Option<Response> {
        let (ending, mut blocks) = (self.ending.take()?, mem::take(&mut self.blocks));
        let has_searched = blocks.iter().any(Block::is_search);
        if has_searched && ending != Ending::Paused {
            // A search that has not run yet would forbid anything but results in the next message.
            let run: Vec<_> = blocks.iter().map(|b| b.value["tool_use_id"].clone()).collect();
            blocks.retain(|block| !block.is_search() || run.contains(&block.value["id"]));
        }
        let is_text = |block: &Block| block.value["type"] == "text";
        let runs = blocks.chunk_by(|one, next| is_text(one) && is_text(next));
        let pieces =
            runs.filter_map(|run| if is_text(&run[0]) { prose(run) } else { run[0].piece() });
        let context_tokens =
            has_searched.then(|| self.first_input.saturating_add(self.usage.output));
        Some(Response { pieces: pieces.collect(), usage: self.usage, ending, context_tokens })
    }
}

impl BlockDecoder {
    /// Each count is a total so far, and an event may leave any out.
    fn count(&mut self, told: &Value) {
        let Self { usage, fresh_input, .. } = self;
        for (total, told) in [
            (&mut *fresh_input, &told["input_tokens"]),
            (&mut usage.cache_read, &told["cache_read_input_tokens"]),
            (&mut usage.cache_written, &told["cache_creation_input_tokens"]),
            (&mut usage.output, &told["output_tokens"]),
            (&mut usage.reasoning, &told["output_tokens_details"]["thinking_tokens"]),
        ] {
            *total = count(told).max(*total);
        }
        usage.input =
            fresh_input.saturating_add(usage.cache_read.saturating_add(usage.cache_written));
    }
}

impl Block {
    fn is_search(&self) -> bool {
        self.value["type"] == "server_tool_use"
    }

    fn add(&mut self, delta: &Value, kept: &mut Tally) -> Result<(), Failure> {
        let input = text(&delta["partial_json"]);
        if self.is_search() {
            // It is kept parsed. A fragment cannot be counted, but has no more values than bytes.
            kept.add(input.len())?;
        }
        self.input += input;
        for key in ["text", "thinking", "signature"] {
            if let Some(more) = delta[key].as_str() {
                json::append(&mut self.value[key], more);
            }
        }
        if let citation @ Value::Object(_) = &delta["citation"] {
            kept.add(pinfold_json::count(citation))?;
            match &mut self.value["citations"] {
                Value::Array(citations) => citations.push(citation.clone()),
                none => *none = json!([citation]),
            }
        }
        Ok(())
    }

    fn piece(&self) -> Option<Piece> {
        let Self { value, input, .. } = self;
        let input = if input.is_empty() { json::arguments(&value["input"]) } else { input.clone() };
        let (content, echo) = match text(&value["type"]) {
            "thinking" => {
                let mut echo = json::picked(value, &["type"]);
                echo.insert("signature".to_owned(), text(&value["signature"]).into());
                (Content::Reasoning(text(&value["thinking"]).to_owned()), echo)
            }
            "redacted_thinking" => {
                (Content::Reasoning(String::new()), json::picked(value, &["type", "data"]))
            }
            "tool_use" => {
                let (id, name) = (text(&value["id"]).to_owned(), text(&value["name"]).to_owned());
                let input = if input.is_empty() { "{}".to_owned() } else { input };
                (Content::Call(ToolCall { id, name, input, freeform: false }), Map::new())
            }
            "server_tool_use" => {
                let input = Value::Object(serde_json::from_str(&input).unwrap_or_default());
                let query = text(&input["query"]).to_owned();
                let mut echo = json::picked(value, &["type", "id", "name", "caller"]);
                echo.insert("input".to_owned(), input);
                (Content::WebSearch { query }, echo)
            }
            kind if kind.ends_with("_tool_result") => {
                let keys = ["type", "tool_use_id", "content", "caller"];
                (Content::Sealed, json::picked(value, &keys))
            }
            _ => return None,
        };
        Some(Piece { content, echo })
    }
}

/// One text, out of the blocks that citations have split it into.
fn prose(run: &[Block]) -> Option<Piece> {
    let blocks = run.iter().map(|block| &block.value);
    let whole: String = blocks.clone().map(|block| text(&block["text"])).collect();
    let mut echo = Map::new();
    if blocks.clone().any(|block| !list(&block["citations"]).is_empty()) {
        let kept = blocks.filter(|block| !is_blank(text(&block["text"])));
        let kept = kept.map(|block| json::picked(block, &["type", "text", "citations"]));
        echo.insert(BLOCKS.to_owned(), kept.collect());
    }
    (!whole.is_empty()).then_some(Piece { content: Content::Text(whole), echo })
}

fn preview(delta: &Value, found: &mut Vec<Decoded>) {
    let field = |key| Some(text(&delta[key]).to_owned()).filter(|text| !text.is_empty());
    found.extend(field("thinking").map(Decoded::Reasoning));
    found.extend(field("text").map(Decoded::Text));
}

fn ending(delta: &Value) -> Result<Option<Ending>, Failure> {
    Ok(Some(match text(&delta["stop_reason"]) {
        "" => return Ok(None),
        "end_turn" | "tool_use" | "stop_sequence" => Ending::Finished,
        "pause_turn" => Ending::Paused,
        "model_context_window_exceeded" => {
            return Err(Failure::overflow("reached the end of the model's context window"));
        }
        "schema_enforcement_failed" => {
            return Err(Failure::new(Kind::Stream, "sent an answer that does not fit the schema"));
        }
        "refusal" => {
            let why = delta["stop_details"]["explanation"].as_str().unwrap_or("no reason given");
            return Err(Failure::new(Kind::Final, format!("refused to answer: {why}")));
        }
        reason => Ending::CutShort(reason.to_owned()),
    }))
}
