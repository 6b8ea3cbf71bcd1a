//! The second pass, which closes. An earlier command may have written whatever it reads, so it
//! only lowers access.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::locate::Located;
use super::scan::{Area, BUILT_IN_LEVELS, Finding};
use super::user_rules::Placed;
use crate::git::Repository;
use crate::{Access, BuiltIn, Error, Kind, Origin, Policy, Profile};

impl Draft<'_> {
    /// Adds everything that hides or protects.
    pub fn close(
        &mut self,
        profile: &Profile,
        findings: Vec<(PathBuf, Finding)>,
        repositories: Vec<Repository>,
        committed_dotenvs: &mut HashSet<PathBuf>,
    ) -> Result<(), Error> {
        let hides = profile.base.is_none_or(BuiltIn::hides_secrets);
        self.guard_pinfold_home(if hides { Access::Deny } else { Access::Read })?;
        if hides {
            self.hide_credentials()?;
        }
        let mut work_trees: Vec<_> = repositories.into_iter().map(|it| it.work_tree).collect();
        for (path, finding) in findings {
            match finding {
                Finding::Dotenv if hides => self.hide_dotenv(&path, committed_dotenvs)?,
                Finding::Dotenv | Finding::Packages(_) => {}
                Finding::GitEntry => work_trees.extend(path.parent().map(Path::to_owned)),
                Finding::AgentFolder => self.protect(&path, Origin::AgentSettings)?,
                Finding::Matched(origin) => self.deny_match(&path, origin)?,
                Finding::Unlistable if hides => self.hide_unscannable(&path)?,
                Finding::Unlistable => {}
            }
        }
        if self.policy.rules.values().any(|rule| rule.access == Access::Write) {
            self.protect_git(work_trees)?;
            self.protect_startup_files()?;
        }
        self.protect_own_files()
    }

    /// Gives a pattern's match a rule of its own, for the backends that know no patterns.
    fn deny_match(&mut self, path: &Path, origin: Origin) -> Result<(), Error> {
        let Some(located) = self.locator.locate_unless_absent(path)? else { return Ok(()) };
        match &located.blocked_at {
            Some(folder) => self.hide_unscannable(folder)?,
            None if located.kind().is_some() => self.insert(located, Access::Deny, origin),
            None => {}
        }
        Ok(())
    }
}

pub(super) fn scan_areas(
    roots: &[Located],
    placed: &[Placed],
    policy: &Policy,
    repository: Option<&Repository>,
) -> Vec<Area> {
    let granted =
        placed.iter().filter(|placed| placed.is_project_folder()).map(|placed| &placed.located);
    let folders =
        roots.iter().chain(granted).filter(|located| located.kind() == Some(Kind::Folder));
    let built_in = |folder: &Path, levels| Area {
        folder: folder.to_owned(),
        built_in: Some(levels),
        patterns: None,
    };
    let mut areas: Vec<_> =
        folders.map(|located| built_in(&located.path, BUILT_IN_LEVELS)).collect();

    // A package in a larger repository often keeps its `.env` further up.
    if let Some(repository) = repository {
        let above = roots[0].path.ancestors().skip(1);
        let in_repository = above.take_while(|folder| folder.starts_with(&repository.work_tree));
        areas.extend(in_repository.map(|folder| built_in(folder, 0)));
    }
    for glob in policy.globs() {
        let Ok(folder) = glob.base.to_native() else { continue };
        match areas.iter_mut().find(|area| area.folder == folder) {
            Some(area) => area.patterns = area.patterns.max(Some(glob.levels())),
            None => areas.push(Area { folder, built_in: None, patterns: Some(glob.levels()) }),
        }
    }
    areas
}
