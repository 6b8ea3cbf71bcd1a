//! A private host for a task: loopback only, scratch folders on tmpfs, an ordinary user.
//!
//! The task runs three times over: outside, to find the programs; in new namespaces, to mount;
//! and without privileges, to do its work. What it mounts and writes goes with it.

use std::os::unix::fs::{chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use pinfold_testkit::Cgroups;

use xtask::programs::{Binary, on_path, real_path, succeed};

/// Where the task's programs appear, since an ordinary user may not reach their own folders.
pub const PROGRAMS: &str = "/var/tmp/bin";
/// The one file that outlasts the host.
pub const OUTPUT: &str = "/var/tmp/output";
const STAGE: &str = "XTASK_HOST_STAGE";
const PINFOLD: &str = "XTASK_HOST_PINFOLD";
const SCRATCH: &str = "XTASK_HOST_SCRATCH";
const CGROUPS: &str = "XTASK_HOST_CGROUPS";
const NOBODY: u32 = 65534;

/// Another program that a task uses if it is there: its name, and its place unless that is on `PATH`.
pub type Peer = (&'static str, Option<PathBuf>);

/// What a task takes in with it, besides pinfold.
#[derive(Default)]
pub struct Needs<'a> {
    pub peers: &'a [Peer],
    /// A file outside, which gets whatever the task writes to [`OUTPUT`].
    pub output: Option<&'a Path>,
    /// Whether to delegate [`cgroups`] to it, on a machine that allows that.
    pub cgroups: bool,
}

pub fn within(pinfold: &Binary, needs: &Needs, work: impl FnOnce() -> Result<()>) -> Result<()> {
    match env::var(STAGE).as_deref() {
        Ok("mount") => mount_and_drop_privileges(needs.peers),
        Ok("work") => work(),
        _ => enter_namespaces(pinfold, needs),
    }
}

/// The folders of the cgroups that were delegated to the task.
pub fn cgroups() -> Vec<PathBuf> {
    env::var_os(CGROUPS).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

/// A process and all its descendants.
pub fn process_tree(pid: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    [pid.to_owned()].into_iter().chain(children.split_whitespace().flat_map(process_tree)).collect()
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn enter_namespaces(pinfold: &Binary, needs: &Needs) -> Result<()> {
    let pinfold = pinfold.obtain()?;
    let scratch = tempfile::tempdir()?;
    let (root, written) = (scratch.path().join("root"), scratch.path().join("output"));
    fs::create_dir(&root)?;
    fs::write(&written, "")?;
    let mut unshare = Command::new("unshare");
    if is_root() {
        chown(&written, Some(NOBODY), None)?;
    } else {
        unshare.args(["--map-current-user", "--keep-caps"]);
    }
    unshare.args(["--net", "--mount", "--ipc"]).arg(env::current_exe()?);
    unshare.args(env::args_os().skip(1));
    unshare.env(STAGE, "mount").env(PINFOLD, pinfold).env(SCRATCH, &root);
    let cgroups = (needs.cgroups && is_root()).then(|| Cgroups::delegate(NOBODY)).flatten();
    if let Some(cgroups) = &cgroups {
        unshare.env(CGROUPS, env::join_paths(&cgroups.folders)?);
    }

    let outcome = succeed(&mut unshare).context("the task failed");
    let content = fs::read(written)?;
    if let Some(output) = needs.output.filter(|_| !content.is_empty()) {
        fs::write(output, content).with_context(|| format!("cannot write {}", output.display()))?;
    }
    outcome
}

fn mount_and_drop_privileges(peers: &[Peer]) -> Result<()> {
    let handed_over = |name| env::var_os(name).map(PathBuf::from).context(name);
    let scratch = handed_over(SCRATCH)?;
    let tmpfs =
        |folder: &Path| succeed(Command::new("mount").args(["-t", "tmpfs", "tmpfs"]).arg(folder));
    succeed(Command::new("ip").args(["link", "set", "lo", "up"]))?;
    tmpfs(&scratch)?;
    fs::create_dir(scratch.join("bin"))?;
    bind(&scratch.with_file_name("output"), &scratch.join("output"))?;

    let own = [("xtask", Some(env::current_exe()?)), ("pinfold", Some(handed_over(PINFOLD)?))];
    for &(name, ref given) in own.iter().chain(peers) {
        if let Some(path) = given.clone().or_else(|| on_path(name)) {
            let program = real_path(&path)?;
            let program = if name == "codex" { native_codex(program)? } else { program };
            bring_in(&scratch, name, &program)?;
        }
    }
    // Only now, since a program may have lain in one of them.
    succeed(Command::new("mount").args(["--no-mtab", "--move"]).arg(&scratch).arg("/var/tmp"))?;
    tmpfs(Path::new("/tmp"))?;
    tmpfs(Path::new("/dev/shm"))?;

    let mut setpriv = Command::new("setpriv");
    if is_root() {
        setpriv.args([format!("--reuid={NOBODY}"), format!("--regid={NOBODY}")]);
        setpriv.arg("--clear-groups");
    }
    setpriv.args(["--inh-caps=-all", "--ambient-caps=-all"]).arg(Path::new(PROGRAMS).join("xtask"));
    setpriv.args(env::args_os().skip(1)).env(STAGE, "work").current_dir("/");
    Err(setpriv.exec()).context("cannot run setpriv")
}

/// Binds a program into the scratch folder. One from npm or conda comes with the rest of its
/// installation, which holds its libraries.
fn bring_in(scratch: &Path, name: &str, program: &Path) -> Result<()> {
    let entry = scratch.join("bin").join(name);
    let from_npm = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let from_conda = || program.ancestors().find(|folder| folder.join("conda-meta").is_dir());
    match from_npm.or_else(from_conda) {
        Some(installation) => {
            let place = Path::new(name).join(installation.file_name().unwrap_or_default());
            symlink(Path::new("..").join(&place).join(program.strip_prefix(installation)?), entry)?;
            bind(installation, &scratch.join(place))
        }
        None => bind(program, &entry),
    }
}

fn bind(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() { fs::create_dir_all(to) } else { fs::write(to, "") }?;
    succeed(Command::new("mount").arg("--bind").args([from, to]))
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
