//! Parses patches and applies them, byte for byte and whole or not at all.
//!
//! `parse` reads the text, `plan` works out every file's new content in memory (with `edit`), and
//! only then does `disk` change anything.

mod change;
mod disk;
mod edit;
mod error;
mod parse;
mod plan;

use std::path::Path;

use pinfold_paths::PathUri;

pub use change::{ChangeKind, FileChange, summary};
pub use disk::write_whole;
pub use error::{Action, Error};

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

/// What each section of a patch means to do, by the names that it gives. No file is looked at.
pub fn intended_changes(patch: &str, folder: &PathUri) -> Result<Vec<FileChange>, Error> {
    let change = |section: &parse::Section| {
        let (kind, move_to) = match section.body {
            parse::Body::Add(_) => (ChangeKind::Add, None),
            parse::Body::Delete => (ChangeKind::Delete, None),
            parse::Body::Update { move_to, .. } => (ChangeKind::Update, move_to),
        };
        let path = |name| plan::resolve(folder, name).map(|(path, _)| path);
        Ok(FileChange { path: path(section.path)?, kind, moved_to: move_to.map(path).transpose()? })
    };
    parse::parse(patch)?.iter().map(change).collect()
}
