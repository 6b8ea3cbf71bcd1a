//! A turn's changes, line by line.

mod unified;

use std::time::{Duration, Instant};

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Policy, WorkTree};
use similar::{Algorithm, DiffOp, DiffTag};

pub use self::unified::Part;
use crate::changes::{Change, Changes, State};
use crate::store::Pack;
use crate::{
    Body, Diff, FileDiff, Gap, Hunk, Line, Listed, MAX_LISTED, Result, TurnSummary, Uncovered,
};

const CONTEXT_LINES: usize = 3;
/// All the hunks together, which have to fit in one message.
const MAX_BYTES: usize = 8 << 20;
/// What a line takes in a message besides its text.
const LINE_BYTES: usize = 16;
/// Past this, hunks are still right but no longer the shortest.
const SEARCH_TIME: Duration = Duration::from_secs(2);
const LINK_MODE: u32 = 0o120000;

pub(crate) fn of(
    changes: Changes,
    turn: TurnSummary,
    policy: &Policy,
    pack: &Pack,
) -> Result<Diff> {
    let Changes { covered, mut uncovered, .. } = changes;
    let top = WorkTree::top_of(&policy.workspace().to_native()?);
    let base = top.map_or(Ok(policy.workspace().clone()), |top| PathUri::from_native(&top))?;
    let mut lines = Lines { pack, room: MAX_BYTES, deadline: Instant::now() + SEARCH_TIME };
    let mut files = Listed::default();
    for change in covered.into_iter().flat_map(as_git_sees_it) {
        if policy.access(&change.path) == Access::Deny {
            uncovered.push(Uncovered { path: change.path, why: Gap::Hidden });
        } else if files.total() >= MAX_LISTED {
            files.more += 1;
        } else {
            let (old_mode, new_mode) = (git_mode(&change.from), git_mode(&change.to));
            let (kind, body) = (change.kind(), lines.body(&change)?);
            files.push(FileDiff { path: change.path, kind, old_mode, new_mode, body });
        }
    }
    Ok(Diff { turn, base, files, uncovered })
}

/// Git knows no folders, and does not turn a file into a link in one step.
fn as_git_sees_it(Change { path, from, to }: Change) -> Vec<Change> {
    let [from, to] = [from, to].map(|it| if it.is_folder() { State::Absent } else { it });
    let sides = match (&from, &to) {
        (State::Absent, State::Absent) => Vec::new(),
        (State::File { .. }, State::Link { .. }) | (State::Link { .. }, State::File { .. }) => {
            vec![(from, State::Absent), (State::Absent, to)]
        }
        _ => vec![(from, to)],
    };
    sides.into_iter().map(|(from, to)| Change { path: path.clone(), from, to }).collect()
}

fn git_mode(state: &State) -> Option<u32> {
    match state {
        State::File { mode, .. } => Some(if mode & 0o100 == 0 { 0o100644 } else { 0o100755 }),
        State::Link { .. } => Some(LINK_MODE),
        State::Absent | State::Folder { .. } => None,
    }
}

struct Lines<'a> {
    pack: &'a Pack,
    room: usize,
    deadline: Instant,
}

impl Lines<'_> {
    fn body(&mut self, change: &Change) -> Result<Body> {
        let (old, new) = (self.bytes(&change.from)?, self.bytes(&change.to)?);
        if old == new {
            return Ok(Body::Hunks(Vec::new()));
        }
        let (Some(old), Some(new)) = (text(&old), text(&new)) else { return Ok(Body::Binary) };
        if old.len().abs_diff(new.len()) > self.room || old.len().max(new.len()) > MAX_BYTES {
            return Ok(Body::TooLarge);
        }
        let [old, new] = [old, new].map(|it| it.split_inclusive('\n').collect::<Vec<_>>());
        let deadline = Some(self.deadline);
        let edits = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        let groups = similar::group_diff_ops(edits, CONTEXT_LINES);
        let hunks: Vec<_> = groups.iter().map(|group| hunk(group, &old, &new)).collect();
        let lines = hunks.iter().flat_map(|hunk| &hunk.lines);
        let size = lines.map(|line| line.text().len() + LINE_BYTES).sum();
        let Some(room) = self.room.checked_sub(size) else { return Ok(Body::TooLarge) };
        self.room = room;
        Ok(Body::Hunks(hunks))
    }

    fn bytes(&self, state: &State) -> Result<Vec<u8>> {
        match state {
            State::File { content, .. } => self.pack.read(content),
            State::Link { target } => Ok(target.as_encoded_bytes().to_vec()),
            State::Absent | State::Folder { .. } => Ok(Vec::new()),
        }
    }
}

fn text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

fn hunk(edits: &[DiffOp], old: &[&str], new: &[&str]) -> Hunk {
    let (mut lines, mut old_lines, mut new_lines) = (Vec::new(), 0, 0);
    for (tag, in_old, in_new) in edits.iter().map(DiffOp::as_tag_tuple) {
        (old_lines, new_lines) = (old_lines + in_old.len(), new_lines + in_new.len());
        let [in_old, in_new] =
            [&old[in_old], &new[in_new]].map(|it| it.iter().map(|&line| line.to_owned()));
        match tag {
            DiffTag::Equal => lines.extend(in_old.map(Line::Context)),
            _ => lines.extend(in_old.map(Line::Removed).chain(in_new.map(Line::Added))),
        }
    }
    // Only at the top of a file does a hunk start without context.
    let (old_before, new_before) = match edits.first() {
        Some(&DiffOp::Equal { old_index, new_index, .. }) => (old_index, new_index),
        _ => (0, 0),
    };
    let (old_start, new_start) = (old_before + old_lines.min(1), new_before + new_lines.min(1));
    Hunk { old_start, old_lines, new_start, new_lines, lines }
}
