//! `pinfold exec` against a scripted model.

mod command_line;
#[cfg(target_os = "linux")]
mod commands;
mod context;
mod endpoints;
mod guides;
mod login;
mod mcp;
mod output;
mod remote;
mod sdk;
mod secrets;
mod stopping;
mod threads;
mod tools;
mod undo;

use std::process::Command;

use pinfold_testkit::model::{KEY_VARIABLE, Model, Step};
use pinfold_testkit::{CANARY, Finish, Run, World};
use serde_json::{Value, json};

struct Scene {
    world: World,
    model: Model,
}

impl Scene {
    fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut world = World::new(crate::PINFOLD);
        world.env.insert(KEY_VARIABLE.to_owned(), format!("sk-{CANARY}"));
        Self { world, model: Model::start(steps) }
    }

    /// `pinfold exec` with the scripted model, and then these words.
    fn exec(&self, words: &[&str]) -> Command {
        let mut command = self.world.pinfold();
        command.arg("exec").args(self.model.flags()).args(words);
        command
    }

    /// A turn that may write the workspace, and that prints events.
    fn json(&self) -> Command {
        self.exec(&["--json", "-s", "workspace-write", "go"])
    }

    /// The events of such a turn, which must succeed.
    #[track_caller]
    fn turn(&self) -> Vec<Value> {
        events(&self.json().finish().succeeded())
    }

    #[track_caller]
    fn assert_result(&self, index: usize, wanted: &[&str]) {
        assert_mentions(&self.model.results()[index], wanted);
    }
}

fn events(run: &Run) -> Vec<Value> {
    run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// One field of each completed item of a type.
fn completed(events: &[Value], kind: &str, field: &str) -> Vec<Value> {
    let items = events.iter().filter(|e| e["type"] == "item.completed").map(|e| &e["item"]);
    items.filter(|item| item["type"] == kind).map(|item| item[field].clone()).collect()
}

/// A command that the call waits for, however busy the machine is.
fn awaited(cmd: &str) -> Step {
    Step::call("exec_command", json!({ "cmd": cmd, "yield_time_ms": 600_000 }))
}

/// A command that the call leaves running.
fn background(cmd: &str) -> Step {
    Step::call("exec_command", json!({ "cmd": cmd, "yield_time_ms": 10, "tty": true }))
}

#[track_caller]
fn assert_mentions(text: &str, wanted: &[&str]) {
    assert!(wanted.iter().all(|words| text.contains(words)), "wanted {wanted:?} in {text:.2000}");
}

/// The run ended with this code, and with one message that holds these words.
#[track_caller]
fn assert_stopped(run: &Run, code: i32, wanted: &[&str]) {
    assert_eq!(run.code(), Some(code), "{run:?}");
    let is_message = |line: &&str| line.starts_with("pinfold: ") && !line.contains("withheld");
    assert_eq!(run.err.lines().filter(is_message).count(), 1, "{run:?}");
    assert_mentions(&run.err, wanted);
}
