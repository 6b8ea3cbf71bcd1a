//! One thread's events, as session updates.

use std::collections::HashMap;
use std::sync::Arc;

use pinfold_agent::{
    ApprovalId, ContextUse, Decision, Detail, Event, Item, ItemId, Outcome, PlanStep, ThreadInfo,
    threads,
};
use pinfold_paths::PathUri;
use pinfold_rpc::Error;
use serde_json::{Value, json};
use tokio::sync::mpsc::{Receiver, Sender};

use super::markdown::fenced;
use super::permissions::Asked;
use super::transcript::{MESSAGE, THOUGHT, Transcript, USER};
use super::{Answer, Server, prompt, tool_calls};

/// An update replaces a call's content, so a running command shows only the end of its output.
const LIVE_OUTPUT_BYTES: usize = 8 << 10;

pub(super) struct Source {
    pub events: Receiver<Event>,
    /// Where the prompt that began a turn waits.
    pub ended: Sender<Answer>,
    /// What came up while the session was opened.
    pub notices: Vec<String>,
}

pub(super) struct Relay {
    pub out: Transcript,
    pub folder: PathUri,
    /// The tool calls that have begun, with the end of their output.
    pub running: HashMap<ItemId, String>,
    pub asked: HashMap<ApprovalId, Asked>,
}

impl Relay {
    pub fn new(server: Arc<Server>, info: &ThreadInfo) -> Self {
        Self {
            out: Transcript::new(server, info.id.clone()),
            folder: info.place.workspace.clone(),
            running: HashMap::new(),
            asked: HashMap::new(),
        }
    }

    pub async fn replay(&mut self, turns: Result<Vec<threads::Turn>, Error>) {
        let turns = match turns {
            Ok(turns) => turns,
            Err(why) => {
                return self.out.notice(format!("No history is shown: {}.", why.message)).await;
            }
        };
        for turn in turns {
            self.out.turn = turn.id;
            for item in &turn.items {
                self.show(item).await;
            }
            if let Some(Outcome::Failed(why)) = turn.outcome {
                self.out.remark(&format!("The turn failed: {why}")).await;
            }
        }
    }

    pub async fn run(mut self, Source { mut events, ended, notices }: Source) {
        for notice in notices {
            self.out.notice(notice).await;
        }
        while let Some(event) = events.recv().await {
            if let Some(answer) = self.relay(event).await {
                _ = ended.send(answer).await;
            }
        }
        for approval in Vec::from_iter(self.asked.keys().copied()) {
            self.settle(approval, Decision::Deny).await;
        }
    }

    /// When a turn has ended, returns the answer to its prompt.
    async fn relay(&mut self, event: Event) -> Option<Answer> {
        match event {
            Event::ThreadStarted(info) => {
                for notice in info.notices {
                    self.out.notice(notice).await;
                }
            }
            Event::Changed(_) => {}
            Event::Notice(notice) => self.out.notice(notice).await,
            Event::TurnStarted(turn) => self.out.begin_turn(turn).await,
            Event::TextPreview { text, .. } => {
                self.out.stream(MESSAGE, |it| it.preview(&text)).await
            }
            Event::ReasoningPreview { text, .. } => {
                self.out.stream(THOUGHT, |it| it.preview(&text)).await;
            }
            Event::Retrying(retry) => self.out.retry(&retry).await,
            Event::CommandOutput { item, text } => self.show_output(item, &text).await,
            Event::ItemCompleted(Item { detail: Detail::Message(text), .. }) => {
                self.out.stream(MESSAGE, |it| it.complete(&text)).await;
            }
            Event::ItemCompleted(Item { detail: Detail::Reasoning(text), .. }) => {
                self.out.stream(THOUGHT, |it| it.complete(&text)).await;
            }
            // The client has both already.
            Event::ItemCompleted(Item {
                detail: Detail::User { .. } | Detail::Plan(_), ..
            }) => {}
            Event::ItemStarted(item) | Event::ItemUpdated(item) => self.show_running(&item).await,
            Event::ItemCompleted(item) => self.show(&item).await,
            Event::ApprovalAsked { approval, question } => self.ask(approval, question).await,
            Event::ApprovalSettled { approval, decision } => self.settle(approval, decision).await,
            Event::Context(ContextUse { tokens, window, .. }) => {
                self.out.end_reply().await;
                if let Some(size) = window {
                    self.out.update("usage_update", json!({ "used": tokens, "size": size })).await;
                }
            }
            Event::TurnEnded { outcome, hit_output_limit, .. } => {
                self.out.end_turn().await;
                return Some(prompt::ending(outcome, hit_output_limit));
            }
        }
        None
    }

    /// Shows a completed item whole.
    async fn show(&mut self, Item { id, detail }: &Item) {
        let name = id.to_string();
        match detail {
            Detail::User { text, images } => {
                let text = format!("{text}{}", "\n[image]".repeat(*images));
                self.out.chunk(USER, name, text.trim_start()).await;
            }
            Detail::Message(text) => self.out.chunk(MESSAGE, name, text).await,
            Detail::Reasoning(text) => self.out.chunk(THOUGHT, name, text).await,
            Detail::Restored(it) => {
                self.out.chunk(MESSAGE, name, &fenced("", &it.to_string())).await
            }
            Detail::Plan(steps) => self.show_plan(steps).await,
            _ => {}
        }
        let Some(shape) = tool_calls::of_item(detail, &self.folder) else { return };
        let kind = if self.running.remove(id).is_some() { "tool_call_update" } else { "tool_call" };
        self.out.tool_call(kind, &id.to_string(), shape).await;
    }

    async fn show_running(&mut self, Item { id, detail }: &Item) {
        if let Detail::Plan(steps) = detail {
            return self.show_plan(steps).await;
        }
        // Later updates only repeat output that has been shown.
        if !self.running.contains_key(id)
            && let Some(mut shape) = tool_calls::of_item(detail, &self.folder)
        {
            shape["status"] = "in_progress".into();
            self.running.insert(*id, String::new());
            self.out.tool_call("tool_call", &id.to_string(), shape).await;
        }
    }

    async fn show_output(&mut self, item: ItemId, more: &str) {
        let Some(output) = self.running.get_mut(&item) else { return };
        *output += more;
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(LIVE_OUTPUT_BYTES)));
        let shape = json!({ "content": [tool_calls::block(&fenced("", output))] });
        // It would take the place of the question.
        if !self.is_asked_about(item) {
            self.out.tool_call("tool_call_update", &item.to_string(), shape).await;
        }
    }

    async fn show_plan(&self, steps: &[PlanStep]) {
        let entries = steps.iter().map(|PlanStep { step, status }| {
            json!({ "content": step, "status": status, "priority": "medium" })
        });
        self.out.update("plan", json!({ "entries": Value::from_iter(entries) })).await;
    }
}
