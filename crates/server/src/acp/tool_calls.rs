//! Items as tool calls. Each shape is whole, so it serves to announce a call and to update it.

use pinfold_agent::{ChangeKind, CommandRun, CommandStatus, Detail, ToolRun, ToolStatus};
use pinfold_patch::{Edit, Findings};
use pinfold_paths::PathUri;
use serde_json::{Value, json};

use super::content;
use super::markdown::{escaped, fenced};

/// The item without its id, if it is a tool call in the protocol.
pub(super) fn of_item(detail: &Detail, folder: &PathUri) -> Option<Value> {
    let (shape, status, said) = match detail {
        Detail::Command(run) => return Some(command_run(run)),
        Detail::ToolCall(run) => return Some(tool_run(run)),
        Detail::Patch(run) => match &run.result {
            Ok(_) => (patch(&run.text, &run.findings, folder), "completed", None),
            Err(why) => (patch(&run.text, &run.findings, folder), "failed", Some(why)),
        },
        Detail::ImageViewed(path) => (read(path), "completed", None),
        Detail::WebSearch(query) => {
            (call("fetch", &format!("Search the web for {query}")), "completed", None)
        }
        Detail::Compaction => (call("think", "Summarise earlier turns"), "completed", None),
        Detail::BadCall { tool, reason } => (call("other", tool), "failed", Some(reason)),
        Detail::User { .. }
        | Detail::Message(_)
        | Detail::Reasoning(_)
        | Detail::Plan(_)
        | Detail::Restored(_) => return None,
    };
    Some(with(shape, status, said.map(|text| escaped(text))))
}

pub(super) fn call(kind: &str, title: &str) -> Value {
    json!({ "kind": kind, "title": title, "content": [] })
}

/// Sets the status, and puts Markdown ahead of the call's other content.
pub(super) fn with(
    mut shape: Value,
    status: &str,
    texts: impl IntoIterator<Item = String>,
) -> Value {
    shape["status"] = status.into();
    if let Some(content) = shape["content"].as_array_mut() {
        content.splice(..0, texts.into_iter().map(|text| block(&text)));
    }
    shape
}

pub(super) fn block(markdown: &str) -> Value {
    json!({ "type": "content", "content": content::text(markdown) })
}

pub(super) fn command(line: &str) -> Value {
    let mut shape = call("execute", line);
    shape["rawInput"] = json!({ "command": line });
    shape
}

fn command_run(run: &CommandRun) -> Value {
    let (status, code, end) = match &run.status {
        CommandStatus::Running => ("in_progress", None, None),
        CommandStatus::Exited(0) => ("completed", Some(0), None),
        CommandStatus::Exited(code) => ("failed", Some(*code), Some(format!("Exit code {code}"))),
        CommandStatus::Failed(why) => ("failed", None, Some(why.clone())),
    };
    let output = (!run.output.is_empty()).then(|| fenced("", &run.output));
    let remarks = run.denials.iter().map(ToString::to_string).chain(end);
    let mut shape = command(&run.line);
    if status != "in_progress" {
        shape["rawOutput"] = json!({ "exitCode": code, "denials": run.denials });
    }
    with(shape, status, output.into_iter().chain(remarks.map(|it| escaped(&it))))
}

pub(super) fn tool(server: &str, name: &str, arguments: &Value) -> Value {
    let mut shape = call("other", &format!("{server}: {name}"));
    shape["rawInput"] = arguments.clone();
    shape
}

fn tool_run(run: &ToolRun) -> Value {
    let (status, text) = match (&run.status, run.status.error()) {
        (_, Some(why)) => ("failed", Some(why)),
        (ToolStatus::Returned(output), None) => ("completed", Some(output.text.as_str())),
        (_, None) => ("in_progress", None),
    };
    with(tool(&run.server, &run.tool, &run.arguments), status, text.map(|it| fenced("", it)))
}

pub(super) fn read(path: &PathUri) -> Value {
    let mut shape = call("read", &format!("View {path}"));
    shape["locations"] = json!([{ "path": path.to_string() }]);
    shape
}

/// A changed file's diff is of the patch's hunks, so showing it reads no file.
pub(super) fn patch(text: &str, findings: &Findings, folder: &PathUri) -> Value {
    let edits = pinfold_patch::intended_edits(text, findings, folder).unwrap_or_default();
    let name = |path| pinfold_undo::name_from(folder, path);
    let titles = edits.iter().map(|Edit { change, .. }| match (change.kind, &change.moved_to) {
        (_, Some(to)) => ("move", format!("Move {} to {}", name(&change.path), name(to))),
        (ChangeKind::Add, _) => ("edit", format!("Create {}", name(&change.path))),
        (ChangeKind::Update, _) => ("edit", format!("Edit {}", name(&change.path))),
        (ChangeKind::Delete, _) => ("delete", format!("Delete {}", name(&change.path))),
    });
    let (kinds, titles): (Vec<_>, Vec<_>) = titles.unzip();
    let mut shape = match (&kinds[..], &titles[..]) {
        ([kind], [title]) => call(kind, title),
        ([], _) => call("edit", "Apply a patch"),
        _ => call("edit", &format!("Change {} files", edits.len())),
    };
    let path =
        |Edit { change, .. }: &Edit| change.moved_to.as_ref().unwrap_or(&change.path).to_string();
    let mut content = Vec::new();
    for (edit, (kind, title)) in edits.iter().zip(kinds.iter().zip(&titles)) {
        // A diff cannot show that a file goes away.
        if *kind != "edit" {
            content.push(block(&escaped(title)));
        }
        if !edit.hunks.is_empty() {
            let old = (edit.change.kind != ChangeKind::Add).then(|| edit.old_text());
            let new = edit.new_text();
            content.push(
                json!({ "type": "diff", "path": path(edit), "oldText": old, "newText": new }),
            );
        }
    }
    shape["content"] = content.into();
    let location = |edit: &Edit| match edit.hunks.first().and_then(|hunk| hunk.starts) {
        Some((_, line)) => json!({ "path": path(edit), "line": line }),
        None => json!({ "path": path(edit) }),
    };
    shape["locations"] = edits.iter().map(location).collect();
    shape
}
