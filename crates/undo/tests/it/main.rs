//! Turns in a scratch workspace. Steps are applied in this process; the binary's own tests put
//! them behind the sandbox.

#[cfg(unix)]
mod coverage;
#[cfg(unix)]
mod diffs;
mod properties;
mod store;
mod turns;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pinfold_policy::{BuiltIn, Policy, Profile, Resolver, Site};
use pinfold_testkit::World;
use pinfold_undo::{Direction, History, Limits, OpenTurn, Report, Result, apply};

struct Place {
    world: World,
    profile: Profile,
    limits: Limits,
}

/// The mode of each path, and its content or target.
type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

impl Place {
    /// A workspace with no repository, in which `a.txt` holds `red`.
    fn new() -> Self {
        let world = World::empty_of_current_user("pinfold");
        world.write("project/a.txt", "red\n");
        Self::of(world)
    }

    #[cfg(unix)]
    fn with_git() -> Self {
        Self::of(World::of_current_user("pinfold"))
    }

    fn of(world: World) -> Self {
        Self { world, profile: Profile::built_in(BuiltIn::Workspace), limits: Limits::default() }
    }

    fn site(&self) -> Site {
        let home = Some(self.world.home.clone());
        Site { home, variables: Vec::new(), ..Site::here(&self.world.workspace).unwrap() }
    }

    fn policy(&self) -> Policy {
        Resolver::new(self.site()).resolve(&self.profile).unwrap()
    }

    fn stores(&self) -> PathBuf {
        self.world.home.join(".pinfold/undo")
    }

    /// Each is new, as in another process.
    fn history(&self) -> History {
        History::new(self.stores(), self.site(), self.limits)
    }

    fn begin(&self, prompt: &str) -> OpenTurn {
        let (turn, left_out) = self.history().begin(&self.policy(), "thread", prompt).unwrap();
        assert!(left_out.is_empty(), "{left_out:?}");
        turn
    }

    fn turn<T>(&self, change: impl FnOnce() -> T) {
        let turn = self.begin("go");
        change();
        self.history().end(&self.policy(), turn).unwrap();
    }

    #[cfg(unix)]
    fn run(&self, script: &str) {
        self.turn(|| self.world.host(script));
    }

    fn restore(&self, direction: Direction) -> Result<Option<Report>> {
        self.history().restore(&self.policy(), direction, |steps| Ok(apply(&steps)))
    }

    /// The report's text, without its first line.
    #[track_caller]
    fn undo(&self) -> String {
        let text = self.restore(Direction::Undo).unwrap().unwrap().to_string();
        text.lines().skip(1).map(str::trim).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    fn redo(&self) {
        self.restore(Direction::Redo).unwrap().unwrap();
    }

    fn has_none(&self, direction: Direction) -> bool {
        self.restore(direction).unwrap().is_none()
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.world.workspace.join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.world.write(self.path(name), content);
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn files(&self) -> Files {
        let mut files = self.world.tree(&self.world.workspace);
        for (path, (_, content)) in &mut files {
            content.extend(path.read_link().unwrap_or_default().as_os_str().as_encoded_bytes());
        }
        files
    }

    /// Every byte in the stores.
    fn stored(&self) -> Vec<u8> {
        self.world.tree(&self.stores()).into_values().flat_map(|(_, bytes)| bytes).collect()
    }
}
