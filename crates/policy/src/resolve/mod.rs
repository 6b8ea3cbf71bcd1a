//! Turns a profile into a policy by looking at the machine's files. It changes none of them.

mod draft;
#[cfg(windows)]
mod drive;
mod git_grant;
mod lent_caches;
mod locate;
mod plain_git;
mod protected;
mod review;
mod scan;
mod secrets;
mod sockets;
mod user_rules;
#[cfg(target_os = "macos")]
mod volume;

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;
use sha2::{Digest, Sha256};

use self::draft::Draft;
use self::locate::{Located, Locator};
pub use self::plain_git::{GitCalls, Withheld};
use self::scan::{Area, BUILT_IN_LEVELS, Finding, Scanner};
pub use self::sockets::is_socket;
use self::user_rules::Placed;
use crate::folder;
use crate::git::Repository;
use crate::globs::Globs;
use crate::{
    Access, BuiltIn, Error, Found, Grants, Kind, Limits, Network, Origin, Platform, Policy,
    Profile, Site, caches, environment, gpu_nodes,
};

/// Upkeep in the background would be ended with the sandbox, and leave its locks behind.
const GIT_IN_FOREGROUND: &str = "'gc.autoDetach=false' 'maintenance.autoDetach=false'";

/// Resolves profiles on one site. Repeating it rereads only the folders that have changed.
pub struct Resolver {
    site: Site,
    scanner: Scanner,
    committed_dotenvs: HashSet<PathBuf>,
    /// Where commands can write, as of the last profile.
    editable: Vec<PathUri>,
}

impl Resolver {
    pub fn new(site: Site) -> Self {
        Self {
            site,
            scanner: Scanner::default(),
            committed_dotenvs: HashSet::new(),
            editable: Vec::new(),
        }
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The real path of a file that pinfold itself is to write, unless a command under the profile
    /// that was last resolved could have chosen where it leads.
    pub fn trusted_path(&self, path: &Path) -> Result<PathBuf, Error> {
        let located = Locator::default().locate(path)?;
        located.check_links(&self.editable)?;
        Ok(located.path)
    }

    /// Where `path` leads, whether or not anything is there.
    pub fn real_path(path: &Path) -> Result<PathUri, Error> {
        Ok(Locator::default().locate(path)?.uri)
    }

    /// Resolves a single profile, without the bookkeeping that makes a second one cheap.
    pub fn resolve_once(&mut self, profile: &Profile) -> Result<Policy, Error> {
        self.scanner.once = true;
        self.resolve(profile)
    }

    pub fn resolve(&mut self, profile: &Profile) -> Result<Policy, Error> {
        let mut locator = Locator::default();
        let workspace = existing_folder(&mut locator, &self.site.workspace)?;
        let fallback = if profile.base.is_some() { Access::Read } else { Access::Deny };
        let policy = Policy::from_rules(workspace.uri.clone(), fallback, []);
        let mut draft = Draft::new(&self.site, policy, locator);
        let repository = Repository::enclosing(&workspace.path);

        let mut roots = vec![workspace];
        for spelling in &profile.extra_roots {
            let path = draft.expand(&roots[0].path, spelling)?;
            roots.push(existing_folder(&mut draft.locator, &path)?);
        }

        let (mut cache, mut ssh_agent) = (None, None);
        if profile.base == Some(BuiltIn::DangerFullAccess) {
            check_unrestricted(profile)?;
            draft.policy.fallback = (Access::Write, Origin::FullAccess);
        } else {
            let placed = draft.place(&profile.files, &roots)?;
            cache = draft.open(profile, &roots, &placed)?;
            let enclosing = roots[1..].iter().filter_map(|root| Repository::enclosing(&root.path));
            let repositories: Vec<_> = repository.iter().cloned().chain(enclosing).collect();
            draft.open_for_grants(&profile.grants, &repositories)?;
            let areas = scan_areas(&roots, &placed, &draft.policy, repository.as_ref());
            let findings = self.scanner.walk(areas, &draft.policy.globs)?;
            draft.close(profile, findings, repositories, &mut self.committed_dotenvs)?;
            draft.settle_suspects()?;
            ssh_agent = draft.grant_sockets(&profile.grants, &roots[0].path)?;
        }

        let cache = cache.filter(|cache| draft.policy.access(&cache.uri) == Access::Write);
        let mut redirects = Vec::new();
        if cache.is_some() && !profile.network.is_online() {
            let above =
                repository.iter().map(|it| &*it.work_tree).filter(|it| *it != roots[0].path);
            let projects: Vec<_> = [&*roots[0].path].into_iter().chain(above).collect();
            redirects = draft.lend_caches(&projects);
        }

        self.editable = draft.editable;
        #[cfg(target_os = "macos")]
        {
            draft.policy = draft.policy.ignoring_case(volume::ignores_case);
        }
        let mut policy = draft.policy.with_settings(profile);
        let decision = policy.decide(&policy.workspace);
        if decision.access == Access::Deny {
            let rule = decision.origin.to_string();
            return Err(Error::HiddenWorkspace { path: roots.swap_remove(0).path, rule });
        }
        policy.lending_variables = redirects.iter().map(|(name, _)| (*name).to_owned()).collect();
        if !policy.is_unconfined() {
            redirects
                .extend(caches::redirects(cache.as_ref().map(|it| &*it.path), &profile.network));
        }
        let environment = environment::filter(&profile.environment, &self.site, redirects);
        policy.variables = environment.variables;
        if let Some((name, socket)) = ssh_agent {
            policy.variables.retain(|(other, _)| other != name);
            policy.variables.push((name.into(), socket));
        }
        if profile.grants.git && !policy.is_unconfined() {
            environment::add_git_settings(&mut policy.variables, GIT_IN_FOREGROUND);
        }
        policy.withheld_variables = environment.withheld;
        // The proxy gives a stand-in in its place, so it is neither there nor missing.
        for name in profile.grants.credentials.keys() {
            policy.variables.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
            policy.withheld_variables.retain(|other| other != name);
        }
        policy.extra_roots = roots.into_iter().skip(1).map(|root| root.uri).collect();
        policy.in_git_repository = repository.is_some();
        Ok(policy)
    }
}

impl Draft<'_> {
    /// Adds the base profile's grants and the user's rules. Returns the private cache.
    fn open(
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

    fn open_for_grants(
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

    /// Adds everything that hides or protects.
    fn close(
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
                Finding::Dotenv => {}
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

fn existing_folder(locator: &mut Locator, path: &Path) -> Result<Located, Error> {
    let located = locator.locate(path)?;
    let cause = match located.kind() {
        Some(Kind::Folder) => return Ok(located),
        Some(Kind::File) => ErrorKind::NotADirectory,
        None if located.blocked_at.is_some() => ErrorKind::PermissionDenied,
        None => ErrorKind::NotFound,
    };
    Err(Error::NoSuchFolder { path: path.to_owned(), cause: cause.into() })
}

fn check_unrestricted(profile: &Profile) -> Result<(), Error> {
    let restriction =
        if let Some(rule) = profile.files.iter().find(|rule| rule.access != Access::Write) {
            format!("the {} rule on {:?}", rule.access, rule.path)
        } else if profile.network != Network::Open {
            "a closed network".to_owned()
        } else if (Limits { timeout: None, ..profile.limits }) != Limits::default() {
            "a limit on memory or processes".to_owned()
        } else {
            return Ok(());
        };
    Err(Error::RestrictedFullAccess(restriction))
}

fn scan_areas(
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
