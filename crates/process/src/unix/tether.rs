//! The one program of a process that exists to end it.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStdin, Command, ExitStatus};
use std::{io, thread};

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::{kernel, seclude, start_afresh};
use crate::Exit;

/// The program, which is also the id of its session and its group.
pub(crate) struct Tethered(Pid);

impl Tethered {
    pub(crate) fn spawn(
        command: &mut Command,
        on_exit: impl Fn(i32) + Send + 'static,
    ) -> io::Result<(Self, ChildStdin)> {
        seclude()?;
        kernel::adopt_orphans()?;
        let prepare = || {
            #[cfg(target_os = "linux")]
            process::set_parent_process_death_signal(Some(Signal::KILL))?;
            start_afresh(None)
        };
        // SAFETY: the default action installs no handler; if ignored, children leave no status.
        // `prepare` makes only system calls that are safe after `fork`.
        let mut child = unsafe {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            command.pre_exec(prepare).spawn()?
        };
        let root = Pid::from_child(&child);
        thread::Builder::new().spawn(move || {
            while let Ok(Some((pid, status))) = process::wait(WaitOptions::empty()) {
                if pid == root {
                    on_exit(Exit::from(ExitStatus::from_raw(status.as_raw())).shell_code());
                }
            }
        })?;
        Ok((Self(root), child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?))
    }

    /// Whether it was asked.
    pub(crate) fn ask_to_stop(&self) -> bool {
        process::kill_process_group(self.0, Signal::TERM).is_ok()
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn end_tree(&self) {
        kernel::end_all();
        // For a host that has no process table to read.
        _ = process::kill_process_group(self.0, Signal::KILL);
    }

    /// The root goes first and alone: a sandbox's warden is its child, and has to outlive it.
    #[cfg(target_os = "macos")]
    pub(crate) fn end_tree(&self) {
        super::tree::end_each(|| [self.0.as_raw_pid()].into());
        let in_session = |pid| process::getsid(Some(pid)) == Ok(self.0);
        kernel::end_lineages(|pid| Pid::from_raw(pid).is_some_and(in_session));
    }
}
