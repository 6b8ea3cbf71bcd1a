//! Keeps a command from changing the user's caches through the hard links that uv and pnpm install.
//!
//! Such a file is replaced with a copy before its first change. It is known by the folder that it
//! is in, so it gets no name outside that folder, and the folder stays where the next scan finds it.

use std::fs::{self, File, FileTimes};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

use super::walk::{Held, kind, own_path};
use super::{Result, Supervisor};
use crate::no_links;

impl Supervisor<'_> {
    /// Whether the file lies in such a folder, and has another name somewhere.
    pub(super) fn is_shared(&self, file: &Held) -> Result<bool> {
        let Some(path) = file.path.as_deref().filter(|it| self.judge.linked_folder(it).is_some())
        else {
            return Ok(false);
        };
        // In this order, since another sandbox may remove the name at any moment.
        let status = rustix::fs::fstat(&file.handle)?;
        let own_names = is_at(&file.handle, path).into();
        Ok(kind(&status) == FileType::RegularFile && status.st_nlink > own_names)
    }

    /// The file itself, or else the copy that has taken its place.
    pub(super) fn unshared(&self, file: Held) -> Result<Held> {
        let (true, Some(path)) = (self.is_shared(&file)?, &file.path) else { return Ok(file) };
        // Its name here is gone, so only the cache would see a change.
        if !is_at(&file.handle, path) {
            return Err(Errno::ACCESS);
        }
        let handle = replace_with_copy(&file.handle, path)
            .map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::ACCESS))?;
        Ok(Held { status: rustix::fs::fstat(&handle)?, handle, ..file })
    }

    /// This is what a mount answers, and tools then copy.
    pub(super) fn keep_links_in_place(&self, from: &Path, to: &Path) -> Result<()> {
        let is_leaving = self
            .judge
            .linked_folder(from)
            .is_some_and(|it| self.judge.linked_folder(to) != Some(it));
        if is_leaving || self.judge.holds_linked_folder(from) { Err(Errno::XDEV) } else { Ok(()) }
    }
}

fn is_at(handle: &OwnedFd, path: &Path) -> bool {
    let both = rustix::fs::fstat(handle).ok().zip(rustix::fs::lstat(path).ok());
    both.is_some_and(|(held, named)| (held.st_dev, held.st_ino) == (named.st_dev, named.st_ino))
}

fn replace_with_copy(original: &OwnedFd, path: &Path) -> io::Result<OwnedFd> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let folder = no_links::open(folder, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())?;
    let place = own_path(&folder);
    let mut original = File::open(own_path(original))?;
    let was = original.metadata()?;

    let mut copy = tempfile::NamedTempFile::new_in(&place)?;
    let file = copy.as_file_mut();
    io::copy(&mut original, file)?;
    // Only root may give a file away.
    _ = std::os::unix::fs::fchown(&*file, Some(was.uid()), Some(was.gid()));
    file.set_permissions(fs::Permissions::from_mode(was.mode() & 0o777))?;
    file.set_times(FileTimes::new().set_accessed(was.accessed()?).set_modified(was.modified()?))?;
    // One that stays open for writing could not be executed.
    let handle = rustix::fs::open(own_path(&*file), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    copy.persist(Path::new(&place).join(name))?;
    Ok(handle)
}
