//! The agent's questions, as requests to the client, and its answers.

use pinfold_agent::{ApprovalId, Choice, Decision, Question, Request, Subject};
use serde_json::{Value, json};

use super::events::{Relay, now_ms};
use super::{Server, items};

const COMMAND: &str = "item/commandExecution/requestApproval";
const FILE_CHANGE: &str = "item/fileChange/requestApproval";
const FORM: &str = "mcpServer/elicitation/request";

impl Relay {
    pub(super) async fn ask(&mut self, server: &Server, approval: ApprovalId, question: Question) {
        let Question { item, subject, reason, warning, denials, choices } = question;
        if !self.status().has_user {
            let why = "A request for approval was denied, since pinfold has no automatic reviewer. \
                       Set approvalsReviewer to \"user\" to be asked.";
            server.warn(&self.thread, why).await;
            return server.decide(&self.thread, approval, Decision::Deny);
        }
        // Clients show only `reason`, so it says what a yes would allow.
        let explained = denials.iter().map(ToString::to_string);
        let offer = choices.first().map(|choice| format!("Accepting means: {}.", choice.label));
        let more = lasting(&choices).map(|choice| format!("For the session: {}.", choice.label));
        let lines = warning.into_iter().chain(reason).chain(explained).chain(offer).chain(more);
        let reason = Vec::from_iter(lines).join("\n");
        let id = request_id(&self.thread, approval);
        let mut params = self.addressed(json!({
            "itemId": item.map_or_else(|| id.clone(), |item| item.to_string()),
            "startedAtMs": now_ms(), "reason": reason,
        }));
        let form = |params: &mut Value, server: &str, message: String| {
            (params["serverName"], params["mode"]) = (server.into(), "form".into());
            params["message"] = format!("{message}\n{reason}").into();
            params["requestedSchema"] = json!({ "type": "object", "properties": {} });
            FORM
        };
        let method = match subject {
            Subject::Command { line, folder } => {
                (params["command"], params["cwd"]) = (line.into(), folder.to_string().into());
                COMMAND
            }
            Subject::Connection(target) => {
                params["networkApprovalContext"] = json!({ "host": target, "protocol": "https" });
                COMMAND
            }
            Subject::Patch(patch, findings) => {
                if let Some(item) = item {
                    let mut shape =
                        items::file_change(&patch, &findings, &self.folder, "inProgress");
                    shape["id"] = item.to_string().into();
                    self.open_item(server, item, shape).await;
                }
                FILE_CHANGE
            }
            Subject::Read(path) => {
                form(&mut params, "pinfold", format!("Show {path} to the model?"))
            }
            Subject::Tool { server, tool, arguments } => {
                form(&mut params, &server, format!("Call {tool} with {arguments}?"))
            }
        };
        self.status().questions.insert(approval, choices);
        server.outgoing.ask(id.into(), method, params).await;
    }

    pub(super) async fn settle(&self, server: &Server, approval: ApprovalId) {
        if self.status().questions.remove(&approval).is_some() {
            let id = request_id(&self.thread, approval);
            let params = json!({ "threadId": self.thread, "requestId": id });
            server.notify("serverRequest/resolved", params).await;
        }
    }
}

/// The narrowest yes, for the whole thread. One that comes further down opens something else.
fn lasting(choices: &[Choice]) -> Option<&Choice> {
    choices.get(1).filter(|choice| choice.decision == Decision::ForThread)
}

impl Server {
    /// An error, and any answer that is not understood, is a no.
    pub(super) fn take_decision(&self, id: &Value, answer: Option<Value>) {
        let Some((thread, number)) = id.as_str().and_then(|id| id.split_once('/')) else { return };
        let (Ok(loaded), Ok(approval)) = (self.loaded.get(thread), number.parse().map(ApprovalId))
        else {
            return;
        };
        let choices = loaded.status().questions.get(&approval).cloned().unwrap_or_default();
        let narrowest = choices.first().map_or(Decision::Deny, |choice| choice.decision);
        let lasts = lasting(&choices).is_some();
        let answer = answer.unwrap_or_default();
        let word = answer["decision"].as_str().or(answer["action"].as_str());
        let decision = match word {
            Some("acceptForSession") if lasts => Decision::ForThread,
            Some("accept" | "acceptForSession") => narrowest,
            _ => Decision::Deny,
        };
        self.decide(thread, approval, decision);
        if word == Some("cancel") && !choices.is_empty() {
            _ = loaded.thread.send(Request::Interrupt);
        }
    }

    /// A question that has lapsed meanwhile needs no answer.
    fn decide(&self, thread: &str, approval: ApprovalId, decision: Decision) {
        _ = self
            .loaded
            .get(thread)
            .map(|it| it.thread.send(Request::Answer { approval, decision }));
    }
}

fn request_id(thread: &str, approval: ApprovalId) -> String {
    format!("{thread}/{}", approval.0)
}
