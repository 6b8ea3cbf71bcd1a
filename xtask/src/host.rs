//! A private host for a task: loopback only, scratch folders on tmpfs, an ordinary user.
//!
//! The task runs three times over: outside, to find the programs; in new namespaces, to mount;
//! and without privileges, to do its work. Nothing that it mounts or writes outlasts it.

use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use xtask::programs::{Binary, on_path, real_path, succeed};

/// Where the task's programs appear, since an ordinary user may not reach their own folders.
pub const PROGRAMS: &str = "/var/tmp/bin";
const STAGE: &str = "XTASK_HOST_STAGE";
const PINFOLD: &str = "XTASK_HOST_PINFOLD";
const SCRATCH: &str = "XTASK_HOST_SCRATCH";
const NOBODY: &str = "65534";

/// Another program that a task uses if it is there: its name, and its place unless that is on `PATH`.
pub type Peer = (&'static str, Option<PathBuf>);

pub fn within(pinfold: &Binary, peers: &[Peer], work: impl FnOnce() -> Result<()>) -> Result<()> {
    match env::var(STAGE).as_deref() {
        Ok("mount") => mount_and_drop_privileges(peers),
        Ok("work") => work(),
        _ => enter_namespaces(pinfold),
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn enter_namespaces(pinfold: &Binary) -> Result<()> {
    let pinfold = pinfold.obtain()?;
    let scratch = tempfile::tempdir()?;
    let mut unshare = Command::new("unshare");
    if !is_root() {
        unshare.args(["--map-current-user", "--keep-caps"]);
    }
    unshare.args(["--net", "--mount"]).arg(env::current_exe()?).args(env::args_os().skip(1));
    unshare.env(STAGE, "mount").env(PINFOLD, pinfold).env(SCRATCH, scratch.path());
    succeed(&mut unshare).context("the task failed")
}

fn mount_and_drop_privileges(peers: &[Peer]) -> Result<()> {
    let handed_over = |name| env::var_os(name).map(PathBuf::from).context(name);
    let scratch = handed_over(SCRATCH)?;
    let tmpfs =
        |folder: &Path| succeed(Command::new("mount").args(["-t", "tmpfs", "tmpfs"]).arg(folder));
    succeed(Command::new("ip").args(["link", "set", "lo", "up"]))?;
    tmpfs(&scratch)?;
    fs::create_dir(scratch.join("bin"))?;

    let own = [("xtask", Some(env::current_exe()?)), ("pinfold", Some(handed_over(PINFOLD)?))];
    for &(name, ref given) in own.iter().chain(peers) {
        if let Some(path) = given.clone().or_else(|| on_path(name)) {
            let program = real_path(&path)?;
            let program = if name == "codex" { native_codex(program)? } else { program };
            bring_in(&scratch, name, &program)?;
        }
    }
    // Only now, since a program may have lain in either.
    succeed(Command::new("mount").args(["--no-mtab", "--move"]).arg(&scratch).arg("/var/tmp"))?;
    tmpfs(Path::new("/tmp"))?;

    let mut setpriv = Command::new("setpriv");
    if is_root() {
        setpriv.args(["--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"]);
    }
    setpriv.args(["--inh-caps=-all", "--ambient-caps=-all"]).arg(Path::new(PROGRAMS).join("xtask"));
    setpriv.args(env::args_os().skip(1)).env(STAGE, "work").current_dir("/");
    Err(setpriv.exec()).context("cannot run setpriv")
}

/// Binds a program into the scratch folder, with the rest of its package if it came from npm.
fn bring_in(scratch: &Path, name: &str, program: &Path) -> Result<()> {
    let entry = scratch.join("bin").join(name);
    let bind =
        |from: &Path, to: &Path| succeed(Command::new("mount").arg("--bind").args([from, to]));
    match program.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        Some(packages) => {
            let place = Path::new(name).join("node_modules");
            fs::create_dir_all(scratch.join(&place))?;
            symlink(Path::new("..").join(&place).join(program.strip_prefix(packages)?), entry)?;
            bind(packages, &scratch.join(place))
        }
        None => {
            fs::write(&entry, "")?;
            bind(program, &entry)
        }
    }
}

/// Goes past the npm launcher, whose start-up is Node's and not Codex's.
fn native_codex(program: PathBuf) -> Result<PathBuf> {
    if program.extension().is_none_or(|extension| extension != "js") {
        return Ok(program);
    }
    let arch = env::consts::ARCH;
    let package = if arch == "x86_64" { "x64" } else { "arm64" };
    let native = format!(
        "node_modules/@openai/codex-linux-{package}/vendor/{arch}-unknown-linux-musl/bin/codex"
    );
    let found = program.ancestors().map(|folder| folder.join(&native)).find(|path| path.is_file());
    real_path(
        &found.context("cannot find the binary behind Codex's launcher; name it with --codex")?,
    )
}
