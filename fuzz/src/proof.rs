//! The input is a command line, on a machine that exists as a table of files.
//!
//! A POSIX line that is proved safe is also run, by bash, on a copy of that machine. `bwrap` gives
//! it no network, nothing writable and no right to what is hidden, so a wrong proof shows as an error.

#[allow(dead_code)]
#[path = "../../crates/shell/tests/it/machine.rs"]
mod machine;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use pinfold_shell::analysis::Entry;

use self::machine::Machine;

const WORKSPACE: &str = "/home/u/project";
const COMPLAINTS: [&str; 2] = ["Permission denied", "Read-only file system"];

static POSIX: LazyLock<Machine> = LazyLock::new(|| {
    let programs = ["cut", "du", "nl", "stat", "tail", "tr"].into_iter();
    let machine = programs.fold(Machine::posix(), |it, name| it.file(&format!("/bin/{name}"), ""));
    machine.link("src/settings", "../.env").link("up", "..").file("docs/-R", "").file("a b", "")
});
static WINDOWS: LazyLock<[Machine; 2]> =
    LazyLock::new(|| [r"C:\Windows\pwsh.exe", r"C:\Windows\cmd.exe"].map(Machine::windows));

pub fn check(input: &[u8]) -> Option<()> {
    let line = str::from_utf8(input).ok()?;
    let [posix, powershell, cmd] = [&*POSIX, &WINDOWS[0], &WINDOWS[1]].map(|machine| {
        let verdict = machine.judge_in(".", line).inspect_err(|it| crate::assert_fit_to_show(it));
        for hidden in ["cat .env", "type .env"].iter().filter(|_| verdict.is_ok()) {
            assert!(machine.judge_in(".", &format!("{line}\n\n{hidden}")).is_err());
        }
        verdict.is_ok()
    });
    if posix && !COMPLAINTS.iter().any(|words| line.contains(words)) {
        run(line);
    }
    (posix || powershell || cmd).then_some(())
}

fn run(line: &str) {
    let home = tempfile::tempdir().unwrap();
    copy_home(home.path());
    let mut bwrap = Command::new("/usr/bin/bwrap");
    let walls = "--unshare-all --die-with-parent --new-session --cap-drop ALL --dev /dev \
        --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64";
    bwrap.args(walls.split(' ')).arg("--ro-bind").arg(home.path()).arg("/home");
    let hidden = "--perms 0 --tmpfs /home/u/.ssh --remount-ro / --chdir";
    bwrap.args(hidden.split(' ')).arg(WORKSPACE);
    // bwrap itself succeeds only if it gets as far as the shell.
    bwrap.args(["timeout", "2", "bash", "-c", r#"bash -c -- "$0"; true"#, line]);
    bwrap.env_clear().envs([("PATH", "/bin"), ("HOME", "/home/u"), ("GIT_OPTIONAL_LOCKS", "0")]);
    let run = bwrap.stdin(Stdio::null()).stdout(Stdio::null()).output();
    match run.ok().filter(|run| run.status.code() != Some(1)) {
        Some(run) => {
            let said = String::from_utf8_lossy(&run.stderr);
            assert!(!COMPLAINTS.iter().any(|words| said.contains(words)), "{line:?}: {said}");
        }
        None if cfg!(feature = "engine") => panic!("this target needs a bwrap that works"),
        None => {}
    }
}

fn copy_home(home: &Path) {
    for (path, (entry, content)) in &POSIX.entries {
        let path = path.to_native().unwrap();
        let Ok(path) = path.strip_prefix("/home").map(|rest| home.join(rest)) else { continue };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match entry {
            Entry::Link(text) => symlink(text, path).unwrap(),
            Entry::File => fs::write(path, content).unwrap(),
            Entry::Folder | Entry::Missing => {}
        }
    }
    let workspace = home.join("u/project");
    // The least that git takes for a repository.
    ["objects", "refs"]
        .iter()
        .for_each(|it| fs::create_dir(workspace.join(".git").join(it)).unwrap());
    fs::write(workspace.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
    fs::set_permissions(workspace.join(".env"), fs::Permissions::from_mode(0o000)).unwrap();
}
