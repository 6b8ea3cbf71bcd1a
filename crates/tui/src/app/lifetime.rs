//! Starting, lending the terminal, and ending.

use std::error::Error;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use pinfold_agent::Profiles;
use ratatui_core::style::Style;

use super::{App, Exit, Mailbox, Message};
use crate::Start;
use crate::composer::{Composer, History};
use crate::desktop::Surroundings;
use crate::markdown::Look;
use crate::scribe::{Entry, Scribe};
#[cfg(unix)]
use crate::terminal::signals::{self, Signalled};
use crate::terminal::{Frame, Screen, input, modes};
use crate::text::{self, Row, span};
use crate::theme::Theme;
use crate::view;

/// How long the thread's commands get to end. Past that, they end with the process.
const CLOSING_TIME: Duration = Duration::from_secs(3);
/// How long a terminal gets to name its background, if pinfold ends as soon as it has begun.
const ANSWER_TIME: Duration = Duration::from_millis(250);
/// How long the terminal is left without an heir, if the first screen is not whole by then.
const TIME_WITHOUT_HEIR: Duration = Duration::from_millis(10);
const PANIC_CODE: i32 = 101;

pub fn run(start: Start, around: Surroundings) -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    let _context = handle.enter();

    let (sender, messages) = mpsc::channel();
    let mailbox = Mailbox(sender.clone());
    let (bursts, inputs) = mpsc::channel();
    let Start { launch, settings, thread, prompt } = start;
    let (theme, screen) =
        (Theme::choose(settings.tui.theme, &around), Screen::new(around.rewraps()));
    let to_app = sender.clone();
    let look = Look { theme, width: screen.width() };
    let history = History::new(settings.home.as_deref().filter(|_| settings.tui.save_history));
    let mut app = App {
        profiles: Profiles::new(&launch.flags, &settings),
        launch,
        changed_launch: None,
        settings,
        model: String::new(),
        session: None,
        opening: true,
        offered_set_up: false,
        reached: None,
        composer: Composer::new(history),
        keeper: None,
        outbox: Default::default(),
        completion: Default::default(),
        picker: None,
        questions: Default::default(),
        hint: None,
        around,
        theme,
        screen,
        scribe: Scribe::start(look, move |written| _ = to_app.send(Message::Written(written))),
        backlog: Default::default(),
        preview: Vec::new(),
        focused: None,
        begun: Instant::now(),
        last_key: Instant::now(),
        clipboard: Default::default(),
        runtime: handle.clone(),
        mailbox: mailbox.clone(),
        inputs,
        next_frame: Some(Instant::now()),
        exit: None,
    };

    app.watch_signals()?;
    modes::leave_on_panic(move || mailbox.post(|app| app.exit = Some(Exit::Panic)));
    modes::enter().inspect_err(|_| modes::leave())?;
    input::watch(move |burst| bursts.send(burst).is_ok() && sender.send(Message::Input).is_ok());
    app.backlog.extend(app.heading());
    if app.awaits_background() {
        app.write(input::BACKGROUND_QUERY);
    }
    app.begin(thread);
    app.recover_draft(prompt.into());
    let exit = app.serve(&messages);
    app.await_background(&messages);
    app.end(exit, &messages)
}

impl App {
    pub(super) fn heading(&self) -> Vec<Row> {
        let home = std::env::home_dir().unwrap_or_default();
        let folder = match self.settings.workspace.strip_prefix(&home) {
            _ if self.launch.executor.is_some() => "on another machine".to_owned(),
            Ok(rest) if home.parent().is_some() => {
                std::path::Path::new("~").join(rest).display().to_string()
            }
            _ => self.settings.workspace.display().to_string(),
        };
        let version = format!(" {} · {folder}", env!("CARGO_PKG_VERSION"));
        let words = [span("pinfold", Style::new().bold()), span(version, self.theme.quiet())];
        let rows = text::wrap(&words, self.look().narrower(view::MARGIN).width);
        text::marked(span("▣ ", self.theme.accent()), rows)
    }

    fn awaits_background(&self) -> bool {
        self.theme == Theme::Basic && self.around.takes_queries()
    }

