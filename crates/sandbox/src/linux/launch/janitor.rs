//! Cleans up outside the walls if pinfold is killed. Init cannot, since it may be killed along with it.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use rustix::pipe::PipeFlags;
use rustix::process::{Pid, WaitOptions};

use super::error::Context;
use super::{namespaces, signals};
use crate::{Refusal, folders};

/// A process in a group of its own. Dropping this dismisses it.
pub(super) struct Janitor {
    pid: Pid,
    _lifeline: OwnedFd,
}

/// One for the missing folders of the user's rules, if there are any. It starts before they are
/// made, so that no moment is left in which a kill would leave one.
pub(super) fn for_folders(paths: Vec<PathBuf>) -> Result<Option<Janitor>, Refusal> {
    let janitor = paths.first().map(|_| Janitor::start(|| folders::remove_unused(&paths)));
    Ok(janitor.transpose().step("start a process")?)
}

impl Janitor {
    pub fn start(clean_up: impl FnOnce()) -> io::Result<Self> {
        let (watched, lifeline) = rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?;
        if let Some(pid) = namespaces::fork_unnoticed()? {
            let janitor = Self { pid, _lifeline: lifeline };
            // From here, since it may not get to run before a signal to this group comes.
            rustix::process::setpgid(Some(pid), Some(pid))?;
            return Ok(janitor);
        }
        // It holds the caller's unfiltered environment.
        _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
        drop(lifeline);
        // SAFETY: this process never returns to the owners of the descriptors that it closes.
        unsafe {
            libc::dup2(watched.as_raw_fd(), 0);
            libc::syscall(libc::SYS_close_range, 1u32, u32::MAX, 0u32);
        }
        _ = rustix::io::retry_on_intr(|| rustix::io::read(rustix::stdio::stdin(), &mut [0]));
        clean_up();
        // SAFETY: it ends the process without running the parent's exit handlers a second time.
        unsafe { libc::_exit(0) }
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        signals::send(self.pid, libc::SIGKILL);
        let any_kind = WaitOptions::from_bits_retain(libc::__WALL.cast_unsigned());
        _ = rustix::process::waitpid(Some(self.pid), any_kind);
    }
}
