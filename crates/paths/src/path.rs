//! The path type, and how paths relate to each other.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use crate::Convention;

/// Stands before each name. No name can hold it and it sorts before every other byte, so comparing
/// bytes puts a folder right before its contents.
pub(crate) const MARK: u8 = 0;

/// An absolute, lexically normalised path of either convention.
///
/// A folder sorts right before everything in it, and a subtree is contiguous. It serialises as its
/// URI, and displays as its own convention spells it.
#[derive(Clone)]
pub struct PathUri {
    pub(crate) root: Root,
    /// The root's text, then [`MARK`] and a name for each level below it.
    pub(crate) bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Root {
    /// `/`, whose text is empty.
    Posix,
    /// `C:`, in upper case.
    Drive,
    /// `\\server\share`.
    Share,
    /// A Windows path that has no ordinary spelling, such as `\\.\pipe\a`. All of it is the root,
    /// so it has no parent and lies in no folder.
    Device,
}

impl PathUri {
    pub fn convention(&self) -> Convention {
        match self.root {
            Root::Posix => Convention::Posix,
            Root::Drive | Root::Share | Root::Device => Convention::Windows,
        }
    }

    /// The folder that holds it. `/`, a drive, a share and a device have none.
    pub fn parent(&self) -> Option<PathUri> {
        Some(PathUri { root: self.root, bytes: self.bytes[..self.last_mark()?].to_vec() })
    }

    /// The deepest path that contains both. Paths below different roots have none.
    pub fn common_ancestor(&self, other: &PathUri) -> Option<PathUri> {
        let mut place = self.clone();
        while !place.contains(other) {
            place.bytes.truncate(place.last_mark()?);
        }
        Some(place)
    }

    /// The path itself, then each folder above it up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = PathUri> + use<> {
        std::iter::successors(Some(self.clone()), PathUri::parent)
    }

    /// Whether `other` is this path or lies below it.
    pub fn contains(&self, other: &PathUri) -> bool {
        let Some((start, rest)) = other.bytes.split_at_checked(self.bytes.len()) else {
            return false;
        };
        self.root == other.root
            && matches!(rest.first(), None | Some(&MARK))
            && self.compare(start).is_eq()
    }

    /// The names below the root.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
        names(&self.bytes[self.root_text().len()..])
    }

    /// The last name. A root has none.
    pub fn file_name(&self) -> Option<&[u8]> {
        Some(&self.bytes[self.last_mark()? + 1..])
    }

    /// The names that lead from `base` down to this path, if `base` contains it.
    pub fn segments_below<'a>(
        &'a self,
        base: &PathUri,
    ) -> Option<impl DoubleEndedIterator<Item = &'a [u8]> + Clone + use<'a>> {
        base.contains(self).then(|| names(&self.bytes[base.bytes.len()..]))
    }

    pub(crate) fn root_text(&self) -> &[u8] {
        self.bytes.split(|&byte| byte == MARK).next().unwrap_or_default()
    }

    pub(crate) fn last_mark(&self) -> Option<usize> {
        self.bytes.iter().rposition(|&byte| byte == MARK)
    }

    fn compare(&self, other: &[u8]) -> Ordering {
        match self.convention() {
            Convention::Posix => self.bytes.as_slice().cmp(other),
            Convention::Windows => folded(&self.bytes).cmp(folded(other)),
        }
    }
}

fn names(marked: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    marked.split(|&byte| byte == MARK).filter(|name| !name.is_empty())
}

fn folded(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().map(u8::to_ascii_lowercase)
}

impl Ord for PathUri {
    fn cmp(&self, other: &Self) -> Ordering {
        self.root.cmp(&other.root).then_with(|| self.compare(&other.bytes))
    }
}

impl PartialOrd for PathUri {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for PathUri {
    fn eq(&self, other: &Self) -> bool {
        self.bytes.len() == other.bytes.len() && self.cmp(other).is_eq()
    }
}

impl Eq for PathUri {}

impl Hash for PathUri {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.root.hash(state);
        match self.convention() {
            Convention::Posix => self.bytes.hash(state),
            Convention::Windows => self.bytes.to_ascii_lowercase().hash(state),
        }
    }
}
