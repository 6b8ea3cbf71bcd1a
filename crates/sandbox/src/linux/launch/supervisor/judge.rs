//! Asks the policy about real paths, and answers for the places that it does not cover: `/proc`,
//! `/dev` and the private temporary folder.

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Denial, Policy};
use rustix::fs::{Mode, OFlags, Stat};
use rustix::io::Errno;

use super::leftovers::Leftovers;
use super::spelling::Spellings;
use super::{Assignment, Result};
use crate::linux::launch::{stdio, table};
use crate::linux::plan::view::DEVICES;

/// What a call wants with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    Read,
    List,
    Write,
    /// To change its mode, owner, times or extended attributes.
    Attributes,
    /// To make it.
    NewName,
    /// To remove or replace it.
    OldName,
}

pub(super) struct Judge<'a> {
    pub policy: &'a Policy,
    has_view: bool,
    spellings: Spellings,
    leftovers: &'a Leftovers,
    report: Option<&'a (dyn Fn(Denial) + Sync)>,
    /// The rules on paths in `/dev`, which come before anything else there.
    device_rules: Vec<PathBuf>,
    linked_folders: Vec<PathBuf>,
    /// The standard streams' files, each with whether the caller opened it for writing.
    streams: Vec<((u64, u64), bool)>,
    inherited_terminal: Option<PathBuf>,
    /// The terminals that the command has made. Their numbers are reused, but not their nodes.
    terminals: HashMap<PathBuf, OwnedFd>,
    /// The last folder in which the policy allowed everything, with a final slash. Calls come in
    /// runs, and comparing a prefix is much cheaper than asking again.
    free_folder: RefCell<Option<Vec<u8>>>,
}

impl<'a> Judge<'a> {
    pub fn new(assignment: &Assignment<'a>) -> Self {
        let rules = || assignment.policy.rules().filter_map(|(path, _)| path.to_native().ok());
        let linked = assignment.plan.linked_folders.iter().filter_map(|it| it.to_native().ok());
        Self {
            policy: assignment.policy,
            has_view: assignment.has_view,
            spellings: Spellings::of(rules().chain(linked.clone())),
            linked_folders: linked.collect(),
            leftovers: assignment.leftovers,
            report: assignment.report,
            device_rules: rules().filter(|path| path.starts_with("/dev")).collect(),
            streams: stdio::inherited_files(),
            inherited_terminal: stdio::terminal_path(),
            terminals: HashMap::new(),
            free_folder: RefCell::default(),
        }
    }

    pub fn permit(&self, path: &Path, want: Want) -> Result<()> {
        if self.allows(path, want)? {
            return Ok(());
        }
        if self.is_logging() {
            let path = uri(path)?;
            self.report(match want {
                Want::Read | Want::List => self.policy.denial(&path, Access::Read),
                Want::Write | Want::Attributes => self.policy.denial(&path, Access::Write),
                Want::NewName | Want::OldName => self.policy.denial_of_name(&path),
            });
        }
        Err(Errno::ACCESS)
    }

    /// As [`Self::permit`] for a file that is already open, which may be one that was handed in.
    pub fn permit_open(&self, path: Option<&Path>, status: &Stat, want: Want) -> Result<()> {
        match path {
            Some(path) if !self.is_handed_in(status, want) => self.permit(path, want),
            _ => Ok(()),
        }
    }

    pub fn is_handed_in(&self, status: &Stat, want: Want) -> bool {
        self.streams.iter().any(|(file, writable)| {
            *file == (status.st_dev, status.st_ino) && (*writable || want == Want::Read)
        })
    }

