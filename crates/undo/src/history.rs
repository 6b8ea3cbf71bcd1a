//! The turns of one workspace: which are kept, and which an undo or a redo takes.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use pinfold_paths::PathUri;
use pinfold_policy::{Policy, Site};

use crate::changes::Changes;
use crate::restore::{self, Outcome, Step};
use crate::snapshot::{Camera, Moment, nanoseconds};
use crate::store::{IfDamaged, Standing, Store, Turn};
use crate::tree::Snapshot;
use crate::{Diff, Direction, Error, Limits, Report, Result, TurnSummary, diff};

/// The most reports that wait for their threads.
pub const MAX_REPORTS: usize = 20;
const MAX_LABEL_CHARACTERS: usize = 60;

/// Any number of these, in any number of processes, can share a workspace.
pub struct History {
    stores: PathBuf,
    site: Site,
    limits: Limits,
    /// Roots that were found too large, and are not measured again.
    oversized: BTreeSet<PathUri>,
}

/// A turn whose first snapshot has been taken. If it is dropped, the turn counts as cut short.
pub struct OpenTurn {
    id: u64,
    _running: File,
}

impl History {
    /// `stores` is a real path that no command can write to.
    pub fn new(stores: PathBuf, site: Site, limits: Limits) -> Self {
        Self { stores, site, limits, oversized: BTreeSet::new() }
    }

    /// Takes the snapshot before a turn's first change. A root that is too large is left out, and
    /// the first time gives one of the errors that come back with the turn.
    pub fn begin(
        &mut self,
        policy: &Policy,
        thread: &str,
        prompt: &str,
    ) -> Result<(OpenTurn, Vec<Error>)> {
        let mut store = Store::open(&self.stores, policy.workspace(), IfDamaged::StartAfresh)?;
        self.close_killed_turns(&mut store, policy)?;
        let mut roots = Vec::from_iter(policy.roots());
        roots.retain(|root| !self.oversized.contains(root));
        let (mut before, mut left_out) = (Snapshot::new(), Vec::new());
        let camera = self.camera(policy, &roots, Moment::BeforeTurn);
        for root in &roots {
            let earlier = store.journal.latest.iter().find(|it| it.path == *root);
            match camera.take(root, earlier.map(|it| &it.item), &store.pack) {
                Err(error @ Error::Oversized { .. }) => left_out.push((root.clone(), error)),
                taken => before.push(taken?),
            }
        }

        let id = nanoseconds(SystemTime::now()).cast_unsigned();
        let summary = TurnSummary { label: label(prompt), was_cut_short: false };
        store.journal.latest.clone_from(&before);
        let (thread, standing) = (thread.to_owned(), Standing::Done);
        store.journal.turns.push(Turn { id, thread, summary, before, after: None, standing });
        let running = store.mark_running(id)?;
        store.save().inspect_err(|_| store.remove_mark(id))?;
        store.keep_within(&self.limits);
        self.oversized.extend(left_out.iter().map(|(root, _)| root.clone()));
        Ok((OpenTurn { id, _running: running }, left_out.into_iter().map(|(_, why)| why).collect()))
    }

    /// Takes the snapshot after a turn's last change. If that fails, the next call takes it.
    pub fn end(&self, policy: &Policy, turn: OpenTurn) -> Result<()> {
        let mut store = Store::open(&self.stores, policy.workspace(), IfDamaged::Fail)?;
        let id = turn.id;
        drop(turn);
        self.close(&mut store, policy, id, false)?;
        store.keep_within(&self.limits);
        Ok(())
    }

    /// Undoes the last turn that stands, or redoes the first that does not. `write` has each batch
    /// of steps carried out by [`crate::apply`]. Gives `None` if there is no such turn.
    pub fn restore(
        &self,
        policy: &Policy,
        direction: Direction,
        write: impl FnMut(Vec<Step>) -> std::result::Result<Vec<Outcome>, String>,
    ) -> Result<Option<Report>> {
        let Some(mut store) = self.open_existing(policy)? else { return Ok(None) };
        let turns = &store.journal.turns;
        if turns.iter().any(|turn| turn.after.is_none()) {
            return Err(Error::TurnRunning);
        }
        let index = match direction {
            Direction::Undo => turns.iter().rposition(|turn| turn.standing != Standing::Undone),
            Direction::Redo => turns.iter().position(|turn| turn.standing != Standing::Done),
        };
        let Some(index) = index else { return Ok(None) };
        let restored = restore::turn(&mut store, index, direction, policy, write);
        if matches!(restored, Err(Error::Damaged)) {
            // Later snapshots must not build on these, and the turn must not block those before it.
            store.journal.latest.clear();
            store.journal.turns.remove(index);
            store.save()?;
        }
        restored.map(Some)
    }

