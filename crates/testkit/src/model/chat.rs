//! A reply as the chunks of Chat Completions.

use serde_json::{Value, json};

use super::format::pieces;
use super::step::{Ending, Output, Reply};

pub(super) fn stream(Reply { outputs, ending, usage }: &Reply, number: usize) -> String {
    let mut deltas = vec![json!({ "role": "assistant" })];
    let mut calls = 0;
    for (place, output) in outputs.iter().enumerate() {
        let as_field = |key: &str, text| -> Vec<_> {
            pieces(text).iter().map(|piece| json!({ key: piece })).collect()
        };
        match output {
            Output::Text(text) => deltas.extend(as_field("content", text)),
            Output::Reasoning(text) => deltas.extend(as_field("reasoning_content", text)),
            Output::Search(_) => {}
            Output::Call { name, input, .. } => {
                // The id and the name come once, and only the index ties the rest to them.
                let opening = json!({
                    "index": calls, "id": format!("call_{number}_{place}"), "type": "function",
                    "function": { "name": name, "arguments": "" },
                });
                let rest = as_field("arguments", input).into_iter();
                let rest = rest.map(|function| json!({ "index": calls, "function": function }));
                let fragments = [opening].into_iter().chain(rest);
                deltas.extend(fragments.map(|fragment| json!({ "tool_calls": [fragment] })));
                calls += 1;
            }
        }
    }
    let reason = match ending {
        Ending::TokenLimit => "length",
        _ if calls > 0 => "tool_calls",
        _ => "stop",
    };
    let chunk = |choices: Value, usage: Value| {
        let chunk = json!({
            "id": format!("chat_{number}"), "object": "chat.completion.chunk", "created": 0,
            "model": "scripted", "choices": choices, "usage": usage,
        });
        format!("data: {chunk}\n\n")
    };
    let choice = |delta: Value, reason: Option<&str>| {
        chunk(json!([{ "index": 0, "delta": delta, "finish_reason": reason }]), Value::Null)
    };
    let usage = json!({
        "prompt_tokens": usage.input, "prompt_tokens_details": { "cached_tokens": usage.cached },
        "completion_tokens": usage.output, "total_tokens": usage.input + usage.output,
    });
    let end = [choice(json!({}), Some(reason)), chunk(json!([]), usage), "data: [DONE]\n\n".into()];
    deltas.into_iter().map(|delta| choice(delta, None)).chain(end).collect()
}
