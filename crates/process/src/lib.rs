//! Child processes: pipes and terminals, whole process trees, and bounded output.
//!
//! This crate is for a process whose one job is to run commands. From the first
//! [`Process::spawn`] it waits for every child of that process, and on Linux adopts their orphans,
//! so nothing else there may start children.

#![allow(unsafe_code)]

mod beside;
mod descriptors;
mod exit;
mod launch;
mod memory;
mod output;
mod process;
mod record;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod tether;
pub mod win32;

#[cfg(target_os = "linux")]
pub use beside::send_elsewhere;
pub use beside::spawn_beside;
pub use descriptors::{make_room_for_descriptors, with_usual_descriptor_limit};
pub use exit::Exit;
pub use launch::{Launch, TerminalSize};
pub use memory::release_free_memory;
pub use output::{Excerpt, MAX_EXCERPT_BYTES, keep_tail};
pub use process::Process;
pub use record::Status;
#[cfg(target_os = "macos")]
pub use system::end_lineages;
#[cfg(unix)]
pub use system::use_terminal_from_background;
pub use system::{any_alive, end_all, seclude};
pub use tether::run_tethered;

/// Locks a mutex whose holders leave its data whole even if they panic.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
