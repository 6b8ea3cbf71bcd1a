//! Looks a path up as the caller's own call would, and ends with a descriptor and its real path.
//!
//! The policy is asked about that path, and the call is then made on that descriptor. Names can
//! change meanwhile, since another sandbox may share the folder. But no sandbox can move anything
//! into or out of a protected place, so a step down never leaves what was judged. A step up can.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;

use super::Result;
use super::caller::Caller;
use super::judge::Judge;

const MAX_LINKS: u32 = 40;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);
const DELETED: &[u8] = b" (deleted)";

/// A name in a folder, which need not exist.
pub(super) struct Name {
    pub folder: OwnedFd,
    /// As the caller ended its path, so perhaps `..` or with a final slash.
    pub last: CString,
    pub path: PathBuf,
}

impl Name {
    pub fn status(&self) -> Result<Option<Stat>> {
        let bare = self.last.as_bytes().strip_suffix(b"/").unwrap_or(self.last.as_bytes());
        match rustix::fs::statat(&self.folder, bare, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            status => status.map(Some),
        }
    }
}

/// A file that is held, whatever becomes of its name.
pub(super) struct Held {
    pub handle: OwnedFd,
    /// `None` for a pipe, a socket and the like.
    pub path: Option<PathBuf>,
    pub status: Stat,
}

/// Where a path leads once its last link has been followed.
pub(super) enum Target {
    Name(Name, Option<Stat>),
    /// It was reached through one of `/proc`'s links to open files.
    Held(Held),
}

struct Folder {
    handle: OwnedFd,
    path: PathBuf,
}

/// Where a relative path starts.
enum Start {
    Descriptor(i32),
    Folder(Folder),
}

pub(super) fn kind(status: &Stat) -> FileType {
    FileType::from_raw_mode(status.st_mode)
}

/// A path by which this process reaches one of its own descriptors.
pub(super) fn own_path(descriptor: impl AsFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_fd().as_raw_fd())
}

pub(super) struct Walk<'a> {
    pub caller: &'a Caller,
    pub judge: &'a Judge<'a>,
    /// This process's own `/proc/self/fd`.
    pub descriptors: BorrowedFd<'a>,
    pub links_followed: u32,
}

