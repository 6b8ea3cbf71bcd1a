//! One thread's servers. Each has a task that starts it, follows its tools and ends it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use pinfold_config::{McpServer, McpSettings};
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::client::{Client, Fault};
use crate::{Host, Output, Tool, lock};

/// Keeps a server that announces changes without end from being asked without end.
const BETWEEN_LISTINGS: Duration = Duration::from_millis(200);

/// Dropping it ends the servers. [`Servers::close`] waits for that.
pub struct Servers {
    all: BTreeMap<String, Arc<Server>>,
    /// Until when a turn waits for the servers that it can do without.
    grace_ends: Instant,
    closing: watch::Sender<bool>,
    tasks: Mutex<Vec<JoinHandle<()>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Disabled,
    Starting,
    Ready,
    /// With the message that the user was given.
    Failed(String),
}

#[derive(Clone, Debug)]
pub struct Status {
    pub name: String,
    pub state: State,
    pub tools: Vec<Arc<Tool>>,
}

struct Server {
    name: String,
    config: McpServer,
    client: OnceLock<Client>,
    state: watch::Sender<State>,
    /// They outlast a failure, so that the start of each request stays the same.
    tools: Mutex<Vec<Arc<Tool>>>,
    was_called_late: AtomicBool,
    notices: mpsc::Sender<String>,
}

impl Servers {
    /// Returns at once, with a receiver of messages for the user.
    pub fn start(settings: McpSettings, host: &Host) -> (Self, mpsc::Receiver<String>) {
        let (notices, receiver) = mpsc::channel(1 + 3 * settings.servers.len());
        let closing = watch::Sender::new(false);
        let (mut all, mut tasks) = (BTreeMap::new(), Vec::new());
        for (name, config) in settings.servers {
            let state = if config.options.enabled { State::Starting } else { State::Disabled };
            let server = Arc::new(Server {
                name: name.clone(),
                config,
                client: OnceLock::new(),
                state: watch::Sender::new(state),
                tools: Mutex::default(),
                was_called_late: AtomicBool::new(false),
                notices: notices.clone(),
            });
            if server.config.options.enabled {
                tasks.push(tokio::spawn(
                    Arc::clone(&server).keep(host.clone(), closing.subscribe()),
                ));
            }
            all.insert(name, server);
        }
        let grace_ends = Instant::now() + settings.startup_grace;
        (Self { all, grace_ends, closing, tasks: Mutex::new(tasks) }, receiver)
    }

    /// Waits for the servers that are starting: for a required one to the end, and for the others
    /// only in the thread's first moments. Fails if a required one has.
    pub async fn settle(&self) -> Result<(), String> {
        for server in self.all.values() {
            let mut state = server.state.subscribe();
            let started = async { _ = state.wait_for(|state| *state != State::Starting).await };
            if server.config.options.required {
                started.await;
                if let State::Failed(why) = &*server.state.borrow() {
                    return Err(format!(
                        "the turn cannot go on without a `required` server. {why}"
                    ));
                }
            } else if timeout_at(self.grace_ends, started).await.is_err()
                && !server.was_called_late.swap(true, Ordering::Relaxed)
            {
                server.tell(server.with_last_words(
                    "is still starting, so the turn goes on without its tools for now. To wait for \
                     it, set its `required = true`",
                ));
            }
        }
        Ok(())
    }

    /// Every tool, sorted by name.
    pub fn tools(&self) -> Vec<Arc<Tool>> {
        let mut tools: Vec<_> = self.all.values().flat_map(|it| lock(&it.tools).clone()).collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        tools
    }

    pub fn statuses(&self) -> Vec<Status> {
        let status = |server: &Arc<Server>| Status {
            name: server.name.clone(),
            state: server.state.borrow().clone(),
            tools: lock(&server.tools).clone(),
        };
        self.all.values().map(status).collect()
    }

