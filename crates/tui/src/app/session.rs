//! The thread that is open, and how another takes its place.

use std::collections::BTreeMap;
use std::sync::Arc;

use pinfold_agent::threads::{Store, Turn as StoredTurn};
use pinfold_agent::{
    Choices, CommandRun, ContextUse, Detail, Event, ItemId, Machine, Origin, StartError, Thread,
    ThreadInfo,
};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::Receiver;
use tokio::task::{JoinSet, spawn_blocking};

use super::App;
use super::events::Turn;
use crate::picker::{Picker, Typing};
use crate::view;

/// How much of a resumed thread is shown again.
const SHOWN_TURNS: usize = 30;
const LISTED_THREADS: usize = 300;
/// A command's output waits when the screen is this many pieces behind.
const MOST_UNSEEN_OUTPUT: usize = 256;

pub struct Session {
    pub thread: Arc<Thread>,
    pub info: ThreadInfo,
    pub context: Option<ContextUse>,
    pub has_turns: bool,
    pub turn: Option<Turn>,
    /// Items that have begun and not completed.
    pub running: BTreeMap<ItemId, Detail>,
    /// Commands that outlived their turn.
    pub background: Vec<ItemId>,
    pub last_message: Option<String>,
    pub last_command: Option<CommandRun>,
    /// Everything that holds the thread or reads its events.
    tasks: JoinSet<()>,
}

struct Opened {
    thread: Thread,
    events: Receiver<Event>,
    past: Vec<StoredTurn>,
}

impl Session {
    pub async fn close(mut self) {
        self.tasks.shutdown().await;
        if let Some(thread) = Arc::into_inner(self.thread) {
            thread.close().await;
        }
    }

    /// Remembers what `/copy` and Ctrl+O ask for.
    pub fn note(&mut self, detail: &Detail) {
        match detail {
            Detail::Message(text) => self.last_message = Some(text.clone()),
            Detail::Command(run) => self.last_command = Some(run.clone()),
            _ => {}
        }
    }
}

impl App {
    /// The config is read again, so a new thread has the changes that the user has made to it.
    pub(super) fn open(&mut self, origin: Origin) {
        self.opening = true;
        let launch = self.launch.clone();
        self.off_thread(
            move || launch.choices(),
            |app, choices| match choices {
                Ok(choices) => app.open_with(origin, choices),
                Err(error) if error.is_no_provider() => app.ask_for_provider(origin, ""),
                Err(error) => app.opened(Err(error.into())),
            },
        );
    }

    fn open_with(&mut self, origin: Origin, choices: Choices) {
        if self.session.is_none() {
            self.model = view::status::model(
                &choices.model,
                choices.settings.model.reasoning_effort.as_deref(),
            );
            self.draw_within(std::time::Duration::ZERO);
            choices.settings.warnings.iter().for_each(|warning| self.say(view::warning, warning));
        }
        let (launch, mailbox) = (self.launch.clone(), self.mailbox.clone());
        let reached = self.reached.take();
        let start = async move {
            let store = Store::new(choices.settings.home.as_deref());
            let mut setup = launch.setup_with(choices)?;
            setup.origin = origin.clone();
            setup.machine = reached.map_or(setup.machine, Machine::Connected);
            let (thread, events) = Thread::start(setup).await?;
            let past = match origin {
                Origin::New => Vec::new(),
                Origin::Resume(id) | Origin::Fork(id) => {
                    let read = spawn_blocking(move || store?.turns(&id, SHOWN_TURNS));
                    read.await.unwrap_or(Ok(Vec::new()))?
                }
            };
            Ok(Opened { thread, events, past })
        };
        self.runtime.spawn(async move {
            let opened = start.await;
            mailbox.post(|app| app.opened(opened));
        });
    }

    /// If it failed, the thread that was open stays so.
    fn opened(&mut self, opened: Result<Opened, StartError>) {
        self.opening = false;
        match opened {
            Ok(opened) => self.adopt(opened),
            Err(error) if self.session.is_some() => {
                self.complain(error);
                self.take_back_queue();
            }
            Err(error) => self.fail(error),
        }
    }

