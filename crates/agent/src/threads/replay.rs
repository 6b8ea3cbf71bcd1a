//! Reads a thread back: its live context for the model, and its turns for people.

use std::fs::File;
use std::io;
use std::path::Path;

use pinfold_model::Entry;

use super::lines::Backwards;
use super::record::{Record, bare};
use crate::history;
use crate::{Item, ItemId, Outcome, TurnId, Usage};

/// What a thread goes on from.
#[derive(Default)]
pub(crate) struct Replay {
    pub entries: Vec<Entry>,
    pub last_turn: TurnId,
    pub next_item: ItemId,
    /// What the user should know about lines that could not be read.
    pub damage: Option<String>,
}

/// A stored turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Turn {
    pub id: TurnId,
    /// In seconds since 1970.
    pub started: u64,
    pub items: Vec<Item>,
    /// `None` while it runs, and if pinfold was killed before it ended.
    pub outcome: Option<Outcome>,
    pub usage: Usage,
}

impl Replay {
    /// Reads back only as far as the last compaction reaches.
    pub(super) fn read(file: &mut File, path: &Path) -> io::Result<Self> {
        let mut replay = Self::default();
        let (mut lines, mut damaged) = (Backwards::new(file)?, Vec::new());
        let (mut is_unfinished, mut in_last_turn, mut retractions) = (true, true, 0);
        // The summary, and how many moves before it are still to be found.
        let mut compaction: Option<(String, usize)> = None;
        let mut entries = Vec::new();
        while let Some((offset, line)) = lines.next()? {
            let may_be_cut = std::mem::take(&mut is_unfinished);
            let wants_entries = compaction.as_ref().is_none_or(|(_, wanted)| *wanted > 0);
            if !wants_entries && !in_last_turn {
                break;
            }
            if bare(line).is_empty() || (!in_last_turn && Record::is_kind(line, "item")) {
                continue;
            }
            match Record::parse(line) {
                None if may_be_cut => {}
                None => damaged.push(offset),
                Some(Record::TurnStarted { turn, next_item, .. }) if in_last_turn => {
                    replay.last_turn = turn;
                    replay.next_item = replay.next_item.max(next_item);
                    in_last_turn = false;
                }
                Some(Record::Item(item)) => {
                    replay.next_item = replay.next_item.max(ItemId(item.id.0.saturating_add(1)));
                }
                Some(Record::Retracted {}) => retractions += 1,
                Some(Record::Compacted { summary, kept }) if compaction.is_none() => {
                    // An entry that was kept and then taken back is no longer among them.
                    compaction = Some((summary.into_owned(), kept.saturating_sub(retractions)));
                }
                Some(Record::Entry(entry)) if wants_entries => {
                    if retractions > 0 && matches!(*entry, Entry::User(_)) {
                        retractions -= 1;
                        continue;
                    }
                    if let Some((_, wanted)) = &mut compaction {
                        *wanted -= usize::from(history::begins_move(&entry));
                    }
                    entries.push(entry.into_owned());
                }
                Some(_) => {}
            }
        }
        entries.extend(compaction.map(|(summary, _)| Entry::user(summary)));
        replay.entries = join_results(entries.into_iter().rev());
        replay.damage = damaged.last().map(|first| {
            format!(
                "{} is damaged: {} of its records cannot be read, the first at byte {first}. They \
                 stay in the file, and the thread goes on without them.",
                path.display(),
                damaged.len()
            )
        });
        Ok(replay)
    }
}

/// A reply's results are recorded one by one, and go back to the model together.
fn join_results(recorded: impl Iterator<Item = Entry>) -> Vec<Entry> {
    let mut entries = Vec::new();
    for entry in recorded {
        match (entries.last_mut(), entry) {
            (Some(Entry::Results(earlier)), Entry::Results(more)) => earlier.extend(more),
            (_, entry) => entries.push(entry),
        }
    }
    entries
}

pub(super) fn turns(file: &mut File, count: usize) -> io::Result<Vec<Turn>> {
    let mut lines = Backwards::new(file)?;
    let (mut turns, mut items, mut ending) = (Vec::new(), Vec::new(), None);
    while turns.len() < count
        && let Some((_, line)) = lines.next()?
    {
        match (!Record::is_kind(line, "entry")).then(|| Record::parse(line)).flatten() {
            Some(Record::Item(item)) => items.push(item.into_owned()),
            Some(Record::TurnEnded { outcome, usage }) => ending = Some((outcome, usage)),
            Some(Record::TurnStarted { turn: id, time: started, .. }) => {
                let (outcome, usage) = ending.take().unzip();
                let (outcome, usage) =
                    (outcome.map(|it| it.into_owned()), usage.unwrap_or_default());
                turns.push(Turn {
                    id,
                    started,
                    items: items.drain(..).rev().collect(),
                    outcome,
                    usage,
                });
            }
            _ => {}
        }
    }
    turns.reverse();
    Ok(turns)
}
