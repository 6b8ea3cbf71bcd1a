//! The agent's questions, as `session/request_permission`, and the user's answers.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use pinfold_agent::{ApprovalId, Decision, ItemId, Question, Request, Subject};
use pinfold_config::printable;
use pinfold_paths::PathUri;
use serde_json::{Value, json};

use super::markdown::{escaped, fenced};
use super::relay::Relay;
use super::{Server, tool_calls};

/// Each decision's `optionId` and kind.
const OPTIONS: [(Decision, &str, &str); 5] = [
    (Decision::Once, "once", "allow_once"),
    (Decision::ForThread, "thread", "allow_always"),
    (Decision::Always, "always", "allow_always"),
    (Decision::Unsandboxed, "unsandboxed", "allow_once"),
    (Decision::Deny, "deny", "reject_once"),
];

/// The requests that the client has yet to answer, with their sessions. No id is used twice, so a
/// late answer cannot reach another question.
#[derive(Default)]
pub(super) struct Questions {
    next_id: AtomicU64,
    open: Mutex<HashMap<u64, (String, ApprovalId)>>,
}

impl Questions {
    fn open(&self) -> MutexGuard<'_, HashMap<u64, (String, ApprovalId)>> {
        pinfold_process::lock(&self.open)
    }
}

/// A question that is on the user's screen.
pub(super) struct Asked {
    request: u64,
    call: String,
    /// The item whose tool call shows it. With none, the call is the question's own.
    item: Option<ItemId>,
}

impl Relay {
    pub(super) async fn ask(&mut self, approval: ApprovalId, question: Question) {
        // A tool call shows one question at a time.
        let item = question.item.filter(|item| !self.is_asked_about(*item));
        let call = item.map_or_else(|| self.out.new_id(), |item| item.to_string());
        let mut shape = shape(&question, &self.folder);
        if item.is_none_or(|item| !self.running.contains_key(&item)) {
            self.running.extend(item.map(|item| (item, String::new())));
            self.out.tool_call("tool_call", &call, shape.clone()).await;
        }
        shape["toolCallId"] = call.as_str().into();
        let (Server { questions, outgoing, .. }, session) = (&*self.out.server, &self.out.session);
        let request = questions.next_id.fetch_add(1, Ordering::Relaxed);
        questions.open().insert(request, (session.clone(), approval));
        self.asked.insert(approval, Asked { request, call, item });
        let options = options(&question);
        let params = json!({ "sessionId": session, "toolCall": shape, "options": options });
        outgoing.ask(request.into(), "session/request_permission", params).await;
    }

    pub(super) async fn settle(&mut self, approval: ApprovalId, decision: Decision) {
        let Some(Asked { request, call, item }) = self.asked.remove(&approval) else { return };
        let Server { questions, outgoing, .. } = &*self.out.server;
        let has_lapsed = questions.open().remove(&request).is_some();
        if has_lapsed {
            outgoing.notify("$/cancel_request", json!({ "requestId": request })).await;
        }
        let status = match (item, decision) {
            (Some(item), _) if !self.running.contains_key(&item) => return,
            (Some(_), _) => "in_progress",
            (None, Decision::Deny) => "failed",
            (None, _) => "completed",
        };
        self.out.tool_call("tool_call_update", &call, json!({ "status": status })).await;
    }

    pub(super) fn is_asked_about(&self, item: ItemId) -> bool {
        self.asked.values().any(|asked| asked.item == Some(item))
    }
}

