//! The walk over a root, which compares each folder with its listing in an earlier snapshot.

use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use pinfold_paths::PathUri;
use pinfold_policy::{Access, WorkTree};
use rayon::prelude::*;

use super::ignores::Ignores;
use super::platform::Folder;
use super::{Camera, Kind, Moment, Status, nanoseconds};
use crate::store::{Object, Pack};
use crate::tree::{Entry, Item, Listing};
use crate::{Error, Gap, Result};

const MAX_DEPTH: usize = 100;
const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;
const IGNORE_FILE: &str = ".gitignore";

pub(super) struct Walk<'a> {
    camera: &'a Camera<'a>,
    root: &'a PathUri,
    /// With none, it only measures.
    pack: Option<&'a Pack>,
    began: i64,
    entries: AtomicU64,
    bytes: AtomicU64,
}

/// A folder that is being listed.
struct Place<'a> {
    folder: Folder,
    path: &'a Path,
    depth: usize,
    ignores: Arc<Ignores>,
    /// Whether git ignores the folder itself. It is then entered only for what is tracked in it.
    is_ignored: bool,
}

impl<'a> Walk<'a> {
    pub fn new(camera: &'a Camera<'a>, root: &'a PathUri, pack: Option<&'a Pack>) -> Self {
        let began = nanoseconds(SystemTime::now());
        Self { camera, root, pack, began, entries: AtomicU64::new(0), bytes: AtomicU64::new(0) }
    }

    pub fn root(&self, earlier: Option<&Item>) -> Result<Item> {
        let path = &self.root.to_native()?;
        if self.is_hidden(path) {
            return Ok(Item::Uncovered(Gap::Hidden));
        }
        let Ok(folder) = Folder::open(path) else { return Ok(Item::Uncovered(Gap::Unreadable)) };
        let ignores = self.rules_above(path).unwrap_or_else(|| Ignores::at_top(path, None));
        self.folder(Place { folder, path, depth: 0, ignores, is_ignored: false }, earlier)
    }

    /// The rules of a repository that encloses the root. One that ignores the root altogether, as
    /// a repository of dotfiles may, has no say.
    fn rules_above(&self, root: &Path) -> Option<Arc<Ignores>> {
        let top = WorkTree::top_of(root).filter(|top| top != root)?;
        let mut ignores = Ignores::at_top(&top, WorkTree::at(&top, self.camera.site));
        let mut path = top.clone();
        for name in root.strip_prefix(&top).ok()? {
            if let Ok(folder) = Folder::open(&path) {
                ignores = self.with_ignore_file(ignores, &folder, &path);
            }
            path.push(name);
            if ignores.matches(&path, true) {
                return None;
            }
        }
        Some(ignores)
    }

    fn with_ignore_file(&self, outer: Arc<Ignores>, folder: &Folder, path: &Path) -> Arc<Ignores> {
        let is_visible = !self.is_hidden(&path.join(IGNORE_FILE));
        match is_visible.then(|| read(folder, OsStr::new(IGNORE_FILE), MAX_IGNORE_FILE_BYTES)) {
            Some(Ok(text)) => outer.with_file(path, text),
            _ => outer,
        }
    }

    fn folder(&self, mut place: Place, earlier: Option<&Item>) -> Result<Item> {
        let most = self.camera.limits.entries;
        let listed = (place.folder.mode(), place.folder.names(most as usize + 1));
        let (Ok(mode), Ok(mut names)) = listed else { return Ok(Item::Uncovered(Gap::Unreadable)) };
        if add(&self.entries, names.len() as u64) > most {
            return Err(self.oversized(format!("{most} files")));
        }
        names.sort_unstable();

        let is_top = names.iter().any(|name| is_git(name));
        if is_top {
            place.ignores = Ignores::at_top(place.path, WorkTree::at(place.path, self.camera.site));
            place.is_ignored = false;
        }
        if names.iter().any(|name| name == IGNORE_FILE) {
            place.ignores = self.with_ignore_file(place.ignores, &place.folder, place.path);
        }
        let earlier = match (earlier, self.pack) {
            (Some(Item::Folder { listing, .. }), Some(pack)) => {
                pack.read_listing(listing).ok().map(|known| (*listing, known))
            }
            _ => None,
        };
        let known = earlier.as_ref().map(|(_, known)| known);
        let entries = names.into_par_iter().enumerate();
        let entries = entries.filter_map(|it| self.entry(&place, it, known).transpose());
        let work_tree = place.ignores.work_tree().filter(|_| is_top || place.depth == 0);
        let listing = Listing {
            rules: place.ignores.fingerprint,
            head: work_tree.map(WorkTree::head),
            entries: entries.collect::<Result<_>>()?,
        };
        let listing = match (earlier, self.pack) {
            (Some((object, known)), _) if known == listing => object,
            (_, Some(pack)) => pack.add_listing(&listing)?,
            (_, None) => Object::default(),
        };
        Ok(Item::Folder { mode, listing })
    }

