//! Reads a Chat Completions stream, in which everything comes in fragments.

use std::mem;

use pinfold_config::WireApi;
use pinfold_json::Tally;
use serde_json::{Map, Value};

use super::{DETAILS, EXTRA, REASONING_FIELDS};
use crate::error::{Complaint, Failure, Kind};
use crate::json::{self, MAX_ITEMS, count, list, text};
use crate::wire::{Decoded, Decoder, Ending, Piece, Response};
use crate::{Content, ToolCall, Usage};

#[derive(Default)]
pub(super) struct ChunkDecoder {
    text: String,
    reasoning: String,
    reasoning_field: Option<&'static str>,
    details: Vec<Value>,
    calls: Vec<Call>,
    kept: Tally,
    usage: Usage,
    /// Set by `finish_reason`. The usage may still follow.
    ending: Option<Ending>,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    echo: Map<String, Value>,
}

impl Decoder for ChunkDecoder {
    fn decode(&mut self, data: &str, found: &mut Vec<Decoded>) -> Result<(), Failure> {
        if data.trim() == "[DONE]" {
            // Some servers give no `finish_reason`.
            if !self.text.is_empty() || !self.calls.is_empty() {
                self.ending.get_or_insert_default();
            }
            let empty = || Failure::new(Kind::Stream, "ended its stream before the reply");
            found.push(Decoded::Done(self.at_end().ok_or_else(empty)?));
            return Ok(());
        }
        let chunk = json::event(data)?;
        let choice = &chunk["choices"][0];
        if let Some(failed) = [&chunk, choice].into_iter().find(|part| !part["error"].is_null()) {
            return Err(Complaint::from_json(failed).in_stream());
        }
        json::expect_format(&chunk, WireApi::Chat)?;
        if chunk["usage"].is_object() {
            self.usage = usage(&chunk["usage"]);
        }
        self.add(&choice["delta"], found)?;
        self.finish(text(&choice["finish_reason"]))
    }

    fn at_end(&mut self) -> Option<Response> {
        let ending = self.ending.take()?;
        let Self { text, reasoning, reasoning_field, details, calls, usage, .. } = mem::take(self);
        let echo = match details.is_empty() {
            true => reasoning_field.map(|field| ("field".to_owned(), field.into())),
            false => Some((DETAILS.to_owned(), details.into())),
        };
        let content = Content::Reasoning(reasoning);
        let reasoning = echo.map(|field| Piece { content, echo: Map::from_iter([field]) });
        let text = (!text.is_empty()).then(|| Content::Text(text).into());
        let calls = calls.into_iter().map(|Call { id, name, arguments, echo, .. }| {
            let input = if arguments.is_empty() { "{}".to_owned() } else { arguments };
            Piece { content: Content::Call(ToolCall { id, name, input, freeform: false }), echo }
        });
        let pieces = reasoning.into_iter().chain(text).chain(calls).collect();
        Some(Response { pieces, usage, ending, context_tokens: None })
    }
}

impl ChunkDecoder {
    fn add(&mut self, delta: &Value, found: &mut Vec<Decoded>) -> Result<(), Failure> {
        let has_text = |field: &&str| !text(&delta[field]).is_empty();
        // Some servers fill both fields with the same words.
        if let Some(field) = REASONING_FIELDS.into_iter().find(has_text) {
            self.reasoning_field = Some(field);
            self.reasoning += text(&delta[field]);
            found.push(Decoded::Reasoning(text(&delta[field]).to_owned()));
        }
        // Mistral sends a list of parts.
        let parts = list(&delta["content"]).iter().map(|part| &part["text"]);
        let said: String = parts.chain([&delta["content"], &delta["refusal"]]).map(text).collect();
        if !said.is_empty() {
            self.text += &said;
            found.push(Decoded::Text(said));
        }
        list(&delta[DETAILS]).iter().try_for_each(|detail| self.add_detail(detail))?;
        list(&delta["tool_calls"]).iter().try_for_each(|fragment| self.add_to_call(fragment))
    }

    /// Text comes a few words at a time, and its signature holds only for the whole.
    fn add_detail(&mut self, detail: &Value) -> Result<(), Failure> {
        let Some(fields) = detail.as_object() else { return Ok(()) };
        let continues = |last: &&mut Value| {
            detail["type"] != "reasoning.encrypted"
                && text(&last["signature"]).is_empty()
                && ["type", "index"].iter().all(|key| last[key] == detail[key])
        };
        let Some(last) = self.details.last_mut().filter(continues) else {
            self.kept.add(pinfold_json::count(detail))?;
            self.details.push(detail.clone());
            return if self.details.len() > MAX_ITEMS {
                Err(json::too_many_items())
            } else {
                Ok(())
            };
        };
        for key in ["text", "summary", "signature"] {
            if let Some(Value::String(more)) = fields.get(key) {
                json::append(&mut last[key], more);
            }
        }
        Ok(())
    }

    fn add_to_call(&mut self, fragment: &Value) -> Result<(), Failure> {
        let (index, id) = (fragment["index"].as_u64(), text(&fragment["id"]));
        let name = text(&fragment["function"]["name"]);
        // Gemini gives no index and others give 0 to every call, so a name with a new id also
        // starts one.
        let starts_another = |call: &Call| match id {
            _ if name.is_empty() || call.name.is_empty() => false,
            "" => index.is_none(),
            id => id != call.id,
        };
        let place = self.calls.iter().rposition(|call| index.is_none() || call.index == index);
        let place = match place.filter(|&place| !starts_another(&self.calls[place])) {
            Some(place) => place,
            None if self.calls.len() == MAX_ITEMS => return Err(json::too_many_items()),
            None => {
                self.calls.push(Call { index, ..Call::default() });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[place];
        if call.id.is_empty() {
            call.id += id;
        }
        // Some servers repeat the name in each fragment.
        if call.name != name {
            call.name += name;
        }
        call.arguments += &json::arguments(&fragment["function"]["arguments"]);
        let echo = json::picked(fragment, &[EXTRA]);
        self.kept.add(echo.values().map(pinfold_json::count).sum())?;
        call.echo.extend(echo);
        Ok(())
    }

    fn finish(&mut self, reason: &str) -> Result<(), Failure> {
        let lower = reason.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        if has(&["error", "malformed", "abort", "insufficient"]) {
            return Err(Failure::new(Kind::Stream, format!("gave up its reply ({reason})")));
        }
        if has(&["length", "max_tokens", "content_filter"]) {
            self.ending = Some(Ending::CutShort(reason.to_owned()));
        } else if !reason.is_empty() {
            self.ending.get_or_insert_default();
        }
        Ok(())
    }
}

fn usage(usage: &Value) -> Usage {
    let (input, details) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
    let written = count(&usage["completion_tokens"]);
    // Gemini counts its reasoning only in the total.
    let output = written.max(count(&usage["total_tokens"]).saturating_sub(input));
    let reasoning = count(&usage["completion_tokens_details"]["reasoning_tokens"]);
    Usage {
        input,
        // The second is DeepSeek's name for it.
        cache_read: count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
        cache_written: count(&details["cache_write_tokens"]),
        output,
        reasoning: reasoning.max(output - written),
    }
}
