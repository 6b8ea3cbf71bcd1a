//! What a patch means to do, for showing and for asking. It may be meant for another machine, so
//! no file is opened here.

use std::collections::HashSet;

use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};

use crate::parse::{self, Body, Line, Section, Sign};
use crate::{ChangeKind, Error, FileChange, edit};

/// Of all the files that one patch deletes, so much text is kept.
const MAX_DELETED_BYTES: usize = 1 << 20;

/// One section of a patch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub change: FileChange,
    /// A new file is one hunk, and a deleted one has none.
    pub hunks: Vec<Hunk>,
    /// What a deleted file held, if that is known.
    pub deleted_text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The number of its first line, before and after, if that is known.
    pub starts: Option<(usize, usize)>,
    /// The innermost `@@` line that leads to it, or nothing.
    pub heading: String,
    /// They have no line ends.
    pub lines: Vec<(Sign, String)>,
}

/// For each section of a patch, what only its file can tell. Threads store it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings(Vec<Finding>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Finding {
    /// How many of the file's lines come before each hunk. It is empty if nothing is known.
    Starts(Vec<usize>),
    DeletedText(String),
}

/// Looks into the files that `read` gives, before the patch is applied.
pub fn examine(
    patch: &str,
    folder: &PathUri,
    mut read: impl FnMut(&PathUri) -> Option<Vec<u8>>,
) -> Findings {
    let (mut named, mut room) = (HashSet::new(), MAX_DELETED_BYTES);
    let mut find = |section: &Section| {
        let FileChange { path, moved_to, .. } = change(section, folder).ok()?;
        // An earlier section would have changed the file by then.
        let is_untouched = named.insert(path.clone());
        named.extend(moved_to);
        match &section.body {
            Body::Update { hunks, .. } if is_untouched && !hunks.is_empty() => {
                edit::starts(&read(&path)?, hunks).map(Finding::Starts)
            }
            Body::Delete if is_untouched => {
                let text = String::from_utf8(read(&path)?).ok().filter(|it| !it.contains('\0'))?;
                room = room.checked_sub(text.len())?;
                Some(Finding::DeletedText(text))
            }
            _ => None,
        }
    };
    let sections = parse::parse(patch).unwrap_or_default();
    Findings(sections.iter().map(|it| find(it).unwrap_or(Finding::Starts(Vec::new()))).collect())
}

pub fn intended_edits(
    patch: &str,
    findings: &Findings,
    folder: &PathUri,
) -> Result<Vec<Edit>, Error> {
    let edit = |(index, section): (usize, &Section)| {
        let found = findings.0.get(index);
        let hunks = match &section.body {
            Body::Add(bytes) => {
                let added = |line: &str| (Sign::Add, line.to_owned());
                let lines = String::from_utf8_lossy(bytes).lines().map(added).collect();
                vec![Hunk { starts: Some((1, 1)), heading: String::new(), lines }]
            }
            Body::Delete => Vec::new(),
            Body::Update { hunks, .. } => {
                let hunks = Vec::from_iter(hunks.iter().map(Hunk::unplaced));
                match found {
                    Some(Finding::Starts(starts)) if starts.len() == hunks.len() => {
                        placed(hunks, starts)
                    }
                    _ => hunks,
                }
            }
        };
        let deleted_text = match found {
            Some(Finding::DeletedText(text)) => Some(text.clone()),
            _ => None,
        };
        Ok(Edit { change: change(section, folder)?, hunks, deleted_text })
    };
    parse::parse(patch)?.iter().enumerate().map(edit).collect()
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
    let path = |name: Line| folder.join_typed(name.text).map_err(|it| name.error(format!("{it}.")));
    Ok(FileChange { path: path(section.path)?, kind, moved_to: move_to.map(path).transpose()? })
}

/// Numbers the hunks and puts them in the file's order. Two that share context become one.
fn placed(hunks: Vec<Hunk>, starts: &[usize]) -> Vec<Hunk> {
    let mut found = Vec::from_iter(starts.iter().map(|start| start.saturating_add(1)).zip(hunks));
    found.sort_by_key(|(start, _)| *start);
    // The line after the last hunk, before and after.
    let (mut all, mut old, mut new) = (Vec::<Hunk>::new(), 1, 1usize);
    for (start, hunk) in found {
        let (old_length, new_length) = hunk.lengths();
        match all.last_mut().filter(|_| start < old) {
            Some(last) => {
                while old > start && last.lines.pop_if(|(sign, _)| *sign == Sign::Keep).is_some() {
                    (old, new) = (old - 1, new - 1);
                }
                last.lines.extend(hunk.lines);
            }
            None => {
                (old, new) = (start, new.saturating_add(start - old));
                all.push(Hunk { starts: Some((old, new)), ..hunk });
            }
        }
        (old, new) = (old.saturating_add(old_length), new.saturating_add(new_length));
    }
    all
}

impl Hunk {
    fn unplaced(hunk: &parse::Hunk) -> Self {
        Self {
            starts: None,
            heading: hunk.anchors.last().map(|line| line.text.to_owned()).unwrap_or_default(),
            lines: hunk.lines.iter().map(|(sign, line)| (*sign, line.text.to_owned())).collect(),
        }
    }

    /// How many lines it has, before and after.
    fn lengths(&self) -> (usize, usize) {
        let without = |left_out| self.lines.iter().filter(|(sign, _)| *sign != left_out).count();
        (without(Sign::Add), without(Sign::Remove))
    }
}

impl Sign {
    /// What its line begins with, in a patch and in a unified diff.
    pub fn mark(self) -> char {
        match self {
            Self::Keep => ' ',
            Self::Remove => '-',
            Self::Add => '+',
        }
    }
}

impl Edit {
    /// The hunks as they were before.
    pub fn old_text(&self) -> String {
        self.without(Sign::Add)
    }

    pub fn new_text(&self) -> String {
        self.without(Sign::Remove)
    }

    /// The hunks in unified form. Those whose place is not known are numbered as if they were the
    /// whole file.
    pub fn diff(&self) -> String {
        let (mut text, mut next) = (String::new(), (1, 1));
        for hunk in &self.hunks {
            let ((old, new), (old_length, new_length)) =
                (hunk.starts.unwrap_or(next), hunk.lengths());
            // An empty side is named by the line before it.
            let range = |start, length| format!("{},{length}", start - usize::from(length == 0));
            text += &format!("@@ -{} +{} @@\n", range(old, old_length), range(new, new_length));
            for (sign, line) in &hunk.lines {
                text += &format!("{}{line}\n", sign.mark());
            }
            next = (old.saturating_add(old_length), new.saturating_add(new_length));
        }
        text
    }

    fn without(&self, left_out: Sign) -> String {
        let lines = self.hunks.iter().flat_map(|hunk| &hunk.lines);
        lines.filter(|(sign, _)| *sign != left_out).flat_map(|(_, line)| [line, "\n"]).collect()
    }
}
