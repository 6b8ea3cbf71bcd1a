//! Raises this process's limit on open descriptors, and keeps that from its children. A program
//! that uses `select` breaks on a descriptor above 1,023.

use std::process::Command;

#[cfg(unix)]
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The limit that this process started with, once it has been raised.
#[cfg(unix)]
static USUAL: std::sync::Mutex<Option<Rlimit>> = std::sync::Mutex::new(None);

/// Raises the soft limit to `wanted`, or as near as the hard limit lets it.
pub fn make_room_for_descriptors(wanted: u64) {
    #[cfg(unix)]
    {
        let mut usual = crate::lock(&USUAL);
        let limit = getrlimit(Resource::Nofile);
        let wanted = wanted.min(limit.maximum.unwrap_or(wanted));
        if limit.current.is_some_and(|current| current < wanted)
            && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok()
        {
            usual.get_or_insert(limit);
        }
    }
    #[cfg(windows)]
    let _ = wanted;
}

/// Calls `spawn` on a command that will start with the limit that this process started with.
pub fn with_usual_descriptor_limit<T>(
    command: &mut Command,
    spawn: impl FnOnce(&mut Command) -> T,
) -> T {
    // Held to the end, so that the limit cannot be raised in between.
    #[cfg(unix)]
    let usual = crate::lock(&USUAL);
    #[cfg(unix)]
    if let Some(limit) = *usual {
        use std::os::unix::process::CommandExt;
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, limit)?)) };
    }
    spawn(command)
}
