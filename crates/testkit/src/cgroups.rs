//! Version 1 cgroups below the ones that this process runs in, handed to another user.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{World, eventually};

/// They are removed when this is dropped.
pub struct Cgroups {
    /// One for memory, and one for processes.
    pub folders: Vec<PathBuf>,
}

impl Cgroups {
    /// It takes root, and both controllers in version 1.
    pub fn delegate(user: u32) -> Option<Self> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        let name = format!("pinfold-test-{}-{number}", std::process::id());
        let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
        let mut made = Self { folders: Vec::new() };
        for controller in ["memory", "pids"] {
            let own =
                memberships.lines().find_map(|line| line.split_once(&format!(":{controller}:")))?.1;
            let folder = PathBuf::from(format!("/sys/fs/cgroup/{controller}{own}")).join(&name);
            fs::create_dir(&folder).ok()?;
            made.folders.push(folder.clone());
            for path in [folder.join("cgroup.procs"), folder] {
                std::os::unix::fs::chown(path, Some(user), Some(user)).ok()?;
            }
        }
        Some(made)
    }

    /// As [`World::sandbox`], started inside these cgroups.
    pub fn sandbox(&self, world: &World, flags: &[&str]) -> Command {
        let mut command = world.command("sh");
        let join = "echo 0 > $1/cgroup.procs && echo 0 > $2/cgroup.procs && shift 2 && exec \"$@\"";
        command.args(["-c", join, "sh"]).args(&self.folders).arg(&world.program);
        command.arg("sandbox").args(flags).arg("--");
        command
    }

    pub fn children(&self) -> usize {
        let entries = self.folders.iter().flat_map(|it| fs::read_dir(it).unwrap().flatten());
        entries.filter(|entry| entry.path().is_dir()).count()
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        self.folders.iter().for_each(|folder| _ = eventually(|| fs::remove_dir(folder).is_ok()));
    }
}
