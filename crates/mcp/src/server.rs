//! One server's life: it is started, its tools are followed, and it is ended.
//!
//! One that has worked and then ends is started again when it is next needed. So one that exits
//! whenever it is idle, or that crashes at once, costs no more than the calls that want it.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use pinfold_config::McpServer;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::client::{Client, Fault};
use crate::{Host, Tool, lock};

/// Keeps a server that announces changes without end from being asked without end.
const BETWEEN_LISTINGS: Duration = Duration::from_millis(200);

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

pub(crate) struct Server {
    name: String,
    config: McpServer,
    /// That of its latest start.
    client: Mutex<Option<Arc<Client>>>,
    state: watch::Sender<State>,
    /// They outlast a failure, so that the start of each request stays the same.
    tools: Mutex<Vec<Arc<Tool>>>,
    was_called_late: AtomicBool,
    may_start_again: AtomicBool,
    notices: mpsc::Sender<String>,
}

/// The thread's side.
impl Server {
    pub fn new(name: String, config: McpServer, notices: mpsc::Sender<String>) -> Self {
        let state = if config.options.enabled { State::Starting } else { State::Disabled };
        let (client, tools, was_called_late, may_start_again) = Default::default();
        let state = watch::Sender::new(state);
        Self { name, config, client, state, tools, was_called_late, may_start_again, notices }
    }

    pub fn status(&self) -> Status {
        let (state, tools) = (self.state.borrow().clone(), lock(&self.tools).clone());
        Status { name: self.name.clone(), state, tools }
    }

    /// Waits while it starts: to the end if it is required, and otherwise until `grace_ends`.
    pub async fn settle(&self, grace_ends: Instant) -> Result<(), String> {
        if self.config.options.required {
            let lacking = |why| format!("the turn cannot go on without a `required` server. {why}");
            return self.bring_up().await.map_err(lacking);
        }
        if timeout_at(grace_ends, self.until(|state| *state != State::Starting)).await.is_err()
            && !self.was_called_late.swap(true, Ordering::Relaxed)
        {
            self.tell(self.with_last_words(
                "is still starting, so the turn goes on without its tools for now. To wait for \
                 it, set its `required = true`",
            ));
        }
        Ok(())
    }

    /// A call that the server's end cuts off is not repeated, since it may have had its effect.
    pub async fn call(
        &self,
        tool: &Tool,
        arguments: Value,
        stop: impl Future<Output = ()>,
    ) -> Result<Value, String> {
        let mut stop = pin!(stop);
        tokio::select! {
            biased;
            up = self.bring_up() => up?,
            () = &mut stop => {
                return Err(self.describe("was still starting when the user interrupted the call"));
            }
        }
        let client = self.client().ok_or("its server has not started")?;
        let result = client.call(tool, arguments, self.config.options.tool_timeout, stop).await;
        result.map_err(|fault| self.describe(&fault.to_string()))
    }

    /// Has it started again if it may be, and waits while it starts.
    async fn bring_up(&self) -> Result<(), String> {
        if self.client().is_some_and(|client| client.ended().now_or_never().is_some()) {
            // Its task may not have noticed yet.
            self.until(|state| *state != State::Ready).await;
        }
        if self.may_start_again.swap(false, Ordering::Relaxed) {
            self.state.send_replace(State::Starting);
        }
        self.until(|state| *state != State::Starting).await;
        match &*self.state.borrow() {
            State::Failed(why) => Err(why.clone()),
            _ => Ok(()),
        }
    }

    async fn until(&self, has_come: impl FnMut(&State) -> bool) {
        _ = self.state.subscribe().wait_for(has_come).await;
    }

    fn client(&self) -> Option<Arc<Client>> {
        lock(&self.client).clone()
    }
}

/// The side of its task.
impl Server {
    pub async fn keep(self: Arc<Self>, host: Host, mut closing: watch::Receiver<bool>) {
        loop {
            tokio::select! {
                biased;
                _ = closing.wait_for(|closing| *closing) => return,
                () = self.until(|state| *state == State::Starting) => {}
            }
            self.run(host.clone(), &mut closing).await;
        }
    }

    async fn run(&self, host: Host, closing: &mut watch::Receiver<bool>) {
        let transport = self.config.transport.clone();
        lock(&self.client).take();
        let opened = spawn_blocking(move || Client::open(&transport, &host)).await;
        let client = match opened.unwrap_or_else(|cause| Err(Fault::Other(cause.to_string()))) {
            Ok(client) => Arc::clone(lock(&self.client).insert(client.into())),
            Err(fault) => return self.fail(&fault),
        };
        tokio::select! {
            biased;
            _ = closing.wait_for(|closing| *closing) => {}
            fault = client.ended() => self.fail(&fault),
            fault = self.follow(&client) => self.fail(&fault),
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
        let has_worked = *self.state.borrow() == State::Ready;
        let outlook = if has_worked { ". It starts again when it is next needed" } else { "" };
        let message = self.with_last_words(&format!("{fault}{outlook}"));
        // A required server's failure to start is the turn's error.
        if has_worked || !self.config.options.required {
            self.tell(message.clone());
        }
        self.may_start_again.store(has_worked, Ordering::Relaxed);
        self.state.send_replace(State::Failed(message));
    }

    fn tell(&self, message: String) {
        // There is room for all that one start can give rise to, and nobody has to listen.
        _ = self.notices.try_send(message);
    }

    fn with_last_words(&self, what: &str) -> String {
        let words = self.client().map(|client| client.last_words()).unwrap_or_default();
        self.describe(&format!("{}.{words}", what.trim_end_matches('.')))
    }

    fn describe(&self, what: &str) -> String {
        let what = self.client().map_or(what.into(), |it| it.without_secrets(what.into()));
        format!("The MCP server `{}` {what}", self.name)
    }
}
