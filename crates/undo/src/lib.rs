//! Snapshots of a workspace around each turn, and undo, redo and diff from them.
//!
//! [`History`] runs outside the sandbox. It reads the workspace without following links
//! (`snapshot`), keeps what it read in a private `store`, and never writes to the workspace. An undo
//! is a list of [`Step`]s, which the helper inside the sandbox hands to [`apply`].

mod changes;
mod diff;
mod history;
mod mode;
mod report;
mod restore;
mod snapshot;
mod store;
mod tree;
mod wording;

use std::io;
use std::path::PathBuf;

use pinfold_paths::PathUri;

pub use diff::Part;
pub use history::{History, MAX_REPORTS, OpenTurn};
pub use report::*;
pub use restore::{Outcome, Step, apply};
pub use wording::name_from;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A larger file is not covered.
    pub file_bytes: u64,
    /// The files and folders below one root, not counting what lies in ignored folders.
    pub entries: u64,
    /// The content that one snapshot adds for one root.
    pub snapshot_bytes: u64,
    /// The stores of all workspaces together.
    pub store_bytes: u64,
    /// The turns that are kept for one workspace.
    pub turns: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 32 << 20,
            entries: 1_000_000,
            snapshot_bytes: 2 << 30,
            store_bytes: 5 << 30,
            turns: 100,
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the store of snapshots: {0}")]
    Store(#[from] io::Error),
    #[error("the snapshots of this workspace are damaged; the next turn starts new ones")]
    Damaged,
    #[error("{} was written by a newer pinfold; upgrade, or remove that folder", .0.display())]
    Newer(PathBuf),
    #[error(
        "another pinfold keeps the snapshots of this workspace locked; let it finish or end it"
    )]
    Busy,
    #[error("a turn is still running in this workspace; let it end, or interrupt it")]
    TurnRunning,
    #[error("the turn's first snapshot has been removed from the store")]
    Forgotten,
    #[error(
        "{root} holds more than {limit} that git does not ignore; name build output and data in a \
         .gitignore, or work in a smaller folder"
    )]
    Oversized { root: PathUri, limit: String },
    #[error("the profile does not allow writing to {root}; {remedy}")]
    ReadOnly { root: PathUri, remedy: &'static str },
    #[error("stopped part way: {0}. Nothing is lost; repeat it to finish")]
    Stopped(String),
}
