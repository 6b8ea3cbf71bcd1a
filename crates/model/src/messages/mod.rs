//! Anthropic's Messages format, which llama.cpp, Ollama and many gateways speak too.

mod decode;
#[cfg(test)]
mod tests;

use pinfold_config::Vendor;
use serde_json::{Map, Value, json};

use crate::client::Target;
use crate::conversation::is_blank;
use crate::json::text;
use crate::wire::{Decoder, Piece, Wire};
use crate::{Content, Image, Input, Preamble, Tool, ToolCall, ToolResult, catalog};

/// The format demands a limit. Other servers refuse one that is beyond their model's context.
const CLAUDE_OUTPUT_TOKENS: u64 = 64_000;
const OTHER_OUTPUT_TOKENS: u64 = 16_000;
const LEAST_THINKING_TOKENS: u64 = 1024;
/// Holds the blocks that one text came in, when it has citations.
const BLOCKS: &str = "blocks";

pub(crate) struct Messages(pub Target);

impl Wire for Messages {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        // The requests suit both, and other servers may know only the older.
        let version = if self.is_anthropic() { "2026-10-21" } else { "2023-06-01" };
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", version.to_owned())]).collect()
    }

    fn takes_call_id(&self, id: &str) -> bool {
        id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
    }

    fn has_web_search(&self) -> bool {
        self.0.provider.web_search
    }

    fn fixed_fields(&self, preamble: &Preamble) -> Value {
        let Target { provider, model, .. } = &self.0;
        let usual =
            if catalog::is_claude(model) { CLAUDE_OUTPUT_TOKENS } else { OTHER_OUTPUT_TOKENS };
        let max_tokens = provider.max_output_tokens.unwrap_or(usual);
        let mut fields = json!({ "model": model, "max_tokens": max_tokens, "stream": true });
        if !is_blank(&preamble.instructions) {
            // This cache point covers the tools too, and outlasts a compaction.
            let mut system = text_block(&preamble.instructions);
            mark(&mut system);
            fields["system"] = json!([system]);
        }
        let mut tools: Vec<_> = preamble.tools.iter().map(tool).collect();
        if preamble.web_search && self.has_web_search() {
            tools.push(json!({ "type": "web_search_20250305", "name": "web_search" }));
        }
        if !tools.is_empty() {
            fields["tools"] = tools.into();
        }
        if let Some(schema) = &preamble.output_schema {
            fields["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema });
        }
        self.set_thinking(&mut fields, max_tokens);
        fields
    }

    fn history_field(&self) -> &'static str {
        "messages"
    }

    fn user(&self, inputs: Vec<Input>) -> Vec<Value> {
        let block = |input: &Input| match input {
            Input::Text(text) => text_block(text),
            Input::Image(image) => image_block(image),
        };
        message("user", inputs.iter().map(block).collect())
    }

    fn reply(&self, pieces: Vec<Piece>) -> Vec<Value> {
        message("assistant", pieces.into_iter().flat_map(blocks).collect())
    }

    fn results(&self, results: Vec<ToolResult>) -> Vec<Value> {
        let (mut blocks, mut images) = (Vec::new(), Vec::new());
        for ToolResult { call_id, text, image, .. } in results {
            let shown = image.map(|image| {
                let text = (!is_blank(&text)).then(|| text_block(&text));
                text.into_iter().chain([image_block(&image)]).collect::<Vec<_>>()
            });
            let content = match shown {
                Some(shown) if self.is_anthropic() => Value::from(shown),
                // Other servers read only the text of a result.
                shown => {
                    images.extend(shown.into_iter().flatten());
                    text.into()
                }
            };
            blocks
                .push(json!({ "type": "tool_result", "tool_use_id": call_id, "content": content }));
        }
        blocks.extend(images);
        message("user", blocks)
    }

    /// The roles have to alternate.
    fn merge(&self, last: &mut Value, mut next: Value) -> Option<Value> {
        if last["role"] != next["role"] {
            return Some(next);
        }
        last["content"].as_array_mut()?.append(next["content"].as_array_mut()?);
        None
    }

    fn with_cache_point(&self, last: &Value) -> Option<Value> {
        let mut marked = (last["role"] == "user").then(|| last.clone())?;
        mark(marked["content"].as_array_mut()?.last_mut()?);
        Some(marked)
    }

    fn without_reasoning(&self, mut message: Value) -> Option<Value> {
        let blocks = message["content"].as_array_mut()?;
        blocks.retain(|block| !text(&block["type"]).ends_with("thinking"));
        (!blocks.is_empty()).then_some(message)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::BlockDecoder>::default()
    }
}

impl Messages {
    fn is_anthropic(&self) -> bool {
        self.0.provider.vendor == Vendor::Anthropic
    }

    /// Recent Claude models take an effort. Every other takes a budget of tokens.
    fn set_thinking(&self, fields: &mut Value, max_tokens: u64) {
        let effort = self.0.effort.as_deref();
        let level = effort.map(|effort| match effort {
            "none" | "minimal" | "low" => ("low", 2_000),
            "medium" => ("medium", 8_000),
            "high" => ("high", 16_000),
            "xhigh" => ("xhigh", 24_000),
            _ => ("max", 32_000),
        });
        let mut thinking = None;
        if catalog::thinks_adaptively(&self.0.model) {
            thinking = Some(json!({ "type": "adaptive", "display": "summarized" }));
            if let Some((name, _)) = level {
                fields["output_config"]["effort"] = name.into();
            }
        } else if let Some((_, budget)) = level {
            let budget = Some(budget.min(max_tokens / 2)).filter(|&b| b >= LEAST_THINKING_TOKENS);
            thinking = budget.map(|budget| json!({ "type": "enabled", "budget_tokens": budget }));
        }
        // Some models cannot be told not to think, so `none` only leaves out the request to.
        if let Some(thinking) = thinking.filter(|_| effort != Some("none")) {
            fields["thinking"] = thinking;
        }
    }
}

fn tool(Tool { name, description, parameters, .. }: &Tool) -> Value {
    json!({ "name": name, "description": description, "input_schema": parameters })
}

fn blocks(Piece { content, mut echo }: Piece) -> Vec<Value> {
    match content {
        Content::Text(text) => match echo.remove(BLOCKS) {
            Some(Value::Array(blocks)) => blocks,
            _ if is_blank(&text) => Vec::new(),
            _ => vec![text_block(&text)],
        },
        Content::Call(ToolCall { id, name, input, .. }) => {
            let input: Map<_, _> = serde_json::from_str(&input).unwrap_or_default();
            vec![json!({ "type": "tool_use", "id": id, "name": name, "input": input })]
        }
        Content::Reasoning(thinking) if echo.contains_key("signature") => {
            echo.insert("thinking".to_owned(), thinking.into());
            vec![echo.into()]
        }
        Content::Reasoning(_) | Content::WebSearch { .. } | Content::Sealed => vec![echo.into()],
    }
}

/// Nothing, if there are no blocks: an empty message is refused.
fn message(role: &str, blocks: Vec<Value>) -> Vec<Value> {
    if blocks.is_empty() { Vec::new() } else { vec![json!({ "role": role, "content": blocks })] }
}

fn mark(block: &mut Value) {
    block["cache_control"] = json!({ "type": "ephemeral" });
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image_block(image: &Image) -> Value {
    let source =
        json!({ "type": "base64", "media_type": image.media_type, "data": image.base64() });
    json!({ "type": "image", "source": source })
}
