//! Makes the missing folders that a policy has rules on, since a mount needs something to sit on,
//! and a command could not make their parents.
//!
//! One that was made for a user's rule goes again if it stays empty. Other sandboxes may have come
//! to use it by then, so each marks it with a read lock, and the last to end removes it. No program
//! can wait for such a lock, since a folder takes no write lock, and it goes when its holder dies.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pinfold_policy::{Access, Kind, Origin, Policy};
use rustix::fs::{AtFlags, FlockOperation, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{FlockType, fcntl_getlk};

use crate::{Refusal, no_links};

/// Enough to make a name in a folder.
#[cfg(target_os = "linux")]
const ENTER: OFlags = OFlags::PATH;
#[cfg(target_os = "macos")]
const ENTER: OFlags = OFlags::DIRECTORY;

/// The folders of one sandbox that are to go again, each with this process's mark once it has one.
pub(crate) struct Passing {
    folders: BTreeMap<PathBuf, Option<OwnedFd>>,
    turn: Option<Turn>,
}

impl Passing {
    /// Finds those that are missing, and those that another sandbox has made. It changes nothing.
    pub fn find(policy: &Policy) -> Self {
        let made = policy.folders_to_make().filter(|(_, rule)| !is_kept(&rule.origin));
        let found = policy.rules().filter(|(_, rule)| {
            rule.origin.is_user()
                && (rule.access, rule.kind()) == (Access::Write, Some(Kind::Folder))
        });
        let wanted: Vec<_> = made.chain(found).filter_map(|(it, _)| it.to_native().ok()).collect();
        let turn = (!wanted.is_empty()).then(Turn::take).flatten();
        let is_passing = |path: &&Path| {
            path.parent().is_some()
                && open(path).map_or_else(|error| error == Errno::NOENT, |it| is_marked(&it))
        };
        let folders = wanted.iter().flat_map(|path| path.ancestors().take_while(is_passing));
        Self { folders: folders.map(|path| (path.to_owned(), None)).collect(), turn }
    }

    /// For a process that is to call [`remove_unused`] if this one is killed.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.folders.keys().cloned().collect()
    }

    /// Makes them, and those that stay.
    pub fn make(&mut self, policy: &Policy) -> Result<(), Refusal> {
        let made = self.make_and_mark(policy);
        self.turn = None;
        made.inspect_err(|_| self.leave())
    }

    fn make_and_mark(&mut self, policy: &Policy) -> Result<(), Refusal> {
        let make = |path: &Path, mode| {
            make_all(path, Mode::from_raw_mode(mode)).map_err(|error| {
                let condition = format!("cannot make the folder {}: {error}", path.display());
                Refusal::new(condition, "Make it yourself, or name another")
            })
        };
        for (folder, _) in policy.folders_to_make().filter(|(_, rule)| is_kept(&rule.origin)) {
            folder.to_native().iter().try_for_each(|path| make(path, 0o700).map(drop))?;
        }
        self.folders.keys().try_for_each(|path| make(path, 0o777).map(drop))?;
        // Only now, since closing any descriptor of a folder would drop the lock on it.
        for (path, mark) in &mut self.folders {
            let lock = |it: &OwnedFd| {
                rustix::fs::fcntl_lock(it, FlockOperation::NonBlockingLockShared).is_ok()
            };
            *mark = open(path).ok().filter(lock);
        }
        Ok(())
    }

    /// Gives up the marks, and then does as [`remove_unused`].
    pub fn leave(&mut self) {
        let paths: Vec<_> = std::mem::take(&mut self.folders).into_keys().collect();
        remove_unused(&paths);
    }
}

/// Takes back those that are still empty, and that no sandbox has marked. Parents come first.
pub(crate) fn remove_unused(paths: &[PathBuf]) {
    let _turn = paths.first().map(|_| Turn::take());
    for path in paths.iter().rev().filter(|path| !open(path).is_ok_and(|it| is_marked(&it))) {
        if let Some((parent, name)) = path.parent().zip(path.file_name())
            && let Ok(parent) = no_links::open(parent, ENTER, Mode::empty())
        {
            _ = rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
        }
    }
}

fn is_kept(origin: &Origin) -> bool {
    matches!(origin, Origin::PrivateCache | Origin::PinfoldHome)
}

fn open(folder: &Path) -> Result<OwnedFd, Errno> {
    no_links::open(folder, OFlags::DIRECTORY, Mode::empty())
}

/// By another process.
fn is_marked(folder: &OwnedFd) -> bool {
    fcntl_getlk(folder, &FlockType::WriteLock.into()).is_ok_and(|other| other.is_some())
}

pub(crate) fn make_all(path: &Path, mode: Mode) -> Result<OwnedFd, Errno> {
    let enter = || no_links::open(path, ENTER, Mode::empty());
    match (enter(), path.parent().zip(path.file_name())) {
        (Err(Errno::NOENT), Some((parent, name))) => {
            match rustix::fs::mkdirat(make_all(parent, mode)?, name, mode) {
                Ok(()) | Err(Errno::EXIST) => enter(),
                Err(error) => Err(error),
            }
        }
        (entered, _) => entered,
    }
}

/// Keeps other sandboxes from looking at a folder between its making and its mark, or between the
/// last look and its removal. It is a lock on the one folder that they all know.
struct Turn(OwnedFd);

impl Turn {
    /// Any program may take that lock too, so this gives up after about a second.
    fn take() -> Option<Self> {
        let root = open(Path::new("/")).ok()?;
        for _ in 0..1000 {
            match rustix::fs::flock(&root, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::WOULDBLOCK) => std::thread::sleep(Duration::from_millis(1)),
                taken => return taken.ok().map(|()| Self(root)),
            }
        }
        None
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // A fork may still have a copy of the descriptor.
        _ = rustix::fs::flock(&self.0, FlockOperation::Unlock);
    }
}
