//! The threads that are loaded, and the list of the workspace's stored ones.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use pinfold_agent::threads::{Place, Store};
use pinfold_agent::transcript::Transcript;
use pinfold_agent::{Detail, Event, Item, Launch, Origin, Setup, Thread};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use super::choices::Menu;
use super::{Answer, Refusal, Server, lock};
use crate::threads::{MAX_TURNS, Table, blocking, close};

/// Beyond these, an idle thread is closed for each that is opened.
const KEPT_THREADS: usize = 8;
const MAX_THREADS: usize = 64;
const MAX_LISTED: usize = 5000;

pub(super) struct Threads {
    pub menu: Menu,
    store: Store,
    place: Place,
    workspace: String,
    pub loaded: Table<Loaded>,
    /// Held while a thread loads, so that two pages do not load it twice.
    loads: tokio::sync::Mutex<u64>,
    /// Counts the changes to the list, and wakes its readers at any change at all.
    pub news: watch::Sender<u64>,
}

pub(super) struct Loaded {
    pub id: String,
    /// Tells this loading of the thread from any other.
    pub load: u64,
    pub thread: Thread,
    pub transcript: Mutex<Transcript>,
    pub last_seen: Mutex<Instant>,
    is_new: bool,
    /// Whether it has had a turn since it was loaded.
    is_used: AtomicBool,
}

impl From<Loaded> for Thread {
    fn from(loaded: Loaded) -> Self {
        loaded.thread
    }
}

impl Loaded {
    fn is_blank(&self) -> bool {
        self.is_new && !self.is_used.load(Relaxed)
    }

    /// A blank thread is not stored, so its draft belongs to whichever is new next.
    fn draft_owner(&self) -> Option<String> {
        (!self.is_blank()).then(|| self.id.clone())
    }
}

impl Server {
    pub(super) async fn load(self: &Arc<Self>, origin: Origin) -> Result<Arc<Loaded>, Refusal> {
        let threads = &self.threads;
        let mut loads = threads.loads.lock().await;
        let known = match &origin {
            Origin::New => threads.loaded.all().into_iter().find(|it| it.is_blank()),
            Origin::Resume(id) => threads.get(id),
            Origin::Fork(_) => None,
        };
        match known {
            // A new thread must not come with the full access that was picked for a blank one.
            Some(blank) if origin == Origin::New && threads.menu.is_changed(&blank.id).await => {
                threads.close(blank).await;
            }
            Some(known) => return Ok(known),
            None => {}
        }
        threads.make_room().await?;

        let (store, is_new) = (threads.store.clone(), origin == Origin::New);
        let launch = threads.menu.launch_for(&origin).await;
        let reading = launch.clone();
        let setup = Setup { origin, ..blocking(move || Ok(reading.setup())).await?? };
        let mut notices = setup.choices.settings.warnings.clone();
        if !lock(&self.images).is_empty() {
            notices.push("What you attached with -i goes with your first message.".to_owned());
        }
        let (thread, events) = Thread::start(setup).await?;
        let id = thread.info().id;
        threads.menu.keep(&id, launch).await;
        let stored = (!is_new).then(|| id.clone());
        let read = move || Ok(stored.map(|id| store.turns(&id, MAX_TURNS)).transpose()?);
        let mut transcript = Transcript::of(blocking(read).await?.unwrap_or_default());
        notices.into_iter().for_each(|notice| transcript.apply(Event::Notice(notice)));

        *loads += 1;
        let loaded = Arc::new(Loaded {
            id: id.clone(),
            load: *loads,
            thread,
            transcript: transcript.into(),
            last_seen: Instant::now().into(),
            is_new,
            is_used: false.into(),
        });
        threads.loaded.insert(id, Arc::clone(&loaded));
        tokio::spawn(Arc::clone(self).follow(Arc::downgrade(&loaded), events));
        threads.announce(true);
        Ok(loaded)
    }

