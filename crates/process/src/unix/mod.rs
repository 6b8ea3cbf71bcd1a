//! Linux and macOS: each command leads a session of its own.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod kernel;
mod reaper;
mod stream;
pub(crate) mod tether;
mod tree;

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::{fs, io};

use rustix::process::{self, Signal};

#[cfg(target_os = "macos")]
pub use self::kernel::end_lineages;
use self::stream::Stream;
use self::tree::Tree;
use crate::record::Record;
use crate::{Launch, TerminalSize};

pub(crate) struct Child {
    tree: Tree,
    stream: Arc<Stream>,
}

impl Child {
    pub(crate) fn spawn(launch: &Launch, record: Arc<Record>) -> io::Result<Self> {
        let (tree, stream) = reaper::watch(|| {
            let (stream, ends) = Stream::open(launch.terminal, record)?;
            Ok((kernel::spawn(launch, &ends)?, stream))
        })?;
        stream.pump().inspect_err(|_| tree.end())?;
        Ok(Self { tree, stream })
    }

    pub(crate) fn has_terminal(&self) -> bool {
        self.stream.is_terminal()
    }

    pub(crate) fn type_in(&self, keys: &[u8]) -> io::Result<()> {
        self.stream.write(keys)
    }

    pub(crate) fn resize(&self, size: TerminalSize) -> io::Result<()> {
        self.stream.resize(size)
    }

    pub(crate) fn interrupt(&self) {
        // The group may have just ended.
        let _ = process::kill_process_group(self.tree.root, Signal::INT);
    }

    pub(crate) fn end_tree(&self) {
        self.tree.end();
    }

    pub(crate) fn tree_is_alive(&self) -> bool {
        self.tree.is_alive()
    }
}

/// Whether any process that a command started is still there.
pub fn any_alive() -> bool {
    kernel::any_alive()
}

/// Ends every process that a command started.
pub fn end_all() {
    kernel::end_all();
}

/// Puts this process out of the way of its commands and of the user's terminal, so that it lives
/// to clean up: no ordinary signal ends it, and commands can neither trace it nor open its files.
pub fn seclude() -> io::Result<()> {
    // This fails only for a process that already leads its own group.
    let _ = process::setsid();
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    // What the user's shell left open is not for commands.
    let open = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for fd in open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|&fd| fd > 2)
    {
        // SAFETY: this only sets a flag, and a closed descriptor is only an error.
        unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    kernel::forbid_inspection()
}

/// Lets this process set its terminal's modes and write to it from the background.
pub fn use_terminal_from_background() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
}

/// Runs in the child before `exec`, so it must not allocate or take a lock.
fn start_afresh(terminal: Option<BorrowedFd<'_>>) -> io::Result<()> {
    process::setsid()?;
    if let Some(terminal) = terminal {
        process::ioctl_tiocsctty(terminal)?;
    }
    // An ignored signal would stay ignored across `exec`.
    for signal in 1..kernel::SIGNALS {
        // SAFETY: the default action installs no handler, and a bad number is only an error.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}
