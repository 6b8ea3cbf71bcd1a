//! Earlier prompts: those of this run, and before them those in a file that all runs share.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use pinfold_agent::Input;

use super::{Draft, private_files};

/// How much of the file is read, and kept when it has grown to twice that.
const KEPT_BYTES: u64 = 512 * 1024;
const LONGEST_SAVED: usize = 32 * 1024;

pub struct History {
    /// One JSON string to a line.
    file: Option<PathBuf>,
    /// Oldest first. The file is read when they are first needed.
    entries: Option<Vec<Draft>>,
    /// While an entry is shown: its place, and the draft that it took the place of.
    recalled: Option<(usize, Draft)>,
}

impl History {
    pub fn new(home: Option<&Path>) -> Self {
        Self { file: home.map(|home| home.join("history.jsonl")), entries: None, recalled: None }
    }

    pub fn entries(&mut self) -> &mut Vec<Draft> {
        self.entries.get_or_insert_with(|| {
            let text = self.file.as_deref().and_then(|file| end_of(file).ok()).unwrap_or_default();
            let prompts = text.lines().filter_map(|line| serde_json::from_str::<String>(line).ok());
            prompts.map(|prompt| Input::from(prompt).into()).collect()
        })
    }

    /// The draft that waits behind a recalled entry.
    pub fn set_aside(&self) -> Option<&Draft> {
        self.recalled.as_ref().map(|(_, draft)| draft)
    }

    /// Whether the draft is an entry, just as it was recalled.
    pub fn is_showing(&self, draft: &Draft) -> bool {
        let shown =
            self.recalled.as_ref().and_then(|(place, _)| self.entries.as_ref()?.get(*place));
        shown.is_some_and(|entry| entry.text() == draft.text())
    }

    pub(super) fn add(&mut self, draft: &Draft) {
        if let Some((_, set_aside)) = self.recalled.take() {
            self.add(&set_aside);
        }
        let input = draft.input();
        if draft.is_empty() || self.entries().last().is_some_and(|last| last.input() == input) {
            return;
        }
        self.entries().push(draft.clone());
        let worth_saving = (1..=LONGEST_SAVED).contains(&input.text.len());
        if let Some(file) = self.file.as_deref().filter(|_| worth_saving) {
            // This run can still recall it.
            _ = append(file, &input.text);
        }
    }

    pub(super) fn step(&mut self, step: isize, draft: &mut Draft) {
        let count = self.entries().len();
        let now = self.recalled.as_ref().map_or(count, |(place, _)| *place);
        let Some(next) = now.checked_add_signed(step).filter(|next| *next <= count) else { return };
        let own = self.recalled.take().map_or_else(|| draft.clone(), |(_, own)| own);
        match self.entries().get(next).cloned() {
            Some(entry) => (*draft, self.recalled) = (entry, Some((next, own))),
            None => *draft = own,
        }
    }
}

/// Its first line may be a broken one.
fn end_of(path: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(KEPT_BYTES)))?;
    file.take(KEPT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn append(path: &Path, prompt: &str) -> io::Result<()> {
    let mut file = private_files(path.parent().unwrap_or(path))?.append(true).open(path)?;
    file.write_all((serde_json::to_string(prompt)? + "\n").as_bytes())?;
    if file.metadata()?.len() > 2 * KEPT_BYTES {
        fs::write(path, end_of(path)?.split_once('\n').unwrap_or_default().1)?;
    }
    Ok(())
}
