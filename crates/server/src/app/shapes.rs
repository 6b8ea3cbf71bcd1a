//! A thread in the shapes that `page/src/protocol.ts` declares.

use pinfold_agent::transcript::{Change, Content, Transcript};
use pinfold_agent::{
    CommandStatus, Decision, Denial, Detail, Question, RunningCommand, Subject, ThreadInfo,
    ToolStatus,
};
use pinfold_paths::PathUri;
use pinfold_policy::Network;
use serde_json::{Value, json};

use super::threads::Loaded;
use super::{diffs, lock};

const DECISIONS: [(Decision, &str); 5] = [
    (Decision::Once, "once"),
    (Decision::ForThread, "thread"),
    (Decision::Always, "always"),
    (Decision::Unsandboxed, "unsandboxed"),
    (Decision::Deny, "deny"),
];

pub(super) fn decision_named(name: &str) -> Option<Decision> {
    DECISIONS.iter().find(|(_, known)| *known == name).map(|(decision, _)| *decision)
}

fn name_of(decision: Decision) -> Option<&'static str> {
    DECISIONS.iter().find(|(known, _)| *known == decision).map(|(_, name)| *name)
}

/// The thread's state, with the rows that changed after `since`. From 0, it is the last `count`.
pub(super) fn view(loaded: &Loaded, since: u64, count: usize) -> Value {
    let (info, transcript) = (loaded.thread.info(), lock(&loaded.transcript));
    let (folder, all) = (&info.place.workspace, transcript.rows());
    let skipped = if since == 0 { all.len().saturating_sub(count) } else { 0 };
    let rows = all.range(skipped..).filter_map(|row| {
        let mut shape = match row.change_since(since)? {
            Change::Grown(text) => json!({ "kind": "more", "text": text }),
            Change::Whole => content(&row.content, &transcript, folder),
        };
        shape["key"] = row.key.into();
        Some(shape)
    });
    let questions = transcript.questions.iter().map(|(id, it)| question(id.0, it, folder));
    let context = transcript.context.map(|it| json!({ "tokens": it.tokens, "window": it.window }));
    json!({
        "load": loaded.load, "revision": transcript.revision(), "whole": since == 0,
        "firstKey": all.front().map_or(0, |row| row.key), "rows": rows.collect::<Value>(),
        "working": transcript.is_working, "steering": transcript.steering,
        "retry": transcript.retry.as_ref().map(ToString::to_string),
        "questions": questions.collect::<Value>(), "context": context, "info": facts(&info),
    })
}

/// What is said of the sandbox comes from the executor, and not from the config.
fn facts(info: &ThreadInfo) -> Value {
    let (place, roots) = (&info.place, &info.place.writable_roots);
    let names = |paths: &[PathUri]| Vec::from_iter(paths.iter().map(ToString::to_string));
    let hosts = match &place.network {
        Network::Off => Vec::new(),
        Network::Managed { allow, .. } => allow.clone(),
        Network::Open => vec!["*".to_owned()],
    };
    json!({
        "id": info.id, "model": info.model, "effort": info.reasoning_effort,
        "provider": info.provider, "profile": info.profile,
        "approvals": info.approval_policy.name(),
        "workspace": place.workspace.to_string(), "backend": place.backend,
        "unenforced": place.unenforced, "writable": names(roots),
        "writesWorkspace": roots.iter().any(|root| root.contains(&place.workspace)),
        "writesBeyond": roots.iter().filter(|root| !place.workspace.contains(root)).count(),
        "network": place.network.to_string(), "hosts": hosts,
        "hidden": names(&place.hidden_files), "withheld": place.withheld_variables,
    })
}

