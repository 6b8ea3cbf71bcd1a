//! A reply as the events of OpenAI's Responses API.

use serde_json::{Value, json};

use super::format::{pieces, seal};
use super::step::{Ending, Output, Reply};

pub(super) fn stream(Reply { outputs, ending, usage }: &Reply, number: usize) -> String {
    let mut events = Events::default();
    let mut response = json!({
        "id": format!("resp_{number}"), "object": "response", "status": "in_progress", "output": [],
    });
    events.push("created", json!({ "response": response }));
    let items = outputs
        .iter()
        .enumerate()
        .map(|(index, output)| events.item(output, &format!("{number}_{index}"), index));
    response["output"] = items.collect();
    response["usage"] = json!({
        "input_tokens": usage.input, "input_tokens_details": { "cached_tokens": usage.cached },
        "output_tokens": usage.output, "output_tokens_details": { "reasoning_tokens": 0 },
        "total_tokens": usage.input + usage.output,
    });
    let status = if *ending == Ending::TokenLimit { "incomplete" } else { "completed" };
    response["status"] = status.into();
    if *ending == Ending::TokenLimit {
        response["incomplete_details"] = json!({ "reason": "max_output_tokens" });
    }
    events.push(status, json!({ "response": response }));
    events.text
}

#[derive(Default)]
struct Events {
    text: String,
    count: usize,
    /// The id and index of the item that is being streamed.
    item: Option<(String, usize)>,
}

impl Events {
    fn push(&mut self, kind: &str, mut event: Value) {
        event["type"] = format!("response.{kind}").into();
        event["sequence_number"] = self.count.into();
        if let Some((id, index)) = &self.item {
            event["item_id"] = id.as_str().into();
            event["output_index"] = (*index).into();
        }
        self.count += 1;
        self.text += &format!("event: response.{kind}\ndata: {event}\n\n");
    }

    /// Streams one item and returns its final form.
    fn item(&mut self, output: &Output, suffix: &str, index: usize) -> Value {
        let (mut item, key) = match output {
            Output::Text(_) => {
                (json!({ "type": "message", "role": "assistant", "content": [] }), "content")
            }
            Output::Reasoning(summary) => {
                let sealed = seal(summary);
                let item =
                    json!({ "type": "reasoning", "summary": [], "encrypted_content": sealed });
                (item, "summary")
            }
            Output::Search(_) => (json!({ "type": "web_search_call" }), "action"),
            Output::Call { name, freeform, .. } => {
                let (kind, key) = call_form(*freeform);
                let call_id = format!("call_{suffix}");
                (json!({ "type": kind, "call_id": call_id, "name": name, key: "" }), key)
            }
        };
        let id = format!("item_{suffix}");
        item["id"] = id.as_str().into();
        item["status"] = "in_progress".into();
        self.push("output_item.added", json!({ "output_index": index, "item": item }));
        self.item = Some((id, index));
        item[key] = match output {
            Output::Text(text) => {
                let part = json!({ "type": "output_text", "text": "", "annotations": [] });
                self.part(["content_part", "output_text", "content_index"], part, text)
            }
            Output::Reasoning(text) => {
                let part = json!({ "type": "summary_text", "text": "" });
                let names = ["reasoning_summary_part", "reasoning_summary_text", "summary_index"];
                self.part(names, part, text)
            }
            Output::Search(query) => json!({ "type": "search", "query": query }),
            Output::Call { input, freeform, .. } => {
                let kind = format!("{}_{key}", call_form(*freeform).0);
                for piece in pieces(input) {
                    self.push(&format!("{kind}.delta"), json!({ "delta": piece }));
                }
                self.push(&format!("{kind}.done"), json!({ key: input }));
                input.as_str().into()
            }
        };
        self.item = None;
        item["status"] = "completed".into();
        self.push("output_item.done", json!({ "output_index": index, "item": item }));
        item
    }

    /// Streams an item's only part and returns the list that holds it.
    fn part(&mut self, [outer, inner, index]: [&str; 3], mut part: Value, text: &str) -> Value {
        self.push(&format!("{outer}.added"), json!({ index: 0, "part": part }));
        for piece in pieces(text) {
            self.push(&format!("{inner}.delta"), json!({ index: 0, "delta": piece }));
        }
        self.push(&format!("{inner}.done"), json!({ index: 0, "text": text }));
        part["text"] = text.into();
        self.push(&format!("{outer}.done"), json!({ index: 0, "part": part }));
        json!([part])
    }
}

/// A call's item type, and the key that holds its input.
fn call_form(freeform: bool) -> (&'static str, &'static str) {
    if freeform { ("custom_tool_call", "input") } else { ("function_call", "arguments") }
}
