//! Conversations with a scripted model.

mod failures;
mod requests;

use pinfold_config::{Provider, Secret, WireApi};
use pinfold_model::{Client, Conversation, Entry, Preamble, Reply, Retry, Tool, Update};
use serde_json::json;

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

/// A conversation in which the user has spoken.
fn conversation(provider: Provider) -> Conversation {
    let (description, parameters) = ("Edits.".to_owned(), json!({ "type": "object" }));
    let tools = vec![Tool { name: "edit".into(), description, parameters, freeform: true }];
    let preamble = Preamble {
        instructions: "Be brief.".into(),
        tools,
        cache_key: "k".into(),
        ..Preamble::default()
    };
    let client = Client::new(provider, "m".into(), Some("low".into())).unwrap();
    let mut conversation = Conversation::new(client, &preamble);
    conversation.push(Entry::user("go"));
    conversation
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