    async fn follow(self: Arc<Self>, loaded: Weak<Loaded>, mut events: mpsc::Receiver<Event>) {
        while let Some(event) = events.recv().await
            && let Some(loaded) = loaded.upgrade()
        {
            let shows_in_list = matches!(
                event,
                Event::TurnStarted(_)
                    | Event::TurnEnded { .. }
                    | Event::ApprovalAsked { .. }
                    | Event::ApprovalSettled { .. }
                    | Event::ItemCompleted(Item { detail: Detail::User { .. }, .. })
            );
            let asks = matches!(event, Event::ApprovalAsked { .. });
            lock(&loaded.transcript).apply(event);
            if asks && self.audience.has_left() {
                loaded.deny_unseen_questions();
            }
            self.threads.announce(shows_in_list);
        }
    }
}

impl Threads {
    pub fn new(launch: Launch) -> Result<Self, Refusal> {
        let settings = launch.settings()?;
        let (store, place) = (Store::new(settings.home.as_deref())?, launch.place(&settings));
        let workspace = settings.workspace.display().to_string();
        let (loaded, loads) = (Table::new(), Default::default());
        let menu = Menu::new(launch, &settings);
        Ok(Self { menu, store, place, workspace, loaded, loads, news: watch::Sender::new(1) })
    }

    pub fn get(&self, id: &str) -> Option<Arc<Loaded>> {
        self.loaded.get(id).ok()
    }

    pub fn announce(&self, list_changed: bool) {
        self.news.send_modify(|revision| *revision += u64::from(list_changed));
    }

    /// The newest `count`, each with what it is doing.
    pub async fn list(&self, count: usize) -> Answer {
        let (store, place) = (self.store.clone(), self.place.clone());
        let (total, newest) = blocking(move || {
            let all = store.list(Some(&[place]))?;
            Ok((all.len(), Vec::from_iter(all.take(count.min(MAX_LISTED)))))
        })
        .await?;
        let state = |loaded: Arc<Loaded>| match &*lock(&loaded.transcript) {
            transcript if !transcript.questions.is_empty() => "asking",
            transcript if transcript.is_working => "working",
            _ => "idle",
        };
        let threads = newest.iter().map(|it| {
            let state = self.get(&it.id).map_or("idle", state);
            json!({ "id": it.id, "title": it.preview, "updated": it.updated, "state": state })
        });
        Ok(json!({
            "workspace": self.workspace, "threads": threads.collect::<Value>(),
            "more": total.min(MAX_LISTED) > newest.len(),
        }))
    }

    pub async fn draft(&self, loaded: &Loaded) -> Result<String, Refusal> {
        let (store, place, owner) = (self.store.clone(), self.place.clone(), loaded.draft_owner());
        Ok(blocking(move || Ok(store.draft(&place, owner.as_deref()))).await?)
    }

    pub async fn keep_draft(&self, loaded: &Loaded, text: String) -> Result<(), Refusal> {
        self.write_draft(loaded.draft_owner(), text).await
    }

    /// A turn has begun. If it is the first, the next new thread starts with no draft.
    pub async fn note_use(&self, loaded: &Loaded, takes_draft: bool) {
        if !loaded.is_used.swap(true, Relaxed) && loaded.is_new {
            if !takes_draft {
                _ = self.keep_draft(loaded, self.store.draft(&self.place, None)).await;
            }
            _ = self.write_draft(None, String::new()).await;
        }
    }

    async fn write_draft(&self, owner: Option<String>, text: String) -> Result<(), Refusal> {
        let (store, place) = (self.store.clone(), self.place.clone());
        Ok(blocking(move || Ok(store.keep_draft(&place, owner.as_deref(), &text)?)).await?)
    }

    /// Threads that were only looked at go first, since they hold no grants.
    async fn make_room(&self) -> Result<(), Refusal> {
        let all = self.loaded.all();
        let count = all.len();
        let idle = all.into_iter().filter(|it| !it.is_blank() && !lock(&it.transcript).is_busy());
        match idle.min_by_key(|it| (it.is_used.load(Relaxed), *lock(&it.last_seen))) {
            Some(spare) if count >= KEPT_THREADS => self.close(spare).await,
            None if count >= MAX_THREADS => {
                return Err(format!("{MAX_THREADS} threads are at work; stop one first").into());
            }
            _ => {}
        }
        Ok(())
    }

    pub async fn close(&self, loaded: Arc<Loaded>) {
        self.loaded.remove(&loaded.id);
        close(loaded).await;
        self.announce(true);
    }
}
