//! The thread's shell snapshot: taken once in the background, and kept here, outside the walls.

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pinfold_policy::{EnvironmentFilter, Site};
use pinfold_process::{Exit, MAX_EXCERPT_BYTES, Status};
use pinfold_shell::{Shell, Snapshot, with_traced_functions};

use super::command::plain_output;
use super::enclosure::Enclosure;
use crate::helper::protocol::{Job, Request};
use crate::{SessionId, Wait, lock};

/// A profile that takes longer is taken to hang.
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// Unless a command wants it, the profile waits this long, so that it neither holds up the helper
/// nor takes a processor while the thread's first request is being made. No model answers sooner.
const HEAD_START: Duration = Duration::from_millis(30);
/// The model's commands count from 1.
const SESSION: SessionId = SessionId(0);

#[derive(Default)]
pub(super) struct ShellSnapshot {
    shared: Arc<Shared>,
    taker: Mutex<Option<(JoinHandle<()>, Weak<Enclosure>)>>,
}

#[derive(Default)]
struct Shared {
    stage: Mutex<Stage>,
    changed: Condvar,
}

#[derive(Default)]
enum Stage {
    #[default]
    NotBegun,
    /// The taker waits for its head start to pass.
    Due,
    Taking,
    Over(Option<Taken>),
}

struct Taken {
    shell: Shell,
    snapshot: Snapshot,
    was_confined: bool,
}

impl ShellSnapshot {
    /// Starts to take it inside `walls`, unless that has been tried.
    pub(super) fn begin(&self, walls: &Arc<Enclosure>, filter: &EnvironmentFilter, site: &Site) {
        let mut stage = lock(&self.shared.stage);
        if !is_wanted(filter, walls) || !matches!(*stage, Stage::NotBegun) {
            return;
        }
        *stage = Stage::Over(None);
        let Some(shell) = walls.default_shell(site).ok().filter(|it| it.capture_line().is_some())
        else {
            return;
        };
        let is_interactive = has_interactive_settings(&shell, site);
        let taker = Taker {
            shared: Arc::clone(&self.shared),
            walls: Arc::clone(walls),
            filter: filter.clone(),
            shell,
        };
        if let Ok(thread) = thread::Builder::new().spawn(move || taker.finish(is_interactive)) {
            (*stage, *lock(&self.taker)) = (Stage::Due, Some((thread, Arc::downgrade(walls))));
        }
    }

    /// The snapshot for a command of `shell` in `walls`. Waits for it until `is_interrupted`.
    pub(super) fn get(
        &self,
        shell: &Shell,
        walls: &Enclosure,
        filter: &EnvironmentFilter,
        is_interrupted: impl Fn() -> bool,
    ) -> Option<Snapshot> {
        if !is_wanted(filter, walls) {
            return None;
        }
        let mut stage = lock(&self.shared.stage);
        if matches!(*stage, Stage::Due) {
            *stage = Stage::Taking;
            self.shared.changed.notify_all();
        }
        let waiting = |stage: &mut Stage| matches!(stage, Stage::Taking) && !is_interrupted();
        let stage = self.shared.changed.wait_while(stage, waiting);
        let stage = stage.unwrap_or_else(PoisonError::into_inner);
        let Stage::Over(Some(taken)) = &*stage else { return None };
        // What came out of a sandbox is not run outside of one.
        if taken.shell != *shell || taken.was_confined && walls.backend().is_none() {
            return None;
        }
        let mut snapshot = taken.snapshot.clone();
        snapshot.exports.retain(|(name, value)| filter.inherits(name, value));
        Some(snapshot)
    }

    /// Makes the calls that wait look whether they were interrupted.
    pub(super) fn wake(&self) {
        let _stage = lock(&self.shared.stage);
        self.shared.changed.notify_all();
    }
}

impl Drop for ShellSnapshot {
    /// The taker holds the walls up, so it is hurried.
    fn drop(&mut self) {
        let stage = std::mem::replace(&mut *lock(&self.shared.stage), Stage::Over(None));
        self.shared.changed.notify_all();
        let Some((taker, walls)) = lock(&self.taker).take() else { return };
        if let Some(walls) = walls.upgrade().filter(|_| matches!(stage, Stage::Taking)) {
            walls.cancel(SESSION);
        }
        _ = taker.join();
    }
}

