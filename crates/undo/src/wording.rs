//! A report and its parts, as text for the user and the model.

use std::fmt;

use pinfold_paths::PathUri;

use crate::{ChangeKind, Direction, Gap, Listed, Obstacle, Report, Restored};

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Undo { "undo" } else { "redo" })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ChangedSince => "it was changed after the turn",
            Self::NotEmpty => "it holds other files",
            Self::Failed(cause) => cause,
        })
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ignored => "git ignores it",
            Self::Hidden => "it is hidden from the agent",
            Self::TooLarge => "it is too large for a snapshot",
            Self::TooDeep => "it lies too many folders deep",
            Self::NoRoom => "the snapshot had no room left",
            Self::Unreadable => "it could not be read",
            Self::Special => "it is not a file, a link or a folder",
            Self::Repository => "a repository's own files are not kept",
            Self::Commits => "HEAD moved, and commits and checkouts stay as they are",
        })
    }
}

/// A path as it is named from `base`, or in full if it lies elsewhere.
pub fn name_from(base: &PathUri, path: &PathUri) -> String {
    match path.segments_below(base).map(|names| names.collect::<Vec<_>>().join(&b'/')) {
        Some(name) if name.is_empty() => ".".to_owned(),
        Some(name) => String::from_utf8_lossy(&name).into_owned(),
        None => path.to_string(),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.direction == Direction::Undo { "Undid" } else { "Redid" };
        write!(f, "{verb} the turn {:?}", self.turn.label)?;
        if self.turn.was_cut_short && self.direction == Direction::Undo {
            f.write_str(
                "\nIt was cut short, so later edits counted as its own. Redo brings them back.",
            )?;
        }
        let name = |path| name_from(&self.workspace, path).replace('\n', "\\n");
        section(f, "", &self.restored, |Restored { path, kind, is_folder }| {
            let verb = if *kind == ChangeKind::Deleted { "removed " } else { "restored" };
            format!("{verb} {}{}", name(path), if *is_folder { "/" } else { "" })
        })?;
        section(f, "\nLeft alone:", &self.left_alone, |it| {
            format!("{}: {}", name(&it.path), it.why)
        })?;
        section(f, "\nNot covered:", &self.uncovered, |it| {
            format!("{}: {}", name(&it.path), it.why)
        })
    }
}

fn section<'a, T>(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    list: &'a Listed<T>,
    line: impl Fn(&'a T) -> String,
) -> fmt::Result {
    /// A formatter's precision, as in `{:.500}`, asks for another number.
    const LINES: usize = 40;
    let shown = f.precision().unwrap_or(LINES).min(list.items.len());
    f.write_str(if list.is_empty() { "" } else { heading })?;
    list.items[..shown].iter().try_for_each(|item| write!(f, "\n  {}", line(item)))?;
    match list.total() - shown {
        0 => Ok(()),
        more => write!(f, "\n  and {more} more"),
    }
}
