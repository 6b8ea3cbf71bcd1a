//! What every executor must do. Only [`Target`] knows which one is being tested.

#[macro_use]
pub mod target;

#[cfg(target_os = "linux")]
mod commands;
#[cfg(target_os = "linux")]
mod connection;
#[cfg(target_os = "linux")]
mod denials;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod network;
mod portable;
#[cfg(target_os = "linux")]
mod protocol;
#[cfg(target_os = "linux")]
mod sessions;
#[cfg(target_os = "linux")]
mod snapshots;
#[cfg(target_os = "linux")]
mod walls;
#[cfg(target_os = "linux")]
mod watching;

use std::time::Duration;

use pinfold_executor::{Command, Error, Executor, Progress, SessionId, State, Wait};
use pinfold_paths::PathUri;
use pinfold_policy::{BuiltIn, Profile};
use pinfold_testkit::{World, eventually};

use self::target::{Target, Way};

/// Only a failing test waits this long.
const UNTIL_IT_ENDS: Wait = Wait { time: Duration::from_secs(60), max_output_bytes: 40_000 };
const BRIEFLY: Wait = Wait { time: Duration::from_millis(20), ..UNTIL_IT_ENDS };

#[cfg(target_os = "linux")]
const HELPER: &str = pinfold_executor::HELPER_ARGUMENT;
#[cfg(target_os = "linux")]
const POSIX: &str = "the test's commands are for a POSIX shell";
#[cfg(target_os = "linux")]
const SLOW: &str = "the test is slow, and about what lies behind the connection";

struct Bench {
    executor: Box<dyn Executor>,
    profile: Profile,
    workspace: PathUri,
    windows: bool,
    world: World,
}

impl Target {
    fn bench(&self) -> Bench {
        self.prepared(|_| {})
    }

    /// One bench with walls and one with full access.
    #[cfg(target_os = "linux")]
    fn both(&self) -> [Bench; 2] {
        let profile = Profile::built_in(BuiltIn::DangerFullAccess);
        [self.bench(), Bench { profile, ..self.bench() }]
    }

    fn prepared(&self, prepare: impl FnOnce(&mut World)) -> Bench {
        let mut world = World::of_current_user(crate::PINFOLD);
        prepare(&mut world);
        Bench::build(self, world, |world| self.connect(world))
    }
}

impl Bench {
    fn build(
        target: &Target,
        world: World,
        connect: impl FnOnce(&World) -> Box<dyn Executor>,
    ) -> Self {
        let windows = target.setting.windows;
        // Windows has no sandbox until it is set up, and Wine enforces none.
        let base = if windows { BuiltIn::DangerFullAccess } else { BuiltIn::Workspace };
        let (profile, workspace) = (Profile::built_in(base), target.path(&world.workspace));
        Self { executor: connect(&world), profile, workspace, windows, world }
    }

    fn path(&self, spelling: &str) -> PathUri {
        self.workspace.join(spelling).unwrap()
    }

    fn either(&self, posix: &str, cmd: &str) -> Command {
        match self.windows {
            true => Command { shell: Some("cmd".into()), ..self.command(cmd) },
            false => self.command(posix),
        }
    }

    /// Makes a file that is named for the seconds, and then waits for that long.
    fn nap(&self, seconds: u32) -> Command {
        self.either(
            &format!("touch {seconds}; sleep {seconds}"),
            &format!("type nul > {seconds} & ping -n {seconds} 127.0.0.1 >nul"),
        )
    }

    fn patch(&self, body: &str) -> Result<Vec<PathUri>, Error> {
        let patch = format!("*** Begin Patch\n{body}\n*** End Patch");
        let changes = self.executor.apply_patch(&self.profile, &self.workspace, &patch)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    fn command(&self, line: &str) -> Command {
        Command { line: line.into(), folder: self.path("."), shell: None, login: None, tty: false }
    }

    #[cfg(target_os = "linux")]
    fn on_terminal(&self, line: &str) -> Command {
        Command { tty: true, ..self.command(line) }
    }

    fn try_run(&self, command: Command) -> Result<Progress, Error> {
        self.executor.run(&self.profile, command, UNTIL_IT_ENDS)
    }

    /// Runs a command to its end, and returns its output and its code.
    #[track_caller]
    fn finish(&self, command: Command) -> (String, i32) {
        ended(self.try_run(command))
    }

    /// The output of a line that must succeed.
    #[track_caller]
    #[cfg(target_os = "linux")]
    fn output(&self, line: &str) -> String {
        let (output, code) = self.finish(self.command(line));
        assert_eq!(code, 0, "{line}: {output}");
        output
    }

    /// Starts a command and leaves it running once it has printed `ready`.
    #[track_caller]
    fn start(&self, command: Command, ready: &str) -> SessionId {
        let progress = self.executor.run(&self.profile, command, BRIEFLY).unwrap();
        let State::Running(session) = progress.state else { panic!("{progress:?}") };
        let mut printed = progress.output.to_string();
        let is_ready = || {
            printed.contains(ready) || {
                printed += &self.executor.resume(session, "", BRIEFLY).unwrap().output.to_string();
                false
            }
        };
        assert!(eventually(is_ready), "{printed}");
        session
    }

    /// Types into a session, and returns its last output and its code.
    #[track_caller]
    fn conclude(&self, session: SessionId, input: &str) -> (String, i32) {
        ended(self.executor.resume(session, input, UNTIL_IT_ENDS))
    }

    #[cfg(target_os = "linux")]
    fn count(&self, words: &str) -> usize {
        self.world.processes(words).len()
    }

    #[track_caller]
    fn await_file(&self, name: &str) {
        assert!(eventually(|| self.world.workspace.join(name).exists()), "no {name}");
    }
}

#[track_caller]
fn ended(progress: Result<Progress, Error>) -> (String, i32) {
    let progress = progress.unwrap();
    let State::Ended(exit) = progress.state else { panic!("{progress:?}") };
    (progress.output.to_string(), exit.shell_code())
}

#[track_caller]
fn assert_failed<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    assert!(
        matches!(&result, Err(Error::Failed(text) | Error::Denied { problem: text, .. }) if text.contains(words)),
        "{result:?}"
    );
}