    fn entry(
        &self,
        place: &Place,
        (index, name): (usize, OsString),
        known: Option<&Listing>,
    ) -> Result<Option<Entry>> {
        let uncovered = |name, gap| {
            let item = Item::Uncovered(gap);
            Ok(Some(Entry { name, item, stamp: None, is_settled: false, is_matched: false }))
        };
        if is_git(&name) {
            return uncovered(name, Gap::Repository);
        }
        let status = match place.folder.status(&name) {
            Ok(status) if status.kind == Kind::Special => return uncovered(name, Gap::Special),
            Ok(status) => status,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            Err(_) => return uncovered(name, Gap::Unreadable),
        };
        let path = || place.path.join(&name);
        let is_folder = status.kind == Kind::Folder;
        if is_folder && self.camera.skipped.contains(&path()) {
            return Ok(None);
        }
        let earlier = known.and_then(|known| {
            // In most folders, each name is where it was.
            known.entries.get(index).filter(|it| it.name == name).or_else(|| known.find(&name))
        });
        let has_same_rules = known.is_some_and(|known| known.rules == place.ignores.fingerprint);
        let is_matched = match earlier.filter(|it| has_same_rules && it.has_verdict(is_folder)) {
            Some(earlier) => earlier.is_matched,
            None => place.ignores.matches(&path(), is_folder),
        };
        let is_ignored = place.is_ignored || is_matched;
        let is_tracked = || place.ignores.work_tree().is_some_and(|it| it.tracks(&path()));
        let at_start =
            earlier.filter(|_| self.camera.moment == Moment::AfterTurn).map(|it| &it.item);
        let was_covered = at_start.is_some_and(|item| !matches!(item, Item::Uncovered(_)));

        let item = if let Some(&Item::Uncovered(gap @ (Gap::Hidden | Gap::Ignored))) = at_start {
            Item::Uncovered(gap)
        } else if is_ignored && !was_covered && !is_tracked() {
            Item::Uncovered(Gap::Ignored)
        } else if let Some(item) = earlier.and_then(|earlier| unchanged(earlier, &status)) {
            item
        } else {
            self.item(place, &name, &status, is_ignored, earlier.map(|it| &it.item))?
        };
        let stamp = (!is_folder).then_some(status.stamp);
        let is_settled = stamp.is_some_and(|stamp| stamp.is_settled(self.began));
        Ok(Some(Entry { name, item, stamp, is_settled, is_matched }))
    }

    fn item(
        &self,
        place: &Place,
        name: &OsStr,
        status: &Status,
        is_ignored: bool,
        earlier: Option<&Item>,
    ) -> Result<Item> {
        let path = &place.path.join(name);
        let unreadable = Item::Uncovered(Gap::Unreadable);
        match status.kind {
            _ if self.is_hidden(path) => Ok(Item::Uncovered(Gap::Hidden)),
            Kind::Folder if place.depth == MAX_DEPTH => Ok(Item::Uncovered(Gap::TooDeep)),
            Kind::Folder => place.folder.enter(name).map_or(Ok(unreadable), |folder| {
                let (depth, ignores) = (place.depth + 1, Arc::clone(&place.ignores));
                self.folder(Place { folder, path, depth, ignores, is_ignored }, earlier)
            }),
            Kind::Link => Ok(place
                .folder
                .link_target(name)
                .map_or(unreadable, |target| Item::Link { target })),
            Kind::File | Kind::Special => self.file(&place.folder, name, status, earlier),
        }
    }

    fn file(
        &self,
        folder: &Folder,
        name: &OsStr,
        status: &Status,
        earlier: Option<&Item>,
    ) -> Result<Item> {
        let limits = self.camera.limits;
        if status.stamp.size > limits.file_bytes {
            return Ok(Item::Uncovered(Gap::TooLarge));
        }
        let has_room = add(&self.bytes, status.stamp.size) <= limits.snapshot_bytes;
        let earlier = match earlier {
            Some(Item::File { content, .. }) => Some(content),
            _ => None,
        };
        match self.pack {
            None if !has_room => {
                Err(self.oversized(format!("{} MiB", limits.snapshot_bytes >> 20)))
            }
            // New files give way, so that a turn's downloads do not cost it the undo of its edits.
            Some(pack)
                if has_room
                    || earlier.is_some_and(|it| 2 * it.length + 4096 >= status.stamp.size) =>
            {
                match read(folder, name, limits.file_bytes) {
                    Ok(bytes) => {
                        Ok(Item::File { mode: status.mode, content: pack.add(&bytes, earlier)? })
                    }
                    Err(gap) => Ok(Item::Uncovered(gap)),
                }
            }
            _ => Ok(Item::Uncovered(Gap::NoRoom)),
        }
    }

    fn is_hidden(&self, path: &Path) -> bool {
        !PathUri::from_native(path).is_ok_and(|it| self.camera.policy.access(&it) != Access::Deny)
    }

    fn oversized(&self, limit: String) -> Error {
        Error::Oversized { root: self.root.clone(), limit }
    }
}

impl Entry {
    /// Whether `is_matched` was worked out for such a thing. Some rules are for folders alone.
    fn has_verdict(&self, is_folder: bool) -> bool {
        match self.stamp {
            Some(_) => !is_folder,
            None => {
                is_folder
                    && matches!(self.item, Item::Folder { .. } | Item::Uncovered(Gap::Ignored))
            }
        }
    }
}

fn unchanged(earlier: &Entry, status: &Status) -> Option<Item> {
    match &earlier.item {
        _ if !earlier.is_settled || earlier.stamp != Some(status.stamp) => None,
        Item::File { content, .. } => Some(Item::File { mode: status.mode, content: *content }),
        link @ Item::Link { .. } => Some(link.clone()),
        _ => None,
    }
}

fn read(folder: &Folder, name: &OsStr, most: u64) -> std::result::Result<Vec<u8>, Gap> {
    let file = folder.open_file(name).map_err(|_| Gap::Unreadable)?;
    let size = file.metadata().ok().filter(|found| found.is_file()).ok_or(Gap::Unreadable)?.len();
    let mut bytes = Vec::with_capacity(size.min(most) as usize + 1);
    file.take(most + 1).read_to_end(&mut bytes).map_err(|_| Gap::Unreadable)?;
    if bytes.len() as u64 > most { Err(Gap::TooLarge) } else { Ok(bytes) }
}

fn is_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

/// Returns the new total.
fn add(total: &AtomicU64, more: u64) -> u64 {
    total.fetch_add(more, Ordering::Relaxed) + more
}
