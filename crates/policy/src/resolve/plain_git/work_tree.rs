//! Looks for repositories in a work tree, at any depth.
//!
//! `git add` records one as a submodule, and from then on each `git status`, the user's own too, runs
//! what its config names. It does so as well for one that stands in a tracked file's place.

use std::ffi::OsString;
use std::path::Path;

use pinfold_paths::PathUri;

use super::{Check, Checked, Withheld};
use crate::folder;
use crate::git::{IgnoreRules, Repository, Tracked};
use crate::{Access, Origin, tables};

/// Listing a folder counts as this many steps, and trying an ignore rule as one.
const STEPS_FOR_A_FOLDER: usize = 500;
const MAX_STEPS: usize = 1_000_000 * STEPS_FOR_A_FOLDER;
const MAX_DEPTH: usize = 200;

struct Walk {
    /// With none, any path may be tracked.
    tracked: Option<Tracked>,
    /// The names that lead from the work tree to the current folder.
    names: Vec<OsString>,
    /// The rules that hold there, each with the depth of its folder. The last ones win.
    rules: Vec<(usize, IgnoreRules)>,
    steps: usize,
    submodules: Vec<Repository>,
}

impl Check<'_> {
    /// The repositories in the work tree that git could come upon, if each of them is known.
    pub(super) fn submodules(&mut self, repository: &Repository) -> Checked<Vec<Repository>> {
        let mut walk = Walk {
            tracked: Tracked::read(&repository.git_dir),
            names: Vec::new(),
            rules: vec![(0, IgnoreRules::read(&repository.common_dir.join("info/exclude")))],
            steps: 0,
            submodules: Vec::new(),
        };
        self.visit(&repository.work_tree, false, &mut walk)?;
        Ok(walk.submodules)
    }

    fn visit(&mut self, folder: &Path, is_ignored: bool, walk: &mut Walk) -> Checked {
        walk.steps += STEPS_FOR_A_FOLDER;
        if walk.steps > MAX_STEPS || walk.names.len() > MAX_DEPTH {
            return Err(Withheld::about(
                folder,
                "is past the limit of the search for repositories",
            ));
        }
        let mut entries = Vec::new();
        folder::list(folder, |name, is_folder| entries.push((name.to_owned(), is_folder)))
            .map_err(|_| Withheld::about(folder, "cannot be searched for repositories"))?;
        let is_git = |name: &OsString| tables::is_git_entry(name.as_encoded_bytes());
        if !walk.names.is_empty()
            && entries.iter().any(|(name, _)| is_git(name))
            && let Some(repository) = Repository::at(folder)
        {
            walk.submodules.push(self.known(repository)?);
            return Ok(());
        }

        let outer_rules = walk.rules.len();
        if entries.iter().any(|(name, _)| name.eq_ignore_ascii_case(".gitignore")) {
            let file = folder.join(".gitignore");
            let rules = if self.is_hidden(&file) {
                IgnoreRules::unknown()
            } else {
                IgnoreRules::read(&file)
            };
            walk.rules.push((walk.names.len(), rules));
        }
        entries
            .retain(|(name, is_folder)| !is_git(name) && (*is_folder || self.calls.follows_links));
        for (name, is_folder) in entries {
            let path = folder.join(&name);
            walk.names.push(name);
            if !is_folder {
                if walk.may_track(Tracked::has_any_below) && path.is_symlink() {
                    return Err(Withheld::about(path, "is a link in a tracked folder's place"));
                }
            } else if !self.is_hidden(&path) && self.is_in_reach(&path) {
                let is_ignored = is_ignored || !self.calls.may_unignore && walk.is_ignored();
                if !is_ignored
                    || walk.may_track(Tracked::has)
                    || walk.may_track(Tracked::has_any_below)
                {
                    self.visit(&path, is_ignored, walk)?;
                }
            }
            walk.names.pop();
        }
        walk.rules.truncate(outer_rules);
        Ok(())
    }

    fn is_hidden(&self, path: &Path) -> bool {
        PathUri::from_native(path).is_ok_and(|path| self.granted.access(&path) == Access::Deny)
    }

    /// The workspace may be a small part of the work tree.
    fn is_in_reach(&self, folder: &Path) -> bool {
        PathUri::from_native(folder).map_or(true, |folder| {
            let mut below =
                self.usual.rules.range(&folder..).take_while(|(it, _)| folder.contains(it));
            *self.usual.decide(&folder).origin != Origin::Outside
                || below.any(|(_, rule)| rule.access == Access::Write)
        })
    }
}

impl Walk {
    fn names(&self) -> Vec<&[u8]> {
        self.names.iter().map(|name| name.as_encoded_bytes()).collect()
    }

    fn may_track(&self, question: fn(&Tracked, &[u8]) -> bool) -> bool {
        self.tracked.as_ref().is_none_or(|tracked| question(tracked, &self.names().join(&b'/')))
    }

    fn is_ignored(&mut self) -> bool {
        self.steps += self.rules.iter().map(|(_, rules)| rules.count()).sum::<usize>();
        let names = self.names();
        let verdict = self.rules.iter().rev().find_map(|(depth, it)| it.verdict(&names[*depth..]));
        verdict == Some(true)
    }
}
