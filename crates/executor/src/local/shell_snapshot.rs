//! The thread's shell snapshot: taken once in the background, and kept here, outside the walls.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pinfold_policy::{EnvironmentFilter, Site};
use pinfold_process::{Exit, MAX_EXCERPT_BYTES, Status};
use pinfold_shell::{Shell, Snapshot};

use super::enclosure::Enclosure;
use super::plain_output;
use crate::helper::protocol::{Job, Request};
use crate::{SessionId, Wait, lock};

/// A profile that takes longer is taken to hang.
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// The model's commands count from 1.
const SESSION: SessionId = SessionId(0);

#[derive(Default)]
pub(super) struct ShellSnapshot {
    shared: Arc<Shared>,
    taker: Mutex<Option<JoinHandle<()>>>,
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
    Taking(Arc<Enclosure>),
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
            (*stage, *lock(&self.taker)) = (Stage::Taking(Arc::clone(walls)), Some(thread));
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
        let waiting = |stage: &mut Stage| matches!(stage, Stage::Taking(_)) && !is_interrupted();
        let stage = self.shared.changed.wait_while(lock(&self.shared.stage), waiting);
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
        if let Stage::Taking(walls) = stage {
            walls.cancel(SESSION);
        }
        lock(&self.taker).take().map(JoinHandle::join);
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
        let snapshot = self.take(is_interactive);
        let Self { shared, walls, shell, .. } = self;
        let was_confined = walls.backend().is_some();
        drop(walls);
        let taken = snapshot.map(|snapshot| Taken { shell, snapshot, was_confined });
        *lock(&shared.stage) = Stage::Over(taken);
        shared.changed.notify_all();
    }

    fn take(&self, is_interactive: bool) -> Option<Snapshot> {
        let capture = |interactive| {
            let output = self.run(self.shell.capture_line()?, interactive, None)?;
            Some(Snapshot::parse(&output, |name, value| self.filter.withholds(name, value)))
        };
        // Interactive settings may hand over to another program, such as tmux or fish.
        let interactive = if is_interactive { capture(true)? } else { None };
        let mut snapshot = interactive.or_else(|| capture(false)?)?;
        // What these walls set, such as their proxy, must not outlast them.
        let mut inherited = self.walls.variable_names().ok()?;
        inherited.extend(plain_output(&self.filter).into_iter().map(|(name, _)| name));
        snapshot.exports.retain(|(name, _)| name == "PATH" || !inherited.contains(name));
        let loads =
            || self.run("\\printf ok", false, Some(snapshot.clone())).is_some_and(|it| it == "ok");
        (snapshot.script.is_empty() || loads()).then_some(snapshot)
    }

    /// The output of a line that came to an end by itself.
    fn run(&self, line: &str, interactive: bool, snapshot: Option<Snapshot>) -> Option<String> {
        let job = Job {
            shell: self.shell.clone(),
            line: line.to_owned(),
            login: snapshot.is_none(),
            interactive,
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
            if !matches!(*lock(&self.shared.stage), Stage::Taking(_)) {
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
