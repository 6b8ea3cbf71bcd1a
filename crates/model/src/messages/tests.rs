use proptest::prelude::*;
use serde_json::{Value, json};

use super::blocks;
use super::decode::BlockDecoder;
use crate::error::{Failure, Kind};
use crate::test_streams::{self as streams, any_event, call, contents, seeded};
use crate::wire::{Ending, Response};
use crate::{Content, Usage};

fn outcome(events: &[Value]) -> Result<Response, Failure> {
    streams::outcome::<BlockDecoder>(events)
}

fn start(index: u64, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn delta(index: u64, delta: Value) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": delta })
}

fn stop(reason: &str) -> Value {
    json!({ "type": "message_delta", "delta": { "stop_reason": reason } })
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn tool_use() -> Value {
    json!({ "type": "tool_use", "id": "c", "name": "run", "input": {} })
}

fn script(said: &[String], arguments: &[String]) -> Vec<Value> {
    let mut events = vec![start(0, text("")), start(1, tool_use())];
    events.extend(arguments.iter().map(|piece| delta(1, json!({ "partial_json": piece }))));
    events.extend(said.iter().map(|piece| delta(0, json!({ "text": piece }))));
    events.push(stop("tool_use"));
    events
}

#[test]
fn it_has_the_properties_of_every_decoder() {
    streams::framing_and_chunking_do_not_matter::<BlockDecoder>(script);
    streams::a_stream_cut_anywhere_is_tried_again::<BlockDecoder>(script);
    streams::noise_is_no_reply::<BlockDecoder>();
    streams::assert_bounded::<BlockDecoder>(|index| start(index, text("")));
    streams::assert_few_values_are_kept::<BlockDecoder>(|index, list| {
        start(index, json!({ "content": list }))
    });
    fn add(delta: Value) -> Value {
        json!({ "type": "content_block_delta", "index": 0, "delta": delta })
    }
    streams::assert_few_values_are_kept::<BlockDecoder>(|index, list| match index {
        0 => start(0, text("")),
        _ => add(json!({ "citation": { "cited": list } })),
    });
    streams::assert_few_values_are_kept::<BlockDecoder>(|index, list| match index {
        0 => start(0, json!({ "type": "server_tool_use" })),
        _ => add(json!({ "partial_json": list.to_string() })),
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_blocks_go_back_typed(values in prop::collection::vec((0..2u64, any::<bool>(), any_event(
        "text|thinking|signature|citation|citations|partial_json|input|id|name|tool_use_id",
        "text|thinking|redacted_thinking|tool_use|server_tool_use|web_search_tool_result|",
    )), 0..8)) {
        let event = |(index, opens, value)| if opens { start(index, value) } else { delta(index, value) };
        let mut events: Vec<_> = values.into_iter().map(event).collect();
        prop_assert_eq!(outcome(&events).unwrap_err().kind, Kind::Stream);
        events.push(stop("end_turn"));
        for block in outcome(&events).unwrap().pieces.into_iter().flat_map(blocks) {
            prop_assert!(block["type"].is_string(), "{}", block);
        }
    }
}

#[test]
fn thinking_and_cited_text_go_back_as_they_came() {
    let citation = json!({ "type": "web_search_result_location", "encrypted_index": "e" });
    let redacted = json!({ "type": "redacted_thinking", "data": "d" });
    let events = [
        start(0, json!({ "type": "thinking", "thinking": "" })),
        delta(0, json!({ "signature": "s" })),
        start(1, redacted.clone()),
        start(2, text("It is ")),
        start(3, text("")),
        delta(3, json!({ "citation": citation })),
        delta(3, json!({ "text": "so" })),
        stop("end_turn"),
    ];
    let pieces = outcome(&events).unwrap().pieces;
    assert_eq!(pieces.last().unwrap().content, Content::Text("It is so".into()));
    let wanted = [
        json!({ "type": "thinking", "thinking": "", "signature": "s" }),
        redacted,
        text("It is "),
        json!({ "type": "text", "text": "so", "citations": [citation] }),
    ];
    assert_eq!(pieces.into_iter().flat_map(blocks).collect::<Vec<_>>(), wanted);
}

#[test]
fn a_search_that_has_not_run_is_kept_only_over_a_pause() {
    let search = json!({ "type": "server_tool_use", "id": "s", "input": { "query": "q" } });
    let ended_by = |reason| {
        contents(outcome(&[start(0, search.clone()), start(1, tool_use()), stop(reason)]).unwrap())
    };
    assert_eq!(ended_by("tool_use"), [call("c", "{}")]);
    assert_eq!(ended_by("pause_turn")[0], Content::WebSearch { query: "q".into() });
}

#[test]
fn input_counts_what_was_cached_and_later_totals_replace_earlier_ones() {
    let first = json!({
        "input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300,
        "output_tokens": 1,
    });
    let last = json!({ "output_tokens": 9, "output_tokens_details": { "thinking_tokens": 4 } });
    let events = [
        json!({ "type": "message_start", "message": { "usage": first } }),
        json!({ "type": "message_delta", "usage": last }),
        json!({ "type": "message_stop" }),
    ];
    let wanted = Usage { input: 321, cache_read: 20, cache_written: 300, output: 9, reasoning: 4 };
    assert_eq!(outcome(&events).unwrap().usage, wanted);
}

#[test]
fn each_way_of_stopping_is_known() {
    let error = |kind| json!({ "type": "error", "error": { "type": kind, "message": "no" } });
    for (event, wanted) in [
        (stop("stop_sequence"), Ok(Ending::Finished)),
        (stop("max_tokens"), Ok(Ending::CutShort("max_tokens".into()))),
        (stop("model_context_window_exceeded"), Err(Kind::Overflow)),
        (stop("refusal"), Err(Kind::Final)),
        (stop("schema_enforcement_failed"), Err(Kind::Stream)),
        (error("overloaded_error"), Err(Kind::Stream)),
        (error("api_error"), Err(Kind::Stream)),
        (error("billing_error"), Err(Kind::Final)),
        (json!({ "choices": [] }), Err(Kind::Final)),
    ] {
        let ended = outcome(&[event, json!({ "type": "message_stop" })]);
        assert_eq!(ended.map(|response| response.ending).map_err(|f| f.kind), wanted);
    }
}
