//! Linux: this process adopts every orphan, and tells by an inherited mark whose it is.
//!
//! The mark is the soft `RLIMIT_LOCKS`. The kernel has not enforced that limit since 2.4.25, yet it
//! passes through `fork`, `exec`, `setsid` and `env -i`, and `/proc` shows it to everybody. So a
//! command needs no cgroup and no supervising process of its own.

#[path = "vfork.rs"]
mod vfork;

use std::collections::BTreeSet;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Resource, Rlimit, Signal, WaitId, WaitIdOptions};

use super::stream::Ends;
use super::tree::{self, Entry, Tree};
use super::{reaper, start_afresh};
use crate::Launch;

/// One more than the highest signal.
pub(super) const SIGNALS: i32 = 65;

pub(super) fn spawn(launch: &Launch, ends: &Ends) -> io::Result<Tree> {
    let limit = process::getrlimit(Resource::Locks);
    let mark = next_mark(limit);
    let us = process::getpid();
    let root = vfork::spawn(launch, &|| {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        if process::getppid() != Some(us) {
            return Err(Errno::SRCH.into());
        }
        start_afresh(launch.terminal.map(|_| ends.input.as_fd()))?;
        if mark.is_some() {
            process::setrlimit(Resource::Locks, Rlimit { current: mark, ..limit })?;
        }
        rustix::stdio::dup2_stdin(&ends.input)?;
        rustix::stdio::dup2_stdout(&ends.output)?;
        Ok(rustix::stdio::dup2_stderr(&ends.output)?)
    })?;
    Ok(Tree { root, mark })
}

/// Counts down from our own limit. A very low one runs out of marks.
fn next_mark(limit: Rlimit) -> Option<u64> {
    static SPAWNED: AtomicU64 = AtomicU64::new(1);
    let top = limit.current.unwrap_or(i32::MAX as u64);
    top.checked_sub(SPAWNED.fetch_add(1, Ordering::Relaxed))
}

pub(super) fn adopt_orphans() -> io::Result<()> {
    Ok(process::set_child_subreaper(Some(process::getpid()))?)
}

pub(super) fn forbid_inspection() -> io::Result<()> {
    Ok(process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

pub(super) fn any_alive() -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    process::waitid(WaitId::All, peek).is_ok()
}

pub(super) fn members(tree: &Tree) -> BTreeSet<i32> {
    // Once the command is gone, its id can pass to another command.
    let session = reaper::is_running(tree.root).then_some(tree.root.as_raw_pid());
    below_us(|child| {
        Some(child.session) == session || tree.mark.is_some() && mark_of(child.pid) == tree.mark
    })
}

pub(super) fn end_all() {
    tree::end_each(|| below_us(|_| true));
}

/// The children of this process that `pick` accepts, with their descendants.
fn below_us(pick: impl Fn(&Entry) -> bool) -> BTreeSet<i32> {
    if !any_alive() {
        return BTreeSet::new();
    }
    let us = process::getpid().as_raw_pid();
    let table = process_table(us).unwrap_or_default();
    tree::lineage(&table, |entry| entry.parent == us && pick(entry))
}

fn process_table(us: i32) -> Option<Vec<Entry>> {
    // The ids in the `/proc` of another PID namespace would name the wrong processes.
    if fs::read_link("/proc/self").ok()? != Path::new(&us.to_string()) {
        return None;
    }
    let pids = fs::read_dir("/proc").ok()?;
    let pids = pids.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Some(
        pids.filter_map(|pid| parse_stat(pid, &fs::read(format!("/proc/{pid}/stat")).ok()?))
            .collect(),
    )
}

/// Reads `PID (NAME) STATE PARENT GROUP SESSION ...`, where the name can hold any bytes.
fn parse_stat(pid: i32, stat: &[u8]) -> Option<Entry> {
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
    Some(Entry { pid, parent: fields.nth(1)?.parse().ok()?, session: fields.nth(1)?.parse().ok()? })
}

fn mark_of(pid: i32) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    limits.split_once("Max file locks")?.1.split_ascii_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn no_name_can_forge_a_parent(name in prop::string::bytes_regex(r"(?-u)[() 19S\n\xff]{0,15}").unwrap()) {
            let stat = [b"7 (".as_slice(), &name, b") S 3 4 5 0 -1\n"].concat();
            let entry = super::parse_stat(7, &stat).unwrap();
            prop_assert_eq!((entry.parent, entry.session), (3, 5));
        }
    }
}
