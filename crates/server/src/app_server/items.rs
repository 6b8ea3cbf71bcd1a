//! Items and turns in the protocol's shapes.

use pinfold_agent::{
    ChangeKind, CommandStatus, Detail, Findings, Item, Outcome, ToolStatus, TurnId, Usage, threads,
};
use pinfold_paths::PathUri;
use serde_json::{Value, json};

pub(super) fn turn(id: TurnId, outcome: Option<&Outcome>, items: Vec<Value>) -> Value {
    let (status, error) = match outcome {
        None => ("inProgress", Value::Null),
        Some(Outcome::Completed { .. }) => ("completed", Value::Null),
        Some(Outcome::Interrupted) => ("interrupted", Value::Null),
        Some(Outcome::Failed(message)) => ("failed", json!({ "message": message })),
    };
    json!({ "id": id.to_string(), "status": status, "error": error, "items": items })
}

/// A turn with no end was killed, unless it is the one that is `running`.
pub(super) fn stored_turn(
    stored: &threads::Turn,
    folder: Option<&PathUri>,
    running: Option<TurnId>,
) -> Value {
    let killed = (running != Some(stored.id)).then_some(&Outcome::Interrupted);
    let items = stored.items.iter().filter_map(|it| item(it, folder?)).collect();
    let mut shape = turn(stored.id, stored.outcome.as_ref().or(killed), items);
    shape["startedAt"] = stored.started.into();
    shape
}

/// The item, if the protocol has a shape for it.
pub(super) fn item(item: &Item, folder: &PathUri) -> Option<Value> {
    let mut shape = match &item.detail {
        Detail::User { text, .. } => {
            json!({ "type": "userMessage", "content": [{ "type": "text", "text": text }] })
        }
        Detail::Message(text) => json!({ "type": "agentMessage", "text": text }),
        Detail::Reasoning(text) => json!({ "type": "reasoning", "summary": [text], "content": [] }),
        Detail::Command(run) => {
            let (status, code, output) = match &run.status {
                CommandStatus::Running => ("inProgress", None, run.output.clone()),
                CommandStatus::Exited(0) => ("completed", Some(0), run.output.clone()),
                CommandStatus::Exited(code) => ("failed", Some(*code), run.output.clone()),
                CommandStatus::Failed(why) => {
                    ("failed", None, format!("{}pinfold: {why}\n", run.output))
                }
            };
            json!({
                "type": "commandExecution", "command": run.line, "cwd": folder.to_string(),
                "commandActions": [{ "type": "unknown", "command": run.line }],
                "status": status, "exitCode": code, "aggregatedOutput": output,
                "denials": run.denials,
            })
        }
        Detail::Patch(patch) => file_change(
            &patch.text,
            &patch.findings,
            folder,
            if patch.result.is_ok() { "completed" } else { "failed" },
        ),
        Detail::ToolCall(run) => {
            let error = run.status.error().map(|message| json!({ "message": message }));
            let (status, result) = match &run.status {
                ToolStatus::Running => ("inProgress", Value::Null),
                ToolStatus::Returned(it) if error.is_none() => (
                    "completed",
                    json!({ "content": it.content, "structuredContent": it.structured }),
                ),
                ToolStatus::Returned(_) | ToolStatus::Failed(_) => ("failed", Value::Null),
            };
            json!({
                "type": "mcpToolCall", "server": run.server, "tool": run.tool,
                "arguments": run.arguments, "status": status, "result": result, "error": error,
            })
        }
        Detail::ImageViewed(path) => json!({ "type": "imageView", "path": path.to_string() }),
        Detail::WebSearch(query) => json!({ "type": "webSearch", "query": query }),
        Detail::Compaction => json!({ "type": "contextCompaction" }),
        _ => return None,
    };
    shape["id"] = item.id.to_string().into();
    Some(shape)
}

/// As in Codex CLI, the diff of a new or a deleted file is its content.
pub(super) fn file_change(
    patch: &str,
    findings: &Findings,
    folder: &PathUri,
    status: &str,
) -> Value {
    let edits = pinfold_patch::intended_edits(patch, findings, folder).unwrap_or_default();
    let changes = edits.iter().map(|edit| {
        let moved_to = edit.change.moved_to.as_ref().map(ToString::to_string);
        let (kind, diff) = match edit.change.kind {
            ChangeKind::Add => (json!({ "type": "add" }), edit.new_text()),
            ChangeKind::Delete => {
                (json!({ "type": "delete" }), edit.deleted_text.clone().unwrap_or_default())
            }
            ChangeKind::Update => (json!({ "type": "update", "move_path": moved_to }), edit.diff()),
        };
        json!({ "path": edit.change.path.to_string(), "kind": kind, "diff": diff })
    });
    json!({ "type": "fileChange", "changes": changes.collect::<Value>(), "status": status })
}

pub(super) fn usage(usage: Usage) -> Value {
    json!({
        "inputTokens": usage.input, "cachedInputTokens": usage.cache_read,
        "cacheWriteInputTokens": usage.cache_written, "outputTokens": usage.output,
        "reasoningOutputTokens": usage.reasoning,
        "totalTokens": usage.input.saturating_add(usage.output),
    })
}
