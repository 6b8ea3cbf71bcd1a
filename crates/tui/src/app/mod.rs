//! The state of the UI, and the loop that feeds it messages and draws it.
//!
//! Each file here gives [`App`] one side of its behaviour.

mod approval;
mod choices;
mod commands;
mod completion;
mod desktop;
mod events;
mod first_run;
mod frame;
mod keys;
mod lifetime;
mod outbox;
mod questions;
mod session;

use std::collections::VecDeque;
use std::error::Error;
use std::io;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pinfold_agent::{Launch, Profiles, Reached};
use pinfold_config::Settings;
use tokio::runtime::Handle;

use self::completion::Completion;
pub use self::lifetime::run;
use self::outbox::Outbox;
use self::questions::Questions;
use self::session::Session;
use crate::composer::{Composer, Keeper};
use crate::desktop::Surroundings;
use crate::desktop::clipboard::Clipboard;
use crate::markdown::Look;
use crate::picker::{Picked, Picker};
use crate::scribe::{Entry, Scribe, Written};
use crate::terminal::input::Burst;
use crate::terminal::{Screen, modes};
use crate::text::Row;
use crate::theme::Theme;
use crate::view;

/// Changes that no key caused are gathered for this long, and drawn together.
const GATHER: Duration = Duration::from_millis(8);
/// More finished rows than this wait for the next frame, so that keys are read in between.
const ROWS_PER_FRAME: usize = 100;

enum Message {
    /// Only wakes the loop. Input has a channel of its own, so that it never queues behind a reply.
    Input,
    Written(Written),
    /// From the agent, or from other work in the background.
    Apply(Box<dyn FnOnce(&mut App) + Send>),
}

/// Lets any thread change the app.
#[derive(Clone)]
struct Mailbox(Sender<Message>);

impl Mailbox {
    fn post(&self, change: impl FnOnce(&mut App) + Send + 'static) {
        _ = self.0.send(Message::Apply(Box::new(change)));
    }
}

/// Hears the answer, or `None` if the picker was closed.
type OnPick = Box<dyn FnOnce(&mut App, Option<Picked>)>;

enum Exit {
    Quit,
    Failed(Box<dyn Error>),
    #[cfg(unix)]
    Signal(i32),
    Panic,
}

struct App {
    launch: Launch,
    /// The launch as it will be once the agent has taken a change.
    changed_launch: Option<Launch>,
    settings: Settings,
    profiles: Profiles,
    /// The model's name, as soon as the config has given it.
    model: String,
    session: Option<Session>,
    /// Whether a thread is being opened, to take the place of any that there is.
    opening: bool,
    offered_set_up: bool,
    /// The connection over which the far project was read, until the first thread takes it.
    reached: Option<Reached>,

    composer: Composer,
    keeper: Option<Keeper>,
    outbox: Outbox,
    completion: Completion,
    picker: Option<(Picker, OnPick)>,
    questions: Questions,
    /// Stands in for the status line until the next key.
    hint: Option<&'static str>,

    around: Surroundings,
    theme: Theme,
    screen: Screen,
    scribe: Scribe,
    /// Finished rows that have not been printed yet.
    backlog: VecDeque<Row>,
    preview: Vec<Row>,
    focused: Option<bool>,
    begun: Instant,
    last_key: Instant,
    clipboard: Arc<Mutex<Clipboard>>,

    runtime: Handle,
    mailbox: Mailbox,
    inputs: Receiver<io::Result<Burst>>,
    next_frame: Option<Instant>,
    exit: Option<Exit>,
}

impl App {
    /// With no turn running, it sleeps until a message comes.
    fn serve(&mut self, messages: &Receiver<Message>) -> Exit {
        loop {
            if let Some(exit) = self.exit.take() {
                return exit;
            }
            let wait = self.next_frame.map(|due| due.saturating_duration_since(Instant::now()));
            let first = match wait {
                Some(wait) => messages.recv_timeout(wait).ok(),
                None => messages.recv().ok(),
            };
            let start = Instant::now();
            for message in first.into_iter().chain([Message::Input]).chain(messages.try_iter()) {
                self.take(message);
                if self.exit.is_some() || start.elapsed() > GATHER / 2 {
                    break;
                }
            }
            if self.exit.is_none() && self.next_frame.is_some_and(|due| due <= Instant::now()) {
                self.draw();
            }
        }
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Input => return self.take_input(),
            Message::Written(Written { finished, preview }) => {
                self.backlog.extend(finished);
                self.preview = preview;
            }
            Message::Apply(change) => change(self),
        }
        self.draw_within(GATHER);
    }

    fn take_input(&mut self) {
        match self.inputs.try_recv() {
            Ok(Ok(burst)) => {
                self.read(&burst);
                self.draw_within(Duration::ZERO);
                if self.exit.is_some() {
                    // Keeps the reader from taking what is typed for the shell.
                    std::mem::forget(burst);
                }
            }
            Ok(Err(cause)) => self.fail(format!("cannot read the terminal: {cause}")),
            Err(_) => {}
        }
    }

    fn draw_within(&mut self, wait: Duration) {
        let due = Instant::now() + wait;
        self.next_frame = Some(self.next_frame.map_or(due, |earlier| earlier.min(due)));
    }

    fn draw(&mut self) {
        self.next_frame = None;
        self.confirm_answer(Instant::now());
        let finished: Vec<_> =
            self.backlog.drain(..self.backlog.len().min(ROWS_PER_FRAME)).collect();
        if !self.backlog.is_empty() {
            // With no pause the terminal would fall behind, and a key's echo wait its turn.
            self.draw_within(GATHER);
        }
        let frame = self.frame();
        let drawing = self.screen.draw(&finished, frame);
        self.write(&drawing);
        self.provide_for_a_kill();
    }

    fn write(&mut self, sequence: &str) {
        if let Err(cause) = modes::write(sequence) {
            self.fail(format!("cannot write to the terminal: {cause}"));
        }
    }

    fn fail(&mut self, error: impl Into<Box<dyn Error>>) {
        self.exit.get_or_insert(Exit::Failed(error.into()));
    }

    fn look(&self) -> Look {
        Look { theme: self.theme, width: self.screen.width() }
    }

    /// Adds a block to the history.
    fn print(&self, lay_out: impl FnOnce(Look) -> Vec<Row> + Send + 'static) {
        self.scribe.add(Entry::Block(Box::new(lay_out)));
    }

    /// `kind` is one of the notes in [`view`].
    fn say(&self, kind: fn(&str, Look) -> Vec<Row>, words: impl ToString) {
        let words = words.to_string();
        self.print(move |look| kind(&words, look));
    }

    fn complain(&self, words: impl ToString) {
        self.say(view::failure, words);
    }

    /// Does work that may block on another thread, and then goes on with its result here.
    fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let mailbox = self.mailbox.clone();
        self.runtime.spawn_blocking(move || {
            let result = work();
            mailbox.post(|app| then(app, result));
        });
    }

    fn pick(&mut self, picker: Picker, then: impl FnOnce(&mut Self, Option<Picked>) + 'static) {
        self.picker = Some((picker, Box::new(then)));
    }
}
