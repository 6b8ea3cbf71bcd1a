//! One thread's events, as notifications.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use pinfold_agent::{
    ApprovalId, Choice, Detail, Event, Item, ItemId, Outcome, StepStatus, ThreadInfo, TurnId,
};
use pinfold_paths::PathUri;
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;

use super::{Server, items};

/// What the thread is doing, as far as the client has been told.
pub(super) struct Status {
    pub turn: Option<TurnId>,
    pub has_user: bool,
    pub questions: HashMap<ApprovalId, Vec<Choice>>,
}

impl Status {
    pub fn new(has_user: bool) -> Self {
        Self { turn: None, has_user, questions: HashMap::new() }
    }

    pub fn shape(&self) -> Value {
        match (self.turn, self.questions.is_empty()) {
            (None, true) => json!({ "type": "idle" }),
            (Some(_), true) => json!({ "type": "active", "activeFlags": [] }),
            (_, false) => json!({ "type": "active", "activeFlags": ["waitingOnApproval"] }),
        }
    }
}

pub(super) struct Relay {
    pub thread: String,
    pub folder: PathUri,
    events: Receiver<Event>,
    status: Arc<Mutex<Status>>,
    warnings: Vec<String>,
    /// The running turn, or else the last.
    turn: TurnId,
    /// The items that have started. One that is only previewed so far has its empty form.
    open: BTreeMap<ItemId, Option<Detail>>,
}

impl Relay {
    pub fn new(
        info: &ThreadInfo,
        events: Receiver<Event>,
        status: Arc<Mutex<Status>>,
        warnings: Vec<String>,
    ) -> Self {
        let (thread, folder) = (info.id.clone(), info.place.workspace.clone());
        Self { thread, folder, events, status, warnings, turn: TurnId(0), open: BTreeMap::new() }
    }

    pub async fn run(mut self, server: Arc<Server>) {
        while let Some(event) = self.events.recv().await {
            let before = self.status().shape();
            self.relay(&server, event).await;
            let status = self.status().shape();
            if status != before {
                let params = json!({ "threadId": self.thread, "status": status });
                server.notify("thread/status/changed", params).await;
            }
        }
    }

    async fn relay(&mut self, server: &Server, event: Event) {
        match event {
            Event::ThreadStarted(info) => {
                for warning in mem::take(&mut self.warnings).iter().chain(&info.notices) {
                    server.warn(&self.thread, warning).await;
                }
            }
            Event::Changed(_) => {}
            Event::Notice(notice) => server.warn(&self.thread, &notice).await,
            Event::TurnStarted(turn) => {
                self.turn = turn;
                self.status().turn = Some(turn);
                self.tell_turn(server, "turn/started", None).await;
            }
            Event::TextPreview { item, text } => {
                self.preview(server, item, Detail::Message).await;
                let delta = json!({ "itemId": item.to_string(), "delta": text });
                self.tell(server, "item/agentMessage/delta", delta).await;
            }
            Event::ReasoningPreview { item, text } => {
                self.preview(server, item, Detail::Reasoning).await;
                let delta = json!({ "itemId": item.to_string(), "delta": text, "summaryIndex": 0 });
                self.tell(server, "item/reasoning/summaryTextDelta", delta).await;
            }
            Event::CommandOutput { item, text } => {
                let delta = json!({ "itemId": item.to_string(), "delta": text });
                self.tell(server, "item/commandExecution/outputDelta", delta).await;
            }
            Event::Retrying(retry) => {
                self.void_previews(server).await;
                self.tell_error(server, &retry.to_string(), true).await;
            }
            Event::ItemStarted(Item { detail: Detail::Plan(steps), .. })
            | Event::ItemUpdated(Item { detail: Detail::Plan(steps), .. }) => {
                let plan = steps.iter().map(|it| {
                    let status = match it.status {
                        StepStatus::Pending => "pending",
                        StepStatus::InProgress => "inProgress",
                        StepStatus::Completed => "completed",
                    };
                    json!({ "step": it.step, "status": status })
                });
                self.tell(server, "turn/plan/updated", json!({ "plan": Value::from_iter(plan) }))
                    .await;
            }
            Event::ItemStarted(item) | Event::ItemUpdated(item) => self.start(server, &item).await,
            Event::ItemCompleted(item) => self.complete(server, &item).await,
            Event::ApprovalAsked { approval, question } => {
                self.ask(server, approval, question).await
            }
            Event::ApprovalSettled { approval, .. } => self.settle(server, approval).await,
            Event::Context(context) => {
                let usage = json!({
                    "last": items::usage(context.last), "total": items::usage(context.total),
                    "modelContextWindow": context.window,
                });
                self.tell(server, "thread/tokenUsage/updated", json!({ "tokenUsage": usage }))
                    .await;
            }
            Event::TurnEnded { outcome, .. } => {
                self.void_previews(server).await;
                if let Outcome::Failed(message) = &outcome {
                    self.tell_error(server, message, false).await;
                }
                self.status().turn = None;
                self.tell_turn(server, "turn/completed", Some(&outcome)).await;
            }
        }
    }

    async fn preview(&mut self, server: &Server, id: ItemId, kind: fn(String) -> Detail) {
        let detail = kind(String::new());
        self.start(server, &Item { id, detail: detail.clone() }).await;
        self.open.insert(id, Some(detail));
    }

    /// The protocol cannot take an item back, so it completes empty.
    async fn void_previews(&mut self, server: &Server) {
        let previews =
            self.open.iter().filter_map(|(id, it)| Some(Item { id: *id, detail: it.clone()? }));
        for item in Vec::from_iter(previews) {
            self.complete(server, &item).await;
        }
    }

    async fn start(&mut self, server: &Server, item: &Item) {
        if !self.open.contains_key(&item.id)
            && let Some(shape) = items::item(item, &self.folder)
        {
            self.open_item(server, item.id, shape).await;
        }
    }

    pub async fn open_item(&mut self, server: &Server, id: ItemId, shape: Value) {
        if self.open.insert(id, None).is_none() {
            self.tell(server, "item/started", json!({ "item": shape, "startedAtMs": now_ms() }))
                .await;
        }
    }

    /// In the protocol every item starts, also one that takes no time.
    async fn complete(&mut self, server: &Server, item: &Item) {
        self.start(server, item).await;
        self.open.remove(&item.id);
        if let Some(shape) = items::item(item, &self.folder) {
            let params = json!({ "item": shape, "completedAtMs": now_ms() });
            self.tell(server, "item/completed", params).await;
        }
    }

    async fn tell_turn(&self, server: &Server, method: &str, outcome: Option<&Outcome>) {
        let turn = items::turn(self.turn, outcome, Vec::new());
        server.notify(method, json!({ "threadId": self.thread, "turn": turn })).await;
    }

    async fn tell_error(&self, server: &Server, message: &str, will_retry: bool) {
        let params = json!({ "error": { "message": message }, "willRetry": will_retry });
        self.tell(server, "error", params).await;
    }

    async fn tell(&self, server: &Server, method: &str, params: Value) {
        server.notify(method, self.addressed(params)).await;
    }

    pub fn addressed(&self, mut params: Value) -> Value {
        params["threadId"] = self.thread.as_str().into();
        params["turnId"] = self.turn.to_string().into();
        params
    }

    pub fn status(&self) -> MutexGuard<'_, Status> {
        pinfold_process::lock(&self.status)
    }
}

pub(super) fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
