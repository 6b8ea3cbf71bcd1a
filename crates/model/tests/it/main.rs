//! Conversations with a scripted model.

mod failures;
mod formats;
mod requests;
#[cfg(unix)]
mod sdk_types;
mod vendors;

use pinfold_config::{Provider, Secret, WireApi};
use pinfold_model::{Client, Conversation, Entry, Preamble, Reply, Retry, Tool, Update};
use pinfold_model::{Content, Image, ToolResult};
use pinfold_testkit::model::{Format, Model, Step};
use serde_json::{Value, json};

const KEY: &str = "sk-canary-0123456789";

fn provider(base_url: &str) -> Provider {
    Provider {
        name: "Scripted".into(),
        api_key: Some(Secret::new(KEY)),
        key_variable: Some("SCRIPTED_API_KEY".into()),
        request_max_retries: 2,
        stream_max_retries: 2,
        ..Provider::new("scripted", base_url, WireApi::Responses)
    }
}

fn provider_for(model: &Model, format: Format) -> Provider {
    let wire_api = WireApi::ALL.into_iter().find(|wire| wire.name() == format.name()).unwrap();
    Provider { wire_api, ..provider(&model.url()) }
}

fn preamble() -> Preamble {
    let (description, parameters) = ("Edits.".to_owned(), json!({ "type": "object" }));
    let tools = vec![Tool { name: "edit".into(), description, parameters, freeform: true }];
    Preamble {
        instructions: "Be brief.".into(),
        tools,
        cache_key: "k".into(),
        ..Preamble::default()
    }
}

/// A conversation in which the user has spoken.
fn conversation(provider: Provider) -> Conversation {
    let client = Client::new(provider, "m".into(), Some("low".into())).unwrap();
    let mut conversation = Conversation::new(client, &preamble());
    conversation.push(Entry::user("go"));
    conversation
}

fn image() -> Image {
    Image::from_bytes(b"GIF89a\x01\0\x01\0\0\0".to_vec()).unwrap()
}

/// An `ok` for each call.
fn results(reply: &Reply, image: Option<Image>) -> Entry {
    let results = reply.parts.iter().filter_map(|part| {
        let Content::Call(call) = &part.content else { return None };
        let (call_id, freeform) = (call.id.clone(), call.freeform);
        Some(ToolResult { call_id, freeform, text: "ok".into(), image: image.clone() })
    });
    Entry::Results(results.collect())
}

/// A Chat reply with these deltas.
fn chunks(deltas: impl IntoIterator<Item = Value>) -> Step {
    let chunk = |delta| format!("data: {}\n\n", json!({ "choices": [{ "delta": delta }] }));
    let body: String = deltas.into_iter().map(chunk).collect();
    Step::raw(200, "text/event-stream", body + "data: [DONE]\n\n")
}

async fn ask(conversation: &mut Conversation) -> (Vec<Retry>, Result<Reply, String>) {
    let (mut stream, mut retries) = (conversation.ask(), Vec::new());
    loop {
        match stream.next().await {
            Ok(Update::Text(_) | Update::Reasoning(_)) => {}
            Ok(Update::Retry(retry)) => retries.push(retry),
            Ok(Update::Done(reply)) => return (retries, Ok(reply)),
            Err(error) => return (retries, Err(error.to_string())),
        }
    }
}
