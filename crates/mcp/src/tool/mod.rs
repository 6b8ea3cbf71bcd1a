//! A server's tool, in a form that every provider takes.

mod name;
mod output;
mod schema;

use pinfold_config::{McpApproval, McpOptions};
use serde_json::{Map, Value};

pub use self::output::Output;

const MAX_DESCRIPTION_BYTES: usize = 8 << 10;
const MAX_SCHEMA_KIB: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    /// What the model calls it.
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments, as the model gets it.
    pub parameters: Value,
    pub server: String,
    /// What its server calls it.
    pub own_name: String,
    pub(crate) own_schema: Value,
    /// By the server's own word.
    pub read_only: bool,
    pub needs_approval: bool,
    /// The mode from which that follows.
    pub approval: McpApproval,
    pub output_token_limit: Option<u32>,
}

impl Tool {
    /// From an entry of `tools/list`. `None` if the options leave it out; an error says why it
    /// cannot be offered.
    pub(crate) fn new(
        server: &str,
        listed: &Value,
        options: &McpOptions,
    ) -> Option<Result<Self, String>> {
        let own_name = listed["name"].as_str().filter(|name| options.offers(name))?.to_owned();
        let own_schema = listed["inputSchema"].clone();
        if own_schema.to_string().len() > MAX_SCHEMA_KIB << 10 {
            return Some(Err(format!("`{own_name:.64}` has a schema over {MAX_SCHEMA_KIB} KiB")));
        }
        let texts =
            [&listed["description"], &listed["title"]].into_iter().filter_map(Value::as_str);
        let text = texts.map(str::trim).find(|text| !text.is_empty()).unwrap_or(&own_name);
        let read_only = listed["annotations"]["readOnlyHint"] == true;
        Some(Ok(Self {
            name: name::of_tool(server, &own_name),
            description: text[..text.floor_char_boundary(MAX_DESCRIPTION_BYTES)].to_owned(),
            parameters: schema::with_plain_names(schema::portable(&own_schema)),
            server: server.to_owned(),
            read_only,
            needs_approval: options.needs_approval(&own_name, read_only),
            approval: options.approval_of(&own_name),
            output_token_limit: options.tools.get(&own_name).and_then(|it| it.output_token_limit),
            own_name,
            own_schema,
        }))
    }

    /// The arguments that the model wrote, as the server knows them.
    pub fn arguments(&self, text: &str) -> serde_json::Result<Value> {
        // Some models write nothing for a tool that takes nothing.
        let text = if text.trim().is_empty() { "{}" } else { text };
        let mut fields: Map<String, Value> = serde_json::from_str(text)?;
        let schema = schema::portable(&self.own_schema);
        for (own, property) in schema["properties"].as_object().into_iter().flatten() {
            let Some(value) = fields.remove(&name::of_argument(own)) else { continue };
            // Models write null for an argument that they mean to leave out.
            let forbids_null = property["type"].as_str().is_some_and(|kind| kind != "null");
            if !(value.is_null() && forbids_null) {
                fields.insert(own.clone(), value);
            }
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_argument_with_an_odd_name_reaches_the_server_under_that_name() {
        let properties = json!({ "$top": {}, "page": { "type": "integer" }, "parent": {} });
        let schema = json!({ "properties": properties, "required": ["$top"] });
        let listed = json!({ "name": "find", "inputSchema": schema });
        let tool = Tool::new("mail", &listed, &McpOptions::default()).unwrap().unwrap();
        let plain = tool.parameters["required"][0].as_str().unwrap();
        assert!(plain.starts_with("_top_") && tool.parameters["properties"].get(plain).is_some());
        let written = json!({ plain: 5, "page": null, "parent": null }).to_string();
        assert_eq!(tool.arguments(&written).unwrap(), json!({ "$top": 5, "parent": null }));
        assert_eq!(tool.arguments(" ").unwrap(), json!({}));
        assert!(tool.arguments("[1]").is_err());
        assert!(tool.needs_approval && !tool.read_only);
    }
}
