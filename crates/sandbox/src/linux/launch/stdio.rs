//! The descriptors and the terminal that a command inherits.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::fs::{Dir, FileType, Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::Pid;
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};

use super::error::checked;
use crate::Refusal;

pub(super) fn streams() -> [BorrowedFd<'static>; 3] {
    [stdin(), stdout(), stderr()]
}

fn file_type(descriptor: BorrowedFd) -> Option<FileType> {
    rustix::fs::fstat(descriptor).ok().map(|status| FileType::from_raw_mode(status.st_mode))
}

fn is_writable(descriptor: BorrowedFd) -> bool {
    rustix::fs::fcntl_getfl(descriptor)
        .is_ok_and(|flags| flags.intersects(OFlags::WRONLY | OFlags::RDWR))
}

pub(super) fn writable_streams() -> impl Iterator<Item = BorrowedFd<'static>> {
    streams().into_iter().filter(|stream| is_writable(*stream))
}

pub(super) fn files_to_read() -> impl Iterator<Item = BorrowedFd<'static>> {
    streams()
        .into_iter()
        .filter(|stream| file_type(*stream) == Some(FileType::RegularFile) && !is_writable(*stream))
}

/// The device and inode behind each standard stream, and whether it is open for writing.
pub(super) fn inherited_files() -> Vec<((u64, u64), bool)> {
    let describe = |stream| {
        rustix::fs::fstat(stream).map(|file| ((file.st_dev, file.st_ino), is_writable(stream)))
    };
    streams().into_iter().flat_map(describe).collect()
}

pub(super) fn terminal_path() -> Option<PathBuf> {
    let terminal = streams().into_iter().find(|stream| termios::isatty(stream))?;
    Some(OsString::from_vec(termios::ttyname(terminal, Vec::new()).ok()?.into_bytes()).into())
}

/// Keeps from the command whatever else this process inherited. It may get pipes, as in
/// `diff <(a) <(b)` or make's job server. A socket or a folder would be a way out.
pub(super) fn withhold_other_descriptors(pass_pipes: bool) -> Result<(), Refusal> {
    if streams().into_iter().any(|stream| file_type(stream) == Some(FileType::Directory)) {
        return Err(Refusal::new(
            "a standard stream is a folder, which leads past the sandbox",
            "Redirect a file",
        ));
    }
    let unlisted =
        |error| Refusal::new(format!("cannot list /proc/self/fd: {error}"), "Mount /proc");
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = rustix::fs::open(c"/proc/self/fd", flags, Mode::empty());
    for entry in folder.and_then(Dir::new).map_err(unlisted)? {
        let number =
            entry.map_err(unlisted)?.file_name().to_str().ok().and_then(|name| name.parse().ok());
        if let Some(number @ 3..) = number {
            // SAFETY: it is listed as open, and no other thread exists to close it.
            let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
            if !pass_pipes || file_type(descriptor) != Some(FileType::Fifo) {
                _ = rustix::io::fcntl_setfd(descriptor, FdFlags::CLOEXEC);
            }
        }
    }
    Ok(())
}

/// Swaps a file on stdin for the same one on a read-only mount. Where Landlock cannot stop
/// truncation, `/dev/stdin` would otherwise lead to the host's writable mount.
pub(super) fn reopen_input_read_only() -> io::Result<()> {
    for stream in files_to_read() {
        let before = rustix::fs::fstat(stream)?;
        if before.st_nlink == 0 {
            continue;
        }
        let mut file =
            fs::File::open(fs::read_link(format!("/proc/self/fd/{}", stream.as_raw_fd()))?)?;
        let after = rustix::fs::fstat(&file)?;
        if (before.st_dev, before.st_ino) != (after.st_dev, after.st_ino) {
            return Err(io::ErrorKind::NotFound.into());
        }
        file.seek(SeekFrom::Start(rustix::fs::tell(stream)?))?;
        replace(stream, file.as_fd())?;
    }
    Ok(())
}

fn replace(stream: BorrowedFd, with: BorrowedFd) -> io::Result<()> {
    // SAFETY: the number stays open, so nothing that borrows it dangles.
    checked(unsafe { libc::dup2(with.as_raw_fd(), stream.as_raw_fd()) }).map(drop)
}

/// Makes these the standard streams.
pub(super) fn take_over(new: [OwnedFd; 3]) -> io::Result<()> {
    streams().into_iter().zip(new).try_for_each(|(stream, new)| replace(stream, new.as_fd()))
}

/// Lets go of stdin and stdout, so that their other ends notice when the command closes them.
pub(super) fn release(stand_in: BorrowedFd) {
    for stream in [stdin(), stdout()] {
        _ = replace(stream, stand_in);
    }
}

/// The controlling terminal's settings at one moment.
pub(super) struct Modes {
    device: OwnedFd,
    settings: Termios,
}

impl Modes {
    pub fn remember() -> Option<Self> {
        let flags = OFlags::RDWR | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let device = rustix::fs::open(c"/dev/tty", flags, Mode::empty()).ok()?;
        Some(Self { settings: termios::tcgetattr(&device).ok()?, device })
    }

    /// Undoes raw mode, for a command that had no chance to.
    pub fn restore(&self) {
        _ = termios::tcsetattr(&self.device, OptionalActions::Now, &self.settings);
    }
}

/// The controlling terminal as it was when this process had the foreground.
pub(super) struct Terminal {
    pub modes: Modes,
    foreground: Pid,
}

impl Terminal {
    pub fn remember() -> Option<Self> {
        let modes = Modes::remember()?;
        let foreground = termios::tcgetpgrp(&modes.device)
            .ok()
            .filter(|group| *group == rustix::process::getpgrp())?;
        Some(Self { modes, foreground })
    }

    /// Takes the foreground back from a group that has ended. A shell in the sandbox cannot hand
    /// it back, since it has no number for a group outside.
    pub fn reclaim(&self) {
        let holder = termios::tcgetpgrp(&self.modes.device);
        if holder.is_ok_and(|group| rustix::process::test_kill_process_group(group).is_err()) {
            _ = termios::tcsetpgrp(&self.modes.device, self.foreground);
        }
    }
}
