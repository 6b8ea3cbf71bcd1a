use proptest::prelude::*;
use serde_json::{Value, json};

use super::decode::ChunkDecoder;
use crate::error::{Failure, Kind};
use crate::test_streams::{self as streams, any_event, call, contents, seeded};
use crate::wire::{Ending, Response};
use crate::{Content, Usage};

fn outcome(events: &[Value]) -> Result<Response, Failure> {
    streams::outcome::<ChunkDecoder>(events)
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

fn fragment(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
    let function = json!({ "name": name, "arguments": arguments });
    delta(json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }))
}

fn script(text: &[String], arguments: &[String]) -> Vec<Value> {
    let text = text.iter().map(|piece| delta(json!({ "content": piece })));
    let arguments = arguments.iter().map(|piece| fragment(Some(0), "", "", piece));
    let opening = fragment(Some(0), "c", "run", "");
    text.chain([opening]).chain(arguments).chain([finish("tool_calls")]).collect()
}

#[test]
fn it_has_the_properties_of_every_decoder() {
    streams::framing_and_chunking_do_not_matter::<ChunkDecoder>(script);
    streams::a_stream_cut_anywhere_is_tried_again::<ChunkDecoder>(script);
    streams::noise_is_no_reply::<ChunkDecoder>();
    streams::assert_bounded::<ChunkDecoder>(|index| fragment(Some(index), "", "", ""));
    streams::assert_bounded::<ChunkDecoder>(|index| {
        delta(json!({ "reasoning_details": [{ "index": index }] }))
    });
    streams::assert_few_values_are_kept::<ChunkDecoder>(|index, list| {
        delta(json!({ "reasoning_details": [{ "index": index, "data": list }] }))
    });
    streams::assert_few_values_are_kept::<ChunkDecoder>(|index, list| {
        delta(json!({ "tool_calls": [{ "index": index, "extra_content": list }] }))
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn interleaved_fragments_are_joined_by_index(
        fragments in prop::collection::vec((0..3usize, ".{1,4}"), 0..20),
    ) {
        let ids = ["a", "b", "c"];
        let mut events: Vec<_> =
            (0..).zip(ids).map(|(index, id)| fragment(Some(index), id, "run", "{")).collect();
        let mut inputs = ids.map(|_| "{".to_owned());
        for (index, piece) in fragments {
            events.push(fragment(Some(index as u64), "", "", &piece));
            inputs[index] += &piece;
        }
        events.push(finish("tool_calls"));
        let wanted: Vec<_> = ids.iter().zip(&inputs).map(|(id, input)| call(id, input)).collect();
        prop_assert_eq!(contents(outcome(&events).unwrap()), wanted);
    }

    #[test]
    fn no_delta_ends_a_reply(deltas in prop::collection::vec(any_event(
        "content|reasoning|reasoning_details|tool_calls|function|index|id|name|arguments|text",
        "reasoning\\.text|reasoning\\.encrypted|stop|",
    ), 0..6)) {
        let mut events: Vec<_> = deltas.into_iter().map(delta).collect();
        prop_assert_eq!(outcome(&events).unwrap_err().kind, Kind::Stream);
        events.push(finish("stop"));
        prop_assert_eq!(outcome(&events).unwrap().ending, Ending::Finished);
    }
}

#[test]
fn calls_are_told_apart_however_a_server_numbers_them() {
    let two = vec![call("a", "{}"), call("b", "{}")];
    let one = vec![call("a", "{}")];
    for (fragments, wanted) in [
        ([(None, "a", "run", "{}"), (None, "b", "run", "{}")], &two),
        ([(Some(0), "a", "run", "{}"), (Some(0), "b", "run", "")], &two),
        ([(Some(7), "a", "run", "{"), (Some(7), "a", "run", "}")], &one),
        ([(Some(0), "a", "run", "{"), (Some(0), "other", "", "}")], &one),
        ([(Some(0), "a", "ru", "{"), (Some(0), "", "n", "}")], &one),
        ([(None, "a", "run", "{"), (None, "", "", "}")], &one),
    ] {
        let [first, second] = fragments.map(|(i, id, name, input)| fragment(i, id, name, input));
        let found = contents(outcome(&[first, second, "[DONE]".into()]).unwrap());
        assert_eq!(&found, wanted, "{fragments:?}");
    }
}

#[test]
fn signed_reasoning_is_joined_and_sealed_reasoning_is_not() {
    let text = |text, signature: Option<&str>| json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
    let sealed = |data| json!({ "type": "reasoning.encrypted", "index": 0, "data": data });
    let details = [text("a", None), text("b", None), text("", Some("s")), sealed("x"), sealed("y")];
    let events =
        details.map(|d| delta(json!({ "reasoning": d["text"], "reasoning_details": [d] })));
    let pieces = outcome(&[&events[..], &[finish("stop")]].concat()).unwrap().pieces;
    assert_eq!(pieces[0].content, Content::Reasoning("ab".into()));
    let wanted = json!([text("ab", Some("s")), sealed("x"), sealed("y")]);
    assert_eq!(pieces[0].echo["reasoning_details"], wanted);
}

#[test]
fn usage_may_follow_the_end_and_hide_reasoning_in_its_total() {
    let usage = json!({
        "prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 42,
        "prompt_tokens_details": { "cached_tokens": 6, "cache_write_tokens": 3 },
    });
    let events = [finish("length"), json!({ "choices": [], "usage": usage }), "[DONE]".into()];
    let Response { usage, ending, .. } = outcome(&events).unwrap();
    assert_eq!(ending, Ending::CutShort("length".into()));
    let wanted = Usage { input: 10, cache_read: 6, cache_written: 3, output: 32, reasoning: 30 };
    assert_eq!(usage, wanted);
}

#[test]
fn a_failure_is_not_taken_for_an_end() {
    let error = |code| json!({ "code": code, "message": "no" });
    for (event, kind) in [
        (json!({ "error": error(502), "choices": [{ "finish_reason": "error" }] }), Kind::Stream),
        (json!({ "choices": [{ "error": error(400) }] }), Kind::Final),
        (finish("function_call_filter: MALFORMED_FUNCTION_CALL"), Kind::Stream),
        (json!({ "type": "response.created" }), Kind::Final),
        (delta(json!({ "role": "assistant" })), Kind::Stream),
    ] {
        assert_eq!(outcome(&[event, "[DONE]".into()]).unwrap_err().kind, kind);
    }
}