impl Walk<'_> {
    /// Follows everything but the last name.
    pub fn name(&mut self, base: i32, text: &CStr) -> Result<Name> {
        self.name_from(Start::Descriptor(base), text.to_bytes())
    }

    pub fn target(&mut self, base: i32, text: &CStr, follow: bool) -> Result<Target> {
        self.target_from(Start::Descriptor(base), text.to_bytes(), follow)
    }

    /// Takes hold of the file that a path leads to.
    pub fn hold(&mut self, base: i32, text: &CStr, follow: bool) -> Result<Held> {
        self.target(base, text, follow).and_then(Self::hold_target)
    }

    /// Takes hold of the file behind one of the caller's descriptors.
    pub fn hold_descriptor(&self, descriptor: i32) -> Result<Held> {
        self.identify(self.caller.handle(descriptor)?)
    }

    pub fn hold_target(target: Target) -> Result<Held> {
        match target {
            Target::Held(held) => Ok(held),
            Target::Name(_, None) => Err(Errno::NOENT),
            Target::Name(name, Some(status)) => {
                let handle = rustix::fs::openat(
                    &name.folder,
                    &name.last,
                    HANDLE | OFlags::NOFOLLOW,
                    Mode::empty(),
                )?;
                Ok(Held { handle, path: Some(name.path), status })
            }
        }
    }

    fn identify(&self, handle: OwnedFd) -> Result<Held> {
        let status = rustix::fs::fstat(&handle)?;
        let number = handle.as_raw_fd().to_string();
        let mut text = rustix::fs::readlinkat(self.descriptors, number, Vec::new())?.into_bytes();
        // The mark is part of the name only if a file of that whole name is this one.
        let is_named = |text: &[u8]| {
            rustix::fs::lstat(text)
                .is_ok_and(|named| (named.st_dev, named.st_ino) == (status.st_dev, status.st_ino))
        };
        let mut in_memory = false;
        if text.ends_with(DELETED) && !is_named(&text) {
            text.truncate(text.len() - DELETED.len());
            in_memory = text.starts_with(b"/memfd:");
        }
        let path = (text.starts_with(b"/") && !in_memory).then(|| OsString::from_vec(text).into());
        Ok(Held { handle, path, status })
    }

    /// The folder may have been moved since it was entered, so the kernel is asked for the path.
    fn parent_of(&self, folder: &OwnedFd) -> Result<Held> {
        self.identify(rustix::fs::openat(folder, c"..", HANDLE, Mode::empty())?)
    }

    fn name_from(&mut self, start: Start, text: &[u8]) -> Result<Name> {
        if text.is_empty() {
            return Err(Errno::NOENT);
        }
        let end = text.iter().rposition(|byte| *byte != b'/').map_or(0, |last| last + 1);
        let begin = text[..end].iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
        let (way, last) =
            if end == 0 { (text, &b"."[..]) } else { (&text[..begin], &text[begin..end]) };
        let folder = self.enter(start, way, last)?;
        let slash = if end < text.len() { &b"/"[..] } else { b"" };
        Ok(Name {
            folder: folder.handle,
            last: CString::new([last, slash].concat()).map_err(|_| Errno::INVAL)?,
            path: step(folder.path, last),
        })
    }

    fn target_from(&mut self, start: Start, text: &[u8], follow: bool) -> Result<Target> {
        let mut name = self.name_from(start, text)?;
        if matches!(name.last.as_bytes(), b".." | b"../") {
            return self.parent_of(&name.folder).map(Target::Held);
        }
        let wants_folder = text.ends_with(b"/");
        let status = name.status().inspect_err(|_| self.judge.note_blocked(&name.path))?;
        let target = match status {
            Some(link) if kind(&link) == FileType::Symlink && (follow || wants_folder) => {
                self.follow(name, &link)?
            }
            Some(_) if wants_folder => {
                name.last = CString::new(&name.last.as_bytes()[..name.last.count_bytes() - 1])
                    .map_err(|_| Errno::INVAL)?;
                Target::Name(name, status)
            }
            _ => Target::Name(name, status),
        };
        match &target {
            Target::Name(_, Some(status)) | Target::Held(Held { status, .. })
                if wants_folder && kind(status) != FileType::Directory =>
            {
                Err(Errno::NOTDIR)
            }
            _ => Ok(target),
        }
    }

    fn follow(&mut self, link: Name, status: &Stat) -> Result<Target> {
        self.links_followed += 1;
        if self.links_followed > MAX_LINKS {
            return Err(Errno::LOOP);
        }
        let last = link.path.file_name().unwrap_or_default();
        let folder = Folder {
            handle: link.folder,
            path: link.path.parent().unwrap_or(&link.path).to_owned(),
        };
        let process = self.caller.known.process;
        let text = match (folder.path == Path::new("/proc"), last.as_bytes()) {
            (true, b"self") => process.to_string().into_bytes(),
            (true, b"thread-self") => format!("{process}/task/{}", self.caller.thread).into_bytes(),
            _ if self.judge.process_at(&folder.path)?.is_some() => {
                let handle = rustix::fs::openat(&folder.handle, last, HANDLE, Mode::empty())?;
                return self.identify(handle).map(Target::Held);
            }
            _ => {
                self.check_not_planted(&folder, status)?;
                rustix::fs::readlinkat(&folder.handle, last, Vec::new())?.into_bytes()
            }
        };
        self.target_from(Start::Folder(folder), &text, true)
    }

    /// As `fs.protected_symlinks` does, refuses another user's link in a folder like `/tmp`.
    fn check_not_planted(&self, folder: &Folder, link: &Stat) -> Result<()> {
        if link.st_uid == self.caller.known.user.uid {
            return Ok(());
        }
        let folder = rustix::fs::fstat(&folder.handle)?;
        let shared = Mode::from_raw_mode(folder.st_mode).contains(Mode::SVTX | Mode::WOTH);
        if shared && folder.st_uid != link.st_uid { Err(Errno::ACCESS) } else { Ok(()) }
    }

    /// Goes to the folder at the end of `way`. `last` is what the caller wants in it.
    fn enter(&mut self, start: Start, way: &[u8], last: &[u8]) -> Result<Folder> {
        let origin = match &start {
            _ if way.starts_with(b"/") => PathBuf::from("/"),
            Start::Descriptor(descriptor) => self.caller.describe(*descriptor)?,
            Start::Folder(folder) => folder.path.clone(),
        };
        // Without a link on the way, one call does it, and the spelling is the real path.
        if origin.has_root() && !origin.as_os_str().as_bytes().ends_with(DELETED) {
            let whole = [origin.as_os_str().as_bytes(), b"/", way].concat();
            let flags = HANDLE | OFlags::DIRECTORY;
            match rustix::fs::openat2(CWD, &whole, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
            {
                Ok(handle) if names(way).any(|name| name == b"..") => {
                    return as_folder(self.identify(handle)?);
                }
                Ok(handle) => {
                    return Ok(Folder {
                        handle,
                        path: names(way).fold(with_room(origin, way.len() + last.len()), step),
                    });
                }
                Err(Errno::NOENT) if !self.judge.is_logging() => return Err(Errno::NOENT),
                Err(Errno::LOOP) => {
                    if let Some(folder) = self.enter_through_links(&whole) {
                        return Ok(folder);
                    }
                }
                Err(_) => {}
            }
        }

        let mut folder = match start {
            _ if way.starts_with(b"/") => {
                Folder { handle: rustix::fs::open(c"/", HANDLE, Mode::empty())?, path: origin }
            }
            Start::Descriptor(descriptor) => as_folder(self.hold_descriptor(descriptor)?)?,
            Start::Folder(folder) => folder,
        };
        let mut names = names(way);
        while let Some(name) = names.next() {
            let path = step(folder.path.clone(), name);
            let next = Name {
                folder: folder.handle,
                last: CString::new(name).map_err(|_| Errno::INVAL)?,
                path: path.clone(),
            };
            folder = self.enter_one(next).inspect_err(|_| {
                self.judge.note_blocked(&names.clone().chain([last]).fold(path, step));
            })?;
        }
        Ok(folder)
    }

    /// Lets the kernel follow the links. Only in `/proc` do they lead the caller somewhere else.
    fn enter_through_links(&self, path: &[u8]) -> Option<Folder> {
        let flags = HANDLE | OFlags::DIRECTORY;
        let handle =
            rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS)
                .ok()?;
        let folder = self.identify(handle).and_then(as_folder).ok()?;
        (!folder.path.starts_with("/proc")).then_some(folder)
    }

    fn enter_one(&mut self, name: Name) -> Result<Folder> {
        if name.last.as_bytes() == b".." {
            return as_folder(self.parent_of(&name.folder)?);
        }
        let target = match name.status()? {
            Some(link) if kind(&link) == FileType::Symlink => self.follow(name, &link)?,
            status => Target::Name(name, status),
        };
        as_folder(Self::hold_target(target)?)
    }
}

fn as_folder(held: Held) -> Result<Folder> {
    match held.path {
        Some(path) if kind(&held.status) == FileType::Directory => {
            Ok(Folder { handle: held.handle, path })
        }
        _ => Err(Errno::NOTDIR),
    }
}

fn with_room(mut path: PathBuf, more: usize) -> PathBuf {
    path.reserve(more + 2);
    path
}

fn names(way: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    way.split(|byte| *byte == b'/').filter(|name| !name.is_empty())
}

fn step(mut path: PathBuf, name: &[u8]) -> PathBuf {
    match name {
        b"." => {}
        b".." => _ = path.pop(),
        name => path.push(OsStr::from_bytes(name)),
    }
    path
}
