//! Keeps the stores within their limits. Old turns go first, and then idle workspaces.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use super::journal::{self, Journal};
use super::{Digest, Object, Pack, Store, Turn, lock_file, pack_path, try_lock};
use crate::tree::{Item, Root, Snapshot};
use crate::{Error, Limits, Result};

const MAX_STORES: usize = 200;
/// A store's growth is looked into once for each such share of the limit.
const STEPS: u64 = 100;

impl Store {
    /// Call it once the journal is saved. A failure leaves the store as it was.
    pub fn keep_within(&mut self, limits: &Limits) {
        let step = (limits.store_bytes / STEPS).max(1);
        let bytes = self.pack.length();
        if bytes > limits.store_bytes.min(2 * self.journal.tidy_bytes + step) {
            let next = pack_path(&self.folder, self.journal.generation + 1);
            let old = pack_path(&self.folder, self.journal.generation);
            // Less than the limit is kept, or the next turn would have to rewrite it again.
            let is_rewritten = self.rewrite(&next, limits.store_bytes / 4 * 3).is_ok();
            _ = fs::remove_file(if is_rewritten { old } else { next });
        }
        if self.opened_bytes == 0 || self.opened_bytes / step != bytes / step {
            self.remove_idle_stores(limits.store_bytes.saturating_sub(self.pack.length()));
        }
    }

    /// Copies turns into a new pack, newest first, until `room` is used up.
    fn rewrite(&mut self, path: &Path, room: u64) -> Result<()> {
        let pack = Pack::open(path, 0)?;
        let mut copier =
            Copier { from: &self.pack, to: &pack, files: HashMap::new(), folders: HashMap::new() };
        let mut latest = unless_damaged(copier.snapshot(&self.journal.latest))?.unwrap_or_default();
        if pack.length() > room {
            // The next snapshot then counts as a first one, and is held to that one's limit.
            latest.clear();
        }
        let mut turns = Vec::new();
        for turn in self.journal.turns.iter().rev() {
            let length = pack.length();
            let copy = unless_damaged(copier.turn(turn))?;
            let Some(copy) = copy.filter(|_| turns.is_empty() || pack.length() <= room) else {
                pack.cut_to(length)?;
                break;
            };
            turns.insert(0, copy);
        }
        pack.sync()?;
        let (generation, bytes) = (self.journal.generation + 1, pack.length());
        let (pack_bytes, tidy_bytes, reports) = (bytes, bytes, self.journal.reports.clone());
        let journal = Journal { generation, pack_bytes, tidy_bytes, latest, turns, reports };
        journal.write(&self.folder)?;
        (self.journal, self.pack) = (journal, pack);
        Ok(())
    }

    fn remove_idle_stores(&self, room: u64) {
        let Some(stores) = self.folder.parent() else { return };
        let names = fs::read_dir(stores).into_iter().flatten().flatten();
        let mut others: Vec<_> = names
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| hex::decode(name).is_ok() && stores.join(name) != self.folder)
            .map(|name| (last_use(&stores.join(&name)), name))
            .collect();
        others.sort_by_key(|(used, _)| Reverse(*used));
        let mut total = 0;
        for (newer, (_, name)) in others.iter().enumerate() {
            let folder = stores.join(name);
            let packs = (0..2).flat_map(|generation| pack_path(&folder, generation).metadata());
            total += packs.map(|pack| pack.len()).sum::<u64>();
            if (total > room || newer + 1 >= MAX_STORES)
                && let Ok(lock) = lock_file(stores, name)
                && try_lock(&lock).unwrap_or(false)
            {
                // Without its journal, the rest counts for nothing.
                _ = fs::remove_file(folder.join(journal::FILE));
                _ = fs::remove_dir_all(folder);
            }
        }
    }
}

fn last_use(store: &Path) -> Option<SystemTime> {
    store.metadata().and_then(|folder| folder.modified()).ok()
}

fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Damaged) => Ok(None),
        other => other.map(Some),
    }
}

/// Copies each object once, so equal files come to share their bytes.
struct Copier<'a> {
    from: &'a Pack,
    to: &'a Pack,
    files: HashMap<Digest, Object>,
    folders: HashMap<Digest, Object>,
}

impl Copier<'_> {
    fn turn(&mut self, turn: &Turn) -> Result<Turn> {
        let after = turn.after.as_ref().map(|after| self.snapshot(after)).transpose()?;
        Ok(Turn { before: self.snapshot(&turn.before)?, after, ..turn.clone() })
    }

    fn snapshot(&mut self, snapshot: &Snapshot) -> Result<Snapshot> {
        let mut copy = snapshot.clone();
        copy.iter_mut().try_for_each(|Root { item, .. }| self.item(item))?;
        Ok(copy)
    }

    fn item(&mut self, item: &mut Item) -> Result<()> {
        match item {
            Item::File { content, .. } => {
                if !self.files.contains_key(&content.digest) {
                    let copy = self.to.add(&self.from.read(content)?, None)?;
                    self.files.insert(content.digest, copy);
                }
                *content = self.files[&content.digest];
            }
            Item::Folder { listing, .. } => {
                if !self.folders.contains_key(&listing.digest) {
                    let mut copy = self.from.read_listing(listing)?;
                    copy.entries.iter_mut().try_for_each(|entry| self.item(&mut entry.item))?;
                    self.folders.insert(listing.digest, self.to.add_listing(&copy)?);
                }
                *listing = self.folders[&listing.digest];
            }
            Item::Link { .. } | Item::Uncovered(_) => {}
        }
        Ok(())
    }
}
