//! Parses patches and applies them, byte for byte and whole or not at all.
//!
//! `parse` reads the text, `plan` works out every file's new content in memory (with `edit`), and
//! only then does `disk` change anything.

mod change;
mod disk;
mod edit;
mod error;
mod intent;
mod parse;
mod plan;

use std::path::Path;

use pinfold_paths::PathUri;

pub use change::{ChangeKind, FileChange, summary};
pub use disk::{is_temporary, temporary, write_whole};
pub use error::{Action, Error};
pub use intent::{Edit, Findings, Hunk, examine, intended_changes, intended_edits};
pub use parse::Sign;

/// The longest patch text.
pub const MAX_PATCH_BYTES: usize = 16 << 20;

/// Applies a patch whose relative paths start at `folder`, and lists what each section did.
///
/// After any error but [`Error::NotUndone`], every file is as it was.
pub fn apply(patch: &str, folder: &Path) -> Result<Vec<FileChange>, Error> {
    let sections = parse::parse(patch)?;
    let base = std::path::absolute(folder)
        .and_then(|folder| folder.metadata().and_then(|_| PathUri::from_native(&folder)))
        .map_err(Action::Open.failed(folder))?;
    let (plan, changes) = plan::plan(&sections, &base)?;
    disk::commit(&plan)?;
    Ok(changes)
}
