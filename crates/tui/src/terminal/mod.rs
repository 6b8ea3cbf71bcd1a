//! The terminal itself: its modes, its keys, its signals and its screen.

mod burst;
#[cfg_attr(unix, path = "console/unix.rs")]
#[cfg_attr(windows, path = "console/windows.rs")]
mod console;
pub mod heir;
pub mod input;
pub mod modes;
mod paint;
mod screen;
#[cfg(unix)]
pub mod signals;

pub use burst::Input;
pub use screen::{Frame, Screen};
