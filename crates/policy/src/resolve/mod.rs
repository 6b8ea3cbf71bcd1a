//! Turns a profile into a policy by looking at the machine's files. It changes none of them.

#[cfg(target_os = "linux")]
mod births;
mod close;
mod draft;
#[cfg(windows)]
mod drive;
mod git_grant;
mod lent_caches;
mod locate;
mod open;
mod packages;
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

use self::close::scan_areas;
use self::draft::Draft;
use self::locate::{Located, Locator};
use self::packages::Traces;
pub use self::plain_git::{GitCalls, Withheld};
use self::scan::Scanner;
pub use self::sockets::is_socket;
use crate::git::Repository;
use crate::{
    Access, BuiltIn, Error, Kind, Limits, Network, Origin, Policy, Profile, Site, caches,
    environment,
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

        let (mut cache, mut ssh_agent, mut traces) = (None, None, Traces::default());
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
            traces = Traces::among(&findings);
            draft.close(profile, findings, repositories, &mut self.committed_dotenvs)?;
            draft.settle_suspects()?;
            draft.policy.linked_folders = draft.linked_folders(&traces);
            ssh_agent = draft.grant_sockets(&profile.grants, &roots[0].path)?;
        }

        let cache = cache.filter(|cache| draft.policy.access(&cache.uri) == Access::Write);
        let mut redirects = Vec::new();
        if cache.is_some() && !profile.network.is_online() {
            let above =
                repository.iter().map(|it| &*it.work_tree).filter(|it| *it != roots[0].path);
            let projects: Vec<_> = [&*roots[0].path].into_iter().chain(above).collect();
            redirects = draft.lend_caches(&projects, &traces);
        }

        self.editable = draft.editable;
        #[cfg(target_os = "linux")]
        if !self.scanner.once {
            births::date_closed_paths(&mut draft.policy);
        }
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
