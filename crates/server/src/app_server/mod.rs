//! Codex CLI's app-server protocol on stdio.
//!
//! Each request runs as a task of its own, and so does each thread's `events::Relay`.

mod approvals;
mod events;
mod items;
mod overrides;
mod threads;
mod turns;

use std::io;
use std::sync::{Arc, OnceLock};

use pinfold_agent::Launch;
use pinfold_rpc::{Error, Outgoing, parameters};
use serde::Deserialize;
use serde_json::{Value, json};

use self::threads::Loaded;
use crate::connection::{self, Answer, Protocol, refused};
use crate::threads::{Table, blocking};

struct Server {
    /// The flags that the server was started with, which each thread's overrides go on top of.
    launch: Launch,
    outgoing: Outgoing,
    /// Set by `initialize`: the notifications that the client does not want.
    unwanted: OnceLock<Vec<String>>,
    loaded: Table<Loaded>,
}

/// Returns when the client has gone, and every thread has ended.
pub async fn serve(launch: Launch) -> io::Result<()> {
    let (unwanted, loaded) = (OnceLock::new(), Table::new());
    connection::serve(|outgoing| Server { launch, outgoing, unwanted, loaded }).await
}

impl Protocol for Server {
    async fn answer(self: Arc<Self>, id: Value, method: String, params: Value) {
        let answer = match method.as_str() {
            "initialize" => self.initialize(params),
            _ if self.unwanted.get().is_none() => Err(refused("send `initialize` first")),
            "thread/start" | "thread/resume" | "thread/fork" => {
                return self.open_thread(id, &method, params).await;
            }
            "thread/list" => self.list_threads(params).await,
            "thread/read" => self.read_thread(params).await,
            "thread/unsubscribe" => self.unload_thread(params).await,
            "thread/compact/start" => self.compact(params),
            "turn/start" => self.start_turn(params).await,
            "turn/steer" => self.steer(params),
            "turn/interrupt" => self.interrupt(params),
            "model/list" => self.list_models().await,
            _ => Err(Error::no_method(&method)),
        };
        self.outgoing.answer(id, answer).await;
    }

    fn take_response(&self, id: &Value, result: Option<Value>) {
        self.take_decision(id, result);
    }

    async fn close(&self) {
        self.loaded.close_all().await;
    }
}

impl Server {
    fn initialize(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        struct Params {
            capabilities: Option<Capabilities>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Capabilities {
            opt_out_notification_methods: Option<Vec<String>>,
        }
        let Params { capabilities } = parameters(params)?;
        let unwanted = capabilities.and_then(|it| it.opt_out_notification_methods);
        self.unwanted
            .set(unwanted.unwrap_or_default())
            .map_err(|_| refused("already initialized"))?;
        Ok(json!({
            "userAgent": concat!("pinfold/", env!("CARGO_PKG_VERSION")),
            "codexHome": pinfold_policy::pinfold_home().unwrap_or_default().to_string_lossy(),
            "platformFamily": std::env::consts::FAMILY,
            "platformOs": std::env::consts::OS,
        }))
    }

    /// The configured model first. A provider that lists none still has that one.
    async fn list_models(&self) -> Answer {
        let launch = self.launch.clone();
        let choices = blocking(move || Ok(launch.choices()?)).await?;
        let mut names = pinfold_model::list_models(&choices.provider).await.unwrap_or_default();
        names.retain(|name| *name != choices.model);
        let efforts =
            ["low", "medium", "high"].map(|it| json!({ "reasoningEffort": it, "description": "" }));
        let effort = choices.settings.model.reasoning_effort.as_deref().unwrap_or("medium");
        let listed = [&choices.model].into_iter().chain(&names).map(|name| {
            json!({
                "id": name, "model": name, "displayName": name,
                "description": choices.provider.name, "hidden": false,
                "isDefault": *name == choices.model,
                "defaultReasoningEffort": effort, "supportedReasoningEfforts": efforts,
            })
        });
        Ok(json!({ "data": listed.collect::<Value>(), "nextCursor": null }))
    }

    async fn notify(&self, method: &str, params: Value) {
        if !self.unwanted.get().into_iter().flatten().any(|unwanted| unwanted == method) {
            self.outgoing.notify(method, params).await;
        }
    }

    async fn warn(&self, thread: &str, message: &str) {
        self.notify("warning", json!({ "threadId": thread, "message": message })).await;
    }
}