fn shape(question: &Question, folder: &PathUri) -> Value {
    // An editor may cut a title short, so the content has the whole of what would run.
    let (mut shape, whole) = match &question.subject {
        Subject::Command { line, folder: there } => {
            let line = visible(line);
            let place =
                (there != folder).then(|| format!("\n\nIn {}", escaped(&there.to_string())));
            (tool_calls::command(&line), Some(fenced("sh", &line) + &place.unwrap_or_default()))
        }
        Subject::Tool { server, tool, arguments } => {
            let whole = fenced("json", &visible(&format!("{arguments:#}")));
            (tool_calls::tool(server, tool, arguments), Some(whole))
        }
        Subject::Patch(text, findings) => (tool_calls::patch(text, findings, folder), None),
        Subject::Read(path) => (tool_calls::read(path), None),
        Subject::Connection(to) => (tool_calls::call("fetch", &format!("Connect to {to}")), None),
    };
    // Some editors show only the title.
    let warning = question.warning.as_ref().map(|it| format!("Warning: {it}\n"));
    let title = warning.unwrap_or_default() + shape["title"].as_str().unwrap_or_default();
    shape["title"] = visible(&title).into();
    let warning = question.warning.iter().map(|it| format!("**Warning:** {}", escaped(it)));
    let reason = question.reason.iter().map(|it| format!("Reason: {it}"));
    let why = question.denials.iter().map(ToString::to_string).chain(reason);
    tool_calls::with(
        shape,
        "pending",
        warning.chain(whole).chain(why.map(|it| escaped(&visible(&it)))),
    )
}

/// Shows the characters that could hide a part of the text, or reorder it.
fn visible(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(printable)).join("\n")
}

/// Editors preselect the first, so with a warning that is the no.
fn options(question: &Question) -> Value {
    let mut offered = Vec::from_iter(question.choices.iter().map(|it| (it.decision, &*it.label)));
    let place = if question.warning.is_some() { 0 } else { offered.len() };
    offered.insert(place, (Decision::Deny, "Deny"));
    let option = |(decision, label)| {
        let (_, id, kind) = OPTIONS.into_iter().find(|option| option.0 == decision)?;
        Some(json!({ "optionId": id, "name": label, "kind": kind }))
    };
    offered.into_iter().filter_map(option).collect()
}

impl Server {
    /// An error, a cancel, and any option that was not offered are a no.
    pub(super) fn take_decision(&self, request: &Value, answer: &Value) {
        let asked = request.as_u64().and_then(|request| self.questions.open().remove(&request));
        let Some((session, approval)) = asked else { return };
        let Ok(session) = self.sessions.get(&session) else { return };
        let outcome = &answer["outcome"];
        let is_chosen = |id| outcome["outcome"] == "selected" && outcome["optionId"] == id;
        let chosen = OPTIONS.into_iter().find(|(_, id, _)| is_chosen(*id));
        let decide = |decision| session.thread.send(Request::Answer { approval, decision });
        if chosen.is_none_or(|(decision, ..)| decide(decision).is_err()) {
            _ = decide(Decision::Deny);
        }
    }
}

#[cfg(test)]
mod tests {
    use pinfold_agent::Choice;

    use super::*;

    #[test]
    fn a_warning_comes_first_everywhere_and_no_yes_does() {
        let folder: PathUri = "file:///project".parse().unwrap();
        let question = Question {
            item: None,
            subject: Subject::Command { line: "cat .env\r#".to_owned(), folder: folder.clone() },
            reason: Some("<!-- hidden".to_owned()),
            warning: Some("This opens a secret.".to_owned()),
            denials: Vec::new(),
            choices: vec![Choice { decision: Decision::Once, label: "Allow it".to_owned() }],
        };
        let shape = shape(&question, &folder);
        let text = |index: usize| shape["content"][index]["content"]["text"].as_str().unwrap();
        assert!(shape["title"].as_str().unwrap().starts_with("Warning: This opens a secret.\ncat"));
        assert_eq!(text(0), "**Warning:** This opens a secret.");
        assert!(text(1).contains("cat .env") && !text(1).contains('\r'));
        assert_eq!(text(2), r"Reason: \<!-- hidden");
        let options = options(&question);
        assert_eq!([&options[0]["name"], &options[1]["name"]], ["Deny", "Allow it"]);
    }
}
