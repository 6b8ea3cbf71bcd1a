//! `cargo xtask start-order`: the linker script that keeps the code of a start together.
//!
//! A start runs a twentieth of the program, spread over all of it. The kernel maps the file 64 KiB
//! at a time, once for each process, and unmaps every page again at the end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use pinfold_testkit::World;
use regex::Regex;
use xtask::programs::{Binary, printed, repository};

use crate::host::{self, Needs, OUTPUT, PROGRAMS};

const SCRIPT: &str = "crates/pinfold/start-order.ld";
const TRACER: &str = include_str!("../start-order/trace.py");
/// The C library's assembly and constants have no section for each name.
const HEAD: &str = "/* Made by `cargo xtask start-order`. */\nSECTIONS {\n.text.start : {\n\
                    *crt1.o(.text) *libc.a:*(.text .rodata*)\n";
/// The parts of a symbol that change from build to build: crates' hashes and back references.
const UNSTABLE: &str = r"(Cs[0-9A-Za-z]{9,11}_|B[0-9A-Za-z]{1,2}_)+|(\.[0-9]+)?$";

/// The flags and the highest Landlock level of each start, the commonest first.
const STARTS: [(&[&str], &str); 4] = [
    (&[], ""),
    (&[], "2"),
    (&["--backend", "landlock"], ""),
    (&["--allow-host", "example.test"], ""),
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    binary: Binary,
}

pub fn run(args: &Args) -> Result<()> {
    let script = repository().join(SCRIPT);
    host::within(&args.binary, &Needs { output: Some(&script), ..Needs::default() }, || {
        let functions = patterns_by_address()?;
        let patterns_at = |address| functions.range(..=address).next_back().map(|(_, all)| all);
        let mut text = HEAD.to_owned();
        let mut placed = BTreeSet::new();
        for (flags, level) in STARTS {
            for addresses in trace(flags, level)? {
                let patterns: BTreeSet<_> =
                    addresses.into_iter().filter_map(patterns_at).flatten().collect();
                for pattern in patterns.into_iter().filter(|pattern| placed.insert(*pattern)) {
                    // Its `.text`, and the jump tables in its `.rodata`.
                    text += &format!("*(.[rt]*.{pattern})\n");
                }
            }
        }
        Ok(fs::write(OUTPUT, text + "}\n} INSERT BEFORE .text;\n")?)
    })
}

fn pinfold() -> PathBuf {
    Path::new(PROGRAMS).join("pinfold")
}

/// A function may have several names, of which any can be its section's.
fn patterns_by_address() -> Result<BTreeMap<u64, Vec<String>>> {
    let unstable = Regex::new(UNSTABLE)?;
    let table = printed(Command::new("nm").arg("--defined-only").arg(pinfold()))?;
    let mut functions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in table.lines() {
        if let [address, "t" | "T" | "W", name] = *line.split(' ').collect::<Vec<_>>() {
            let is_rust = name.starts_with("_R");
            let pattern = if is_rust { unstable.replace_all(name, "*") } else { name.into() };
            functions.entry(u64::from_str_radix(address, 16)?).or_default().push(pattern.into());
        }
    }
    ensure!(!functions.is_empty(), "build it with CARGO_PROFILE_RELEASE_STRIP=false");
    Ok(functions)
}

/// The addresses that init reaches, and those that the outer process does.
fn trace(flags: &[&str], level: &str) -> Result<[Vec<u64>; 2]> {
    let world = World::of_current_user(pinfold());
    world.write(".ssh/known_hosts", "");
    // The first start in a workspace also makes its cache.
    printed(world.sandbox(flags).arg("true"))?;
    let mut tracer = world.command("python3");
    tracer.args(["-c", TRACER]).arg(pinfold()).arg("sandbox").args(flags).args(["--", "true"]);
    Ok(serde_json::from_str(&printed(tracer.env("PINFOLD_LANDLOCK_LEVEL", level))?)?)
}