    /// An answer that came later would be typed into the shell.
    fn await_background(&mut self, messages: &Receiver<Message>) {
        let until = self.begun + ANSWER_TIME;
        while self.awaits_background()
            && let Some(wait) = until.checked_duration_since(Instant::now())
            && let Ok(message) = messages.recv_timeout(wait)
        {
            if !matches!(message, Message::Apply(_)) {
                self.take(message);
            }
        }
    }

    /// Call it after each frame. The first screen, which names the model, does not wait for it.
    pub(super) fn provide_for_a_kill(&mut self) {
        match TIME_WITHOUT_HEIR.checked_sub(self.begun.elapsed()) {
            Some(left) if self.model.is_empty() => self.draw_within(left),
            _ => modes::appoint_heir(),
        }
    }

    pub(super) fn fit_window(&mut self) {
        self.screen.resize();
        self.scribe.add(Entry::Look(self.look()));
    }

    /// Gives the terminal to another program, or to the shell, until `work` returns.
    pub(super) fn lend<T>(&mut self, work: impl FnOnce(&Self) -> T) -> T {
        let erased = self.screen.erase();
        self.write(&erased);
        modes::leave();
        #[cfg(unix)]
        let result = signals::while_lent(|| work(self));
        #[cfg(not(unix))]
        let result = work(self);
        if let Err(cause) = modes::enter() {
            self.fail(cause);
        }
        self.fit_window();
        self.questions.cover();
        result
    }

    #[cfg(unix)]
    fn watch_signals(&self) -> io::Result<()> {
        let mailbox = self.mailbox.clone();
        signals::watch(move |signal| {
            mailbox.post(move |app| match signal {
                Signalled::End(number) => app.exit = Some(Exit::Signal(number)),
                Signalled::Stop => app.lend(|_| signals::stop_self()),
                // Whoever had the terminal meanwhile may have changed its modes.
                Signalled::Continued => app.lend(|_| ()),
            });
        })
    }

    /// In raw mode Ctrl+C is a key, so it comes here only while an editor has the console.
    #[cfg(windows)]
    fn watch_signals(&self) -> io::Result<()> {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        let (mut broken, mut closed, mut cancelled) = (ctrl_break()?, ctrl_close()?, ctrl_c()?);
        let mailbox = self.mailbox.clone();
        self.runtime.spawn(async move {
            loop {
                tokio::select! {
                    _ = cancelled.recv() => continue,
                    _ = broken.recv() => {}
                    _ = closed.recv() => {}
                }
                mailbox.post(|app| app.exit = Some(Exit::Quit));
            }
        });
        Ok(())
    }

    fn end(self, exit: Exit, messages: &Receiver<Message>) -> Result<(), Box<dyn Error>> {
        self.keep_draft();
        let mut farewell = Vec::new();
        if let Some(session) = self.session.as_ref().filter(|session| session.has_turns) {
            farewell.push(format!("To go on with this thread: pinfold resume {}", session.info.id));
        }
        if self.keeper.is_some() && self.unsent().next().is_some() {
            farewell.push("Your draft is kept for the next run in this folder.".to_owned());
        }
        self.say(view::remark, farewell.join("\n"));

        let Self { scribe, keeper, session, mut backlog, mut screen, runtime, .. } = self;
        drop(keeper);
        if matches!(exit, Exit::Quit | Exit::Failed(_)) {
            scribe.finish();
        }
        for message in messages.try_iter() {
            if let Message::Written(written) = message {
                backlog.extend(written.finished);
            }
        }
        _ = modes::write(&screen.draw(backlog.make_contiguous(), Frame::default()));
        modes::leave();
        if let Some(session) = session {
            _ = runtime.block_on(tokio::time::timeout(CLOSING_TIME, session.close()));
        }
        _ = io::stdout().flush();
        match exit {
            Exit::Quit => Ok(()),
            Exit::Failed(error) => Err(error),
            #[cfg(unix)]
            Exit::Signal(number) => signals::end_by(number),
            Exit::Panic => std::process::exit(PANIC_CODE),
        }
    }
}
