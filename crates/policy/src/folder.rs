//! Lists one folder as cheaply as the platform allows.

use std::ffi::OsStr;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Changes whenever a folder's entries do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    /// Since the epoch. On Unix this is the status change time, which no command can set.
    changed: Duration,
}

impl Stamp {
    /// Whether a change from now on is sure to give another stamp. Clocks of file systems tick
    /// every few milliseconds, and some only every other second.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        let tick = Duration::from_millis(if self.changed.subsec_nanos() == 0 { 2000 } else { 20 });
        now.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|now| self.changed + tick < now)
    }

    #[cfg(unix)]
    pub fn of(folder: &Path) -> io::Result<Self> {
        use std::os::unix::fs::MetadataExt;
        let metadata = folder.symlink_metadata()?;
        let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
        Ok(Self { inode: metadata.ino(), changed })
    }

    #[cfg(not(unix))]
    pub fn of(folder: &Path) -> io::Result<Self> {
        let changed = folder.symlink_metadata()?.modified()?.duration_since(SystemTime::UNIX_EPOCH);
        Ok(Self { inode: 0, changed: changed.unwrap_or_default() })
    }
}

/// Calls `visit` with each name, and with whether it is a folder (and not a link to one).
pub(crate) fn list(folder: &Path, mut visit: impl FnMut(&OsStr, bool)) -> io::Result<()> {
    read(folder, &mut |name, entry| {
        visit(name, entry == Entry::Folder);
        ControlFlow::Continue(())
    })
}

/// Up to `most` of the paths in a folder, each with whether it is a link. None if it cannot be read.
pub(crate) fn first_entries(folder: &Path, most: usize) -> Vec<(PathBuf, bool)> {
    let mut entries = Vec::new();
    // With the dot, the folder itself may be a link.
    _ = read(&folder.join("."), &mut |name, entry| {
        entries.push((folder.join(name), entry == Entry::Link));
        if entries.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    entries
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Folder,
    Link,
    Other,
}

type Visit<'a> = &'a mut dyn FnMut(&OsStr, Entry) -> ControlFlow<()>;

#[cfg(target_os = "linux")]
fn read(folder: &Path, visit: Visit) -> io::Result<()> {
    use std::mem::MaybeUninit;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir};

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let handle = rustix::fs::open(folder, flags, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&handle, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let name = entry.file_name();
        if matches!(name.to_bytes(), b"." | b"..") {
            continue;
        }
        let kind = match entry.file_type() {
            FileType::Unknown => match rustix::fs::statat(&handle, name, AtFlags::SYMLINK_NOFOLLOW)
            {
                Err(rustix::io::Errno::NOENT) => continue,
                status => FileType::from_raw_mode(status?.st_mode),
            },
            known => known,
        };
        let kind = match kind {
            FileType::Directory => Entry::Folder,
            FileType::Symlink => Entry::Link,
            _ => Entry::Other,
        };
        if visit(OsStr::from_bytes(name.to_bytes()), kind).is_break() {
            break;
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn read(folder: &Path, visit: Visit) -> io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let kind = match entry.file_type()? {
            kind if kind.is_dir() => Entry::Folder,
            kind if kind.is_symlink() => Entry::Link,
            _ => Entry::Other,
        };
        if visit(&entry.file_name(), kind).is_break() {
            break;
        }
    }
    Ok(())
}

/// Whether this user could make something in `folder`.
#[cfg(unix)]
pub(crate) fn is_writable(folder: &Path) -> bool {
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
}

#[cfg(not(unix))]
pub(crate) fn is_writable(folder: &Path) -> bool {
    folder.is_dir()
}
