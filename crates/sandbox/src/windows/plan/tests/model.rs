//! A model of NTFS and of Windows' access check. It reads the same bytes that Windows would, and
//! has its own copy of each constant.

use std::collections::BTreeMap;
use std::io;

use pinfold_paths::PathUri;
use pinfold_policy::Kind;

use super::kind_of;
use crate::windows::acl::{Ace, Dacl};
use crate::windows::identity::{Opening, Sid};
use crate::windows::journal::{Journal, Machine};

pub const FULL_CONTROL: u32 = 0x001F_01FF;
pub const MODIFY: u32 = 0x0013_01BF;
pub const READ_DATA: u32 = 0x1;
pub const DELETE: u32 = 0x1_0000;
pub const WRITE_DAC: u32 = 0x4_0000;
pub const WRITE_OWNER: u32 = 0x8_0000;
const DELETE_CHILD: u32 = 0x40;
const READ_CONTROL: u32 = 0x2_0000;
/// What `CreateFile` asks for with `GENERIC_READ` and with `GENERIC_WRITE`.
pub const GENERIC_READ: u32 = 0x0012_0089;
pub const GENERIC_WRITE: u32 = 0x0012_0116;
/// Each right that changes an object's contents or attributes.
pub const WRITES: [u32; 4] = [0x2, 0x4, 0x10, 0x100];
const RESTRICTED_RIGHTS: u32 = 0x116 | DELETE | WRITE_DAC | WRITE_OWNER;

const FOR_FILES: u8 = 0x1;
const FOR_FOLDERS: u8 = 0x2;
const INHERIT_ONLY: u8 = 0x8;
const INHERITED: u8 = 0x10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub owner: Sid,
    pub list: Dacl,
}

pub struct Subject {
    pub sids: Vec<Sid>,
    /// Present in a write-restricted token.
    pub restricting: Option<Vec<Sid>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disk {
    pub objects: BTreeMap<PathUri, Object>,
    /// How many times a list was set.
    pub writes: usize,
}

impl Disk {
    /// The object inherits from its folder, if that exists, and has `own` entries before those.
    pub fn create(&mut self, path: &PathUri, owner: &Sid, own: &[Ace]) {
        let list = Dacl { revision: 2, entries: own.iter().map(Ace::to_bytes).collect() };
        self.objects.insert(path.clone(), Object { owner: owner.clone(), list });
        self.inherit(path);
    }

    pub fn below(&self, path: &PathUri) -> Vec<PathUri> {
        self.objects
            .keys()
            .filter(|other| path.contains(other) && *other != path)
            .cloned()
            .collect()
    }

    pub fn inherit(&mut self, path: &PathUri) {
        let above = path.parent().and_then(|parent| self.objects.get(&parent));
        let passed_on =
            above.into_iter().flat_map(|above| &above.list.entries).filter_map(|entry| {
                let flags = match kind_of(path) {
                    Kind::File if entry[1] & FOR_FILES != 0 => 0,
                    Kind::Folder if entry[1] & FOR_FOLDERS != 0 => {
                        entry[1] & (FOR_FILES | FOR_FOLDERS)
                    }
                    _ => return None,
                };
                Some([&[entry[0], flags | INHERITED], &entry[2..]].concat())
            });
        let passed_on: Vec<_> = passed_on.collect();
        let entries = &mut self.objects.get_mut(path).unwrap().list.entries;
        entries.retain(|entry| entry[1] & INHERITED == 0);
        entries.extend(passed_on);
    }

    pub fn allows(&self, subject: &Subject, path: &PathUri, wanted: u32) -> bool {
        let Some(object) = self.objects.get(path) else { return false };
        let owns = subject.sids.contains(&object.owner)
            && subject.restricting.as_ref().is_none_or(|sids| sids.contains(&object.owner));
        let second = |sids: &Vec<Sid>| granted(object, sids, owns) | !RESTRICTED_RIGHTS;
        let all =
            granted(object, &subject.sids, owns) & subject.restricting.as_ref().map_or(!0, second);
        all & wanted == wanted
    }

    /// Deleting and renaming take either of two rights.
    pub fn allows_removal(&self, subject: &Subject, path: &PathUri) -> bool {
        self.allows(subject, path, DELETE)
            || path.parent().is_some_and(|parent| self.allows(subject, &parent, DELETE_CHILD))
    }
}

/// One pass over a list, in which the first entry that mentions a right decides it.
fn granted(object: &Object, sids: &[Sid], owns: bool) -> u32 {
    let entries = object.list.entries.iter().filter(|entry| entry[1] & INHERIT_ONLY == 0);
    let entries: Vec<_> = entries.map(|entry| (entry, Sid::parse(&entry[8..]).unwrap())).collect();
    let for_owner = Sid::new(3, &[4]);
    let implicit = owns && entries.iter().all(|(_, sid)| *sid != for_owner);
    let (mut allowed, mut denied) = (if implicit { READ_CONTROL | WRITE_DAC } else { 0 }, 0);
    for (entry, sid) in entries {
        let mask = u32::from_le_bytes(entry[4..8].try_into().unwrap());
        if sids.contains(&sid) || owns && sid == for_owner {
            match entry[0] {
                0 => allowed |= mask & !denied,
                _ => denied |= mask & !allowed,
            }
        }
    }
    allowed
}

impl Machine for Disk {
    fn save(&mut self, _: &Journal) -> io::Result<()> {
        Ok(())
    }

    fn read_list(&mut self, path: &PathUri) -> io::Result<Dacl> {
        Dacl::parse(&self.objects.get(path).ok_or(io::ErrorKind::NotFound)?.list.to_bytes()?)
    }

    fn write_list(&mut self, path: &PathUri, list: &Dacl, down_the_tree: bool) -> io::Result<()> {
        self.objects.get_mut(path).ok_or(io::ErrorKind::NotFound)?.list = list.clone();
        self.writes += 1;
        if down_the_tree {
            self.below(path).iter().for_each(|below| self.inherit(below));
        }
        Ok(())
    }

    fn new_password(&mut self) -> io::Result<(String, Vec<u8>)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn group_sid(&mut self, _: Option<Opening>) -> io::Result<Sid> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
