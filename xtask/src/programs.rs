//! Finds, builds and runs the programs that the tasks need.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::package::Platform;

/// Which pinfold a task tries.
#[derive(clap::Args)]
pub struct Binary {
    /// Use this pinfold instead of building the one that ships
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

impl Binary {
    pub fn obtain(&self) -> Result<PathBuf> {
        if let Some(given) = &self.binary {
            return real_path(given);
        }
        let shipped = Platform::here().map(|platform| platform.triple);
        let target = shipped.filter(|target| is_installed(target));
        if let (Some(shipped), None) = (shipped, target) {
            eprintln!(
                "The packages' binary is for {shipped}, which is not installed. Building for this \
                 machine's default target, whose speed and memory differ.\n"
            );
        }
        build_release(target)
    }
}

/// Whether a target has its standard library, from rustup or in the sysroot of `.ci/cross/env.sh`.
fn is_installed(target: &str) -> bool {
    let flags = format!("CARGO_TARGET_{}_RUSTFLAGS", target.to_uppercase().replace('-', "_"));
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", target]);
    rustc.args(env::var(flags).unwrap_or_default().split_whitespace());
    printed(&mut rustc).is_ok_and(|folder| Path::new(folder.trim()).is_dir())
}

/// Cargo, at work on this repository.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(repository());
    cargo
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the repository")
}

/// Builds pinfold for a target, or else for this machine, and returns its path.
pub fn build_release(target: Option<&str>) -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--locked", "--release", "--package", "pinfold"]);
    build.args(target.map(|target| format!("--target={target}")));
    built_program(&mut build)
}

/// Runs a `cargo build` that makes one program, and returns its path.
pub fn built_program(build: &mut Command) -> Result<PathBuf> {
    let messages = printed(build.arg("--message-format=json-render-diagnostics"))?;
    let executable = json_lines(&messages)?
        .iter()
        .find_map(|message| message["executable"].as_str().map(PathBuf::from));
    executable.context("cargo named no executable")
}

pub fn json_lines(text: &str) -> Result<Vec<serde_json::Value>> {
    Ok(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

pub fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// Runs a command, which must succeed.
pub fn succeed(command: &mut Command) -> Result<()> {
    finish(command).map(drop)
}

/// The output of a command, which must succeed.
pub fn printed(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(finish(command.stdout(Stdio::piped()))?)?)
}

fn finish(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    let output = command.spawn().and_then(Child::wait_with_output);
    let output = output.with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} ended with {}", output.status);
    Ok(output.stdout)
}
