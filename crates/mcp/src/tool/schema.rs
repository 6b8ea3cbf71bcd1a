//! Mends what a provider would refuse in a tool's schema, since it would refuse the whole request.
//!
//! A mended schema may allow more than the server's own. The server checks its arguments itself.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::name;

const ALTERNATIVES: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// An object with `properties` at the top, and nothing beside them that offers a choice.
pub(super) fn portable(schema: &Value) -> Value {
    let root = mended(schema, schema);
    let (mut properties, mut required) = (Map::new(), BTreeSet::new());
    let mut add = |part: &Value, always_applies: bool| {
        for (name, own) in part["properties"].as_object().into_iter().flatten() {
            let known = properties.entry(name).or_insert_with(|| own.clone());
            if known != own {
                match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                    Some(choices) => choices.push(own.clone()),
                    None => *known = json!({ "anyOf": [known.take(), own] }),
                }
            }
        }
        let names = part["required"].as_array().filter(|_| always_applies);
        required.extend(names.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned));
    };
    add(&root, true);
    let top = target(&root, &root);
    add(top, true);
    // Each may bring in a whole definition, and the same one again. Together they get as much as
    // the schema itself has.
    let mut room = root.to_string().len();
    let parts = ALTERNATIVES.into_iter().flat_map(|keyword| {
        let parts = top[keyword].as_array().into_iter().flatten();
        parts.map(move |part| (part, keyword == "allOf"))
    });
    for (part, always_applies) in parts.map(|(part, always)| (target(part, &root), always)) {
        let Some(left) = room.checked_sub(part.to_string().len()) else { break };
        room = left;
        add(part, always_applies);
    }
    let names = properties.keys().filter(|name| required.contains(*name));
    let mut result = json!({ "type": "object", "required": names.collect::<Vec<_>>() });
    result["properties"] = properties.into();
    for keyword in ["$defs", "definitions", "additionalProperties", "description"] {
        if let Some(value) = root.get(keyword) {
            result[keyword] = value.clone();
        }
    }
    result
}

/// What the part refers to, or else the part itself.
fn target<'a>(part: &'a Value, root: &'a Value) -> &'a Value {
    referred_to(part["$ref"].as_str().unwrap_or_default(), root).unwrap_or(part)
}

fn referred_to<'a>(reference: &str, root: &'a Value) -> Option<&'a Value> {
    root.pointer(reference.strip_prefix('#')?)
}

/// Renames the arguments of a [`portable`] schema that a provider could not name.
pub(super) fn with_plain_names(mut schema: Value) -> Value {
    if let Value::Object(properties) = schema["properties"].take() {
        let renamed = properties.into_iter().map(|(own, it)| (name::of_argument(&own), it));
        schema["properties"] = renamed.collect();
    }
    for required in schema["required"].as_array_mut().into_iter().flatten() {
        *required = name::of_argument(required.as_str().unwrap_or_default()).into();
    }
    schema
}

