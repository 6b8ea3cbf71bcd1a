//! What a call returned, for the model and for the record.

use base64::prelude::{BASE64_STANDARD, Engine};
use pinfold_model::Image;
use pinfold_process::Excerpt;
use serde_json::{Value, json};

/// A larger result is recorded as the text that the model got.
const MAX_RECORDED_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// For the model. A long one has lost its middle.
    pub text: String,
    /// The first image that a provider would take.
    pub image: Option<Image>,
    /// Whether the tool says that it failed.
    pub is_error: bool,
    /// The protocol's content blocks, and its structured content or null.
    pub content: Vec<Value>,
    pub structured: Value,
}

impl Output {
    pub(crate) fn new(mut result: Value, max_bytes: usize) -> Self {
        let (is_error, bytes) = (result["isError"] == true, result.to_string().len());
        let mut take = |key| result.get_mut(key).map(Value::take).unwrap_or_default();
        let mut structured = take("structuredContent");
        let mut content = if let Value::Array(blocks) = take("content") { blocks } else { vec![] };

        let mut image = None;
        let mut parts: Vec<_> = content.iter().map(|block| describe(block, &mut image)).collect();
        if !structured.is_null() && !parts.iter().any(|text| repeats(text, &structured)) {
            parts.push(structured.to_string());
        }
        let whole = parts.join("\n");
        let text = match whole.trim().is_empty() {
            true => "The tool returned nothing.".to_owned(),
            false => Excerpt::of(&whole, max_bytes).to_string(),
        };
        if bytes > MAX_RECORDED_BYTES {
            (content, structured) = (vec![json!({ "type": "text", "text": text })], Value::Null);
        }
        Self { text, image, is_error, content, structured }
    }
}

fn describe(block: &Value, image: &mut Option<Image>) -> String {
    let field = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let resource = &block["resource"];
    match block["type"].as_str().unwrap_or_default() {
        "text" => field(&block["text"]),
        "image" if image.is_some() => "[Left out: another image. One call shows only one.]".into(),
        "image" => {
            let bytes = BASE64_STANDARD.decode(field(&block["data"]).replace(['\r', '\n'], ""));
            *image = bytes.ok().and_then(|bytes| Image::from_bytes(bytes).ok());
            match image {
                Some(_) => "[An image, which is attached.]".to_owned(),
                None => {
                    "[Left out: an image that is too large, or no PNG, JPEG, GIF or WebP.]".into()
                }
            }
        }
        "resource" if resource["text"].is_string() => {
            format!("[Resource {}]\n{}", field(&resource["uri"]), field(&resource["text"]))
        }
        "resource" => format!("[Left out: the binary resource {}.]", field(&resource["uri"])),
        "resource_link" => {
            let [uri, name, about] = ["uri", "name", "description"].map(|key| field(&block[key]));
            format!("[Link {uri}] {name} {about}").trim_end().to_owned()
        }
        kind => format!("[Left out: content of the type {kind:?}.]"),
    }
}

/// Servers are meant to repeat structured content as text, and some wrap a plain result in it.
fn repeats(text: &str, structured: &Value) -> bool {
    let wrapped =
        structured.get("result").filter(|_| structured.as_object().is_some_and(|it| it.len() == 1));
    let parsed = pinfold_json::parse::<Value>(text.as_bytes()).ok();
    [Some(structured), wrapped]
        .into_iter()
        .flatten()
        .any(|it| it == text || Some(it) == parsed.as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(words: &str) -> Value {
        json!({ "type": "text", "text": words })
    }

    #[test]
    fn structured_content_reaches_the_model_once() {
        let shown = |words, structured| {
            Output::new(json!({ "content": [text(words)], "structuredContent": structured }), 99)
                .text
        };
        assert_eq!(shown("{ \"a\": 1 }", json!({ "a": 1 })), "{ \"a\": 1 }");
        assert_eq!(shown("five", json!({ "result": "five" })), "five");
        assert_eq!(shown("Found one.", json!({ "a": 1 })), "Found one.\n{\"a\":1}");
    }

    #[test]
    fn a_long_result_keeps_its_ends_for_the_model_and_for_the_record() {
        let long = format!("start{}end", "€".repeat(200_000));
        let output = Output::new(json!({ "content": [text(&long)] }), 100);
        assert!(output.text.starts_with("start€") && output.text.ends_with("€end"));
        assert!(output.text.len() < 150 && output.text.contains("bytes cut"));
        assert_eq!(output.content, [text(&output.text)]);
    }

    #[test]
    fn what_a_provider_would_refuse_is_named_and_left_out() {
        let blocks = json!([{ "type": "image", "data": "bm8=" }, { "type": "audio" }, 7]);
        let output = Output::new(json!({ "content": blocks }), 999);
        assert_eq!((output.text.matches("[Left out").count(), output.image), (3, None));
        assert_eq!(Output::new(json!("odd"), 99).text, "The tool returned nothing.");
    }
}
