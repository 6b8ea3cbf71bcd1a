//! Folders held by descriptor, so that no swap of a name for a link can lead a read elsewhere.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, fstat, openat, readlinkat, statat};

use super::{Kind, Status};
use crate::tree::Stamp;

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

pub(super) struct Folder(OwnedFd);

impl Folder {
    /// Fails if any part of `path` is a link.
    #[cfg(target_os = "macos")]
    pub fn open(path: &Path) -> io::Result<Self> {
        let no_links = OFlags::from_bits_retain(libc::O_NOFOLLOW_ANY.cast_unsigned());
        Ok(Self(rustix::fs::open(path, FOLDER | no_links, Mode::empty())?))
    }

    /// Fails if any part of `path` is a link. The folders above it need not be readable.
    #[cfg(not(target_os = "macos"))]
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = FOLDER | OFlags::PATH | OFlags::NOFOLLOW;
        let top = rustix::fs::open("/", flags, Mode::empty())?;
        let step = |above, name| openat(above, name, flags, Mode::empty());
        Self(path.iter().skip(1).try_fold(top, step)?).enter(OsStr::new("."))
    }

    pub fn enter(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self(openat(&self.0, name, FOLDER | OFlags::NOFOLLOW, Mode::empty())?))
    }

    pub fn mode(&self) -> io::Result<u32> {
        Ok(status(&fstat(&self.0)?).mode)
    }

    /// Stops once it has `most`. It can be called only once.
    pub fn names(&self, most: usize) -> io::Result<Vec<OsString>> {
        // `Dir` would take several calls for even a small folder.
        #[cfg(target_os = "linux")]
        let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
        #[cfg(target_os = "linux")]
        let mut entries = rustix::fs::RawDir::new(&self.0, &mut buffer);
        #[cfg(not(target_os = "linux"))]
        let mut entries = rustix::fs::Dir::new(self.0.try_clone()?)?;
        let mut names = Vec::new();
        while names.len() < most
            && let Some(entry) = entries.next()
        {
            match entry?.file_name().to_bytes() {
                b"." | b".." => {}
                name => names.push(OsString::from_vec(name.to_vec())),
            }
        }
        Ok(names)
    }

    pub fn status(&self, name: &OsStr) -> io::Result<Status> {
        Ok(status(&statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn link_target(&self, name: &OsStr) -> io::Result<OsString> {
        Ok(OsString::from_vec(readlinkat(&self.0, name, Vec::new())?.into_bytes()))
    }

    /// It does not wait if a named pipe has taken the file's place.
    pub fn open_file(&self, name: &OsStr) -> io::Result<File> {
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(openat(&self.0, name, flags, Mode::empty())?.into())
    }
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
fn status(stat: &Stat) -> Status {
    let time =
        |seconds: i64, nanoseconds| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
    Status {
        kind: match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            _ => Kind::Special,
        },
        mode: stat.st_mode as u32 & 0o7777,
        stamp: Stamp {
            identity: stat.st_ino as u64,
            size: stat.st_size as u64,
            modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        },
    }
}
