//! Bounds the memory that JSON from outside can take.
//!
//! A limit on bytes does not: once parsed, `{"a":0}` takes a hundred times its length. So values
//! are counted first. Each text, number, literal, list and object is one, and a key is none.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// For JSON of any shape, in which a value can take 700 bytes.
pub const MAX_VALUES: usize = 250_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    TooMany(TooMany),
    #[error(transparent)]
    Invalid(serde_json::Error),
}

/// More than [`MAX_VALUES`].
#[derive(Debug, thiserror::Error)]
#[error("more than {MAX_VALUES} JSON values")]
pub struct TooMany;

pub fn parse<T: DeserializeOwned>(text: &[u8]) -> Result<T, Error> {
    if holds_over(MAX_VALUES, text) {
        return Err(Error::TooMany(TooMany));
    }
    serde_json::from_slice(text).map_err(Error::Invalid)
}

/// A short text is not even read.
pub fn holds_over(values: usize, text: &[u8]) -> bool {
    text.len() > values && count_in_text(text) > values
}

/// Of a text that is no JSON, at least those that a parser would build before it gives up.
pub fn count_in_text(mut text: &[u8]) -> usize {
    let (mut count, mut has_just_opened) = (1, false);
    while let Some(&byte) = text.split_off_first() {
        if !byte.is_ascii_whitespace() {
            count += usize::from(byte == b',' || has_just_opened && !matches!(byte, b']' | b'}'));
            has_just_opened = matches!(byte, b'[' | b'{');
        }
        if byte == b'"' {
            text = after_string(text);
        }
    }
    count
}

fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        if text[at] == b'"' {
            return &text[at + 1..];
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}

pub fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(fields) => fields.values().map(count).sum(),
        _ => 0,
    }
}

/// The values that are kept from many messages, which together have the limit of one.
#[derive(Default)]
pub struct Tally(usize);

impl Tally {
    pub fn add(&mut self, values: usize) -> Result<(), TooMany> {
        self.0 = self.0.saturating_add(values);
        if self.0 > MAX_VALUES { Err(TooMany) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_limit_is_on_values_and_not_on_what_a_text_holds() {
        let list = |items| serde_json::to_vec(&vec![0; items]).unwrap();
        assert!(parse::<Value>(&list(MAX_VALUES - 1)).is_ok());
        assert!(matches!(parse::<Value>(&list(MAX_VALUES)), Err(Error::TooMany(_))));
        let quoted = serde_json::to_vec(&"\\\",[".repeat(MAX_VALUES)).unwrap();
        assert!(parse::<Value>(&quoted).is_ok());
        assert_eq!(count_in_text(b"[0,0,\"cut short\\"), 4);
    }

    fn any_value() -> impl Strategy<Value = Value> {
        const TEXT: &str = r#"[\\",\[\]{} é]{0,5}"#;
        let leaf = prop_oneof![Just(Value::Null), Just(7.into()), TEXT.prop_map(Value::from)];
        leaf.prop_recursive(4, 32, 4, |inner| {
            let fields = prop::collection::vec((TEXT, inner.clone()), 0..4);
            let items = prop::collection::vec(inner, 0..4);
            prop_oneof![items.prop_map(Value::from), fields.prop_map(Value::from_iter)]
        })
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn a_text_counts_as_what_it_parses_to(value in any_value()) {
            for text in [format!("{value}"), format!("{value:#}")] {
                prop_assert_eq!(count_in_text(text.as_bytes()), count(&value));
            }
        }
    }
}
