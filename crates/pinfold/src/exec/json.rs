//! `--json`: events in the shapes that `@openai/codex-sdk` declares.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use pinfold_agent::{
    ChangeKind, CommandRun, CommandStatus, Detail, Event, FileChange, Item, ItemId, Outcome,
    PatchRun, StepStatus, ToolRun, ToolStatus, Usage,
};
use serde_json::{Value, json};

use super::{INTERRUPTED, Printer};
use crate::report;

const SET_BY_THE_SDK: &str = "CODEX_INTERNAL_ORIGINATOR_OVERRIDE";

#[derive(Default)]
pub struct Json {
    /// Items that have not completed. A command left in the background ends with pinfold.
    open: BTreeMap<ItemId, Value>,
    retries: u32,
}

impl Printer for Json {
    fn print(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::ThreadStarted(info) => line("thread.started", json!({ "thread_id": info.id })),
            Event::TurnStarted(_) => line("turn.started", json!({})),
            Event::Retrying(retry) => {
                self.retries += 1;
                let mut item = error(retry);
                item["id"] = format!("retry_{}", self.retries).into();
                completed(item)
            }
            Event::ItemStarted(item) => self.print_open("item.started", item),
            Event::ItemUpdated(item) => self.print_open("item.updated", item),
            Event::ItemCompleted(item) => {
                self.open.remove(&item.id);
                shape(item).map_or(Ok(()), completed)
            }
            Event::TurnEnded { outcome, usage, .. } => {
                while let Some((_, mut item)) = self.open.pop_first() {
                    item["status"] = "completed".into();
                    completed(item)?;
                }
                turn_ended(outcome, usage)
            }
            _ => Ok(()),
        }
    }
}

impl Json {
    fn print_open(&mut self, kind: &str, item: &Item) -> io::Result<()> {
        let Some(shape) = shape(item) else { return Ok(()) };
        self.open.insert(item.id, shape.clone());
        line(kind, json!({ "item": shape }))
    }
}

fn completed(item: Value) -> io::Result<()> {
    line("item.completed", json!({ "item": item }))
}

fn turn_ended(outcome: &Outcome, usage: &Usage) -> io::Result<()> {
    let failed = |message: &str| line("turn.failed", json!({ "error": { "message": message } }));
    match outcome {
        // The SDK would throw this event as a plain error, in place of its own `AbortError`.
        Outcome::Interrupted if std::env::var_os(SET_BY_THE_SDK).is_some() => Ok(()),
        Outcome::Interrupted => failed(INTERRUPTED),
        Outcome::Failed(message) => {
            line("error", json!({ "message": message }))?;
            failed(message)
        }
        Outcome::Completed { .. } => {
            let usage = json!({
                "input_tokens": usage.input,
                "cached_input_tokens": usage.cache_read,
                "cache_write_input_tokens": usage.cache_written,
                "output_tokens": usage.output,
                "reasoning_output_tokens": usage.reasoning,
            });
            line("turn.completed", json!({ "usage": usage }))
        }
    }
}

/// The item, if the SDK has a shape for it.
fn shape(item: &Item) -> Option<Value> {
    let mut shape = match &item.detail {
        Detail::Message(text) => json!({ "type": "agent_message", "text": text }),
        Detail::Reasoning(text) => json!({ "type": "reasoning", "text": text }),
        Detail::Command(run) => command(run),
        Detail::Patch(PatchRun { result, .. }) => {
            let changes: Vec<_> = result.iter().flatten().flat_map(file_change).collect();
            let status = if result.is_ok() { "completed" } else { "failed" };
            json!({ "type": "file_change", "changes": changes, "status": status })
        }
        Detail::Plan(steps) => {
            let items = steps.iter().map(
                |step| json!({ "text": step.step, "completed": step.status == StepStatus::Completed }),
            );
            json!({ "type": "todo_list", "items": items.collect::<Value>() })
        }
        Detail::BadCall { tool, reason } => error(format_args!("{tool}: {reason}")),
        Detail::ToolCall(run) => tool_call(run),
        Detail::WebSearch(query) => json!({ "type": "web_search", "query": query }),
        _ => return None,
    };
    shape["id"] = item.id.to_string().into();
    Some(shape)
}

fn command(CommandRun { line, output, status, denials }: &CommandRun) -> Value {
    let mut shape =
        json!({ "type": "command_execution", "command": line, "aggregated_output": output });
    if !denials.is_empty() {
        shape["denials"] = json!(denials);
    }
    shape["status"] = match status {
        CommandStatus::Running => "in_progress",
        CommandStatus::Exited(code) => {
            shape["exit_code"] = (*code).into();
            if *code == 0 { "completed" } else { "failed" }
        }
        CommandStatus::Failed(reason) => {
            shape["aggregated_output"] = format!("{output}pinfold: {reason}\n").into();
            "failed"
        }
    }
    .into();
    shape
}

fn tool_call(ToolRun { server, tool, arguments, status }: &ToolRun) -> Value {
    let mut shape = json!({
        "type": "mcp_tool_call", "server": server, "tool": tool, "arguments": arguments,
        "status": "in_progress",
    });
    if let ToolStatus::Returned(output) = status {
        shape["result"] =
            json!({ "content": output.content, "structured_content": output.structured });
        shape["status"] = "completed".into();
    }
    if let Some(message) = status.error() {
        shape["error"] = json!({ "message": message });
        shape["status"] = "failed".into();
    }
    shape
}

/// The SDK knows no move, so one is a file deleted and a file added.
fn file_change(change: &FileChange) -> Vec<Value> {
    let entry = |path: &dyn Display, kind| json!({ "path": path.to_string(), "kind": kind });
    match &change.moved_to {
        Some(to) => vec![entry(&change.path, ChangeKind::Delete), entry(to, ChangeKind::Add)],
        None => vec![entry(&change.path, change.kind)],
    }
}

fn error(message: impl Display) -> Value {
    json!({ "type": "error", "message": message.to_string() })
}

fn line(kind: &str, mut event: Value) -> io::Result<()> {
    event["type"] = kind.into();
    io::stdout().write_all((report::json_line(&event) + "\n").as_bytes())
}
