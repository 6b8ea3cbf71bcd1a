//! A reply as the events of Anthropic's Messages API.

use serde_json::{Value, json};

use super::format::{pieces, seal};
use super::step::{Ending, Output, Reply};

pub(super) fn stream(Reply { outputs, ending, usage }: &Reply, number: usize) -> String {
    let mut text = String::new();
    let mut push = |kind: &str, mut event: Value| {
        event["type"] = kind.into();
        text += &format!("event: {kind}\ndata: {event}\n\n");
    };
    let counts = json!({
        "input_tokens": usage.input - usage.cached, "cache_read_input_tokens": usage.cached,
        "output_tokens": 0,
    });
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant",
        "model": "scripted", "content": [], "usage": counts,
    });
    push("message_start", json!({ "message": message }));
    push("ping", json!({}));
    let outputs_in_blocks =
        outputs.iter().enumerate().flat_map(|(n, output)| blocks(output, &format!("{number}_{n}")));
    for (index, (block, deltas)) in outputs_in_blocks.enumerate() {
        push("content_block_start", json!({ "index": index, "content_block": block }));
        for delta in deltas {
            push("content_block_delta", json!({ "index": index, "delta": delta }));
        }
        push("content_block_stop", json!({ "index": index }));
    }
    let reason = match ending {
        Ending::TokenLimit => "max_tokens",
        Ending::Paused => "pause_turn",
        _ if outputs.iter().any(|output| matches!(output, Output::Call { .. })) => "tool_use",
        _ => "end_turn",
    };
    let counts = json!({ "output_tokens": usage.output });
    push("message_delta", json!({ "delta": { "stop_reason": reason }, "usage": counts }));
    push("message_stop", json!({}));
    text
}

/// Each block as it opens, and the deltas that fill it.
fn blocks(output: &Output, suffix: &str) -> Vec<(Value, Vec<Value>)> {
    let deltas = |kind: &str, key: &str, text: &str| -> Vec<_> {
        pieces(text).iter().map(|piece| json!({ "type": kind, key: piece })).collect()
    };
    let tool_use = |kind: &str, id: &str, name: &str, input: &str| {
        let block = json!({ "type": kind, "id": id, "name": name, "input": {} });
        (block, deltas("input_json_delta", "partial_json", input))
    };
    match output {
        Output::Text(text) => {
            vec![(json!({ "type": "text", "text": "" }), deltas("text_delta", "text", text))]
        }
        Output::Reasoning(text) => {
            let mut deltas = deltas("thinking_delta", "thinking", text);
            deltas.push(json!({ "type": "signature_delta", "signature": seal(text) }));
            vec![(json!({ "type": "thinking", "thinking": "", "signature": "" }), deltas)]
        }
        Output::Search(query) => {
            let (id, input) = (format!("srvtoolu_{suffix}"), json!({ "query": query }).to_string());
            let page = json!({
                "type": "web_search_result", "title": query, "url": "https://example.test/",
                "encrypted_content": seal(query),
            });
            let found =
                json!({ "type": "web_search_tool_result", "tool_use_id": id, "content": [page] });
            vec![tool_use("server_tool_use", &id, "web_search", &input), (found, Vec::new())]
        }
        Output::Call { name, input, .. } => {
            vec![tool_use("tool_use", &format!("call_{suffix}"), name, input)]
        }
    }
}
