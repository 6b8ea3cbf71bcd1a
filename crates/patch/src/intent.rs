//! What a patch means to do, for showing and for asking. No file is looked at.

use pinfold_paths::PathUri;

use crate::parse::{self, Body, Section, Sign};
use crate::{ChangeKind, Error, FileChange, plan};

/// One section of a patch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub change: FileChange,
    /// Their lines have no ends. A new file is one hunk, and a deleted one has none.
    pub hunks: Vec<Vec<(Sign, String)>>,
}

pub fn intended_edits(patch: &str, folder: &PathUri) -> Result<Vec<Edit>, Error> {
    let edit = |section: &Section| {
        let hunks = match &section.body {
            Body::Add(bytes) => {
                let added = |line: &str| (Sign::Add, line.to_owned());
                vec![String::from_utf8_lossy(bytes).lines().map(added).collect()]
            }
            Body::Delete => Vec::new(),
            Body::Update { hunks, .. } => {
                let owned = |(sign, line): &(Sign, parse::Line)| (*sign, line.text.to_owned());
                hunks.iter().map(|hunk| hunk.lines.iter().map(owned).collect()).collect()
            }
        };
        Ok(Edit { change: change(section, folder)?, hunks })
    };
    parse::parse(patch)?.iter().map(edit).collect()
}

pub fn intended_changes(patch: &str, folder: &PathUri) -> Result<Vec<FileChange>, Error> {
    parse::parse(patch)?.iter().map(|section| change(section, folder)).collect()
}

fn change(section: &Section, folder: &PathUri) -> Result<FileChange, Error> {
    let (kind, move_to) = match section.body {
        Body::Add(_) => (ChangeKind::Add, None),
        Body::Delete => (ChangeKind::Delete, None),
        Body::Update { move_to, .. } => (ChangeKind::Update, move_to),
    };
    let path = |name| plan::resolve(folder, name).map(|(path, _)| path);
    Ok(FileChange { path: path(section.path)?, kind, moved_to: move_to.map(path).transpose()? })
}

impl Edit {
    /// The hunks as they were before.
    pub fn old_text(&self) -> String {
        self.without(Sign::Add)
    }

    pub fn new_text(&self) -> String {
        self.without(Sign::Remove)
    }

    /// The hunks in unified form, but with no line numbers, since a patch has none.
    pub fn diff(&self) -> String {
        let mut text = String::new();
        for hunk in &self.hunks {
            text += "@@\n";
            for (sign, line) in hunk {
                let mark = match sign {
                    Sign::Keep => " ",
                    Sign::Remove => "-",
                    Sign::Add => "+",
                };
                text.extend([mark, line, "\n"]);
            }
        }
        text
    }

    fn without(&self, left_out: Sign) -> String {
        let lines = self.hunks.iter().flatten().filter(|(sign, _)| *sign != left_out);
        lines.flat_map(|(_, line)| [line, "\n"]).collect()
    }
}
