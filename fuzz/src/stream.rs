//! The input is the body of a model's response. Nothing is sent anywhere.

use std::sync::LazyLock;

use pinfold_config::{Provider, Vendor, WireApi};
use pinfold_model::{Client, Conversation, Entry, Preamble, Update};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

static CLIENTS: LazyLock<[(WireApi, Client); 3]> = LazyLock::new(|| {
    let vendors = [
        (WireApi::Responses, Vendor::OpenAi),
        (WireApi::Chat, Vendor::Gemini),
        (WireApi::Messages, Vendor::Anthropic),
    ];
    vendors.map(|(format, vendor)| {
        let provider = Provider { vendor, ..Provider::new("p", "http://127.0.0.1:1/v1", format) };
        (format, Client::new(provider, "m".to_owned(), None).unwrap())
    })
});

pub fn check(format: WireApi, input: &[u8]) -> Option<()> {
    let (_, client) = CLIENTS.iter().find(|(other, _)| *other == format).unwrap();
    let hear = |chunks: Vec<Vec<u8>>| {
        // A call that lacks an id gets a random one.
        fastrand::seed(0);
        let mut conversation = started(client);
        (RUNTIME.block_on(conversation.hear(chunks)), conversation)
    };
    let (updates, conversation) = hear(vec![input.to_vec()]);
    assert_eq!(hear(in_pieces(input)).0, updates, "the split of the bytes matters");
    let Some(Ok(Update::Done(reply))) = updates.last() else { return None };
    check_request(&conversation);

    // The thread is stored, and resumed in any format.
    let stored = serde_json::to_string(&reply.recorded).unwrap();
    check_resumed(&[serde_json::from_str(&stored).expect("a reply cannot be read back")]);
    Some(())
}

/// A history makes a request in every format.
pub fn check_resumed(history: &[Entry]) {
    for (_, client) in CLIENTS.iter() {
        let mut resumed = started(client);
        history.iter().for_each(|entry| resumed.push(entry.clone()));
        resumed.push(Entry::user("go on"));
        check_request(&resumed);
    }
}

fn started(client: &Client) -> Conversation {
    let mut conversation = Conversation::new(client.clone(), &Preamble::default());
    conversation.push(Entry::user("go"));
    conversation
}

/// At places that change with the input.
fn in_pieces(mut input: &[u8]) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(input.iter().map(|&byte| u64::from(byte)).sum());
    let longest = 1 << random.usize(..8);
    let piece = || input.split_off(..random.usize(1..=longest).min(input.len())).map(Vec::from);
    std::iter::from_fn(piece).take_while(|piece| !piece.is_empty()).collect()
}

fn check_request(conversation: &Conversation) {
    serde_json::from_slice::<Value>(&conversation.request_body()).expect("the request is no JSON");
}
