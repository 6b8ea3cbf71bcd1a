//! What a snapshot is made of.
//!
//! A folder that has not changed is the same object in every snapshot. Entries carry their files'
//! stamps, so the last snapshot is also the cache that spares the next one from reading them.

use std::ffi::{OsStr, OsString};

use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};

use crate::Gap;
use crate::store::{Digest, Object};

/// The workspace and its extra roots.
pub(crate) type Snapshot = Vec<Root>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Root {
    pub path: PathUri,
    pub item: Item,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Item {
    File {
        mode: u32,
        content: Object,
    },
    Link {
        target: OsString,
    },
    Folder {
        mode: u32,
        listing: Object,
    },
    /// Only that it was there. Without this, a file that stops being ignored would look new.
    Uncovered(Gap),
}

/// Every name in a folder.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listing {
    /// Stands for all the ignore rules that held here.
    pub rules: Digest,
    /// The commit that was checked out, for a root or a work tree.
    pub head: Option<Vec<u8>>,
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

impl Listing {
    pub fn find(&self, name: &OsStr) -> Option<&Entry> {
        let index = self.entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name));
        index.ok().map(|index| &self.entries[index])
    }
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: OsString,
    pub item: Item,
    /// Only files and links have one.
    pub stamp: Option<Stamp>,
    /// Whether the stamp was old enough that any later change gives another.
    pub is_settled: bool,
    /// Whether the folder's ignore rules match it.
    pub is_matched: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// The inode, or on Windows the time of creation.
    pub identity: u64,
    pub size: u64,
    /// In nanoseconds since the epoch.
    pub modified: i64,
    /// On Unix this is the status change time, which no command can set.
    pub changed: i64,
}

impl Stamp {
    /// Clocks of file systems tick every few milliseconds, and some only every other second.
    pub fn is_settled(&self, now: i64) -> bool {
        let tick = if self.changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
        self.changed.saturating_add(tick) < now
    }
}
