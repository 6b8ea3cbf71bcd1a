//! Counts everything that a sandbox could leave behind.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use rustix::process::WaitOptions;

use crate::host::{self, process_tree};

const SHOWN: usize = 5;
/// The pauses add up to 20 seconds.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

/// How many there are of each thing, by its description.
#[derive(Default)]
pub struct Inventory(BTreeMap<String, usize>);

impl Inventory {
    /// Of this process's descendants, of its namespaces and theirs, and of `folders`.
    pub fn take(folders: &[&str]) -> Self {
        let mut inventory = Self::default();
        let own = std::process::id().to_string();
        let tree = process_tree(&own);
        tree.iter().skip(1).for_each(|pid| inventory.add_process(pid));
        inventory.add_namespaces(&tree);
        for kind in ["shm", "sem", "msg"] {
            inventory.add("System V object", lines(format!("/proc/sysvipc/{kind}")).len());
        }
        for cgroup in host::cgroups() {
            let entries = fs::read_dir(cgroup).into_iter().flatten().flatten();
            inventory.add("cgroup", entries.filter(|entry| entry.path().is_dir()).count());
        }
        folders.iter().for_each(|folder| inventory.add_files(Path::new(folder)));
        inventory
    }

    /// Waits until there is no more of anything than this holds, since a clean-up takes a moment.
    pub fn comes_back(&self, folders: &[&str]) -> Result<()> {
        let mut pause = Duration::from_millis(10);
        loop {
            reap_orphans();
            let left = Self::take(folders).beyond(self);
            if left.is_empty() {
                return Ok(());
            }
            let shown = left[..left.len().min(SHOWN)].join(", ");
            let rest = if left.len() > SHOWN { ", and more" } else { "" };
            ensure!(pause < LONGEST_PAUSE, "it left {shown}{rest}");
            thread::sleep(pause);
            pause *= 2;
        }
    }

    fn beyond(&self, earlier: &Self) -> Vec<String> {
        let added = |(thing, &count): (&String, &usize)| {
            let before = earlier.0.get(thing).copied().unwrap_or(0);
            (count > before).then(|| format!("{} × {thing}", count - before))
        };
        self.0.iter().filter_map(added).collect()
    }

    pub fn add(&mut self, thing: impl Into<String>, count: usize) {
        *self.0.entry(thing.into()).or_default() += count;
    }

    fn add_process(&mut self, pid: &str) {
        let name = lines(format!("/proc/{pid}/comm")).concat();
        let entries = |folder| fs::read_dir(format!("/proc/{pid}/{folder}")).map(Iterator::count);
        self.add(format!("process {name}"), 1);
        self.add(format!("thread of {name}"), entries("task").unwrap_or(0));
        // A process that hides its descriptors still gives their number, as the folder's size.
        let size = || fs::metadata(format!("/proc/{pid}/fd")).map_or(0, |it| it.len() as usize);
        self.add(format!("descriptor of {name}"), entries("fd").unwrap_or_else(|_| size()));
    }

    /// Processes that share a namespace show the same lines, which count once.
    fn add_namespaces(&mut self, pids: &[String]) {
        let distinct = |table: &str, column: usize| {
            let all = pids.iter().flat_map(|pid| lines(format!("/proc/{pid}/{table}")));
            let ids = all.filter_map(|line| line.split_whitespace().nth(column)?.parse().ok());
            // A socket with no inode is closed, and the kernel only remembers its ports.
            ids.filter(|&id| id != 0).collect::<BTreeSet<u64>>().len()
        };
        self.add("mount", distinct("mountinfo", 0));
        self.add("Unix socket", distinct("net/unix", 6));
        for kind in ["tcp", "tcp6", "udp", "udp6"] {
            self.add(format!("{kind} socket"), distinct(&format!("net/{kind}"), 9));
        }
    }

    fn add_files(&mut self, folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            // Numbered files count as one kind, or a thousand of them would hide all else.
            let path = entry.path().display().to_string();
            self.add(path.trim_end_matches(|it: char| it.is_ascii_digit()), 1);
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.add_files(&entry.path());
            }
        }
    }
}

fn lines(path: String) -> Vec<String> {
    fs::read_to_string(path).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Collects the processes that ended after their parents, as any system's process 1 does.
pub fn reap_orphans() {
    while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use pinfold_testkit::eventually;

    use super::*;

    #[test]
    fn a_file_and_a_process_are_noticed_until_they_go() {
        let folder = tempfile::tempdir().unwrap();
        let watched = [folder.path().to_str().unwrap()];
        let before = Inventory::take(&watched);
        let left = |words| Inventory::take(&watched).beyond(&before).concat().contains(words);

        fs::create_dir_all(folder.path().join("deep/down")).unwrap();
        let mut child = Command::new("sleep").arg("60").spawn().unwrap();
        let things = ["deep/down", "1 × process sleep", "descriptor of sleep"];
        assert!(eventually(|| things.into_iter().all(left)));

        child.kill().unwrap();
        child.wait().unwrap();
        fs::remove_dir(folder.path().join("deep/down")).unwrap();
        assert!(!things.into_iter().any(left));
    }
}
