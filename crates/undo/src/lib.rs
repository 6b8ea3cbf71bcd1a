//! Snapshots of a workspace around each turn, and undo, redo and diff from them.

mod report;

pub use report::*;
