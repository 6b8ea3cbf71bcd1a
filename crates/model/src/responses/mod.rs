//! OpenAI's Responses format, which llama.cpp, Ollama, LM Studio and vLLM speak too.

mod decode;
#[cfg(test)]
mod tests;

use pinfold_config::Vendor;
use serde_json::{Map, Value, json};

use crate::client::Target;
use crate::wire::{Decoder, Piece, Wire};
use crate::{Content, Image, Input, Preamble, Tool, ToolCall, ToolResult};

const MAX_OPENAI_CALL_ID_BYTES: usize = 64;

pub(crate) struct Responses(pub Target);

impl Wire for Responses {
    fn path(&self) -> &'static str {
        "responses"
    }

    fn takes_freeform_calls(&self) -> bool {
        self.is_openai()
    }

    fn takes_call_id(&self, id: &str) -> bool {
        !self.is_openai() || id.len() <= MAX_OPENAI_CALL_ID_BYTES
    }

    fn has_web_search(&self) -> bool {
        self.0.provider.web_search
    }

    fn fixed_fields(&self, preamble: &Preamble) -> Value {
        let Target { provider, model, effort } = &self.0;
        let mut tools: Vec<_> = preamble.tools.iter().map(|tool| self.tool(tool)).collect();
        if preamble.web_search && self.has_web_search() {
            let live = provider.live_search;
            tools.push(json!({ "type": "web_search", "external_web_access": live }));
        }
        let mut fields = json!({
            "model": model, "instructions": preamble.instructions, "stream": true,
            "tools": tools, "parallel_tool_calls": true, "prompt_cache_key": preamble.cache_key,
            // The provider keeps nothing, so reasoning has to travel with the history, sealed.
            "store": false, "include": ["reasoning.encrypted_content"],
        });
        if let Some(effort) = effort {
            fields["reasoning"] = json!({ "effort": effort, "summary": "auto" });
        }
        if let Some(tokens) = provider.max_output_tokens {
            fields["max_output_tokens"] = tokens.into();
        }
        if let Some(schema) = &preamble.output_schema {
            fields["text"]["format"] = json!({
                "type": "json_schema", "name": "answer", "schema": schema, "strict": true,
            });
        }
        fields
    }

    fn history_field(&self) -> &'static str {
        "input"
    }

    fn user(&self, inputs: Vec<Input>) -> Vec<Value> {
        let part = |input: &Input| match input {
            Input::Text(text) => input_text(text),
            Input::Image(image) => input_image(image),
        };
        vec![user_message(inputs.iter().map(part).collect())]
    }

    fn reply(&self, pieces: Vec<Piece>) -> Vec<Value> {
        pieces.into_iter().filter_map(reply_item).collect()
    }

    fn results(&self, results: Vec<ToolResult>) -> Vec<Value> {
        let (mut items, mut images) = (Vec::new(), Vec::new());
        for ToolResult { call_id, freeform, text, image } in results {
            let content = image.map(|image| vec![input_text(&text), input_image(&image)]);
            let output = match content {
                Some(content) if self.is_openai() => Value::from(content),
                content => {
                    images.extend(content.into_iter().flatten());
                    text.into()
                }
            };
            let kind = if freeform { "custom_tool_call_output" } else { "function_call_output" };
            items.push(json!({ "type": kind, "call_id": call_id, "output": output }));
        }
        if !images.is_empty() {
            items.push(user_message(images));
        }
        items
    }

    /// An id would ask for the reasoning that led to its item, so ids go too.
    fn without_reasoning(&self, mut item: Value) -> Option<Value> {
        if item["type"] == "reasoning" || item["type"] == "web_search_call" {
            return None;
        }
        if item.as_object_mut()?.remove("id").is_some() && item["type"] == "message" {
            item["content"] = item["content"][0]["text"].take();
            item.as_object_mut()?.remove("status");
        }
        Some(item)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::ReplyDecoder>::default()
    }
}

impl Responses {
    /// Other servers take only function tools, and only text as a tool's result.
    fn is_openai(&self) -> bool {
        self.0.provider.vendor == Vendor::OpenAi
    }

    fn tool(&self, Tool { name, description, parameters, freeform }: &Tool) -> Value {
        if *freeform && self.is_openai() {
            return json!({ "type": "custom", "name": name, "description": description });
        }
        // Strict mode would make every argument required.
        json!({
            "type": "function", "name": name, "description": description,
            "parameters": parameters, "strict": false,
        })
    }
}

fn reply_item(Piece { content, echo }: Piece) -> Option<Value> {
    let mut item = match content {
        // An output message must have an id. Without one, only the input form is valid.
        Content::Text(text) if echo.contains_key("id") => json!({
            "type": "message", "role": "assistant", "status": "completed",
            "content": [{ "type": "output_text", "text": text, "annotations": [] }],
        }),
        Content::Text(text) => json!({ "type": "message", "role": "assistant", "content": text }),
        // A bare id names something that the provider did not store.
        Content::Reasoning(_) if !holds_reasoning(&echo) => return None,
        Content::Reasoning(_) => json!({ "type": "reasoning", "summary": [] }),
        Content::Call(ToolCall { id, name, input, freeform: true }) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
        }
        Content::Call(ToolCall { id, name, input, freeform: false }) => {
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input })
        }
        Content::WebSearch { .. } => json!({ "type": "web_search_call" }),
        Content::Sealed => return None,
    };
    item.as_object_mut()?.extend(echo);
    Some(item)
}

fn holds_reasoning(echo: &Map<String, Value>) -> bool {
    echo.get("encrypted_content").is_some_and(|sealed| sealed != "")
        || echo.get("content").is_some_and(|content| content.get(0).is_some())
}

fn user_message(content: Vec<Value>) -> Value {
    json!({ "type": "message", "role": "user", "content": content })
}

fn input_text(text: &str) -> Value {
    json!({ "type": "input_text", "text": text })
}

fn input_image(image: &Image) -> Value {
    json!({ "type": "input_image", "image_url": image.data_url(), "detail": "auto" })
}