    pub fn allows(&self, path: &Path, want: Want) -> Result<bool> {
        let spelling = path.as_os_str().as_encoded_bytes();
        if self.free_folder.borrow().as_ref().is_some_and(|free| spelling.starts_with(free)) {
            return Ok(true);
        }
        let reads = matches!(want, Want::Read | Want::List);
        if path.starts_with("/proc") {
            let process = self.process_at(path)?;
            return Ok(reads
                || self.has_view
                || want == Want::Write && process.is_some_and(table::is_descendant));
        }
        if self.leftovers.scratch().is_some_and(|scratch| path.starts_with(scratch)) {
            return Ok(want != Want::OldName || Some(path) != self.leftovers.scratch());
        }
        if path.starts_with("/dev") && !self.device_rules.iter().any(|rule| path.starts_with(rule))
        {
            return Ok(self.has_view || want == Want::List || self.allows_host_device(path, want));
        }
        let path = uri(&self.spellings.known(path))?;
        // Only a folder below the root can be free of `/proc` and `/dev`.
        if let Some(free) =
            self.policy.free_folder_around(&path).filter(|free| free.parent().is_some())
        {
            let spelling = free.segments().flat_map(|name| b"/".iter().chain(name)).chain(b"/");
            self.free_folder.replace(Some(spelling.copied().collect()));
        }
        Ok(match want {
            Want::Read | Want::List => self.policy.access(&path) != Access::Deny,
            Want::Write | Want::Attributes => self.policy.access(&path) == Access::Write,
            Want::NewName | Want::OldName => self.policy.may_change_name(&path),
        })
    }

    /// The one around `path`, of those whose files may be hard links into a cache.
    pub fn linked_folder(&self, path: &Path) -> Option<&PathBuf> {
        let path = self.linked_folders.first().map(|_| self.spellings.known(path))?;
        self.linked_folders.iter().find(|folder| path.starts_with(folder))
    }

    pub fn holds_linked_folder(&self, path: &Path) -> bool {
        let path = self.linked_folders.first().map(|_| self.spellings.known(path));
        path.is_some_and(|path| self.linked_folders.iter().any(|it| it.starts_with(&path)))
    }

    fn allows_host_device(&self, path: &Path, want: Want) -> bool {
        if let Ok(below) = path.strip_prefix("/dev/shm") {
            // The host's programs share memory here too, so the command changes only its own files.
            let Some(name) = below.iter().next() else {
                return matches!(want, Want::Read | Want::Write);
            };
            return want == Want::Read
                || self.leftovers.claim_shared_memory(name, want == Want::NewName);
        }
        let made_here = |node| rustix::fs::fstat(node).is_ok_and(|status| status.st_nlink > 0);
        let is_terminal = self.terminals.get(path).is_some_and(made_here)
            || self.inherited_terminal.as_deref() == Some(path);
        let is_common = || {
            DEVICES
                .iter()
                .chain(&["/dev/ptmx", "/dev/pts/ptmx"])
                .any(|device| path == Path::new(device))
        };
        match want {
            Want::Read | Want::Write => is_terminal || is_common(),
            _ => is_terminal && want == Want::Attributes,
        }
    }

    /// Remembers the terminal whose master the command has just opened.
    pub fn adopt_terminal(&mut self, master: &OwnedFd) -> Result<()> {
        let name = rustix::pty::ptsname(master, Vec::new())?;
        let node = rustix::fs::open(&name, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        self.terminals.insert(name.to_string_lossy().into_owned().into(), node);
        Ok(())
    }

    /// The process whose folder in `/proc` holds `path`. The kernel keeps the supervisor from
    /// looking into processes outside, but not from looking into itself, so that is refused here.
    pub fn process_at(&self, path: &Path) -> Result<Option<i32>> {
        let first = path.strip_prefix("/proc").ok().and_then(|below| below.iter().next());
        let Some(id) = first.and_then(|name| name.to_str()?.parse::<i32>().ok()) else {
            return Ok(None);
        };
        let is_public = || {
            ["stat", "status", "cmdline", "comm", "cgroup"].iter().any(|name| path.ends_with(name))
        };
        match rustix::fs::stat(format!("/proc/self/task/{id}")) {
            Err(Errno::NOENT) => Ok(Some(id)),
            _ if is_public() && path.iter().count() == 4 => Ok(Some(id)),
            _ => Err(Errno::ACCESS),
        }
    }

    pub fn is_logging(&self) -> bool {
        self.report.is_some()
    }

    pub fn report(&self, denial: Option<Denial>) {
        self.report.zip(denial).into_iter().for_each(|(report, denial)| report(denial));
    }

    /// A look-up of `path` failed on the way, which is what a cover over a hidden folder does.
    pub fn note_blocked(&self, path: &Path) {
        if self.is_logging() && self.has_view {
            _ = self.permit(path, Want::Read);
        }
    }
}

pub(super) fn uri(path: &Path) -> Result<PathUri> {
    PathUri::from_native(path).map_err(|_| Errno::ACCESS)
}
