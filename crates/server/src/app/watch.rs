//! The long poll that keeps a page up to date, and by which the server knows that one is there.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pinfold_agent::{Decision, Event, Request};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use super::threads::Loaded;
use super::{Answer, Server, lock, shapes};

const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// What the page shows, and how much of it. Every count of changes starts at 1, so 0 is nothing.
#[derive(Deserialize)]
pub(super) struct Seen {
    list: u64,
    listed: usize,
    thread: Option<String>,
    load: u64,
    revision: u64,
    /// How many of the last rows a page wants that has none yet.
    rows: usize,
}

#[derive(Default)]
pub(super) struct Audience {
    watches: watch::Sender<usize>,
    has_left: AtomicBool,
}

/// Counts a watch until it is answered or its connection closes.
struct Present<'a>(&'a Audience);

impl Audience {
    pub fn has_left(&self) -> bool {
        self.has_left.load(Relaxed)
    }

    fn enter(&self) -> Present<'_> {
        self.has_left.store(false, Relaxed);
        self.watches.send_modify(|count| *count += 1);
        Present(self)
    }
}

impl Drop for Present<'_> {
    fn drop(&mut self) {
        self.0.watches.send_modify(|count| *count -= 1);
    }
}

impl Server {
    /// Waits until something differs from what the page has seen, and answers with that.
    pub(super) async fn watch(&self, seen: Seen) -> Answer {
        let _present = self.audience.enter();
        let loaded = || self.threads.get(seen.thread.as_deref()?);
        let position = |it: &Loaded| (it.load, lock(&it.transcript).revision());
        let differs = |list: &u64| {
            let now = loaded().as_deref().map(position).unwrap_or_default();
            *list != seen.list || now != (seen.load, seen.revision)
        };
        _ = timeout(LONGEST_WAIT, self.threads.news.subscribe().wait_for(differs)).await;

        let revision = *self.threads.news.borrow();
        let list = if revision == seen.list {
            Value::Null
        } else {
            self.threads.list(seen.listed).await?
        };
        let view = loaded().map(|loaded| {
            *lock(&loaded.last_seen) = Instant::now();
            let since = if loaded.load == seen.load { seen.revision } else { 0 };
            shapes::view(&loaded, since, seen.rows)
        });
        Ok(json!({ "listRevision": revision, "list": list, "view": view }))
    }

    /// Never returns.
    pub(super) async fn deny_while_nobody_watches(&self, patience: Duration) {
        let mut watches = self.audience.watches.subscribe();
        loop {
            let is_empty = *watches.borrow_and_update() == 0;
            if is_empty {
                if timeout(patience, watches.changed()).await.is_ok() {
                    continue;
                }
                self.audience.has_left.store(true, Relaxed);
                self.threads.loaded.all().iter().for_each(|loaded| loaded.deny_unseen_questions());
            }
            _ = watches.changed().await;
        }
    }
}

impl Loaded {
    pub(super) fn deny_unseen_questions(&self) {
        let mut transcript = lock(&self.transcript);
        for approval in Vec::from_iter(transcript.questions.keys().copied()) {
            if self.thread.send(Request::Answer { approval, decision: Decision::Deny }).is_ok() {
                let why = "No page was open to answer a question, so it was denied.";
                transcript.apply(Event::Notice(why.to_owned()));
            }
        }
    }
}
