//! Names the step of the set-up that failed.

use std::fmt::Display;
use std::io;

use crate::Refusal;

/// A step that failed, and what the kernel said.
#[derive(Debug)]
pub(super) struct StepError {
    step: String,
    cause: io::Error,
}

pub(super) type Result<T> = std::result::Result<T, StepError>;

pub(super) trait Context<T> {
    /// `step` completes "cannot ...".
    fn step(self, step: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn step(self, step: impl Display) -> Result<T> {
        self.map_err(|cause| StepError { step: step.to_string(), cause: cause.into() })
    }
}

impl StepError {
    /// Whether the host withholds namespaces, as opposed to something being wrong with this run.
    pub fn is_forbidden(&self) -> bool {
        let forbidding =
            [libc::EPERM, libc::EACCES, libc::ENOSYS, libc::ENOSPC, libc::EINVAL, libc::EROFS];
        self.cause.raw_os_error().is_some_and(|errno| forbidding.contains(&errno))
    }

    pub fn with_way_out(&self, way_out: &str) -> Refusal {
        Refusal::new(format!("cannot {}: {}", self.step, self.cause), way_out)
    }
}

impl From<StepError> for Refusal {
    fn from(error: StepError) -> Self {
        error.with_way_out(match error.cause.raw_os_error() {
            Some(libc::ENOENT | libc::ELOOP | libc::ENOTDIR) => {
                "It changed while the sandbox was starting; try again"
            }
            Some(libc::EAGAIN | libc::ENOMEM | libc::EMFILE | libc::ENFILE | libc::ENOSPC) => {
                "The machine is short of resources; free some, or raise the limit"
            }
            Some(libc::ENOSYS) => {
                "A filter on system calls refuses that; run pinfold outside any other sandbox"
            }
            _ => "`pinfold sandbox --dry-run` shows the steps",
        })
    }
}

/// Turns a C-style return value into a result.
pub(super) fn checked<T: Default + PartialOrd>(value: T) -> io::Result<T> {
    if value < T::default() { Err(io::Error::last_os_error()) } else { Ok(value) }
}
