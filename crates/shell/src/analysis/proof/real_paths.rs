//! Follows a path as the system would, to the one that the oracle can be asked about.

use std::cell::Cell;

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::Policy;

use super::{Disk, Entry, join, unexamined};
use crate::analysis::Doubt;

const MAX_LINKS: usize = 40;
/// A look may ask the oracle, which copies each of the path's ancestors.
const MAX_DEPTH: usize = 256;
const MAX_LOOKS: usize = 200_000;

/// One of these looks at a bounded number of files in all.
pub struct RealPaths<'a> {
    workspace: &'a PathUri,
    policy: &'a Policy,
    disk: &'a dyn Disk,
    looks_left: Cell<usize>,
}

impl<'a> RealPaths<'a> {
    pub fn new(policy: &'a Policy, disk: &'a dyn Disk) -> Self {
        Self { workspace: policy.workspace(), policy, disk, looks_left: Cell::new(MAX_LOOKS) }
    }

    /// Where `path` leads, whether or not anything is there.
    pub fn of(&self, path: &PathUri) -> Result<PathUri, Doubt> {
        self.follow(path, ".")
    }

    /// As [`Self::of`], but a link at the end stands for itself.
    pub fn of_name(&self, path: &PathUri) -> Result<PathUri, Doubt> {
        let Some(parent) = path.parent() else { return self.of(path) };
        let name = rebase(path, &parent, &self.of(&parent)?)?;
        if matches!(self.entry(&name)?, Entry::Link(_)) { Ok(name) } else { self.of(&name) }
    }

    /// Where `spelling` leads from `folder`.
    pub fn follow(&self, folder: &PathUri, spelling: &str) -> Result<PathUri, Doubt> {
        let mut pending = Vec::new();
        let mut real = self.start(folder, spelling, &mut pending)?;
        let (mut existing, mut links) = (real.clone(), 0);
        while let Some(name) = pending.pop() {
            let next = join(&real, &name)?;
            if next.segments().count() > MAX_DEPTH {
                return Err(Doubt(format!("it names a path over {MAX_DEPTH} folders deep")));
            }
            // What lies there depends on who looks, and bash takes `/dev/tcp` for the network.
            if next.convention() == Convention::Posix
                && matches!(next.segments().next(), Some(b"dev" | b"proc"))
            {
                return Err(Doubt::about(next, "holds no ordinary files"));
            }
            match self.entry(&next)? {
                Entry::Link(_) if links == MAX_LINKS => {
                    return Err(Doubt::about(next, "is a loop of links"));
                }
                Entry::Link(text) => {
                    links += 1;
                    real = self.start(&real, &text, &mut pending)?;
                    existing = real.clone();
                }
                Entry::Missing => real = next,
                Entry::File | Entry::Folder => (existing, real) = (next.clone(), next),
            }
        }
        self.respell(&existing, &real)
    }

    /// Puts the names of a path on the stack, and gives the root from which they lead.
    fn start(
        &self,
        folder: &PathUri,
        spelling: &str,
        pending: &mut Vec<String>,
    ) -> Result<PathUri, Doubt> {
        let from = match folder.convention() {
            // Windows drops `..` by name, before it follows any link.
            Convention::Windows => join(folder, spelling)?,
            Convention::Posix => {
                pending.extend(spelling.rsplit('/').filter(|it| !it.is_empty()).map(str::to_owned));
                if spelling.starts_with('/') { join(folder, "/")? } else { folder.clone() }
            }
        };
        for name in from.segments().rev() {
            let name = str::from_utf8(name).map_err(|_| Doubt::about(&from, "is not Unicode"))?;
            pending.push(name.to_owned());
        }
        let root = from.ancestors().last().unwrap_or(from);
        if root.convention() == Convention::Windows && !self.may_look_at(&root) {
            return Err(Doubt::about(root, "is a device or another machine's share"));
        }
        Ok(root)
    }

    /// Merely looking at a share sends the user's login to its server, so it must be one that they
    /// named.
    fn may_look_at(&self, root: &PathUri) -> bool {
        let is_drive = matches!(root.to_string().as_bytes(), [_, b':', b'\\']);
        let mut named = self.policy.rules().map(|(path, _)| path).chain([self.workspace]);
        is_drive || named.any(|path| root.contains(path))
    }

    /// Spells `real` as the policy does, given the part of it that exists.
    fn respell(&self, existing: &PathUri, real: &PathUri) -> Result<PathUri, Doubt> {
        let spell = |path| self.disk.true_spelling(path).map_err(unexamined(path));
        let real = rebase(real, existing, &spell(existing)?)?;
        rebase(&real, &spell(self.workspace)?, self.workspace)
    }

    pub(super) fn entry(&self, path: &PathUri) -> Result<Entry, Doubt> {
        self.spend(1)?;
        self.disk.entry(path).map_err(unexamined(path))
    }

    pub(super) fn names(&self, folder: &PathUri) -> Result<Vec<String>, Doubt> {
        let names =
            self.disk.names(folder, self.looks_left.get() + 1).map_err(unexamined(folder))?;
        self.spend(names.len())?;
        Ok(names)
    }

    pub(super) fn spend(&self, looks: usize) -> Result<(), Doubt> {
        let left = self.looks_left.get().checked_sub(looks);
        self.looks_left.set(left.ok_or_else(|| Doubt("it reaches too many files".to_owned()))?);
        Ok(())
    }
}

/// Moves `path` from below `from` to below `to`, if it lies there.
fn rebase(path: &PathUri, from: &PathUri, to: &PathUri) -> Result<PathUri, Doubt> {
    match path.segments_below(from) {
        Some(mut names) => {
            names.try_fold(to.clone(), |path, name| join(&path, &String::from_utf8_lossy(name)))
        }
        None => Ok(path.clone()),
    }
}
