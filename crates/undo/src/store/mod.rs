//! One workspace's snapshots on disk: a pack that only grows, and a journal that says how much of
//! it counts. A kill or a full disk leaves the last journal, and so the store as it was.

mod journal;
mod pack;
mod upkeep;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use pinfold_paths::PathUri;

use self::journal::Journal;
pub(crate) use self::journal::{Standing, Turn};
pub(crate) use self::pack::{Digest, Object, Pack, digest};
use crate::{Error, Result};

const LOCKS: &str = "locks";
/// The holder of a lock may have been suspended, so the wait for it has an end.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
const LOCK_RETRY: Duration = Duration::from_millis(5);

/// A store that this process has to itself until it is dropped.
pub(crate) struct Store {
    pub journal: Journal,
    pub pack: Pack,
    folder: PathBuf,
    /// The pack's size when the store was opened.
    opened_bytes: u64,
    _lock: File,
}

/// What to do about a store that cannot be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfDamaged {
    Fail,
    StartAfresh,
}

impl Store {
    pub fn exists(stores: &Path, workspace: &PathUri) -> bool {
        stores.join(name_of(workspace)).exists()
    }

    pub fn open(stores: &Path, workspace: &PathUri, if_damaged: IfDamaged) -> Result<Self> {
        let name = name_of(workspace);
        pinfold_policy::create_private_folder(&stores.join(LOCKS))?;
        let lock = lock_file(stores, &name)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        while !try_lock(&lock)? {
            if Instant::now() > deadline {
                return Err(Error::Busy);
            }
            thread::sleep(LOCK_RETRY);
        }
        let folder = stores.join(name);
        pinfold_policy::create_private_folder(&folder)?;
        let with_pack = |journal: Journal| {
            let pack = Pack::open(&pack_path(&folder, journal.generation), journal.pack_bytes)?;
            Ok((journal, pack))
        };
        let (journal, pack) = match Journal::read(&folder).and_then(with_pack) {
            Err(Error::Damaged) if if_damaged == IfDamaged::StartAfresh => {
                with_pack(Journal::default())?
            }
            opened => opened?,
        };
        // It is there if a rewrite was killed.
        _ = fs::remove_file(pack_path(&folder, journal.generation + 1));
        Ok(Self { opened_bytes: pack.length(), journal, pack, folder, _lock: lock })
    }

    pub fn save(&mut self) -> Result<()> {
        let pack_bytes = self.pack.length();
        let tidy_bytes = Some(self.journal.tidy_bytes).filter(|&it| it > 0).unwrap_or(pack_bytes);
        let journal = Journal { pack_bytes, tidy_bytes, ..self.journal.clone() };
        journal.write(&self.folder)?;
        self.journal = journal;
        Ok(())
    }

    /// The turn counts as running for as long as the file stays open. A kill closes it.
    pub fn mark_running(&self, turn: u64) -> Result<File> {
        let mark = open_private(&self.mark_path(turn))?;
        mark.lock()?;
        Ok(mark)
    }

    pub fn is_running(&self, turn: u64) -> bool {
        File::open(self.mark_path(turn)).is_ok_and(|mark| matches!(try_lock(&mark), Ok(false)))
    }

    pub fn remove_mark(&self, turn: u64) {
        _ = fs::remove_file(self.mark_path(turn));
    }

    fn mark_path(&self, turn: u64) -> PathBuf {
        self.folder.join(format!("running-{turn}"))
    }
}

/// Gives back the room of whatever was not saved, which matters most when the disk is full.
impl Drop for Store {
    fn drop(&mut self) {
        _ = self.pack.cut_to(self.journal.pack_bytes);
    }
}

fn name_of(workspace: &PathUri) -> String {
    let names: Vec<_> = workspace.segments().collect();
    hex::encode(&digest(&[workspace.to_string().as_bytes(), &names.concat()].concat())[..16])
}

fn pack_path(folder: &Path, generation: u64) -> PathBuf {
    folder.join(format!("pack-{}", generation % 2))
}

/// Locks lie apart and are never removed, so a store can be removed under its lock. Stores share
/// them, which keeps their number small.
fn lock_file(stores: &Path, name: &str) -> io::Result<File> {
    open_private(&stores.join(LOCKS).join(&name[..2]))
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    pinfold_policy::private_file().read(true).write(true).open(path)
}
