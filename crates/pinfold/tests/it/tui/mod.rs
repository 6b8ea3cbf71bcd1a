//! The terminal UI, on a pseudo-terminal and through a terminal emulator.

mod approvals;
mod clipboard;
mod composer;
mod start;
mod terminal;
mod turns;

use pinfold_testkit::model::{KEY_VARIABLE, Model, Step};
use pinfold_testkit::{Terminal, World, eventually};

use crate::PINFOLD;

/// The status line says this once the thread has started.
const READY: &str = "writes workspace";
const WORKING: &str = "esc interrupts";
const ENTER: &str = "\r";
const DOWN: &str = "\x1b[B";
/// As the kitty protocol sends it, which no following byte can turn into Alt.
const ESCAPE: &str = "\x1b[27u";

struct Scene {
    world: World,
    model: Model,
}

impl Scene {
    fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut world = World::new(PINFOLD);
        world.env.insert(KEY_VARIABLE.into(), "key".into());
        Self { world, model: Model::start(steps) }
    }

    fn words(&self, arguments: &[&str]) -> Vec<String> {
        let program = self.world.program.to_str().unwrap().to_owned();
        let arguments = arguments.iter().map(|&word| word.to_owned());
        [program].into_iter().chain(arguments).chain(self.model.flags()).collect()
    }

    fn spawn(&self, arguments: &[&str]) -> Terminal {
        Terminal::start(&self.world, &self.words(arguments), 120, 40)
    }

    fn start(&self, arguments: &[&str]) -> Terminal {
        let terminal = self.spawn(arguments);
        terminal.wait_for(READY);
        terminal
    }

    /// The newest request to the model, as JSON.
    fn last_request(&self) -> String {
        self.model.requests().last().unwrap().body.to_string()
    }

    /// Waits until a draft that holds `text` is on disk.
    fn wait_for_kept(&self, text: &str) {
        let folder = self.world.home.join(".pinfold/drafts");
        let holds = |(path, (_, content)): (std::path::PathBuf, (u32, Vec<u8>))| {
            path.extension().is_some_and(|end| end == "json")
                && String::from_utf8_lossy(&content).contains(text)
        };
        assert!(eventually(|| self.world.tree(&folder).into_iter().any(holds)));
    }
}

trait User {
    fn send(&self, text: &str);
    fn wait_for_idle_after(&self, text: &str);
    /// Presses Enter late enough that it cannot be the end of a paste.
    fn enter_after(&self, shown: &str);
    fn quit(&mut self);
}

impl User for Terminal {
    fn send(&self, text: &str) {
        self.press(&format!("\x1b[200~{text}\x1b[201~{ENTER}"));
    }

    #[track_caller]
    fn wait_for_idle_after(&self, text: &str) {
        self.wait_until(text, |screen| {
            screen.contains(text) && screen.contains("Ask for anything")
        });
    }

    #[track_caller]
    fn enter_after(&self, shown: &str) {
        self.wait_for(shown);
        std::thread::sleep(std::time::Duration::from_millis(60));
        self.press(ENTER);
    }

    #[track_caller]
    fn quit(&mut self) {
        self.press("\x04");
        assert!(self.wait_for_exit().success());
    }
}