/// `schema` in JSON Schema 2020-12, without the keywords that are malformed or lead nowhere.
fn mended(schema: &Value, root: &Value) -> Value {
    let Some(keywords) = schema.as_object() else { return json!({}) };
    let each = |parts: &[Value]| parts.iter().map(|part| mended(part, root)).collect::<Value>();
    let is_type = |kind: &Value| TYPES.iter().any(|known| kind == known);
    let mut result = json!({});
    for (keyword, value) in keywords {
        result[keyword] = match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(all)) => {
                all.iter().map(|(name, part)| (name.clone(), mended(part, root))).collect()
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(all)) if !all.is_empty() => {
                each(all)
            }
            // Draft 7's tuples.
            ("items", Value::Array(all)) if !all.is_empty() => json!({ "anyOf": each(all) }),
            ("items" | "not" | "propertyNames" | "additionalProperties", Value::Object(_)) => {
                mended(value, root)
            }
            ("type", Value::Array(all)) if !all.is_empty() && all.iter().all(is_type) => {
                value.clone()
            }
            ("type", kind) if is_type(kind) => kind.clone(),
            ("required", Value::Array(all)) if all.iter().all(Value::is_string) => value.clone(),
            ("enum", Value::Array(all)) if !all.is_empty() => value.clone(),
            ("$ref", Value::String(target)) if referred_to(target, root).is_some() => value.clone(),
            ("const" | "default", _)
            | ("examples", Value::Array(_))
            | ("title" | "description" | "format" | "pattern", Value::String(_))
            | ("additionalProperties" | "uniqueItems", Value::Bool(_))
            | (
                "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
                | "minLength" | "maxLength" | "minItems" | "maxItems",
                Value::Number(_),
            ) => value.clone(),
            _ => continue,
        };
    }
    let kinds = result["type"].as_array().map_or(std::slice::from_ref(&result["type"]), |it| it);
    if kinds.iter().any(|kind| kind == "array") && result.get("items").is_none() {
        result["items"] = json!({});
    }
    result
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_sound_schema_loses_only_its_dialect() {
        let mut schema = json!({
            "type": "object", "required": ["type"], "additionalProperties": false,
            "properties": {
                "type": { "type": "string", "enum": ["a"], "description": "Which." },
                "next": { "$ref": "#/$defs/node" },
            },
            "$defs": { "node": { "type": "array", "items": { "$ref": "#/$defs/node" } } },
        });
        let wanted = schema.clone();
        schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        assert_eq!(portable(&schema), wanted);
    }

    #[test]
    fn what_providers_refuse_is_mended() {
        let schema = json!({ "properties": {
            "list": { "type": "array", "required": true },
            "pair": { "type": "array", "items": [{ "type": "number" }] },
            "odd": { "type": "any", "exclusiveMinimum": true, "$ref": "https://example.test/s" },
        }});
        let wanted = json!({
            "list": { "type": "array", "items": {} },
            "pair": { "type": "array", "items": { "anyOf": [{ "type": "number" }] } },
            "odd": {},
        });
        assert_eq!(portable(&schema)["properties"], wanted);
    }

    #[test]
    fn alternatives_at_the_top_are_merged() {
        let kind = |name| json!({ "properties": { "do": { "const": name } }, "required": ["do"] });
        let schema =
            json!({ "anyOf": [kind("a"), { "$ref": "#/$defs/b" }], "$defs": { "b": kind("b") } });
        let merged = portable(&schema);
        assert_eq!(
            merged["properties"]["do"],
            json!({ "anyOf": [{"const": "a"}, {"const": "b"}] })
        );
        assert_eq!((&merged["required"], merged.get("anyOf")), (&json!([]), None));
    }

    #[test]
    fn a_definition_that_many_alternatives_name_is_not_copied_for_each() {
        let large = json!({ "properties": { "a": { "enum": vec![0; 1000] } } });
        let parts = vec![json!({ "$ref": "#/$defs/large" }); 30];
        let schema =
            json!({ "properties": { "a": {} }, "oneOf": parts, "$defs": { "large": large } });
        assert_eq!(
            portable(&schema)["properties"]["a"]["anyOf"],
            json!([{}, large["properties"]["a"]])
        );
    }

    fn any_schema() -> impl Strategy<Value = Value> {
        let words = "type|items|properties|required|anyOf|allOf|[$]ref|[$]defs|array|#|#/items|é";
        let leaf = prop_oneof![words.prop_map(Value::from), any::<bool>().prop_map(Value::from)];
        leaf.prop_recursive(4, 40, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((words, inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn anything_becomes_an_object_whose_required_arguments_exist(schema in any_schema()) {
            let result = with_plain_names(portable(&schema));
            prop_assert_eq!(&result["type"], "object");
            prop_assert!(ALTERNATIVES.iter().all(|keyword| result.get(keyword).is_none()));
            let properties = result["properties"].as_object().unwrap();
            prop_assert!(properties.iter().all(|(name, it)| name.is_ascii() && it.is_object()));
            let mut required = result["required"].as_array().unwrap().iter();
            prop_assert!(required.all(|name| properties.contains_key(name.as_str().unwrap())));
        }
    }
}
