//! What front ends show. Names and lines come from the workspace, so they may hold any character.

use std::fmt;

use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};

/// The most items that a [`Listed`] holds.
pub const MAX_LISTED: usize = 10_000;

/// The start of a list that may be long.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed<T> {
    pub items: Vec<T>,
    /// How many were left off.
    pub more: usize,
}

impl<T> Listed<T> {
    pub fn total(&self) -> usize {
        self.items.len().saturating_add(self.more)
    }

    pub fn is_empty(&self) -> bool {
        self.total() == 0
    }

    pub fn push(&mut self, item: T) {
        if self.items.len() < MAX_LISTED { self.items.push(item) } else { self.more += 1 }
    }
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { items: Vec::new(), more: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Undo,
    Redo,
}

/// Which turn a report or a diff is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnSummary {
    /// The start of its prompt.
    pub label: String,
    /// Whether pinfold was killed before the turn's end. Edits made since then count as the turn's.
    pub was_cut_short: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Deleted,
    Modified,
}

/// What an undo or a redo did. It displays as plain text of a few lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub direction: Direction,
    pub turn: TurnSummary,
    pub workspace: PathUri,
    pub restored: Listed<Restored>,
    pub left_alone: Listed<LeftAlone>,
    pub uncovered: Listed<Uncovered>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restored {
    pub path: PathUri,
    /// What the undo or redo did to it.
    pub kind: ChangeKind,
    pub is_folder: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftAlone {
    pub path: PathUri,
    pub why: Obstacle,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    ChangedSince,
    /// A folder that would have been removed.
    NotEmpty,
    Failed(String),
}

/// Something that the turn changed, and that the snapshots do not hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uncovered {
    pub path: PathUri,
    pub why: Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    Ignored,
    Hidden,
    TooLarge,
    TooDeep,
    NoRoom,
    Unreadable,
    /// A socket, a named pipe or a device.
    Special,
    /// A `.git` that was made or removed.
    Repository,
    /// The path is a work tree whose `HEAD` moved.
    Commits,
}

/// What one turn changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub turn: TurnSummary,
    /// The folder that names start from: the top of the repository, or else the workspace.
    pub base: PathUri,
    pub files: Listed<FileDiff>,
    pub uncovered: Listed<Uncovered>,
}

/// A file that became a link, or the reverse, is two of these: deleted, and then added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: PathUri,
    pub kind: ChangeKind,
    /// As git writes them: `0o100644`, `0o100755`, or `0o120000` for a link.
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// None, if the file is empty or only its mode changed.
    Hunks(Vec<Hunk>),
    /// It is not UTF-8 text.
    Binary,
    /// The diff has no room for it.
    TooLarge,
}

/// The numbers are those of a unified diff's `@@` line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    pub old_start: usize,
    pub old_lines: usize,
    pub new_start: usize,
    pub new_lines: usize,
    pub lines: Vec<Line>,
}

/// The text includes its line end, which only a file's last line can lack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Context(String),
    Removed(String),
    Added(String),
}

impl Report {
    pub fn paths(&self) -> impl Iterator<Item = &PathUri> {
        let restored = self.restored.items.iter().map(|it| &it.path);
        let left_alone = self.left_alone.items.iter().map(|it| &it.path);
        let uncovered = self.uncovered.items.iter().map(|it| &it.path);
        restored.chain(left_alone).chain(uncovered).chain([&self.workspace])
    }
}

impl Diff {
    pub fn paths(&self) -> impl Iterator<Item = &PathUri> {
        let files = self.files.items.iter().map(|it| &it.path);
        files.chain(self.uncovered.items.iter().map(|it| &it.path)).chain([&self.base])
    }
}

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
