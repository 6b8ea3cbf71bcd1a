//! What the decoders' tests share, and the properties that hold for each of them.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use proptest::prelude::*;
use serde_json::Value;

use crate::error::{Failure, Kind};
use crate::events::Events;
use crate::wire::{Decoded, Decoder, Response};
use crate::{Content, ToolCall};

pub fn seeded() -> ProptestConfig {
    pinfold_testkit::seeded(128)
}

/// The previewed text, and how the stream ended.
pub fn read<D: Decoder + Default + 'static>(
    chunks: impl Iterator<Item = Bytes> + Send + 'static,
) -> (String, Result<Response, Failure>) {
    let decoder = Box::<D>::default();
    let mut events = Events::new(stream::iter(chunks.map(Ok)), decoder, Duration::from_secs(60));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let mut preview = String::new();
    loop {
        match runtime.block_on(events.next()) {
            Ok(Decoded::Text(text)) => preview += &text,
            Ok(Decoded::Reasoning(_)) => {}
            Ok(Decoded::Done(response)) => return (preview, Ok(response)),
            Err(failure) => return (preview, Err(failure)),
        }
    }
}

fn in_pieces(bytes: &[u8], size: usize) -> std::vec::IntoIter<Bytes> {
    bytes.chunks(size).map(Bytes::copy_from_slice).collect::<Vec<_>>().into_iter()
}

/// An event that is a string is sent as it is.
pub fn framed(events: &[Value], end: &str) -> Vec<u8> {
    let data = events.iter().map(|e| e.as_str().map_or_else(|| e.to_string(), str::to_owned));
    data.flat_map(|data| format!(": ping{end}data: {data}{end}{end}").into_bytes()).collect()
}

pub fn outcome<D: Decoder + Default + 'static>(events: &[Value]) -> Result<Response, Failure> {
    read::<D>(in_pieces(&framed(events, "\n"), 4096)).1
}

pub fn contents(response: Response) -> Vec<Content> {
    response.pieces.into_iter().map(|piece| piece.content).collect()
}

pub fn call(id: &str, input: &str) -> Content {
    let (id, name, input) = (id.to_owned(), "run".to_owned(), input.to_owned());
    Content::Call(ToolCall { id, name, input, freeform: false })
}

/// Any JSON, built from the keys and words that a decoder looks for.
pub fn any_event(key: &'static str, word: &'static str) -> impl Strategy<Value = Value> {
    let number = prop_oneof![0..3u64, Just(u64::MAX)].prop_map(Value::from);
    let leaf = prop_oneof![Just(Value::Null), number, word.prop_map(Value::from)];
    leaf.prop_recursive(5, 48, 4, move |inner| {
        let fields = (word, prop::collection::vec((key, inner.clone()), 0..4));
        let object = fields.prop_map(|(kind, fields)| {
            [("type".to_owned(), kind.into())].into_iter().chain(fields).collect()
        });
        prop_oneof![1 => prop::collection::vec(inner, 0..4).prop_map(Value::from), 3 => object]
    })
}

/// Makes the events of a reply that streams these pieces of text, and then the call `c` with these
/// pieces of arguments. Only its last event says that it is over.
pub type Script = fn(&[String], &[String]) -> Vec<Value>;

pub fn framing_and_chunking_do_not_matter<D: Decoder + Default + 'static>(script: Script) {
    let pieces = || prop::collection::vec("(?s).{1,8}", 1..6);
    let framing = ("\u{feff}?", "\n|\r\n|\r", 1..64usize);
    proptest!(seeded(), |(text in pieces(), input in pieces(), (mark, end, size) in framing)| {
        let bytes = [mark.into_bytes(), framed(&script(&text, &input), &end)].concat();
        let (preview, response) = read::<D>(in_pieces(&bytes, size));
        prop_assert_eq!(&preview, &text.concat());
        let wanted = [Content::Text(preview), call("c", &input.concat())];
        prop_assert_eq!(contents(response.unwrap()), wanted);
    });
}

pub fn a_stream_cut_anywhere_is_tried_again<D: Decoder + Default + 'static>(script: Script) {
    proptest!(seeded(), |(text in ".{1,8}", at: prop::sample::Index)| {
        let bytes = framed(&script(&[text], &["{}".into()]), "\n");
        let (_, response) = read::<D>(in_pieces(&bytes[..at.index(bytes.len())], 16));
        prop_assert_eq!(response.unwrap_err().kind, Kind::Stream);
    });
}

pub fn noise_is_no_reply<D: Decoder + Default + 'static>() {
    proptest!(seeded(), |(noise: Vec<u8>)| {
        prop_assert!(read::<D>(in_pieces(&[b"data: ", &noise[..], b"\n\n"].concat(), 7)).1.is_err());
    });
}

/// The limit on items ends a stream that repeats this event for ever.
pub fn assert_bounded<D: Decoder + Default + 'static>(
    event: impl Fn(u64) -> Value + Send + 'static,
) {
    assert_ended_by::<D>("1024 items", event);
}

/// The limit on values does, when each event holds a long list in the given place.
pub fn assert_few_values_are_kept<D: Decoder + Default + 'static>(event: fn(u64, Value) -> Value) {
    assert_ended_by::<D>("250000 JSON values", move |number| event(number, vec![0; 9999].into()));
}

fn assert_ended_by<D: Decoder + Default + 'static>(
    limit: &str,
    event: impl Fn(u64) -> Value + Send + 'static,
) {
    let events = (0..).map(move |number| framed(&[event(number)], "\n").into());
    let failure = read::<D>(events).1.unwrap_err();
    assert!(failure.kind == Kind::Final && failure.what.contains(limit), "{failure:?}");
}
