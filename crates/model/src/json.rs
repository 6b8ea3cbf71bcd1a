//! Lenient reading of what servers send: a field that is missing or of another type is empty.

use pinfold_config::WireApi;
use pinfold_json::TooMany;
use serde_json::{Map, Value};

use crate::error::{Failure, Kind};

/// The most items, blocks or calls in one response.
pub(crate) const MAX_ITEMS: usize = 1024;

pub(crate) fn too_many_items() -> Failure {
    Failure::new(Kind::Final, format!("sent more than {MAX_ITEMS} items in one reply"))
}

impl From<TooMany> for Failure {
    fn from(many: TooMany) -> Self {
        Self::new(Kind::Final, format!("sent {many} in one reply"))
    }
}

pub(crate) fn event(data: &str) -> Result<Value, Failure> {
    pinfold_json::parse(data.as_bytes()).map_err(|error| match error {
        pinfold_json::Error::TooMany(many) => many.into(),
        error => Failure::wrong_format(format!("sent an event that is not JSON: {error}")),
    })
}

/// Fails if the event is plainly of another format.
pub(crate) fn expect_format(event: &Value, wanted: WireApi) -> Result<(), Failure> {
    let (found, name) = match text(&event["type"]) {
        "" if event["choices"].is_array() => (WireApi::Chat, "Chat Completions"),
        "message_start" => (WireApi::Messages, "Messages"),
        kind if kind.starts_with("response.") => (WireApi::Responses, "Responses"),
        _ => return Ok(()),
    };
    match found == wanted {
        true => Ok(()),
        false => Err(Failure::wrong_format(format!("answered in the {name} format"))),
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Some servers send a call's arguments as an object, not as the text of one.
pub(crate) fn arguments(value: &Value) -> String {
    if value.is_object() { value.to_string() } else { text(value).to_owned() }
}

/// Adds to a text, which need not be there yet.
pub(crate) fn append(slot: &mut Value, more: &str) {
    match slot {
        Value::String(text) => text.push_str(more),
        _ => *slot = more.into(),
    }
}

/// Those of the fields that are there.
pub(crate) fn picked(object: &Value, keys: &[&str]) -> Map<String, Value> {
    let present = keys.iter().filter(|key| !object[key].is_null());
    present.map(|&key| (key.to_owned(), object[key].clone())).collect()
}
