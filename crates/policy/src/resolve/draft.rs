//! A policy under construction, and the precedence among its rules.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;

use super::locate::{Located, Locator};
use crate::{Access, Error, Kind, Origin, Policy, Rule, Site};

pub(super) struct Draft<'a> {
    pub site: &'a Site,
    pub policy: Policy,
    pub locator: Locator,
    /// Where commands can write, under this profile or the default one.
    pub editable: Vec<PathUri>,
    /// The folders that the git grant has made writable.
    pub opened_git_folders: BTreeSet<PathUri>,
    /// Grants that were named through a link in such a place. They wait for all the other rules.
    suspects: Vec<(Located, Access, Origin)>,
}

impl<'a> Draft<'a> {
    pub fn new(site: &'a Site, policy: Policy, locator: Locator) -> Self {
        let opened_git_folders = BTreeSet::new();
        Self {
            site,
            policy,
            locator,
            editable: Vec::new(),
            opened_git_folders,
            suspects: Vec::new(),
        }
    }

    /// Adds a rule, unless the one that is there outranks it.
    pub fn insert(&mut self, located: Located, access: Access, origin: Origin) {
        self.note_links(&located, access);
        let rule = Rule { access, origin, found: located.found };
        if self.policy.rules.get(&located.uri).is_none_or(|old| rule.outranks(old)) {
            self.policy.rules.insert(located.uri, rule);
        }
    }

    fn note_links(&mut self, located: &Located, access: Access) {
        for (link, text) in &located.links {
            if access != Access::Deny {
                self.policy.links.insert(link.clone(), text.into());
            }
            if access != Access::Write {
                self.policy.guarding_links.insert(link.clone());
            }
        }
    }

    /// Adds a rule that may open something, unless a command could have chosen where it leads.
    pub fn grant(&mut self, located: Located, access: Access, origin: Origin) {
        if located.check_links(&self.editable).is_err() {
            self.suspects.push((located, access, origin));
        } else {
            self.insert(located, access, origin);
        }
    }

    /// Keeps the grants through editable links that open nothing new.
    pub fn settle_suspects(&mut self) -> Result<(), Error> {
        for (located, access, origin) in std::mem::take(&mut self.suspects) {
            if access <= self.policy.access(&located.uri) {
                self.insert(located, access, origin);
            } else if origin.is_user() || origin == Origin::Workspace {
                located.check_links(&self.editable)?;
            }
        }
        Ok(())
    }

    /// Lowers an existing path to `access`. It never raises one, so a command gains nothing by
    /// steering it, say with a `.git` file that points at a secret.
    pub fn restrict(
        &mut self,
        path: &Path,
        access: Access,
        origin: Origin,
    ) -> Result<Option<Located>, Error> {
        let Some(located) = self.locator.locate_unless_absent(path)? else { return Ok(None) };
        if let Some(folder) = &located.blocked_at {
            self.hide_unscannable(folder)?;
        }
        if located.kind().is_none() {
            return Ok(None);
        }
        self.lower(located.clone(), access, origin);
        Ok(Some(located))
    }

    /// As [`Self::restrict`], for a path that need not exist.
    pub fn lower(&mut self, located: Located, access: Access, origin: Origin) {
        if access < self.policy.access(&located.uri) {
            self.insert(located, access, origin);
        } else if self.policy.access(&located.uri) != Access::Write {
            self.policy.guarding_links.extend(located.links.iter().map(|(link, _)| link.clone()));
        }
    }

    pub fn protect(&mut self, path: &Path, origin: Origin) -> Result<(), Error> {
        self.restrict(path, Access::Read, origin).map(drop)
    }

    /// Hides a folder that cannot be looked into, if a command could unlock it again.
    pub fn hide_unscannable(&mut self, folder: &Path) -> Result<(), Error> {
        let located = self.locator.locate(folder)?;
        let in_reach = self.editable.iter().any(|root| root.contains(&located.uri));
        if in_reach
            && located.kind() == Some(Kind::Folder)
            && self.policy.access(&located.uri) != Access::Deny
        {
            // It takes the place even of the user's own grant, which never meant to show secrets.
            let rule =
                Rule { access: Access::Deny, origin: Origin::Unscannable, found: located.found };
            self.policy.rules.insert(located.uri, rule);
        }
        Ok(())
    }

    pub fn expand(&self, base: &Path, spelling: &str) -> Result<PathBuf, Error> {
        expand(self.site, base, spelling)
    }
}

/// Makes `spelling` absolute, from the home folder if it starts with `~` and else from `base`.
pub(super) fn expand(site: &Site, base: &Path, spelling: &str) -> Result<PathBuf, Error> {
    let Some(rest) = spelling.strip_prefix('~') else { return Ok(base.join(spelling)) };
    if !rest.is_empty() && !rest.starts_with(std::path::is_separator) {
        return Err(Error::OtherHome(spelling.to_owned()));
    }
    let home = site.home.as_ref().ok_or_else(|| Error::NoHome(spelling.to_owned()))?;
    Ok(home.join(rest.trim_start_matches(std::path::is_separator)))
}