    /// The changes of the turn that an undo would take. For a running turn, its changes so far.
    pub fn diff(&self, policy: &Policy) -> Result<Option<Diff>> {
        let Some(store) = self.open_existing(policy)? else { return Ok(None) };
        let turn = store.journal.turns.iter().rfind(|turn| turn.standing != Standing::Undone);
        let Some(turn) = turn else { return Ok(None) };
        let after = turn.after.clone().map_or_else(|| self.after(&store, policy, turn), Ok)?;
        let changes = Changes::between(&turn.before, &after, &store.pack)?;
        diff::of(changes, turn.summary.clone(), policy, &store.pack).map(Some)
    }

    /// The reports of undos and redos of this thread's turns, as text. Each is given once.
    pub fn take_reports(&self, policy: &Policy, thread: &str) -> Result<Vec<String>> {
        if !Store::exists(&self.stores, policy.workspace()) {
            return Ok(Vec::new());
        }
        let mut store = Store::open(&self.stores, policy.workspace(), IfDamaged::Fail)?;
        let own = store.journal.reports.extract_if(.., |(owner, _)| owner == thread);
        let reports: Vec<_> = own.map(|(_, report)| report).collect();
        if !reports.is_empty() {
            store.save()?;
        }
        Ok(reports)
    }

    fn open_existing(&self, policy: &Policy) -> Result<Option<Store>> {
        if !Store::exists(&self.stores, policy.workspace()) {
            return Ok(None);
        }
        let mut store = Store::open(&self.stores, policy.workspace(), IfDamaged::Fail)?;
        self.close_killed_turns(&mut store, policy)?;
        Ok(Some(store))
    }

    fn close_killed_turns(&self, store: &mut Store, policy: &Policy) -> Result<()> {
        let open = store.journal.turns.iter().filter(|turn| turn.after.is_none());
        let killed: Vec<_> = open.map(|turn| turn.id).filter(|&id| !store.is_running(id)).collect();
        killed.into_iter().try_for_each(|id| self.close(store, policy, id, true))
    }

    fn close(&self, store: &mut Store, policy: &Policy, id: u64, is_late: bool) -> Result<()> {
        store.remove_mark(id);
        let index = store.journal.turns.iter().position(|turn| turn.id == id);
        let mut turn = store.journal.turns.remove(index.ok_or(Error::Forgotten)?);
        let after = self.after(store, policy, &turn)?;
        let changes = Changes::between(&turn.before, &after, &store.pack);
        let journal = &mut store.journal;
        journal.latest.clone_from(&after);
        // A turn that changed nothing is no step in the history, and leaves redo possible.
        if !changes.is_ok_and(|changes| changes.is_empty()) {
            (turn.after, turn.summary.was_cut_short) = (Some(after), is_late);
            journal.turns.retain(|earlier| earlier.standing != Standing::Undone);
            journal.turns.iter_mut().for_each(|earlier| earlier.standing = Standing::Done);
            journal.turns.push(turn);
            let mut surplus = journal.turns.len().saturating_sub(self.limits.turns);
            journal.turns.retain(|old| {
                let is_dropped = surplus > 0 && old.after.is_some();
                surplus -= usize::from(is_dropped);
                !is_dropped
            });
        }
        store.save()
    }

    fn after(&self, store: &Store, policy: &Policy, turn: &Turn) -> Result<Snapshot> {
        let roots: Vec<_> = turn.before.iter().map(|root| root.path.clone()).collect();
        let camera = self.camera(policy, &roots, Moment::AfterTurn);
        turn.before
            .iter()
            .map(|root| camera.take(&root.path, Some(&root.item), &store.pack))
            .collect()
    }

    fn camera<'a>(&'a self, policy: &'a Policy, roots: &[PathUri], moment: Moment) -> Camera<'a> {
        let own = [self.site.pinfold_home(), self.site.cache_folder()];
        let roots = roots.iter().flat_map(PathUri::to_native);
        let skipped = own.into_iter().flatten().chain([self.stores.clone()]).chain(roots).collect();
        Camera { policy, site: &self.site, limits: &self.limits, skipped, moment }
    }
}

fn label(prompt: &str) -> String {
    let line = prompt.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(MAX_LABEL_CHARACTERS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.to_owned(),
    }
}
