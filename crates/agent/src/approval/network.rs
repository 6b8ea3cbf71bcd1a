//! The connections that the proxy holds while the user decides, in a turn or between two.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use pinfold_executor::{Executor, Held, Result};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::grants::wanted_by;
use super::loans::Once;
use super::{Approvals, Permit, question};
use crate::{Decision, Question, Subject};

const LONG_WAIT: Duration = Duration::from_secs(3600);
const INTERRUPT_AGAIN_AFTER: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Watcher {
    running: Mutex<Option<Running>>,
    /// How often a question about a connection has been opened or closed.
    moves: AtomicU64,
}

struct Running {
    answering: JoinHandle<()>,
    /// Closes when the thread that waits has let go of the executor.
    waiting: mpsc::Receiver<()>,
}

impl Approvals {
    /// Has the proxy hold connections from now on, if there is somebody to ask.
    pub async fn watch_connections(self: &Arc<Self>) -> Result<()> {
        let mut running = self.watcher.running.lock().await;
        if running.is_some() || !self.can_ask() || !self.workspace.place().has_proxy {
            return Ok(());
        }
        let first =
            self.workspace.query(|executor, _| executor.next_held_connection(Duration::ZERO));
        let first = first.await?;
        let ((tell, mut held), (still_waiting, waiting)) = (mpsc::channel(1), mpsc::channel(1));
        let executor = self.workspace.executor();
        // Not one of the runtime's threads, which it would wait for when it shuts down. Without
        // this one, a connection is refused and its denial is asked about.
        _ = thread::Builder::new().spawn(move || {
            pass_on(executor, first, &tell);
            drop(still_waiting);
        });
        let approvals = Arc::clone(self);
        let answering = tokio::spawn(async move {
            while let Some(Held { id, denial }) = held.recv().await {
                let question = question(None, Subject::Connection(denial.target.clone()), None);
                let allow =
                    approvals.connection(Question { denials: vec![denial], ..question }).await;
                let allow = allow.unwrap_or(false);
                _ = approvals.workspace.query(move |it, _| it.answer_connection(id, allow)).await;
            }
        });
        *running = Some(Running { answering, waiting });
        Ok(())
    }

    async fn connection(&self, question: Question) -> Result<bool> {
        let _alone = self.one_at_a_time.lock().await;
        let wanted: Vec<_> = question.denials.iter().map(wanted_by).collect();
        let mut permit = Permit { grants: self.state().passing.clone(), ..Permit::default() };
        let offers = self.offers(&permit, wanted).await?;
        if offers.list.is_empty() {
            return Ok(offers.barred.is_empty());
        }
        let is_declined = offers.grants().iter().any(|grant| self.state().declined.contains(grant));
        if is_declined || !self.can_ask() {
            return Ok(false);
        }
        self.watcher.moves.fetch_add(1, Ordering::Relaxed);
        // One download is many connections.
        let answer = self.offer(question, &offers, Once::Connection, &mut permit).await;
        self.watcher.moves.fetch_add(1, Ordering::Relaxed);
        if answer == Ok(Decision::Once) {
            self.state().passing.extend(offers.grants());
        }
        Ok(answer? != Decision::Deny)
    }

    /// Marks the start of a wait for a command.
    pub fn connections_so_far(&self) -> u64 {
        self.watcher.moves.load(Ordering::Relaxed) & !1
    }

    /// Whether the user was asked about a connection since the mark. Returns once they have answered.
    pub async fn was_held_since(&self, mark: u64) -> bool {
        let was_held = self.watcher.moves.load(Ordering::Relaxed) != mark;
        if was_held {
            drop(self.one_at_a_time.lock().await);
        }
        was_held
    }

    /// Lets go of the executor, whose processes end only when everyone has.
    pub async fn close(&self) {
        let running = self.watcher.running.lock().await.take();
        let Some(Running { answering, mut waiting }) = running else { return };
        answering.abort();
        _ = answering.await;
        // An interrupt misses a wait that is only just starting, so it is repeated.
        while self.workspace.query(|executor, _| executor.interrupt()).await.is_ok()
            && timeout(INTERRUPT_AGAIN_AFTER, waiting.recv()).await.is_err()
        {}
    }
}

fn pass_on(executor: Arc<dyn Executor>, mut next: Option<Held>, tell: &mpsc::Sender<Held>) {
    while next.is_none_or(|held| tell.blocking_send(held).is_ok()) && !tell.is_closed() {
        let Ok(held) = executor.next_held_connection(LONG_WAIT) else { return };
        next = held;
    }
}
