//! The commands that outlived the call that started them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use pinfold_executor::{Executor, Progress, Result, SessionId, State, Wait};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::Tools;
use super::command_item::CommandItem;

const UNTIL_IT_ENDS: Wait = Wait { time: Duration::from_secs(3600), max_output_bytes: 40_000 };
/// How long the commands get to end when the thread closes.
const CLOSING_TIME: Duration = Duration::from_secs(3);

/// Whoever learns more about a command holds its item meanwhile, so that it completes once.
pub(super) type SharedItem = Arc<tokio::sync::Mutex<CommandItem>>;

/// Each command stays here until the model has heard of its end. Dropping this ends them all.
#[derive(Default)]
pub(super) struct Background(Mutex<HashMap<SessionId, Watched>>);

struct Watched {
    item: SharedItem,
    executor: Arc<dyn Executor>,
    completion: JoinHandle<()>,
    /// Disconnects when the thread that waits has let go of the executor.
    waiting: mpsc::Receiver<()>,
}

impl Tools {
    /// Keeps a command's item, and completes it when the command ends.
    pub(super) fn watch_in_background(&self, session: SessionId, item: CommandItem) {
        let (executor, link, id) = (self.workspace.executor(), Arc::clone(&self.link), item.id());
        // Weak, since a task that is aborted lets go of the executor only some time later.
        let approvals = Arc::downgrade(&self.approvals);
        let item = Arc::new(tokio::sync::Mutex::new(item));
        let ((tell, ended), (still_waiting, waiting)) = (oneshot::channel(), mpsc::channel());
        let watched = Arc::clone(&executor);
        // Not one of the runtime's threads, which it would wait for when it shuts down. Without
        // this one, the item completes when the model next asks.
        _ = thread::Builder::new().spawn(move || {
            _ = tell.send(await_end(watched, session));
            drop(still_waiting);
        });
        let shared = Arc::clone(&item);
        let completion = tokio::spawn(async move {
            let Ok(end) = ended.await else { return };
            if let Some(approvals) = approvals.upgrade() {
                approvals.command_ended(id).await;
            }
            let mut item = shared.lock().await;
            match end {
                Ok(progress) => {
                    item.absorb(&progress, false, &link).await;
                    item.settle(progress.state, &link).await;
                }
                Err(error) => item.fail(&error, &link).await,
            }
        });
        self.background.lock().insert(session, Watched { item, executor, completion, waiting });
    }
}

impl Background {
    pub fn item(&self, session: SessionId) -> Option<SharedItem> {
        self.lock().get(&session).map(|watched| Arc::clone(&watched.item))
    }

    pub fn forget(&self, session: SessionId) {
        self.lock().remove(&session);
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<SessionId, Watched>> {
        pinfold_process::lock(&self.0)
    }
}

fn await_end(executor: Arc<dyn Executor>, session: SessionId) -> Result<Progress> {
    loop {
        let progress = executor.peek(session, UNTIL_IT_ENDS)?;
        if !matches!(progress.state, State::Running(_)) {
            return Ok(progress);
        }
    }
}

impl Drop for Background {
    /// The threads that wait keep the executor alive, and with it every process.
    fn drop(&mut self) {
        let mut waits = Vec::new();
        for (session, Watched { executor, completion, waiting, .. }) in self.lock().drain() {
            completion.abort();
            let (still_stopping, stopping) = mpsc::channel::<()>();
            _ = thread::Builder::new().spawn(move || {
                _ = executor.stop(session);
                drop((executor, still_stopping));
            });
            waits.extend([stopping, waiting]);
        }
        let began = Instant::now();
        for wait in waits {
            _ = wait.recv_timeout(CLOSING_TIME.saturating_sub(began.elapsed()));
        }
    }
}
