//! The revision that has no handshake. Each request says who asks, and over HTTP repeats in its
//! headers what a gateway may route it by.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Fault;
use pinfold_rpc as rpc;

const VERSION: &str = "2026-07-28";

/// Adds the client's identity to `params`, and returns the request's headers.
pub(super) fn introduce(method: &str, params: &mut Value) -> Vec<(String, String)> {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": VERSION,
        "io.modelcontextprotocol/clientInfo": rpc::identity(),
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    vec![header("mcp-protocol-version", VERSION), header("mcp-method", method)]
}

/// The tool's name, and the arguments that its schema marks.
pub(super) fn call_headers(tool: &str, schema: &Value, arguments: &Value) -> Vec<(String, String)> {
    let mut headers = vec![header("mcp-name", tool)];
    let mut pending = vec![(schema, arguments)];
    while let Some((schema, value)) = pending.pop() {
        let name = schema["x-mcp-header"].as_str().map(|name| format!("mcp-param-{name}"));
        match value {
            Value::Object(fields) => {
                pending
                    .extend(fields.iter().map(|(key, value)| (&schema["properties"][key], value)));
            }
            Value::Null | Value::Array(_) => {}
            Value::String(text) => headers.extend(name.map(|name| header(&name, text))),
            other => headers.extend(name.map(|name| header(&name, &other.to_string()))),
        }
    }
    headers
}

/// Turns down a result that asks for more input in place of answering.
pub(super) fn complete(result: Value) -> Result<Value, Fault> {
    match result["resultType"].as_str() {
        None | Some("complete") => Ok(result),
        Some(kind) => Err(Fault::Other(format!(
            "gave a result of the type `{kind:.40}`, which pinfold cannot follow up"
        ))),
    }
}

fn header(name: &str, text: &str) -> (String, String) {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !text.starts_with("=?base64?");
    match is_plain {
        true => (name.to_owned(), text.to_owned()),
        false => (name.to_owned(), format!("=?base64?{}?=", BASE64_STANDARD.encode(text))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marked_argument_becomes_a_header_and_stays_text() {
        let schema = json!({ "properties": { "a": { "x-mcp-header": "Region" }, "b": {} } });
        let headers = call_headers("find", &schema, &json!({ "a": "x\ny", "b": "other" }));
        let wanted = [("mcp-name", "find"), ("mcp-param-Region", "=?base64?eAp5?=")];
        assert_eq!(headers, wanted.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
}
