//! Everything that pinfold has changed on a machine.
//!
//! Each change is saved before it is made, and both making and undoing it can be repeated. So
//! whenever the work is cut short, running it again or uninstalling comes out right.

mod lists;
mod setup;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;

use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};

pub use self::setup::{Admin, Change, Order, Ports, ProxySetting};
use super::acl::{Ace, Dacl};
use super::host::Setup;
use super::identity::{Account, Opening, Sid};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    pub limits_accepted: bool,
    /// How many set-ups have begun.
    pub generation: u64,
    /// In the order in which they were begun.
    changes: Vec<Change>,
    /// The accounts' group, for as long as every change is in place.
    group: Option<Sid>,
    /// The group of each opening, as of the last set-up that finished.
    #[serde(default)]
    openings: Vec<(Opening, Sid)>,
    proxy_port: Option<u16>,
    /// Each account's, sealed.
    passwords: [Vec<u8>; 2],
    lists: BTreeMap<PathUri, Marks>,
}

/// pinfold's entries on one object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Marks {
    aces: Vec<Ace>,
    /// Windows copies entries down a tree file by file, and may not have got to the end.
    unsettled: bool,
}

/// What can be done with the user's own rights.
pub trait Machine {
    /// Replaces the stored journal, all at once.
    fn save(&mut self, journal: &Journal) -> io::Result<()>;
    /// Fails unless the list can also be written. `NotFound` means that the object is gone.
    fn read_list(&mut self, path: &PathUri) -> io::Result<Dacl>;
    fn write_list(&mut self, path: &PathUri, list: &Dacl, down_the_tree: bool) -> io::Result<()>;
    /// A random password, in the clear and sealed for the user.
    fn new_password(&mut self) -> io::Result<(String, Vec<u8>)>;
    /// That of the opening's group, or else of the accounts'.
    fn group_sid(&mut self, of: Option<Opening>) -> io::Result<Sid>;
}

impl Journal {
    pub fn setup(&self) -> Setup {
        match &self.group {
            Some(group) => Setup::Ready { group: group.clone(), proxy_port: self.proxy_port },
            None if self.changes.is_empty() => Setup::Absent,
            None => Setup::Unfinished,
        }
    }

    pub fn openings(&self) -> BTreeMap<Opening, Sid> {
        self.openings.iter().cloned().collect()
    }

    pub fn sealed_password(&self, account: Account) -> &[u8] {
        &self.passwords[account as usize]
    }

    pub fn applied(&self) -> Vec<(PathUri, Ace)> {
        let lists = self.lists.iter();
        lists.flat_map(|(path, it)| it.aces.iter().map(|ace| (path.clone(), ace.clone()))).collect()
    }
}

/// Says what was being done when `cause` came up.
pub fn while_trying(what: impl std::fmt::Display, cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot {what}: {cause}"))
}
