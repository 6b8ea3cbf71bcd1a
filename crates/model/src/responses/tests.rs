use bytes::Bytes;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::decode::ReplyDecoder;
use crate::Content;
use crate::error::{Failure, Kind};
use crate::test_streams::{self as streams, any_event, call, contents, seeded};
use crate::wire::{Ending, Response};

fn outcome(events: &[Value]) -> Result<Response, Failure> {
    streams::outcome::<ReplyDecoder>(events)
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

/// A reply with no indexes, item ids or usage, as llama.cpp's may be.
fn loose_reply(pieces: &[String], arguments: &[String]) -> Vec<Value> {
    let arguments = arguments.concat();
    let message = json!({ "type": "message", "content": [{ "text": pieces.concat() }] });
    let call =
        json!({ "type": "function_call", "call_id": "c", "name": "run", "arguments": arguments });
    let ending = [done(message), done(call), completed(json!({}))];
    pieces.iter().map(|piece| delta(piece)).chain(ending).collect()
}

#[test]
fn it_has_the_properties_of_every_decoder() {
    streams::framing_and_chunking_do_not_matter::<ReplyDecoder>(loose_reply);
    streams::a_stream_cut_anywhere_is_tried_again::<ReplyDecoder>(loose_reply);
    streams::noise_is_no_reply::<ReplyDecoder>();
    streams::assert_bounded::<ReplyDecoder>(|_| done(json!({})));
    streams::assert_bounded::<ReplyDecoder>(|_| completed(json!({ "output": vec![0; 1025] })));
    streams::assert_few_values_are_kept::<ReplyDecoder>(|_, list| done(list));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_a_closing_event_ends_a_reply(events in prop::collection::vec(any_event(
        "type|item|response|output|content|summary|text|delta|error|status|arguments|usage|action",
        "response\\.(completed|incomplete|failed|output_item\\.done|output_text\\.delta)\
         |error|message|reasoning|function_call|custom_tool_call|web_search_call|incomplete|",
    ), 0..6)) {
        let closes = |e: &Value| e["type"] == "response.completed" || e["type"] == "response.incomplete";
        prop_assert!(outcome(&events).is_err() || events.iter().any(closes));
    }
}

#[test]
fn items_may_come_only_at_the_end_and_text_only_as_deltas() {
    let item = json!({ "type": "function_call", "call_id": "c", "name": "run", "arguments": {} });
    let reply = outcome(&[delta("hi"), completed(json!({ "output": [item] }))]).unwrap();
    assert_eq!(contents(reply), [Content::Text("hi".into()), call("c", "{}")]);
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
fn an_endless_event_is_refused() {
    let endless = std::iter::repeat(vec![b'x'; 1 << 20].into());
    let line = std::iter::once(Bytes::from("data: ")).chain(endless);
    let failure = streams::read::<ReplyDecoder>(line).1.unwrap_err();
    assert!(failure.kind == Kind::Final && failure.what.contains("16 MiB"), "{failure:?}");
}
