//! The Chat Completions format, which nearly every server speaks, each with additions of its own.

mod decode;
#[cfg(test)]
mod tests;

use pinfold_config::Vendor;
use serde_json::{Map, Value, json};

use crate::client::Target;
use crate::conversation::is_blank;
use crate::json::{list, text};
use crate::wire::{Decoder, Piece, Wire};
use crate::{Content, Input, Preamble, Tool, ToolCall, ToolResult, catalog};

/// Where servers put reasoning as text. It goes back in the field that it came in.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
/// OpenRouter's list of signed and sealed reasoning, which goes back in place of the text.
const DETAILS: &str = "reasoning_details";
/// Holds Gemini's thought signature, on a call.
const EXTRA: &str = "extra_content";
const MAX_OPENAI_CALL_ID_BYTES: usize = 40;

pub(crate) struct Chat(pub Target);

impl Wire for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn takes_call_id(&self, id: &str) -> bool {
        self.vendor() != Vendor::OpenAi || id.len() <= MAX_OPENAI_CALL_ID_BYTES
    }

    /// In this format, OpenAI searches only with special models.
    fn has_web_search(&self) -> bool {
        self.0.provider.web_search && self.vendor() != Vendor::OpenAi
    }

    fn fixed_fields(&self, preamble: &Preamble) -> Value {
        let (Target { provider, model, effort }, vendor) = (&self.0, self.vendor());
        let mut fields =
            json!({ "model": model, "stream": true, "stream_options": { "include_usage": true } });
        let mut tools: Vec<_> = preamble.tools.iter().map(tool).collect();
        match (preamble.web_search && self.has_web_search(), vendor) {
            (true, Vendor::OpenRouter) => tools.push(json!({ "type": "openrouter:web_search" })),
            (true, _) => fields["web_search_options"] = json!({}),
            (false, _) => {}
        }
        // An empty list is refused.
        if !tools.is_empty() {
            fields["tools"] = tools.into();
        }
        if let Some(effort) = effort {
            fields["reasoning_effort"] = effort.as_str().into();
        }
        if let Some(tokens) = provider.max_output_tokens {
            let is_openai = vendor == Vendor::OpenAi;
            fields[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = tokens.into();
        }
        if let Some(schema) = &preamble.output_schema {
            let schema = json!({ "name": "answer", "schema": schema, "strict": true });
            fields["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
        }
        // Gemini and others refuse a field that they do not know.
        if matches!(vendor, Vendor::OpenAi | Vendor::OpenRouter) {
            fields["prompt_cache_key"] = preamble.cache_key.as_str().into();
        }
        if vendor == Vendor::OpenRouter && catalog::is_claude(model) {
            fields["cache_control"] = json!({ "type": "ephemeral" });
        }
        fields
    }

    fn history_field(&self) -> &'static str {
        "messages"
    }

    fn opening_item(&self, preamble: &Preamble) -> Option<Value> {
        Some(json!({ "role": "system", "content": preamble.instructions }))
    }

    fn user(&self, inputs: Vec<Input>) -> Vec<Value> {
        let part = |input| match input {
            Input::Text(text) => text_part(&text),
            Input::Image(image) => {
                json!({ "type": "image_url", "image_url": { "url": image.data_url() } })
            }
        };
        vec![user_message(inputs.into_iter().map(part).collect())]
    }

    fn reply(&self, pieces: Vec<Piece>) -> Vec<Value> {
        let mut message = json!({ "role": "assistant", "content": null });
        let (mut texts, mut calls) = (Vec::new(), Vec::new());
        for Piece { content, mut echo } in pieces {
            match content {
                Content::Text(text) if !is_blank(&text) => texts.push(text),
                Content::Reasoning(shown) => match (echo.remove(DETAILS), echo.get("field")) {
                    (Some(details), _) => message[DETAILS] = details,
                    (None, Some(field)) => message[text(field)] = shown.into(),
                    (None, None) => {}
                },
                Content::Call(made) => calls.push(call(made, echo)),
                _ => {}
            }
        }
        if texts.is_empty() && calls.is_empty() {
            return Vec::new();
        }
        if !texts.is_empty() {
            message["content"] = texts.join("\n\n").into();
        }
        if !calls.is_empty() {
            self.excuse_unsigned(&mut calls);
            message["tool_calls"] = calls.into();
        }
        vec![message]
    }

    /// A tool's message takes only text, so the images follow as the user's.
    fn results(&self, results: Vec<ToolResult>) -> Vec<Value> {
        let (mut messages, mut images) = (Vec::new(), Vec::new());
        for ToolResult { call_id, text, image, .. } in results {
            messages.push(json!({ "role": "tool", "tool_call_id": call_id, "content": text }));
            if let Some(image) = image {
                images.extend([Input::Text(text), Input::Image(image)]);
            }
        }
        if !images.is_empty() {
            messages.extend(self.user(images));
        }
        messages
    }

    /// The chat templates of many local models refuse two user messages in a row.
    fn merge(&self, last: &mut Value, next: Value) -> Option<Value> {
        if last["role"] != "user" || next["role"] != "user" {
            return Some(next);
        }
        let parts = |message: &Value| match &message["content"] {
            Value::String(text) => vec![text_part(text)],
            content => list(content).to_vec(),
        };
        *last = user_message([parts(last), parts(&next)].concat());
        None
    }

    fn without_reasoning(&self, mut message: Value) -> Option<Value> {
        let is_reasoning = |key: &str| key == DETAILS || REASONING_FIELDS.contains(&key);
        message.as_object_mut()?.retain(|key, _| !is_reasoning(key));
        if let Some(Value::Array(calls)) = message.get_mut("tool_calls") {
            calls.iter_mut().filter_map(Value::as_object_mut).for_each(|c| drop(c.remove(EXTRA)));
            self.excuse_unsigned(calls);
        }
        Some(message)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::ChunkDecoder>::default()
    }
}

impl Chat {
    fn vendor(&self) -> Vendor {
        self.0.provider.vendor
    }

    /// Gemini wants its signature on a reply's first call, or else this word in its place.
    fn excuse_unsigned(&self, calls: &mut [Value]) {
        if let [first, ..] = calls
            && self.vendor() == Vendor::Gemini
            && first.get(EXTRA).is_none()
        {
            first[EXTRA]["google"]["thought_signature"] = "skip_thought_signature_validator".into();
        }
    }
}

fn tool(Tool { name, description, parameters, .. }: &Tool) -> Value {
    let function = json!({ "name": name, "description": description, "parameters": parameters });
    json!({ "type": "function", "function": function })
}

fn call(ToolCall { id, name, input, .. }: ToolCall, mut fields: Map<String, Value>) -> Value {
    fields.insert("id".into(), id.into());
    fields.insert("type".into(), "function".into());
    fields.insert("function".into(), json!({ "name": name, "arguments": input }));
    fields.into()
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// Plain text where that will do, since servers for text alone may take nothing else.
fn user_message(parts: Vec<Value>) -> Value {
    let texts: Option<Vec<_>> = parts.iter().map(|part| part["text"].as_str()).collect();
    let content = texts.map(|texts| Value::from(texts.join("\n\n")));
    json!({ "role": "user", "content": content.unwrap_or(Value::Array(parts)) })
}
