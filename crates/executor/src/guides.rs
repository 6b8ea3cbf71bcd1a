//! Finds the files that guide a model: instructions such as `AGENTS.md`, and skills.
//!
//! For a workspace this runs inside the walls, so a link to a hidden file reads nothing.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};

use crate::Bytes;

/// In each folder, the first of these that is there and not empty counts.
const INSTRUCTIONS: [&str; 3] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];
/// The folders, in a project and in the user's home, whose `skills` are searched.
const SKILL_KEEPERS: [&str; 4] = [".pinfold", ".agents", ".codex", ".claude"];
/// More than the agent takes, even in UTF-16, so that it can tell when a file is too long.
const MAX_INSTRUCTION_BYTES: u64 = 128 << 10;
/// Enough for a skill's front matter.
const MAX_SKILL_BYTES: u64 = 8 << 10;
const MAX_SKILL_DEPTH: usize = 3;
const MAX_FOLDERS: usize = 2000;
pub(crate) const MAX_GUIDES: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guides {
    /// The most general first.
    pub instructions: Vec<Guide>,
    /// Each skill's `SKILL.md`, the nearest to the workspace first.
    pub skills: Vec<Guide>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guide {
    pub path: PathUri,
    start: Result<Bytes, String>,
}

impl Guide {
    /// The bytes that the file starts with, or why it cannot be read.
    pub fn start(&self) -> Result<&[u8], String> {
        Ok(&self.start.as_ref()?.0)
    }

    pub(crate) fn withhold(&mut self, reason: String) {
        self.start = Err(reason);
    }

    fn read(path: &Path, most: u64) -> Option<Self> {
        let mut bytes = Vec::new();
        let read =
            crate::helper::open_regular(path).and_then(|it| it.take(most).read_to_end(&mut bytes));
        let start = read.map(|_| Bytes(bytes)).map_err(|cause| cause.to_string());
        Some(Self { path: PathUri::from_native(path).ok()?, start })
    }
}

impl Guides {
    /// Those that lie directly in one folder, such as pinfold's home.
    pub fn in_folder(folder: &Path) -> Self {
        let mut skills = Skills::default();
        skills.search(&folder.join("skills"), MAX_SKILL_DEPTH);
        Self { instructions: Vec::from_iter(instructions(folder)), skills: skills.found }
    }

    /// Those from the repository's root down to `workspace`, and the skills in the user's `home`.
    pub(crate) fn of_workspace(workspace: &Path, home: Option<&Path>) -> Self {
        let depth = workspace.ancestors().position(|folder| folder.join(".git").exists());
        let folders: Vec<_> = workspace.ancestors().take(depth.unwrap_or(0) + 1).collect();
        let mut skills = Skills::default();
        for folder in folders.iter().copied().chain(home) {
            // pinfold's home is the agent's to read, on the agent's machine.
            for keeper in SKILL_KEEPERS.iter().skip(usize::from(Some(folder) == home)) {
                skills.search(&folder.join(keeper).join("skills"), MAX_SKILL_DEPTH);
            }
        }
        let instructions = folders.into_iter().rev().filter_map(instructions).take(MAX_GUIDES);
        Self { instructions: instructions.collect(), skills: skills.found }
    }

    /// Whether these are no more than a search gives.
    pub(crate) fn are_few(&self) -> bool {
        let fits = |guide: &Guide| match &guide.start {
            Ok(start) => start.0.len() as u64 <= MAX_INSTRUCTION_BYTES,
            Err(reason) => reason.len() <= 4096,
        };
        let both = [&self.instructions, &self.skills];
        both.iter().all(|guides| guides.len() <= MAX_GUIDES && guides.iter().all(fits))
    }
}

fn instructions(folder: &Path) -> Option<Guide> {
    let names = names(folder).ok()?;
    let paths = INSTRUCTIONS.iter().filter_map(|name| named(folder, &names, name));
    let mut guides = paths.filter_map(|path| Guide::read(&path, MAX_INSTRUCTION_BYTES));
    // Editors leave a byte-order mark and a line end in a file that looks empty.
    let is_filler =
        |byte: &u8| byte.is_ascii_whitespace() || b"\0\xef\xbb\xbf\xfe\xff".contains(byte);
    guides.find(|guide| !guide.start().is_ok_and(|bytes| bytes.iter().all(is_filler)))
}

#[derive(Default)]
struct Skills {
    found: Vec<Guide>,
    /// By their real paths: people link one keeper's skills into another's.
    searched: HashSet<PathBuf>,
}

impl Skills {
    fn search(&mut self, folder: &Path, depth: usize) {
        let is_full = self.searched.len() >= MAX_FOLDERS || self.found.len() >= MAX_GUIDES;
        let Some(names) = (!is_full).then(|| names(folder).ok()).flatten() else { return };
        if !folder.canonicalize().is_ok_and(|real| self.searched.insert(real)) {
            return;
        }
        if let Some(path) = named(folder, &names, "SKILL.md") {
            self.found.extend(Guide::read(&path, MAX_SKILL_BYTES));
        } else if depth > 0 {
            // `.system` holds the skills that come with Codex CLI, and that are about it.
            let plain = names.iter().filter(|name| !name.as_encoded_bytes().starts_with(b"."));
            plain.for_each(|name| self.search(&folder.join(name), depth - 1));
        }
    }
}

/// In order, which puts upper case first.
fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names: Vec<_> = fs::read_dir(folder)?.flatten().map(|it| it.file_name()).collect();
    names.sort_unstable();
    Ok(names)
}

/// The file of this name, or else of this name in other letter case.
fn named(folder: &Path, names: &[OsString], wanted: &str) -> Option<PathBuf> {
    let exact = names.iter().find(|name| *name == wanted);
    let name = exact.or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(wanted)))?;
    Some(folder.join(name)).filter(|path| !path.is_dir())
}
