//! Where a repository keeps its files, and which other paths steer it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::settings::{Settings, UserConfig};
use super::untrusted;
use crate::Error;

/// Git knows about thirty hooks.
const MAX_HOOK_FOLDER_ENTRIES: usize = 4096;

/// The folders of one work tree. They are as git would join them: symlinks and `..` stay in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Repository {
    pub work_tree: PathBuf,
    /// The `.git` entry: a folder, or a file that points to one.
    pub dot_git: PathBuf,
    /// Holds this work tree's `HEAD` and index.
    pub git_dir: PathBuf,
    /// Holds the objects, branches, hooks and config that linked work trees share.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository whose work tree is this folder. `None` means that there is no `.git` entry:
    /// a broken one, or one that cannot be looked at, still counts.
    pub(crate) fn at(work_tree: &Path) -> Option<Repository> {
        let dot_git = work_tree.join(".git");
        let pointer = match fs::symlink_metadata(&dot_git) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return None;
            }
            Ok(entry) if !entry.is_dir() => pointed_to(&dot_git, b"gitdir: "),
            _ => None,
        };
        let git_dir = pointer.map_or_else(|| dot_git.clone(), |target| work_tree.join(target));
        let common_dir = pointed_to(&git_dir.join("commondir"), b"")
            .map_or_else(|| git_dir.clone(), |target| git_dir.join(target));
        Some(Repository { work_tree: work_tree.to_owned(), dot_git, git_dir, common_dir })
    }

    /// The nearest repository at or above `folder`.
    pub(crate) fn enclosing(folder: &Path) -> Option<Repository> {
        folder.ancestors().find_map(Repository::at)
    }

    pub(crate) fn config_files(&self) -> [PathBuf; 2] {
        [self.common_dir.join("config"), self.git_dir.join("config.worktree")]
    }

    /// The paths, wherever they lie and whether or not they exist, that give this repository hooks
    /// or config besides its own `hooks` folder and config files.
    pub(crate) fn steering_paths(&self, user: &UserConfig) -> Result<Vec<PathBuf>, Error> {
        let configs = self.config_files();
        let settings = Settings::read(&configs, user.home())?;
        let hooks_paths = settings.hooks_paths.iter().chain(user.hooks_paths());
        let mut paths: Vec<PathBuf> = hooks_paths.map(|path| self.work_tree.join(path)).collect();
        paths.sort();
        paths.dedup();

        let hooks = self.common_dir.join("hooks");
        let linked_hooks: Vec<PathBuf> =
            paths.iter().chain([&hooks]).flat_map(|folder| symlinks_in(folder)).collect();
        paths.extend(
            configs
                .iter()
                .chain([&hooks])
                .chain(&linked_hooks)
                .filter_map(|link| link_target(link)),
        );
        paths.extend(settings.included);
        Ok(paths)
    }
}

pub(super) fn pointed_to(file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    untrusted::path(untrusted::read_line(file)?.strip_prefix(prefix)?)
}

fn symlinks_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = crate::folder::first_entries(folder, MAX_HOOK_FOLDER_ENTRIES);
    entries.into_iter().filter_map(|(path, is_link)| is_link.then_some(path))
}

fn link_target(link: &Path) -> Option<PathBuf> {
    Some(link.parent()?.join(fs::read_link(link).ok()?))
}
