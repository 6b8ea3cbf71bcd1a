//! The working side's connection to its front end.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{mpsc, watch};

use crate::{Detail, Event, Item, ItemId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    Idle,
    Working,
    Stopping,
}

pub(crate) struct Link {
    events: mpsc::Sender<Event>,
    activity: watch::Sender<Activity>,
    items: AtomicU64,
}

impl Link {
    pub fn new(events: mpsc::Sender<Event>, activity: watch::Sender<Activity>) -> Self {
        Self { events, activity, items: AtomicU64::new(0) }
    }

    /// Waits while the front end is behind, so a slow one holds the turn up and no queue grows.
    pub async fn emit(&self, event: Event) {
        // A front end that has gone is noticed by `interrupted`.
        let _ = self.events.send(event).await;
    }

    /// As [`Self::emit`], from a thread that is not the runtime's own.
    pub fn emit_blocking(&self, event: Event) {
        let _ = self.events.blocking_send(event);
    }

    pub fn new_id(&self) -> ItemId {
        ItemId(self.items.fetch_add(1, Ordering::Relaxed))
    }

    /// Reports an item that took no time.
    pub async fn complete(&self, detail: Detail) {
        self.emit(Event::ItemCompleted(Item { id: self.new_id(), detail })).await;
    }

    pub fn is_interrupted(&self) -> bool {
        *self.activity.borrow() == Activity::Stopping || self.events.is_closed()
    }

    /// Returns once the turn is to stop: on request, or because nobody is listening any more.
    pub async fn interrupted(&self) {
        let mut activity = self.activity.subscribe();
        tokio::select! {
            _ = activity.wait_for(|activity| *activity == Activity::Stopping) => {}
            () = self.events.closed() => {}
        }
    }

    pub fn become_idle(&self) {
        self.activity.send_replace(Activity::Idle);
    }
}
