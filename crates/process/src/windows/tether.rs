//! The one program of a process that exists to end it. Both are in a job that closes with it.

use std::process::{ChildStdin, Command};
use std::{io, thread};

use crate::win32::Job;

pub(crate) struct Tethered;

impl Tethered {
    pub(crate) fn spawn(
        command: &mut Command,
        on_exit: impl Fn(i32) + Send + 'static,
    ) -> io::Result<(Self, ChildStdin)> {
        Job::new()?.enter()?;
        let mut child = command.spawn()?;
        let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let wait = move || on_exit(child.wait().ok().and_then(|it| it.code()).unwrap_or(1));
        thread::Builder::new().spawn(wait)?;
        Ok((Self, input))
    }

    /// Windows has no such request.
    pub(crate) fn ask_to_stop(&self) -> bool {
        false
    }

    /// The job does that when this process exits.
    pub(crate) fn end_tree(&self) {}
}
