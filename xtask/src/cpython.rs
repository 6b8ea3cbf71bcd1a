//! `cargo xtask cpython`: a real project's tests, outside the sandbox and inside each backend.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, thread};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use pinfold_testkit::World;

use crate::host::{self, Needs, PROGRAMS};
use xtask::programs::{Binary, json_lines};

const PYTHON: &str = "/usr/bin/python3";
const DRIVER: &str = include_str!("../cpython/run.py");

#[derive(clap::Args)]
pub struct Args {
    /// What to compare with no sandbox; everything by default
    set_ups: Vec<SetUp>,
    /// The test modules to run
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(default_value = "test_os,test_shutil,test_tempfile,test_subprocess,test_socket")]
    modules: Vec<String>,
    #[command(flatten)]
    binary: Binary,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum SetUp {
    Namespaces,
    Bubblewrap,
    Landlock,
    /// landlock with a .env to hide, so that the supervisor makes every open
    Dotenv,
    /// namespaces, as on Linux 6.1
    OldNamespaces,
    /// landlock, as on Linux 6.1
    OldLandlock,
}

impl SetUp {
    /// The backend, and the highest Landlock level to use.
    fn choices(self) -> (&'static str, &'static str) {
        match self {
            Self::Namespaces => ("namespaces", ""),
            Self::Bubblewrap => ("bubblewrap", ""),
            Self::Landlock | Self::Dotenv => ("landlock", ""),
            Self::OldNamespaces => ("namespaces", "2"),
            Self::OldLandlock => ("landlock", "2"),
        }
    }
}

/// For each test, whether it passed, failed or was skipped, and why.
type Outcomes = BTreeMap<String, [String; 2]>;

pub fn run(args: &Args) -> Result<()> {
    host::within(&args.binary, &Needs { peers: &[("bwrap", None)], ..Needs::default() }, || {
        let outside = run_modules(&args.modules, None)?;
        println!("outside: {}", summary(&outside));
        let set_ups = if args.set_ups.is_empty() { SetUp::value_variants() } else { &args.set_ups };
        for &set_up in set_ups {
            let name = set_up.to_possible_value().unwrap_or_default();
            let inside = run_modules(&args.modules, Some(set_up))?;
            let lines = differences(&outside, &inside);
            println!("\n{}: {}; {} differ", name.get_name(), summary(&inside), lines.len());
            lines.iter().for_each(|line| println!("  {line}"));
        }
        Ok(())
    })
}

/// Side by side, since they mostly sleep.
fn run_modules(modules: &[String], set_up: Option<SetUp>) -> Result<Outcomes> {
    thread::scope(|scope| {
        let runs: Vec<_> =
            modules.iter().map(|module| scope.spawn(move || run_module(module, set_up))).collect();
        let mut all = Outcomes::new();
        for run in runs {
            all.extend(run.join().expect("a run does not panic")?);
        }
        Ok(all)
    })
}

fn run_module(module: &str, set_up: Option<SetUp>) -> Result<Outcomes> {
    let world = World::of_current_user(Path::new(PROGRAMS).join("pinfold"));
    world.write("project/run.py", DRIVER);
    if set_up == Some(SetUp::Dotenv) {
        world.write("project/.env", "KEY=value\n");
    }
    let mut command = match set_up.map(SetUp::choices) {
        None => world.command(PYTHON),
        Some((backend, level)) => {
            let mut command = world.sandbox(&["--backend", backend]);
            command.env("PINFOLD_LANDLOCK_LEVEL", level).arg(PYTHON);
            command
        }
    };
    let output = command.args(["run.py", module, "outcomes"]).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let written = fs::read_to_string(world.workspace.join("outcomes")).unwrap_or_default();
    ensure!(
        written.lines().count() > 1,
        "{module} did not run. Is libpython3.11-testsuite installed?\n{written}{errors}"
    );
    if !output.status.success() {
        eprintln!("{module} ended early, with {}:\n{errors}", output.status);
    }
    let entry = |line: serde_json::Value| {
        let text = |key| line[key].as_str().unwrap_or_default().to_owned();
        (text("test"), [text("outcome"), text("detail")])
    };
    Ok(json_lines(&written)?.into_iter().map(entry).collect())
}

fn summary(outcomes: &Outcomes) -> String {
    let count = |wanted| outcomes.values().filter(|[outcome, _]| outcome == wanted).count();
    ["passed", "failed", "skipped"].map(|kind| format!("{} {kind}", count(kind))).join(", ")
}

fn differences(outside: &Outcomes, inside: &Outcomes) -> Vec<String> {
    let not_run = ["not run".to_owned(), String::new()];
    let tests: BTreeSet<_> = outside.keys().chain(inside.keys()).collect();
    let compare = |test| {
        let [[before, _], [after, detail]] =
            [outside, inside].map(|outcomes| outcomes.get(test).unwrap_or(&not_run));
        (before != after).then(|| format!("{test}: {before} -> {after}  {detail}"))
    };
    tests.into_iter().filter_map(compare).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_outcome_is_a_difference() {
        let outcomes = |rows: &[[&str; 3]]| -> Outcomes {
            rows.iter().map(|&[test, a, b]| (test.into(), [a.into(), b.into()])).collect()
        };
        let outside = outcomes(&[["a", "passed", ""], ["b", "failed", "x"], ["c", "passed", ""]]);
        let inside = outcomes(&[["a", "skipped", "why"], ["b", "failed", "y"]]);
        let wanted = ["a: passed -> skipped  why", "c: passed -> not run  "];
        assert_eq!(differences(&outside, &inside), wanted);
    }
}
