//! How two snapshots differ. Folders that they share are never opened.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};

use crate::store::{Object, Pack};
use crate::tree::{Item, Listing, Snapshot};
use crate::{ChangeKind, Gap, Listed, Result, Uncovered};

/// What is at one path, leaving aside what a folder holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum State {
    Absent,
    File { mode: u32, content: Object },
    Link { target: OsString },
    Folder { mode: u32 },
}

impl State {
    fn of(item: Option<&Item>) -> std::result::Result<Self, Gap> {
        match item.cloned() {
            None => Ok(Self::Absent),
            Some(Item::File { mode, content }) => Ok(Self::File { mode, content }),
            Some(Item::Link { target }) => Ok(Self::Link { target }),
            Some(Item::Folder { mode, .. }) => Ok(Self::Folder { mode }),
            Some(Item::Uncovered(gap)) => Err(gap),
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub path: PathUri,
    pub from: State,
    pub to: State,
}

impl Change {
    pub fn kind(&self) -> ChangeKind {
        match (&self.from, &self.to) {
            (State::Absent, _) => ChangeKind::Added,
            (_, State::Absent) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }
}

#[derive(Default)]
pub(crate) struct Changes {
    /// A folder comes before what it holds.
    pub covered: Vec<Change>,
    pub uncovered: Listed<Uncovered>,
    /// The identities of the files that `covered` leads to, which a move does not change.
    pub identities: BTreeSet<u64>,
}

impl Changes {
    /// The snapshots are a turn's, and so have the same roots.
    pub fn between(from: &Snapshot, to: &Snapshot, pack: &Pack) -> Result<Self> {
        let mut changes = Self::default();
        for (from, to) in from.iter().zip(to).filter(|(from, to)| from != to) {
            changes.compare(&from.path.to_native()?, Some(&from.item), Some(&to.item), pack)?;
        }
        Ok(changes)
    }

    pub fn is_empty(&self) -> bool {
        self.covered.is_empty() && self.uncovered.is_empty()
    }

    fn compare(
        &mut self,
        native: &Path,
        from: Option<&Item>,
        to: Option<&Item>,
        pack: &Pack,
    ) -> Result<()> {
        let path = PathUri::from_native(native)?;
        match (State::of(from), State::of(to)) {
            (Err(why), _) | (_, Err(why)) => {
                self.uncovered.push(Uncovered { path, why });
                return Ok(());
            }
            (Ok(from), Ok(to)) if from == to => {}
            (Ok(from), Ok(to)) => self.covered.push(Change { path: path.clone(), from, to }),
        }
        let listing = |item| match item {
            Some(&Item::Folder { listing, .. }) => pack.read_listing(&listing),
            _ => Ok(Listing::default()),
        };
        let (from, to) = (listing(from)?, listing(to)?);
        if from.head.as_ref().zip(to.head.as_ref()).is_some_and(|(from, to)| from != to) {
            self.uncovered.push(Uncovered { path, why: Gap::Commits });
        }
        let names: BTreeSet<_> =
            from.entries.iter().chain(&to.entries).map(|it| &it.name).collect();
        for name in names {
            let (from, to) = (from.find(name), to.find(name));
            let is_same = from.zip(to).is_some_and(|(from, to)| match (&from.item, &to.item) {
                (Item::Uncovered(_), _) | (_, Item::Uncovered(_)) => {
                    from.stamp == to.stamp && (from.stamp.is_some() || from.item == to.item)
                }
                (from, to) => from == to,
            });
            if !is_same {
                let file = to.filter(|it| matches!(it.item, Item::File { .. }));
                self.identities.extend(file.and_then(|it| it.stamp).map(|it| it.identity));
                self.compare(
                    &native.join(name),
                    from.map(|it| &it.item),
                    to.map(|it| &it.item),
                    pack,
                )?;
            }
        }
        Ok(())
    }
}
