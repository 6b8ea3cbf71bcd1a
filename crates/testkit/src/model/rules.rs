//! What real endpoints demand of a history, beyond the types of its fields.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::format::seal;
use super::request::list;
use super::{Format, Request};

const MAX_CACHE_POINTS: usize = 4;

type Verdict = Result<(), String>;

pub(super) fn check(request: &Request) -> Verdict {
    let body: Value = serde_json::from_str(&request.body).map_err(|error| error.to_string())?;
    let mut calls = Calls::default();
    match request.format() {
        Format::Responses => responses(list(&body["input"]), &mut calls)?,
        Format::Chat => chat(&body, &mut calls)?,
        Format::Messages => {
            require(request.header("anthropic-version").is_some(), "anthropic-version is missing")?;
            messages(&body, &mut calls)?;
        }
    }
    calls.all_answered()
}

fn require(holds: bool, otherwise: impl ToString) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.to_string()) }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn is_object(arguments: &Value) -> Verdict {
    let parsed = serde_json::from_str::<Map<_, _>>(text(arguments));
    require(parsed.is_ok(), format_args!("the arguments {arguments} are not a JSON object"))
}

/// Every call has an id of its own, and gets one result before anything else is said.
#[derive(Default)]
struct Calls<'a> {
    seen: HashSet<&'a str>,
    open: Vec<&'a str>,
}

impl<'a> Calls<'a> {
    fn make(&mut self, id: &'a Value, name: &Value) -> Verdict {
        require(is_name(text(name)), format_args!("{name} is no tool's name"))?;
        self.open.push(text(id));
        let is_new = !text(id).is_empty() && self.seen.insert(text(id));
        require(is_new, format_args!("the call id {id} is not unique"))
    }

    fn answer(&mut self, id: &Value) -> Verdict {
        let place = self.open.iter().position(|open| id == open);
        self.open.remove(place.ok_or_else(|| format!("no call is waiting for the result {id}"))?);
        Ok(())
    }

    fn all_answered(&self) -> Verdict {
        require(self.open.is_empty(), format_args!("the calls {:?} have no result", self.open))
    }
}

fn responses<'a>(items: &'a [Value], calls: &mut Calls<'a>) -> Verdict {
    require(!items.is_empty(), "input is empty")?;
    for (place, item) in items.iter().enumerate() {
        match text(&item["type"]) {
            "function_call" => {
                is_object(&item["arguments"])?;
                calls.make(&item["call_id"], &item["name"])?;
            }
            "custom_tool_call" => calls.make(&item["call_id"], &item["name"])?,
            "function_call_output" | "custom_tool_call_output" => calls.answer(&item["call_id"])?,
            "reasoning" => {
                let next = items.get(place + 1).filter(|next| next["role"] != "user");
                require(next.is_some(), "a thought lacks the item that followed it")?;
            }
            _ if item["role"] == "user" => calls.all_answered()?,
            _ => {}
        }
    }
    Ok(())
}

fn chat<'a>(body: &'a Value, calls: &mut Calls<'a>) -> Verdict {
    require(body["tools"] != Value::Array(Vec::new()), "tools is empty")?;
    let mut last_role = "";
    for message in list(&body["messages"]) {
        let role = text(&message["role"]);
        match role {
            "tool" => calls.answer(&message["tool_call_id"])?,
            _ => calls.all_answered()?,
        }
        let made = list(&message["tool_calls"]);
        require(!message["content"].is_null() || !made.is_empty(), "a message is empty")?;
        require((last_role, role) != ("user", "user"), "roles must alternate")?;
        for call in made {
            is_object(&call["function"]["arguments"])?;
            calls.make(&call["id"], &call["function"]["name"])?;
        }
        last_role = role;
    }
    require(matches!(last_role, "user" | "tool"), "there is nothing to answer")
}

fn messages<'a>(body: &'a Value, calls: &mut Calls<'a>) -> Verdict {
    require(body["max_tokens"].is_u64(), "max_tokens is missing")?;
    let messages = list(&body["messages"]);
    for (place, message) in messages.iter().enumerate() {
        let is_repeat = place > 0 && messages[place - 1]["role"] == message["role"];
        require(!is_repeat, "roles must alternate")?;
        let content = &message["content"];
        require(!list(content).is_empty() || !text(content).is_empty(), "a message is empty")?;
        for block in list(&message["content"]) {
            match text(&block["type"]) {
                "tool_use" => {
                    require(is_name(text(&block["id"])), "a tool_use has a malformed id")?;
                    require(block["input"].is_object(), "a tool_use's input is not an object")?;
                    calls.make(&block["id"], &block["name"])?;
                }
                "tool_result" => calls.answer(&block["tool_use_id"])?,
                "thinking" => {
                    let is_intact = block["signature"] == seal(text(&block["thinking"]));
                    require(is_intact, "a thought was altered")?;
                }
                "text" if text(&block["text"]).trim().is_empty() => Err("a text is blank")?,
                _ if message["role"] == "user" => calls.all_answered()?,
                _ => {}
            }
        }
    }
    let blocks = messages.iter().flat_map(|message| list(&message["content"]));
    let last_block = blocks.clone().last().map(|block| text(&block["type"])).unwrap_or_default();
    let is_paused = matches!(last_block, "server_tool_use" | "web_search_tool_result");
    // Claude Code adds system messages after the user's.
    let last_turn = messages.iter().rfind(|message| message["role"] != "system");
    let is_asked = last_turn.is_some_and(|message| message["role"] == "user");
    require(is_asked || is_paused, "the conversation must end with a user message")?;
    let marked = blocks.chain(list(&body["system"])).filter(|b| !b["cache_control"].is_null());
    require(marked.count() <= MAX_CACHE_POINTS, "there are too many cache points")
}
