//! The first pass, which opens: the base profile's folders, the user's rules and the grants.

use sha2::{Digest, Sha256};

use super::draft::Draft;
use super::locate::Located;
use super::user_rules::Placed;
use crate::folder;
use crate::git::Repository;
use crate::globs::Globs;
use crate::{Access, BuiltIn, Error, Found, Grants, Kind, Origin, Platform, Profile, gpu_nodes};

impl Draft<'_> {
    /// Adds the base profile's grants and the user's rules. Returns the private cache.
    pub fn open(
        &mut self,
        profile: &Profile,
        roots: &[Located],
        placed: &[Placed],
    ) -> Result<Option<Located>, Error> {
        let mut temporary = Vec::new();
        let candidates = [
            (self.slash_tmp(), profile.exclude_slash_tmp),
            (self.tmpdir(), profile.exclude_tmpdir),
        ];
        for (path, excluded) in candidates {
            let Some(path) = path else { continue };
            if let Some(located) = self.locator.locate_unless_absent(&path)?
                && located.kind() == Some(Kind::Folder)
            {
                temporary.push((located, excluded));
            }
        }
        let granted = placed.iter().filter(|placed| placed.rule.access == Access::Write);
        let editable = roots
            .iter()
            .chain(temporary.iter().map(|(located, _)| located))
            .chain(granted.map(|placed| &placed.located));
        self.editable = editable.map(|located| located.uri.clone()).collect();

        let caches = self.site.cache_folder().and_then(|it| self.locator.locate(&it).ok());
        self.policy.cache_folder =
            caches.filter(|it| it.check_links(&self.editable).is_ok()).map(|it| it.uri);

        let mut cache = None;
        if profile.base.is_some_and(BuiltIn::writes_workspace) {
            roots
                .iter()
                .for_each(|root| self.grant(root.clone(), Access::Write, Origin::Workspace));
            for (located, _) in temporary.iter().filter(|(_, excluded)| !excluded) {
                self.grant(located.clone(), Access::Write, Origin::Temporary);
            }
            cache = self.private_cache(&roots[0]);
            cache
                .iter()
                .for_each(|cache| self.grant(cache.clone(), Access::Write, Origin::PrivateCache));
        }

        for placed in placed.iter().filter(|placed| placed.pattern.is_none()) {
            match placed.rule.access {
                Access::Deny => self.insert(placed.located.clone(), Access::Deny, placed.origin()),
                access => self.grant(placed.located.clone(), access, placed.origin()),
            }
            if let Some(folder) = &placed.located.blocked_at {
                self.hide_unscannable(folder)?;
            }
        }
        let patterns = placed.iter().filter(|placed| placed.pattern.is_some());
        let links = patterns.flat_map(|placed| &placed.located.links);
        self.policy.guarding_links.extend(links.map(|(link, _)| link.clone()));
        let globs = placed.iter().filter_map(|placed| placed.glob(self.site.platform));
        self.policy.globs = Globs::new(globs.collect())?;

        // Programs use `$TMPDIR` where it is set, which puts it last.
        let usable =
            |(located, _): &(Located, bool)| self.policy.access(&located.uri) == Access::Write;
        self.policy.private_tmp = !temporary.last().is_some_and(usable);
        Ok(cache)
    }

    pub fn open_for_grants(
        &mut self,
        grants: &Grants,
        repositories: &[Repository],
    ) -> Result<(), Error> {
        for repository in repositories {
            if grants.git {
                self.grant_git(repository)?;
            }
            let common = self.locator.locate(&repository.common_dir).ok();
            self.policy.git_folders.extend(common.map(|located| located.uri));
        }
        if grants.gpu && self.site.platform == Platform::Linux {
            for node in gpu_nodes() {
                let located = self.locator.locate(&node)?;
                self.grant(located, Access::Write, Origin::Gpu);
            }
        }
        Ok(())
    }

    /// This workspace's cache, unless it cannot be made.
    fn private_cache(&mut self, workspace: &Located) -> Option<Located> {
        let digest = Sha256::digest(workspace.path.as_os_str().as_encoded_bytes());
        let name = hex::encode(&digest[..8]);
        let located =
            self.locator.locate(&self.site.cache_folder()?.join("workspaces").join(name)).ok()?;
        let usable = match &located.found {
            Found::Present { kind, .. } => *kind == Kind::Folder,
            Found::Missing { nearest_existing } => nearest_existing
                .to_native()
                .is_ok_and(|path| path.is_dir() && folder::is_writable(&path)),
        };
        usable.then_some(located)
    }
}
