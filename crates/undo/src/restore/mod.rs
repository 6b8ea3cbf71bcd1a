//! Turns a turn's changes into steps for the helper, and its answers into a report.
//!
//! Each step says what it expects to find, and does nothing where its goal is already met. So a
//! restore that was stopped anywhere can simply be run again.

mod disk;
mod moved_in;

use std::time::Duration;

use pinfold_policy::{Access, Policy};
use serde::{Deserialize, Serialize};

pub use self::disk::apply;
use crate::changes::{Change, Changes, State};
use crate::store::{Pack, Standing, Store};
use crate::tree::Snapshot;
use crate::{Direction, Error, LeftAlone, Listed, MAX_REPORTS, Obstacle, Report, Restored, Result};

/// A batch has to fit in one message, in Base64. A larger file goes alone.
const BATCH_BYTES: u64 = 8 << 20;
const BATCH_STEPS: usize = 500;

/// One path to change.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    change: Change,
    /// A file's new bytes, in Base64.
    content: String,
    /// Whether an earlier attempt may have stopped in the middle of this step.
    is_repeated: bool,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    AlreadySo,
    LeftAlone(Obstacle),
    DiskFull,
}

pub(crate) fn turn(
    store: &mut Store,
    index: usize,
    direction: Direction,
    policy: &Policy,
    mut write: impl FnMut(Vec<Step>) -> std::result::Result<Vec<Outcome>, String>,
) -> Result<Report> {
    let turn = store.journal.turns[index].clone();
    let after = turn.after.as_ref().ok_or(Error::TurnRunning)?;
    let (from, to, goal) = match direction {
        Direction::Undo => (after, &turn.before, Standing::Undone),
        Direction::Redo => (&turn.before, after, Standing::Done),
    };
    let Changes { covered, uncovered, identities } = Changes::between(from, to, &store.pack)?;
    check_writable(&covered, from, policy)?;
    let mut report = Report {
        direction,
        turn: turn.summary.clone(),
        workspace: policy.workspace().clone(),
        restored: Listed::default(),
        left_alone: Listed::default(),
        uncovered,
    };
    // What is about to be overwritten will exist nowhere else.
    store.pack.sync()?;
    store.journal.turns[index].standing = Standing::Partly;
    // The disk may be full of what this undo will remove.
    _ = store.save();

    let is_repeated = turn.standing == Standing::Partly;
    let mut pending = in_order(covered).into_iter().peekable();
    let mut is_damaged = false;
    while pending.peek().is_some() {
        let (mut steps, mut bytes) = (Vec::new(), 0);
        while let Some(change) = pending.next_if(|next| {
            steps.is_empty() || steps.len() < BATCH_STEPS && bytes + size(next) <= BATCH_BYTES
        }) {
            bytes += size(&change);
            let decision = policy.decide(&change.path);
            let why = match content(&change, &store.pack) {
                _ if decision.access != Access::Write => {
                    format!("the profile does not allow writing it ({})", decision.origin)
                }
                _ if direction == Direction::Undo
                    && moved_in::would_be_lost(
                        &change,
                        Duration::from_nanos(turn.id),
                        &identities,
                    ) =>
                {
                    "it was moved here from a place that undo does not cover".to_owned()
                }
                Err(Error::Damaged) => {
                    is_damaged = true;
                    "its copy in the store is damaged".to_owned()
                }
                content => {
                    steps.push(Step { change, content: content?, is_repeated });
                    continue;
                }
            };
            report.note(change, Outcome::LeftAlone(Obstacle::Failed(why)))?;
        }
        let changes: Vec<_> = steps.iter().map(|step| step.change.clone()).collect();
        let outcomes = write(steps).map_err(Error::Stopped)?;
        changes.into_iter().zip(outcomes).try_for_each(|(it, outcome)| report.note(it, outcome))?;
    }
    if is_damaged {
        store.journal.latest.clear();
    }
    report.restored.items.sort_by(|a, b| a.path.cmp(&b.path));
    report.left_alone.items.sort_by(|a, b| a.path.cmp(&b.path));
    let reports = &mut store.journal.reports;
    reports.push((turn.thread.clone(), report.to_string()));
    reports.drain(..reports.len().saturating_sub(MAX_REPORTS));
    store.journal.turns[index].standing = goal;
    store.save().map_err(|cause| Error::Stopped(cause.to_string()))?;
    Ok(report)
}

/// Refuses before anything is touched, so that the turn is not spent on a mere wrong flag.
fn check_writable(changes: &[Change], roots: &Snapshot, policy: &Policy) -> Result<()> {
    for root in roots.iter().map(|root| &root.path) {
        let mut below = changes.iter().filter(|change| root.contains(&change.path)).peekable();
        if below.peek().is_some()
            && policy.access(root) != Access::Write
            && below.all(|change| policy.access(&change.path) != Access::Write)
            && root.to_native()?.exists()
        {
            let remedy = match root == policy.workspace() {
                true => "choose one that does, such as with `-s workspace-write`",
                false => "add that folder with `--add-dir`",
            };
            return Err(Error::ReadOnly { root: root.clone(), remedy });
        }
    }
    Ok(())
}

/// Removals come first, from the inside out. That empties folders which must go, frees room, and
/// keeps `a` from being taken for `A` on a volume that ignores case.
fn in_order(changes: Vec<Change>) -> Vec<Change> {
    let (removals, rest): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|change| change.to == State::Absent);
    removals.into_iter().rev().chain(rest).collect()
}

fn size(change: &Change) -> u64 {
    if let State::File { content, .. } = &change.to { content.length } else { 0 }
}

fn content(change: &Change, pack: &Pack) -> Result<String> {
    use base64::prelude::*;
    match &change.to {
        State::File { content, .. } => Ok(BASE64_STANDARD.encode(pack.read(content)?)),
        _ => Ok(String::new()),
    }
}

impl Report {
    fn note(&mut self, change: Change, outcome: Outcome) -> Result<()> {
        let kind = change.kind();
        let Change { path, from, to } = change;
        match outcome {
            Outcome::Done => {
                let is_folder = to.is_folder() || to == State::Absent && from.is_folder();
                self.restored.push(Restored { path, kind, is_folder });
            }
            Outcome::AlreadySo => {}
            Outcome::LeftAlone(why) => self.left_alone.push(LeftAlone { path, why }),
            Outcome::DiskFull => {
                return Err(Error::Stopped(format!("the disk has no room for {path}")));
            }
        }
        Ok(())
    }
}
