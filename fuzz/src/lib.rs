//! What must hold for any input to pinfold's parsers. `cargo xtask fuzz` looks for input that
//! breaks it, starting from the files in `seeds/TARGET`.
#![cfg(target_os = "linux")]

mod frames;
mod git;
mod patch;
mod path;
mod proof;
mod proxy;
mod rules;
mod shell;
mod stream;
mod thread;
mod undo;

use pinfold_config::WireApi;
use pinfold_shell::Dialect;

/// Panics if the input shows a fault. `None` means that the input was refused, as most are.
pub type Target = fn(&[u8]) -> Option<()>;

pub const TARGETS: &[(&str, Target)] = &[
    ("chat", |input| stream::check(WireApi::Chat, input)),
    ("cmd", |input| shell::check(Dialect::Cmd, input)),
    ("frames", frames::check),
    ("git", git::check),
    ("messages", |input| stream::check(WireApi::Messages, input)),
    ("patch", patch::check),
    ("path", path::check),
    ("posix", |input| shell::check(Dialect::Posix, input)),
    ("powershell", |input| shell::check(Dialect::PowerShell, input)),
    ("proof", proof::check),
    ("proxy", proxy::check),
    ("responses", |input| stream::check(WireApi::Responses, input)),
    ("rules", rules::check),
    ("thread", thread::check),
    ("undo", undo::check),
];

/// A message quotes only a little of its input, and nothing that would steer a terminal.
#[track_caller]
fn assert_fit_to_show(message: impl ToString) {
    let message = message.to_string();
    assert!(message.chars().count() <= 16 << 10, "{message:?} is too long");
    let steers = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    assert!(!message.contains(steers), "{message:?} holds a control character");
}

/// Keeps the targets running as the code changes, and the seeds in today's formats.
#[test]
fn every_seed_is_accepted() {
    for (name, target) in TARGETS {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
        for seed in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            assert!(target(&std::fs::read(&seed).unwrap()).is_some(), "{seed:?} was refused");
        }
    }
}