fn content(content: &Content, transcript: &Transcript, folder: &PathUri) -> Value {
    match content {
        Content::Item(item) => detail(&item.detail, transcript.is_open(item.id), folder),
        Content::Notice(text) => plain("notice", text),
        Content::Answered(question, decision) => {
            let chosen = question.choices.iter().find(|it| it.decision == *decision);
            let offer = chosen.or(question.choices.first()).map_or("", |choice| &choice.label);
            plain(if chosen.is_some() { "allowed" } else { "declined" }, offer)
        }
        Content::Interrupted => plain("aside", "Interrupted"),
        Content::Failed(why) => plain("error", why),
        Content::Unsent(text) => plain("unsent", text),
        Content::Void => plain("void", ""),
    }
}

fn detail(detail: &Detail, is_open: bool, folder: &PathUri) -> Value {
    match detail {
        Detail::User { text, images } => json!({ "kind": "user", "text": text, "images": images }),
        Detail::Message(text) => json!({ "kind": "message", "text": text, "open": is_open }),
        Detail::Reasoning(text) => json!({ "kind": "reasoning", "text": text, "open": is_open }),
        Detail::Command(run) => {
            let (failure, why) = match &run.status {
                CommandStatus::Running | CommandStatus::Exited(0) => (None, String::new()),
                CommandStatus::Exited(code) => (Some(format!("exit {code}")), String::new()),
                CommandStatus::Failed(why) => (Some("failed".to_owned()), format!("[{why}]")),
            };
            json!({
                "kind": "command", "line": run.line, "text": run.output.clone() + &why,
                "open": is_open, "failure": failure, "denials": denials(&run.denials),
            })
        }
        Detail::Patch(patch) => json!({
            "kind": "patch", "files": diffs::of_patch(&patch.text, &patch.findings, folder),
            "failure": patch.result.as_ref().err(),
        }),
        Detail::Plan(steps) => json!({ "kind": "plan", "steps": steps, "open": is_open }),
        Detail::ToolCall(run) => {
            let text = match &run.status {
                ToolStatus::Running => "",
                ToolStatus::Returned(output) => &output.text,
                ToolStatus::Failed(why) => why,
            };
            json!({
                "kind": "tool", "line": tool_call(&run.server, &run.tool, &run.arguments),
                "text": text, "open": is_open, "failure": run.status.error().map(|_| "failed"),
                "denials": [],
            })
        }
        Detail::ImageViewed(path) => plain("aside", format!("Viewed {path}")),
        Detail::WebSearch(query) => plain("aside", format!("Searched the web for {query}")),
        Detail::Compaction => plain("aside", "Summarised the older part of the thread"),
        Detail::Restored(report) => plain("restored", report.to_string()),
        Detail::BadCall { tool, reason } => plain("aside", format!("{tool}: {reason}")),
    }
}

fn question(id: u64, question: &Question, folder: &PathUri) -> Value {
    let Question { subject, reason, warning, choices, .. } = question;
    let subject = match subject {
        Subject::Command { line, folder } => {
            json!({ "kind": "command", "text": line, "folder": folder.to_string() })
        }
        Subject::Patch(text, findings) => {
            json!({ "kind": "patch", "files": diffs::of_patch(text, findings, folder) })
        }
        Subject::Read(path) => plain("read", path.to_string()),
        Subject::Connection(target) => plain("connection", target),
        Subject::Tool { server, tool, arguments } => {
            plain("tool", tool_call(server, tool, arguments))
        }
    };
    let choices =
        choices.iter().map(|it| json!({ "decision": name_of(it.decision), "label": it.label }));
    json!({
        "id": id, "subject": subject, "reason": reason, "warning": warning,
        "denials": denials(&question.denials), "choices": choices.collect::<Value>(),
    })
}

pub(super) fn command(running: &RunningCommand) -> Value {
    json!({ "session": running.session, "line": running.line })
}

fn denials(denials: &[Denial]) -> Vec<String> {
    denials.iter().map(ToString::to_string).collect()
}

fn tool_call(server: &str, tool: &str, arguments: &Value) -> String {
    format!("{server}.{tool} {arguments}")
}

fn plain(kind: &str, text: impl AsRef<str>) -> Value {
    json!({ "kind": kind, "text": text.as_ref() })
}
