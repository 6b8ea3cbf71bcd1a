//! Keeps read-only whatever would run a command's code outside the sandbox later on.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::draft::Draft;
use crate::git::{Repository, UserConfig};
use crate::{Access, Error, Origin, tables};

/// Bounds the work that a crafted `.gitmodules` can cause.
const MAX_REPOSITORIES: usize = 20_000;

impl Draft<'_> {
    /// Protects the repositories with these work trees, their submodules, and the user's git config.
    pub fn protect_git(&mut self, mut work_trees: Vec<PathBuf>) -> Result<(), Error> {
        let variable = |name: &str| self.site.variable(name).map(ToOwned::to_owned);
        let user = UserConfig::read(self.site.home.as_deref(), &variable)?;
        for file in user.files() {
            self.protect_git_setting(file)?;
        }
        let mut seen = HashSet::new();
        while let Some(work_tree) = work_trees.pop() {
            let Some(located) = self.locator.locate_unless_absent(&work_tree)? else { continue };
            if !seen.insert(located.uri) {
                continue;
            }
            if seen.len() > MAX_REPOSITORIES {
                return Err(Error::TooMany {
                    path: work_tree,
                    limit: MAX_REPOSITORIES,
                    what: "repositories",
                });
            }
            // Also when `.git` cannot be seen: the folder may have been locked to hide it.
            self.protect_repository(&located.path.join(".git"))?;
            let Some(repository) = Repository::at(&located.path) else { continue };
            for folder in [&repository.common_dir, &repository.git_dir] {
                if *folder != repository.dot_git {
                    self.protect_repository(folder)?;
                }
            }
            for path in repository.steering_paths(&user)? {
                self.protect_git_setting(&path)?;
            }
            work_trees.extend(repository.submodules());
        }
        Ok(())
    }

    fn protect_repository(&mut self, path: &Path) -> Result<(), Error> {
        if !self.opened_git_folders.is_empty()
            && let Some(located) = self.locator.locate_unless_absent(path)?
            && self.opened_git_folders.contains(&located.uri)
        {
            self.policy.guarding_links.extend(located.links.into_iter().map(|(link, _)| link));
            return Ok(());
        }
        self.protect(path, Origin::Repository)
    }

    /// They count even when the home folder is read-only, since they may be links into the workspace.
    pub fn protect_startup_files(&mut self) -> Result<(), Error> {
        for folder in [self.site.home.clone(), self.site.path_variable("ZDOTDIR")].iter().flatten()
        {
            for path in self.locator.candidates(folder, tables::STARTUP_FILES) {
                self.protect(&path, Origin::StartupFile)?;
            }
        }
        Ok(())
    }

    /// The binary is readable under every profile, because it also runs inside the walls.
    pub fn protect_own_files(&mut self) -> Result<(), Error> {
        let Some(program) = &self.site.program else { return Ok(()) };
        if let Some(located) = self.restrict(program, Access::Read, Origin::OwnFiles)?
            && self.policy.access(&located.uri) == Access::Deny
        {
            self.insert(located, Access::Read, Origin::OwnFiles);
        }
        Ok(())
    }
}
