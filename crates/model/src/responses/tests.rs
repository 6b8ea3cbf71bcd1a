use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::decode::ReplyDecoder;
use crate::error::{Failure, Kind};
use crate::events::Events;
use crate::wire::{Decoded, Ending, Response};
use crate::{Content, ToolCall};

/// The previewed text, and how the stream ended.
fn read(
    chunks: impl Iterator<Item = Bytes> + Send + 'static,
) -> (String, Result<Response, Failure>) {
    let decoder = Box::<ReplyDecoder>::default();
    let mut events = Events::new(stream::iter(chunks.map(Ok)), decoder, Duration::from_secs(60));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let mut preview = String::new();
    loop {
        match runtime.block_on(events.next()) {
            Ok(Decoded::Text(text)) => preview += &text,
            Ok(Decoded::Done(reply)) => return (preview, Ok(reply)),
            Ok(_) => {}
            Err(failure) => return (preview, Err(failure)),
        }
    }
}

fn read_in_pieces(bytes: &[u8], size: usize) -> (String, Result<Response, Failure>) {
    read(bytes.chunks(size).map(Bytes::copy_from_slice).collect::<Vec<_>>().into_iter())
}

fn framed(events: &[Value], end: &str) -> Vec<u8> {
    events.iter().flat_map(|e| format!(": ping{end}data: {e}{end}{end}").into_bytes()).collect()
}

fn outcome(events: &[Value]) -> Result<Response, Failure> {
    read_in_pieces(&framed(events, "\n"), 4096).1
}

fn contents(reply: Response) -> Vec<Content> {
    reply.pieces.into_iter().map(|part| part.content).collect()
}

fn done(item: Value) -> Value {
    json!({ "type": "response.output_item.done", "item": item })
}

fn delta(text: &str) -> Value {
    json!({ "type": "response.output_text.delta", "delta": text })
}

fn completed(response: Value) -> Value {
    json!({ "type": "response.completed", "response": response })
}

fn call(input: &str) -> Content {
    let (id, name) = ("c".to_owned(), "run".to_owned());
    Content::Call(ToolCall { id, name, input: input.to_owned(), freeform: false })
}

/// A reply with no indexes, item ids or usage, as llama.cpp's may be.
fn loose_reply(pieces: &[String], arguments: &str) -> Vec<Value> {
    let message = json!({ "type": "message", "content": [{ "text": pieces.concat() }] });
    let call =
        json!({ "type": "function_call", "call_id": "c", "name": "run", "arguments": arguments });
    let ending = [done(message), done(call), completed(json!({}))];
    pieces.iter().map(|piece| delta(piece)).chain(ending).collect()
}

/// Any JSON, built from the words that the decoder looks for.
fn any_event() -> impl Strategy<Value = Value> {
    let word = "response\\.(completed|incomplete|failed|output_item\\.done|output_text\\.delta)\
                |error|message|reasoning|function_call|custom_tool_call|incomplete|";
    let key = "type|item|response|output|content|summary|text|delta|error|status|arguments|usage";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        word.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 32, 4, move |inner| {
        let fields = (word, prop::collection::vec((key, inner.clone()), 0..4));
        let object = fields.prop_map(|(kind, fields)| {
            [("type".to_owned(), kind.into())].into_iter().chain(fields).collect()
        });
        prop_oneof![1 => prop::collection::vec(inner, 0..4).prop_map(Value::from), 3 => object]
    })
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(128))]

    #[test]
    fn framing_and_chunking_do_not_matter(
        pieces in prop::collection::vec("(?s).{1,8}", 1..6),
        arguments in "(?s).{0,20}",
        mark in "\u{feff}?",
        line_end in "\n|\r\n|\r",
        size in 1..64usize,
    ) {
        let bytes = [mark.into_bytes(), framed(&loose_reply(&pieces, &arguments), &line_end)];
        let (preview, reply) = read_in_pieces(&bytes.concat(), size);
        prop_assert_eq!(&preview, &pieces.concat());
        prop_assert_eq!(contents(reply.unwrap()), [Content::Text(preview), call(&arguments)]);
    }

    #[test]
    fn a_stream_cut_anywhere_is_tried_again(text in ".{1,8}", at: prop::sample::Index) {
        let bytes = framed(&loose_reply(&[text], "{}"), "\n");
        let (_, reply) = read_in_pieces(&bytes[..at.index(bytes.len())], 16);
        prop_assert_eq!(reply.unwrap_err().kind, Kind::Stream);
    }

    #[test]
    fn only_a_closing_event_ends_a_reply(events in prop::collection::vec(any_event(), 0..6)) {
        let closes = |e: &Value| e["type"] == "response.completed" || e["type"] == "response.incomplete";
        prop_assert!(outcome(&events).is_err() || events.iter().any(closes));
    }

    #[test]
    fn noise_is_no_reply(noise: Vec<u8>) {
        prop_assert!(read_in_pieces(&[b"data: ", &noise[..], b"\n\n"].concat(), 7).1.is_err());
    }
}

#[test]
fn items_may_come_only_at_the_end_and_text_only_as_deltas() {
    let item = json!({ "type": "function_call", "call_id": "c", "name": "run", "arguments": {} });
    let reply = outcome(&[delta("hi"), completed(json!({ "output": [item] }))]).unwrap();
    assert_eq!(contents(reply), [Content::Text("hi".into()), call("{}")]);
}

#[test]
fn an_incomplete_reply_is_known_however_it_is_marked() {
    let details = json!({ "incomplete_details": { "reason": "max_output_tokens" } });
    let marked = outcome(&[json!({ "type": "response.incomplete", "response": details })]);
    assert_eq!(marked.unwrap().ending, Ending::CutShort("max_output_tokens".into()));
    let item = json!({ "type": "message", "status": "incomplete", "content": "half" });
    for response in [json!({ "status": "incomplete" }), json!({ "output": [item] })] {
        assert!(outcome(&[completed(response)]).unwrap().ending != Ending::Finished);
    }
}

#[test]
fn errors_in_the_stream_keep_their_words_and_only_passing_ones_are_retried() {
    let failed = |code| {
        let error = json!({ "code": code, "message": "no" });
        json!({ "type": "response.failed", "response": { "error": error } })
    };
    for (event, kind) in [
        (failed("server_error"), Kind::Stream),
        (failed("invalid_prompt"), Kind::Final),
        (json!({ "type": "error", "code": "rate_limit_exceeded", "message": "no" }), Kind::Stream),
        (json!({ "error": { "code": 503, "message": "no" } }), Kind::Stream),
        (json!({ "error": { "code": 400, "message": "no" } }), Kind::Final),
        (json!({ "error": "no" }), Kind::Final),
    ] {
        assert_eq!(outcome(&[event]), Err(Failure::new(kind, "reported an error: no")));
    }
}

#[test]
fn an_endless_event_or_reply_is_refused() {
    let line = std::iter::once(Bytes::from("data: "));
    let failure = read(line.chain(std::iter::repeat(vec![b'x'; 1 << 20].into()))).1.unwrap_err();
    assert!(failure.kind == Kind::Final && failure.what.contains("16 MiB"), "{failure:?}");
    let failure = read(std::iter::repeat(framed(&[done(json!({}))], "\n").into())).1.unwrap_err();
    assert!(failure.kind == Kind::Final && failure.what.contains("1024 items"), "{failure:?}");
}
