//! Builds the targets in `fuzz/` with coverage counters, and runs libFuzzer on each in turn.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use xtask::programs::{built_program, cargo, repository};

/// What cargo-fuzz passes, without the sanitizers, which need a nightly compiler.
const FLAGS: &str = "--cfg=fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

/// Each target, and the code below `crates` whose strings are its dictionary.
const TARGETS: &[(&str, &[&str])] = &[
    ("chat", &["model/src/chat", "model/src/error.rs"]),
    ("cmd", SHELL),
    ("frames", &["executor/src/wire"]),
    ("git", &["policy/src/git"]),
    ("messages", &["model/src/messages", "model/src/error.rs"]),
    ("patch", &["patch/src"]),
    ("path", &["paths/src"]),
    ("posix", SHELL),
    ("powershell", SHELL),
    ("proof", &["shell/src/analysis", "shell/tests/it/machine.rs", "../fuzz/src/proof.rs"]),
    ("proxy", &["proxy/src/http"]),
    ("responses", &["model/src/responses", "model/src/error.rs"]),
    ("rules", &["rules/src/language"]),
    ("thread", &["agent/src/threads"]),
    ("undo", &["../fuzz/src/undo.rs"]),
];
const SHELL: &[&str] = &["shell/src/analysis", "rules/src/judge"];
const MAX_WORD_BYTES: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Run only these targets
    #[arg(value_name = "TARGET", value_parser = Vec::from_iter(TARGETS.iter().map(|it| it.0)))]
    targets: Vec<String>,
    /// How long to run each
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let mut build = cargo();
    build.args(["build", "--locked", "--profile=fuzz", "-p", "pinfold-fuzz", "--features=engine"]);
    // Naming the target keeps the flags from build scripts, which could not be linked with them.
    let program = built_program(build.arg("--target=host-tuple").env("RUSTFLAGS", FLAGS))?;
    let mut failed = Vec::new();
    for &(name, sources) in TARGETS {
        let is_wanted = args.targets.is_empty() || args.targets.iter().any(|it| it == name);
        if is_wanted && !fuzz(&program, name, sources, args.seconds)? {
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "faults were found in: {}", failed.join(", "));
    Ok(())
}

/// Says whether nothing was found. What it learns is kept for the next run.
fn fuzz(program: &Path, name: &str, sources: &[&str], seconds: u32) -> Result<bool> {
    let folder = repository().join("target/fuzzing").join(name);
    fs::create_dir_all(folder.join("corpus"))?;
    let mut words = BTreeSet::new();
    for source in sources {
        add_strings(&repository().join("crates").join(source), &mut words)?;
    }
    fs::write(folder.join("dictionary"), String::from_iter(words))?;
    // In memory, since some targets write files for each input.
    let scratch = tempfile::tempdir_in("/dev/shm")?;
    let status = Command::new(program)
        .current_dir(&folder)
        .env_clear()
        .envs([("PINFOLD_FUZZ_TARGET", name), ("RUST_BACKTRACE", "1")])
        .env("TMPDIR", scratch.path())
        .args(["-dict=dictionary", "-max_len=8192", "-rss_limit_mb=1024", "-timeout=20"])
        .arg(format!("-max_total_time={seconds}"))
        .arg("corpus")
        .arg(repository().join("fuzz/seeds").join(name))
        .stderr(File::create(folder.join("log"))?)
        .status()?;
    // Such as `#1200 DONE cov: 3400 ft: ...`, with the number of inputs and of edges.
    let log = String::from_utf8_lossy(&fs::read(folder.join("log"))?).into_owned();
    let progress = log.lines().rfind(|line| line.starts_with('#') && line.contains(" cov: "));
    match progress.unwrap_or_default().split_whitespace().collect::<Vec<_>>()[..] {
        [inputs, "DONE", _, edges, ..] if status.success() => {
            println!("{name:<10} {:>10} inputs {edges:>6} edges", &inputs[1..]);
        }
        _ => println!("{name:<10} failed: the log and the input are in {}", folder.display()),
    }
    Ok(status.success())
}

/// Without a sanitizer libFuzzer sees no comparison of strings, and would never guess a keyword.
fn add_strings(source: &Path, words: &mut BTreeSet<String>) -> Result<()> {
    if source.is_dir() {
        return source.read_dir()?.try_for_each(|entry| add_strings(&entry?.path(), words));
    }
    let text = fs::read_to_string(source)?;
    let strings = text.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
    // Tables of options and keywords are strings of many words.
    let strings = strings.flat_map(|string| string.split(' ').chain([string]));
    for word in strings.filter(|word| (2..=MAX_WORD_BYTES).contains(&word.len())) {
        let escaped: String = word.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        words.insert(format!("\"{escaped}\"\n"));
    }
    Ok(())
}
