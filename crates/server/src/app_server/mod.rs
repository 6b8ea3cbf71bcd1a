//! Codex CLI's app-server protocol on stdio.
//!
//! Each request runs as a task of its own, and so does each thread's `events::Relay`.

mod approvals;
mod events;
mod items;
mod overrides;
mod threads;
mod turns;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use pinfold_agent::{Launch, Thread};
use pinfold_rpc::{BUSY, Error, INVALID_REQUEST, Message, Outgoing, parameters};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use self::threads::Loaded;

const MAX_REQUESTS_AT_ONCE: usize = 256;
/// How long the threads get to end their commands and finish their records.
const CLOSING_TIME: Duration = Duration::from_secs(5);

type Answer = Result<Value, Error>;

struct Server {
    /// The flags that the server was started with, which each thread's overrides go on top of.
    launch: Launch,
    outgoing: Outgoing,
    /// Set by `initialize`: the notifications that the client does not want.
    unwanted: OnceLock<Vec<String>>,
    loaded: Mutex<HashMap<String, Arc<Loaded>>>,
}

/// Returns when the client has gone, and every thread has ended.
pub async fn serve(launch: Launch) -> io::Result<()> {
    let (mut incoming, outgoing) = pinfold_rpc::stdio()?;
    let (unwanted, loaded) = Default::default();
    let server = Arc::new(Server { launch, outgoing, unwanted, loaded });
    let mut requests = JoinSet::new();
    while let Some(message) = incoming.next().await {
        while requests.try_join_next().is_some() {}
        match message {
            Message::Request { id, .. } if requests.len() >= MAX_REQUESTS_AT_ONCE => {
                let error = Error::new(BUSY, "too many requests are open; await their answers");
                server.outgoing.answer(id, Err(error)).await;
            }
            Message::Request { id, method, params } => {
                // A client that does not read holds up its own requests here, so none piles up.
                server.outgoing.ready().await;
                requests.spawn(Arc::clone(&server).answer(id, method, params));
            }
            Message::Response { id, result } => server.take_decision(&id, result.ok()),
            Message::Notification { .. } => {}
        }
    }
    let closing = async {
        // A script may close its end right after its last request.
        requests.join_all().await;
        let loaded = std::mem::take(&mut *server.loaded());
        let threads = loaded.into_values().filter_map(Arc::into_inner).map(|it| it.thread);
        join_all(threads.map(Thread::close)).await;
    };
    _ = tokio::time::timeout(CLOSING_TIME, closing).await;
    drop(server);
    incoming.close().await;
    Ok(())
}

impl Server {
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
        let choices = self.launch.choices().map_err(refused)?;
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

    fn loaded(&self) -> std::sync::MutexGuard<'_, HashMap<String, Arc<Loaded>>> {
        self.loaded.lock().expect("no holder panics")
    }

    fn thread(&self, id: &str) -> Result<Arc<Loaded>, Error> {
        self.loaded().get(id).cloned().ok_or_else(|| {
            refused(format_args!("the thread {id:.64} is not loaded; start or resume it first"))
        })
    }
}

/// The request is well formed, and cannot be carried out.
fn refused(why: impl ToString) -> Error {
    Error::new(INVALID_REQUEST, why.to_string())
}