    /// Calls a tool, unless `stop` comes first. The caller has seen to any approval.
    pub async fn call(
        &self,
        tool: &Tool,
        arguments: Value,
        max_bytes: usize,
        stop: impl Future<Output = ()>,
    ) -> Result<Output, String> {
        let server = self.all.get(&tool.server).ok_or("the tool is another thread's")?;
        if let State::Failed(why) = &*server.state.borrow() {
            return Err(why.clone());
        }
        let client = server.client.get().ok_or("its server has not started")?;
        match client.call(tool, arguments, server.config.options.tool_timeout, stop).await {
            Ok(result) => Ok(Output::new(result, max_bytes)),
            Err(fault) => Err(server.describe(&fault.to_string())),
        }
    }

    /// Returns when every server has ended.
    pub async fn close(&self) {
        self.closing.send_replace(true);
        let tasks = std::mem::take(&mut *lock(&self.tasks));
        futures_util::future::join_all(tasks).await;
    }
}

impl Server {
    async fn keep(self: Arc<Self>, host: Host, mut closing: watch::Receiver<bool>) {
        let transport = self.config.transport.clone();
        let opened = spawn_blocking(move || Client::open(&transport, &host)).await;
        let client = match opened.unwrap_or_else(|cause| Err(Fault::Other(cause.to_string()))) {
            Ok(client) => self.client.get_or_init(|| client),
            Err(fault) => return self.fail(&fault),
        };
        tokio::select! {
            biased;
            _ = closing.wait_for(|closing| *closing) => {}
            fault = client.ended() => self.fail(&fault),
            fault = self.follow(client) => self.fail(&fault),
        }
        client.close().await;
    }

    /// Returns only if the server cannot be used.
    async fn follow(&self, client: &Client) -> Fault {
        let patience = self.config.options.startup_timeout;
        let start = async {
            if client.greet().await? { client.list_tools().await } else { Ok(Vec::new()) }
        };
        let left_out = match timeout(patience, start).await {
            Ok(Ok(listed)) => self.offer(&listed),
            Ok(Err(fault)) => return fault,
            Err(_) => {
                let advice = "If it needs longer, raise its `startup_timeout_sec`";
                return Fault::Other(format!("was not ready after {patience:?}. {advice}"));
            }
        };
        if let Some(reason) = left_out {
            self.tell(self.describe(&format!("has a tool that is left out: {reason}")));
        }
        self.state.send_replace(State::Ready);
        loop {
            client.tools_changed().await;
            // If this fails, the old list is the best there is.
            if let Ok(Ok(listed)) = timeout(patience, client.list_tools()).await {
                self.offer(&listed);
            }
            sleep(BETWEEN_LISTINGS).await;
        }
    }

    /// Returns why a tool was left out, if one was.
    fn offer(&self, listed: &[Value]) -> Option<String> {
        let (mut tools, mut left_out) = (Vec::new(), None);
        for tool in listed.iter().filter_map(|it| Tool::new(&self.name, it, &self.config.options)) {
            match tool {
                Ok(tool) => tools.push(Arc::new(tool)),
                Err(reason) => left_out = Some(reason),
            }
        }
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        *lock(&self.tools) = tools;
        left_out
    }

    fn fail(&self, fault: &Fault) {
        let message = self.with_last_words(&fault.to_string());
        // A required server's failure is the turn's error.
        if !self.config.options.required {
            self.tell(message.clone());
        }
        self.state.send_replace(State::Failed(message));
    }

    fn tell(&self, message: String) {
        // There is room for all that a server can have to say, and nobody has to listen.
        _ = self.notices.try_send(message);
    }

    fn with_last_words(&self, what: &str) -> String {
        let words = self.client.get().map(Client::last_words).unwrap_or_default();
        self.describe(&format!("{}.{words}", what.trim_end_matches('.')))
    }

    fn describe(&self, what: &str) -> String {
        let what = self.client.get().map_or(what.into(), |it| it.without_secrets(what.into()));
        format!("The MCP server `{}` {what}", self.name)
    }
}
