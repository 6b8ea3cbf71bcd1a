//! One thread's servers, each with a task of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use pinfold_config::McpSettings;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::server::Server;
use crate::{Host, Output, Status, Tool, lock};

/// Dropping it ends the servers. [`Servers::close`] waits for that.
pub struct Servers {
    all: BTreeMap<String, Arc<Server>>,
    /// Until when a turn waits for the servers that it can do without.
    grace_ends: Instant,
    closing: watch::Sender<bool>,
    tasks: Mutex<Vec<JoinHandle<()>>>,
}

impl Servers {
    /// Returns at once, with a receiver of messages for the user.
    pub fn start(settings: McpSettings, host: &Host) -> (Self, mpsc::Receiver<String>) {
        let (notices, receiver) = mpsc::channel(1 + 3 * settings.servers.len());
        let closing = watch::Sender::new(false);
        let (mut all, mut tasks) = (BTreeMap::new(), Vec::new());
        for (name, config) in settings.servers {
            let server = Arc::new(Server::new(name.clone(), config, notices.clone()));
            tasks.push(tokio::spawn(Arc::clone(&server).keep(host.clone(), closing.subscribe())));
            all.insert(name, server);
        }
        let grace_ends = Instant::now() + settings.startup_grace;
        (Self { all, grace_ends, closing, tasks: Mutex::new(tasks) }, receiver)
    }

    /// Waits for the servers that are starting: for a required one to the end, and for the others
    /// only in the thread's first moments. Fails if a required one has.
    pub async fn settle(&self) -> Result<(), String> {
        for server in self.all.values() {
            server.settle(self.grace_ends).await?;
        }
        Ok(())
    }

    /// Every tool, sorted by name.
    pub fn tools(&self) -> Vec<Arc<Tool>> {
        let mut tools: Vec<_> = self.all.values().flat_map(|it| it.status().tools).collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        tools
    }

    pub fn statuses(&self) -> Vec<Status> {
        self.all.values().map(|server| server.status()).collect()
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
        server.call(tool, arguments, stop).await.map(|result| Output::new(result, max_bytes))
    }

    /// Returns when every server has ended.
    pub async fn close(&self) {
        self.closing.send_replace(true);
        let tasks = std::mem::take(&mut *lock(&self.tasks));
        futures_util::future::join_all(tasks).await;
    }
}
