//! Absolute paths that mean the same on every host.
//!
//! A [`PathUri`] knows its own [`Convention`], so any host can parse, compare and display it. Only
//! a host of the same convention can turn it into a native path. Only [`local_path`] looks at the host.

mod foreign;
mod native;
mod path;
mod spelling;
mod uri;
mod wsl;

use std::io;

use serde::{Deserialize, Serialize};

pub use foreign::{local_path, posix_path};
pub use path::PathUri;
pub use wsl::{Wsl, WslMounts};

/// How a machine spells and compares paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Convention {
    /// One root, `/` between names, and case matters.
    Posix,
    /// Drives and shares, `\` or `/` between names, and ASCII case does not matter.
    Windows,
}

impl Convention {
    /// The convention of this host.
    pub const NATIVE: Self = if cfg!(windows) { Self::Windows } else { Self::Posix };
}

/// The error for any text or path that this crate refuses.
fn invalid(path: &[u8], problem: &str) -> io::Error {
    const MAX_QUOTED_BYTES: usize = 512;
    let (shown, rest) = path.split_at(path.len().min(MAX_QUOTED_BYTES));
    let shown = String::from_utf8_lossy(shown).replace(char::is_control, "\u{fffd}");
    let cut = if rest.is_empty() { "" } else { "…" };
    io::Error::new(io::ErrorKind::InvalidInput, format!("`{shown}{cut}` {problem}"))
}
