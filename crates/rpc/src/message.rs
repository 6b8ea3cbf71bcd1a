//! JSON-RPC messages, and their framing on stdio: one to a line.

use std::io::{BufRead, Read};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Room for the largest image that a provider takes, in Base64.
pub const MAX_MESSAGE_MIB: usize = 16;
pub const MAX_MESSAGE_BYTES: usize = MAX_MESSAGE_MIB << 20;

const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const BUSY: i64 = -32000;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Response { id: Value, result: Result<Value, Error> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: i64,
    pub message: String,
}

impl Error {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn no_method(method: &str) -> Self {
        Self::new(METHOD_NOT_FOUND, format!("pinfold has no method {method:.100}"))
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A request's parameters, or the error that names the wrong one. None are the same as `{}`.
pub fn parameters<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    let params = if params.is_null() { json!({}) } else { params };
    serde_path_to_error::deserialize(params)
        .map_err(|cause| Error::new(INVALID_PARAMS, format!("{:.500}", cause.to_string())))
}

/// What is no message, with its id if one could be read.
#[derive(Debug, PartialEq)]
pub struct Malformed {
    pub id: Value,
    pub error: Error,
}

impl Malformed {
    /// Whether it may be a good message, and was only too costly to read.
    pub fn has_too_many_values(&self) -> bool {
        self.error == too_many_values()
    }
}

fn too_many_values() -> Error {
    let many = pinfold_json::TooMany;
    Error::new(INVALID_REQUEST, format!("the message has {many}; send less at once"))
}

fn is_id(id: &Value) -> bool {
    id.is_string() || id.is_number()
}

/// Builds nothing else of the message.
fn id_alone(message: &[u8]) -> Option<Value> {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    let Envelope { id } = serde_json::from_slice(message).ok()?;
    pinfold_json::parse(id.get().as_bytes()).ok().filter(is_id)
}

impl Message {
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let mut value: Value = pinfold_json::parse(bytes).map_err(|cause| match cause {
            pinfold_json::Error::TooMany(_) => {
                Malformed { id: id_alone(bytes).unwrap_or_default(), error: too_many_values() }
            }
            cause => Malformed {
                id: Value::Null,
                error: Error::new(PARSE_ERROR, format!("the message is not JSON: {cause}")),
            },
        })?;
        let mut take = |key| value.get_mut(key).map(Value::take);
        let id = take("id");
        let usable_id = id.clone().filter(is_id);
        let params = take("params").unwrap_or_default();
        let error = take("error").filter(|error| !error.is_null());
        match (take("method"), usable_id, error, take("result")) {
            (Some(Value::String(method)), Some(id), ..) => Ok(Self::Request { id, method, params }),
            (Some(Value::String(method)), ..) if id.is_none() => {
                Ok(Self::Notification { method, params })
            }
            (None, id, Some(error), _) => {
                let message = error["message"].as_str().map_or(error.to_string(), str::to_owned);
                let result = Err(Error::new(error["code"].as_i64().unwrap_or_default(), message));
                Ok(Self::Response { id: id.unwrap_or_default(), result })
            }
            (None, Some(id), None, Some(result)) => Ok(Self::Response { id, result: Ok(result) }),
            (_, id, ..) => Err(Malformed {
                id: id.unwrap_or_default(),
                error: Error::new(
                    INVALID_REQUEST,
                    "send one JSON-RPC object to a line, with a `method` and a text or number as \
                     its `id`",
                ),
            }),
        }
    }

    /// With the line's end.
    pub fn to_line(&self) -> Vec<u8> {
        let mut value = match self {
            Self::Request { id, method, params } => {
                json!({ "id": id, "method": method, "params": params })
            }
            Self::Notification { method, params } => json!({ "method": method, "params": params }),
            Self::Response { id, result: Ok(result) } => json!({ "id": id, "result": result }),
            Self::Response { id, result: Err(Error { code, message }) } => {
                json!({ "id": id, "error": { "code": code, "message": message } })
            }
        };
        value["jsonrpc"] = "2.0".into();
        format!("{value}\n").into_bytes()
    }
}

/// How each end names itself to the other.
pub fn identity() -> Value {
    json!({ "name": "pinfold", "version": env!("CARGO_PKG_VERSION") })
}

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    Whole(Vec<u8>),
    /// A line has passed the limit, and is being skipped.
    TooLong,
    /// As much again has been skipped, and the line goes on.
    StillTooLong,
}

/// The lines of `input`, until it ends or fails. None is held beyond `max_bytes`.
pub fn lines(mut input: impl BufRead, max_bytes: usize) -> impl Iterator<Item = Line> {
    let mut skipping = false;
    std::iter::from_fn(move || {
        loop {
            let mut line = Vec::new();
            let read = input.by_ref().take(max_bytes as u64 + 1).read_until(b'\n', &mut line);
            let is_cut =
                read.ok().filter(|&count| count > 0)? > max_bytes && !line.ends_with(b"\n");
            match (std::mem::replace(&mut skipping, is_cut), is_cut) {
                (false, false) => return Some(Line::Whole(line)),
                (false, true) => return Some(Line::TooLong),
                (true, true) => return Some(Line::StillTooLong),
                (true, false) => {}
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_no_message_gets_the_protocols_code_and_keeps_its_id() {
        let fault =
            |text: &str| Message::parse(text.as_bytes()).map_err(|it| (it.id, it.error.code));
        assert_eq!(fault("hello"), Err((Value::Null, PARSE_ERROR)));
        assert_eq!(fault(&"[".repeat(100_000)), Err((Value::Null, PARSE_ERROR)));
        assert_eq!(fault("[]"), Err((Value::Null, INVALID_REQUEST)));
        assert_eq!(fault(r#"{"id":7,"method":5}"#), Err((json!(7), INVALID_REQUEST)));
        assert_eq!(fault(r#"{"id":{},"method":"ping"}"#), Err((Value::Null, INVALID_REQUEST)));
        let costly = json!({ "id": 7, "method": "ping", "params": vec![0; 250_000] });
        assert_eq!(fault(&costly.to_string()), Err((json!(7), INVALID_REQUEST)));
        assert!(fault("\u{feff}{\"id\":1,\"method\":\"ping\"}\r\n").is_ok());
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn a_message_is_one_line_that_reads_back(number: i64, text: String, kind in 0..4usize) {
            let (id, method, params) = (json!(number), text.clone(), json!({ "a\n": text }));
            let message = match kind {
                0 => Message::Request { id, method, params },
                1 => Message::Notification { method, params },
                2 => Message::Response { id, result: Ok(params) },
                _ => Message::Response { id, result: Err(Error::new(number, method)) },
            };
            let line = message.to_line();
            prop_assert_eq!(line.iter().position(|&byte| byte == b'\n'), Some(line.len() - 1));
            prop_assert_eq!(Message::parse(&line), Ok(message));
        }

        #[test]
        fn a_long_line_is_reported_once_and_costs_no_other(
            written in prop::collection::vec("[a-z]{0,30}\n", 0..8),
        ) {
            let wanted: Vec<_> = (written.iter().cloned())
                .map(|line| if line.len() > 9 { Line::TooLong } else { Line::Whole(line.into()) })
                .collect();
            let input = written.concat();
            let read = lines(input.as_bytes(), 8).filter(|line| *line != Line::StillTooLong);
            prop_assert_eq!(read.collect::<Vec<_>>(), wanted);
        }
    }
}
