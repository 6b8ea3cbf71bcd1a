//! What front ends show. Names and lines come from the workspace, so they may hold any character.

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