struct Taker {
    shared: Arc<Shared>,
    walls: Arc<Enclosure>,
    filter: EnvironmentFilter,
    shell: Shell,
}

impl Taker {
    fn finish(self, is_interactive: bool) {
        if !self.await_start() {
            return;
        }
        let snapshot = self.take(is_interactive);
        let Self { shared, walls, shell, .. } = self;
        let was_confined = walls.backend().is_some();
        drop(walls);
        let taken = snapshot.map(|snapshot| Taken { shell, snapshot, was_confined });
        *lock(&shared.stage) = Stage::Over(taken);
        shared.changed.notify_all();
    }

    /// Says whether the snapshot is still wanted.
    fn await_start(&self) -> bool {
        let (stage, is_due) = (lock(&self.shared.stage), |it: &mut Stage| matches!(it, Stage::Due));
        let waited = self.shared.changed.wait_timeout_while(stage, HEAD_START, is_due);
        let (mut stage, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if is_due(&mut stage) {
            *stage = Stage::Taking;
        }
        matches!(*stage, Stage::Taking)
    }

    fn take(&self, is_interactive: bool) -> Option<Snapshot> {
        let trace = self.shell.needs_trace().then_some("-v");
        let capture = |option| {
            let mut output = self.run(self.shell.capture_line()?, option, None)?;
            if trace.is_some() {
                output = with_traced_functions(output, |line| self.run(line, None, None));
            }
            Some(Snapshot::parse(&output, |name, value| self.filter.withholds(name, value)))
        };
        // Interactive settings may hand over to another program, such as tmux or fish.
        let interactive = if is_interactive { capture(Some("-i"))? } else { None };
        let mut snapshot = interactive.or_else(|| capture(trace)?)?;
        // What these walls set, such as their proxy, must not outlast them.
        let mut inherited = self.walls.variable_names().ok()?;
        inherited.extend(plain_output(&self.filter).into_iter().map(|(name, _)| name));
        snapshot.exports.retain(|(name, _)| name == "PATH" || !inherited.contains(name));
        let loads =
            || self.run("\\printf ok", None, Some(snapshot.clone())).is_some_and(|it| it == "ok");
        (snapshot.script.is_empty() || loads()).then_some(snapshot)
    }

    /// The output of a line that came to an end by itself.
    fn run(&self, line: &str, option: Option<&str>, snapshot: Option<Snapshot>) -> Option<String> {
        let job = Job {
            shell: self.shell.clone(),
            line: line.to_owned(),
            login: snapshot.is_none(),
            option: option.map(str::to_owned),
            snapshot,
            folder: self.walls.policy().workspace().clone(),
            tty: false,
            // It also ends what the profile leaves running.
            time_limit: Some(TIME_LIMIT),
            variables: plain_output(&self.filter),
            aliases: None,
        };
        let wait = Wait { time: 2 * TIME_LIMIT, max_output_bytes: MAX_EXCERPT_BYTES };
        let request = Request::Run { session: SESSION, job, wait, live: false };
        let unless_closing = || {
            if !matches!(*lock(&self.shared.stage), Stage::Taking) {
                self.walls.cancel(SESSION);
            }
        };
        let (output, status) = self.walls.progress(&request, wait, None, unless_closing).ok()?;
        let is_whole = matches!(status, Status::Ended(Exit::Code(_))) && output.bytes_cut == 0;
        is_whole.then_some(output.head)
    }
}

/// With no sandbox, commands are proved safe by their names, which an alias would undo.
fn is_wanted(filter: &EnvironmentFilter, walls: &Enclosure) -> bool {
    filter.snapshot && !filter.use_profile && !walls.is_unenforced()
}

/// Whether the user has a file that only an interactive shell reads in full. Without one, such a
/// shell would spend its time on the system's prompt and completions.
fn has_interactive_settings(shell: &Shell, site: &Site) -> bool {
    let at_home = |name| site.home.as_ref().is_some_and(|home| home.join(name).exists());
    match shell.name().as_str() {
        "bash" => at_home(".bashrc"),
        "zsh" => at_home(".zshrc") || at_home(".zshenv") || site.variable("ZDOTDIR").is_some(),
        _ => false,
    }
}
