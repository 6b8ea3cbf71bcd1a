//! Makes the missing folders that a policy has rules on, since a mount needs something to sit on,
//! and a command could not make their parents.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use pinfold_policy::{Origin, Policy};
use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use crate::{Refusal, no_links};

/// Enough to make a name in a folder.
#[cfg(target_os = "linux")]
const ENTER: OFlags = OFlags::PATH;
#[cfg(target_os = "macos")]
const ENTER: OFlags = OFlags::DIRECTORY;

/// The folders that were made for the user's rules.
pub(crate) struct Made(BTreeSet<PathBuf>);

impl Made {
    pub fn make(policy: &Policy) -> Result<Self, Refusal> {
        let mut made = Self(BTreeSet::new());
        for (folder, rule) in policy.folders_to_make() {
            let mode = Mode::from_raw_mode(if rule.origin.is_user() { 0o777 } else { 0o700 });
            let mut lasting = Self(BTreeSet::new());
            let record = if is_kept(&rule.origin) { &mut lasting } else { &mut made };
            let result = folder.to_native().and_then(|path| Ok(record.make_all(&path, mode)?));
            if let Err(error) = result {
                lasting.remove_unused();
                made.remove_unused();
                let condition = format!("cannot make the folder {folder}: {error}");
                return Err(Refusal::new(condition, "Make it yourself, or name another"));
            }
        }
        Ok(made)
    }

    /// What [`Self::make`] would return, unless that is nothing.
    #[cfg(target_os = "linux")]
    pub fn foreseen(policy: &Policy) -> Option<Self> {
        let mut missing = BTreeSet::new();
        let passing = policy.folders_to_make().filter(|(_, rule)| !is_kept(&rule.origin));
        for path in passing.filter_map(|(folder, _)| folder.to_native().ok()) {
            missing.extend(path.ancestors().take_while(|it| !it.exists()).map(Path::to_owned));
        }
        (!missing.is_empty()).then_some(Self(missing))
    }

    fn make_all(&mut self, path: &Path, mode: Mode) -> Result<OwnedFd, Errno> {
        let open = || no_links::open(path, ENTER, Mode::empty());
        match (open(), path.parent().zip(path.file_name())) {
            (Err(Errno::NOENT), Some((parent, name))) => {
                let parent = self.make_all(parent, mode)?;
                match rustix::fs::mkdirat(&parent, name, mode) {
                    Ok(()) => _ = self.0.insert(path.to_owned()),
                    Err(Errno::EXIST) => {}
                    Err(error) => return Err(error),
                }
                open()
            }
            (opened, _) => opened,
        }
    }

    /// Takes back those that are still empty.
    pub fn remove_unused(self) {
        for (parent, name) in self.0.iter().rev().filter_map(|it| it.parent().zip(it.file_name())) {
            if let Ok(parent) = no_links::open(parent, ENTER, Mode::empty()) {
                _ = rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
            }
        }
    }
}

fn is_kept(origin: &Origin) -> bool {
    matches!(origin, Origin::PrivateCache | Origin::PinfoldHome)
}