    fn adopt(&mut self, Opened { thread, mut events, past }: Opened) {
        let (info, mailbox) = (thread.info(), self.mailbox.clone());
        let (id, mut tasks) = (Arc::new(info.id.clone()), JoinSet::new());
        tasks.spawn(async move {
            let unseen = Arc::new(Semaphore::new(MOST_UNSEEN_OUTPUT));
            while let Some(event) = events.recv().await {
                let count = matches!(event, Event::CommandOutput { .. }).into();
                let (permit, id) =
                    (Arc::clone(&unseen).acquire_many_owned(count).await, Arc::clone(&id));
                mailbox.post(move |app| {
                    app.hear(&id, event);
                    drop(permit);
                });
            }
        });
        let mut session = Session {
            thread: Arc::new(thread),
            info,
            context: None,
            has_turns: !past.is_empty(),
            turn: None,
            running: BTreeMap::new(),
            background: Vec::new(),
            last_message: None,
            last_command: None,
            tasks,
        };

        if let Some(old) = self.session.take() {
            let words = format!("To go back to the thread above: pinfold resume {}", old.info.id);
            self.say(view::remark, if old.has_turns { &words } else { "" });
            let heading = self.heading();
            self.print(|_| heading);
            self.runtime.spawn(old.close());
            (self.questions, self.completion) = Default::default();
        }
        if let Some(earlier) = past.first().map(|turn| turn.id.0).filter(|first| *first > 1) {
            self.say(
                view::remark,
                format!("The thread's first {} turns are not shown.", earlier - 1),
            );
        }
        past.iter().flat_map(|turn| &turn.items).for_each(|item| session.note(&item.detail));
        self.session = Some(session);
        past.into_iter().flat_map(|turn| turn.items).for_each(|item| self.show(item.detail));
    }

    /// Asks the thread something, and goes on with the answer if it is still the one that is open.
    pub(super) fn query<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &mut self,
        ask: impl FnOnce(Arc<Thread>) -> F,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let Some(session) = &mut self.session else { return };
        let (answer, mailbox) = (ask(Arc::clone(&session.thread)), self.mailbox.clone());
        let id = session.info.id.clone();
        while session.tasks.try_join_next().is_some() {}
        session.tasks.spawn(async move {
            let answer = answer.await;
            mailbox.post(move |app| {
                if app.session.as_ref().is_some_and(|session| session.info.id == id) {
                    then(app, answer);
                }
            });
        });
    }

    pub(super) fn pick_thread(&mut self, fork: bool, anywhere: bool) {
        let here = [self.launch.place(&self.settings)];
        let open = self.session.as_ref().map(|session| session.info.id.as_str());
        let listed = Store::new(self.settings.home.as_deref()).and_then(|store| {
            let all = store.list((!anywhere).then_some(&here[..]))?;
            Ok(all
                .filter(|thread| Some(&*thread.id) != open)
                .take(LISTED_THREADS)
                .collect::<Vec<_>>())
        });
        let threads = match listed {
            Ok(threads) if !threads.is_empty() => threads,
            Ok(_) if open.is_some() => {
                return self.say(view::remark, "This folder has no other thread.");
            }
            Ok(_) => return self.opened(Err(pinfold_agent::threads::Error::NoneHere.into())),
            Err(error) => return self.opened(Err(error.into())),
        };
        let options = threads.iter().map(|thread| {
            let label = if thread.preview.is_empty() { &thread.id } else { &thread.preview };
            let folder = thread.folder.iter().filter(|_| anywhere);
            (label.clone(), folder.fold(thread.age(), |age, folder| format!("{age} in {folder}")))
        });
        let title = if fork { "Fork a thread" } else { "Resume a thread" };
        self.pick(Picker::new(title, Typing::Filters, options), move |app, picked| {
            let origin = if fork { Origin::Fork } else { Origin::Resume };
            match picked.and_then(|picked| picked.index) {
                Some(index) => app.open(origin(threads[index].id.clone())),
                None if app.session.is_none() => app.exit = Some(super::Exit::Quit),
                None => {}
            }
        });
    }
}
