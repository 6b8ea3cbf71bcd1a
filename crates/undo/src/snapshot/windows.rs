//! Folders held open, so that none can be renamed or removed to make way for a junction.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::{Kind, Status, nanoseconds};
use crate::mode;
use crate::tree::Stamp;

const SHARE_READ_AND_WRITE: u32 = 0x3;
const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;

pub(super) struct Folder {
    path: PathBuf,
    handle: File,
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let handle = File::options()
            .read(true)
            .share_mode(SHARE_READ_AND_WRITE)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT)
            .open(path)?;
        let folder = Self { path: path.to_owned(), handle };
        folder.mode().map(|_| folder)
    }

    pub fn enter(&self, name: &OsStr) -> io::Result<Self> {
        Self::open(&self.path.join(name))
    }

    /// Fails for a junction.
    pub fn mode(&self) -> io::Result<u32> {
        let found = self.handle.metadata()?;
        if found.is_dir() { Ok(mode::of(&found)) } else { Err(io::ErrorKind::NotADirectory.into()) }
    }

    /// Stops once it has `most`.
    pub fn names(&self, most: usize) -> io::Result<Vec<OsString>> {
        fs::read_dir(&self.path)?.take(most).map(|entry| Ok(entry?.file_name())).collect()
    }

    pub fn status(&self, name: &OsStr) -> io::Result<Status> {
        let found = self.path.join(name).symlink_metadata()?;
        let kind = match found.file_type() {
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_dir() => Kind::Folder,
            _ => Kind::File,
        };
        let (identity, modified) = (found.creation_time(), nanoseconds(found.modified()?));
        let stamp = Stamp { identity, size: found.len(), modified, changed: modified };
        Ok(Status { kind, mode: mode::of(&found), stamp })
    }

    pub fn link_target(&self, name: &OsStr) -> io::Result<OsString> {
        Ok(self.path.join(name).read_link()?.into())
    }

    pub fn open_file(&self, name: &OsStr) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT);
        let file = options.open(self.path.join(name))?;
        // An empty folder can become a junction where it stands.
        self.mode().map(|_| file)
    }
}
