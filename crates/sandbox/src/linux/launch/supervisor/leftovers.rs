//! What a sandbox without namespaces makes on the host, and has to take away again.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::{fs, io};

use super::ipc::Object;
use crate::lock;

#[derive(Default)]
pub(in crate::linux::launch) struct Leftovers {
    scratch: Option<PathBuf>,
    /// Names in `/dev/shm`.
    shared_memory: Mutex<HashSet<OsString>>,
    objects: Mutex<HashSet<Object>>,
}

impl Leftovers {
    /// Starts with a private temporary folder.
    pub fn with_scratch() -> io::Result<Self> {
        let make = |parent| {
            tempfile::Builder::new().prefix("pinfold-").tempdir_in(fs::canonicalize(parent)?)
        };
        // A container may have a read-only root, with only the second place to write.
        let scratch = make("/tmp").or_else(|_| make("/dev/shm"))?.keep();
        fs::set_permissions(&scratch, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        Ok(Self { scratch: Some(scratch), ..Self::default() })
    }

    pub fn scratch(&self) -> Option<&Path> {
        self.scratch.as_deref()
    }

    /// Whether a name in `/dev/shm` is the command's. If it is `new` and free, it becomes so.
    pub fn claim_shared_memory(&self, name: &OsStr, new: bool) -> bool {
        let mut names = lock(&self.shared_memory);
        let is_free = |name: &OsStr| Path::new("/dev/shm").join(name).symlink_metadata().is_err();
        if new && is_free(name) {
            // Names that were removed again may go to the host's programs.
            if names.len().is_power_of_two() {
                names.retain(|name| !is_free(name));
            }
            names.insert(name.to_owned());
        }
        names.contains(name)
    }

    pub(super) fn release_shared_memory(&self, path: &Path) {
        if let Some(name) =
            path.file_name().filter(|_| path.parent() == Some(Path::new("/dev/shm")))
        {
            lock(&self.shared_memory).remove(name);
        }
    }

    pub(super) fn objects(&self) -> MutexGuard<'_, HashSet<Object>> {
        lock(&self.objects)
    }

    /// For when the last process has ended.
    pub fn remove(&self) {
        let shared: Vec<_> = lock(&self.shared_memory)
            .drain()
            .map(|name| Path::new("/dev/shm").join(name))
            .collect();
        for path in shared.iter().chain(&self.scratch) {
            if fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_err() {
                unlock_folders(path);
                _ = fs::remove_dir_all(path);
            }
        }
        self.objects().drain().for_each(Object::remove);
    }
}

/// Go, for one, leaves folders that their owner may not write.
fn unlock_folders(top: &Path) {
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            _ = rustix::fs::chmod(&path, rustix::fs::Mode::RWXU);
            pending.extend(
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()),
            );
        }
    }
}
