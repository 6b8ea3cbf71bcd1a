//! A resolved profile, and the oracle that answers for it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::time::SystemTime;

use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};

use crate::case::Spellings;
use crate::globs::{Glob, Globs};
use crate::{Access, Error, Found, Grants, Limits, Network, Origin, Profile, Rule};

/// What a command may do on one machine at one moment.
///
/// Its paths hold no symbolic links. Equal policies can share a sandbox, and a file that was
/// replaced makes them differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub(crate) workspace: PathUri,
    pub(crate) extra_roots: Vec<PathUri>,
    pub(crate) in_git_repository: bool,
    /// The common folders of the workspace's repositories, which the git grant is for.
    pub(crate) git_folders: Vec<PathUri>,
    /// The access and its reason where no rule applies.
    pub(crate) fallback: (Access, Origin),
    pub(crate) rules: BTreeMap<PathUri, Rule>,
    pub(crate) globs: Globs,
    pub(crate) spellings: Spellings,
    /// The symbolic links that lead to something readable, with their text.
    pub(crate) links: BTreeMap<PathUri, OsString>,
    /// The symbolic links that lead to something protected or hidden.
    pub(crate) guarding_links: BTreeSet<PathUri>,
    /// When `/etc` last changed, if something in it is hidden. Landlock shows only the neighbours
    /// that a hidden file had at the start, so installing a package must lead to new walls.
    pub(crate) system_changed: Option<SystemTime>,
    pub(crate) private_tmp: bool,
    pub(crate) network: Network,
    pub(crate) grants: Grants,
    pub(crate) unix_sockets: Vec<PathUri>,
    pub(crate) limits: Limits,
    pub(crate) variables: Vec<(OsString, OsString)>,
    pub(crate) withheld_variables: Vec<String>,
    /// The variables that point a tool at a cache which it cannot write.
    pub(crate) lending_variables: Vec<String>,
    pub(crate) linked_folders: Vec<PathUri>,
    pub(crate) cache_folder: Option<PathUri>,
}

/// The access to a path, and the reason for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision<'a> {
    pub access: Access,
    pub origin: &'a Origin,
}

impl Policy {
    /// A policy of exactly these rules, with no network and no variables. It lets planners be
    /// tried on machines that are not at hand.
    pub fn from_rules(
        workspace: PathUri,
        fallback: Access,
        rules: impl IntoIterator<Item = (PathUri, Rule)>,
    ) -> Self {
        let origin = match fallback {
            Access::Deny => Origin::Unlisted,
            Access::Read | Access::Write => Origin::Outside,
        };
        Self {
            workspace,
            extra_roots: Vec::new(),
            in_git_repository: false,
            git_folders: Vec::new(),
            fallback: (fallback, origin),
            rules: rules.into_iter().collect(),
            globs: Globs::default(),
            spellings: Spellings::default(),
            links: BTreeMap::new(),
            guarding_links: BTreeSet::new(),
            system_changed: None,
            private_tmp: false,
            network: Network::Off,
            grants: Grants::default(),
            unix_sockets: Vec::new(),
            limits: Limits::default(),
            variables: Vec::new(),
            withheld_variables: Vec::new(),
            lending_variables: Vec::new(),
            linked_folders: Vec::new(),
            cache_folder: None,
        }
    }

    pub fn with_globs(self, globs: Vec<Glob>) -> Result<Self, Error> {
        Ok(Self { globs: Globs::new(globs)?, ..self })
    }

    /// Takes the profile's network, grants and limits, which need no resolving.
    pub fn with_settings(self, profile: &Profile) -> Self {
        let (network, grants) = (profile.network.clone(), profile.grants.clone());
        Self { network, grants, limits: profile.limits, ..self }
    }

    pub fn with_unix_sockets(self, unix_sockets: Vec<PathUri>) -> Self {
        Self { unix_sockets, ..self }
    }

    /// What a command may do with `path`, which need not exist but must hold no symbolic link.
    pub fn access(&self, path: &PathUri) -> Access {
        self.decide(path).access
    }

    /// As [`Self::access`], with the reason. The most specific rule wins.
    pub fn decide(&self, path: &PathUri) -> Decision<'_> {
        let path = self.spellings.respell(path);
        let nearest = self.nearest_rule(&path);
        if !self.globs().is_empty() {
            let is_in_reach = |place: &PathUri| nearest.is_none_or(|(at, _)| at.contains(place));
            let mut places = path.ancestors().take_while(is_in_reach);
            if let Some(glob) = places.find_map(|place| self.globs.matching(&place)) {
                return Decision { access: Access::Deny, origin: &glob.origin };
            }
        }
        match nearest {
            Some((_, rule)) => Decision { access: rule.access, origin: &rule.origin },
            None => Decision { access: self.fallback.0, origin: &self.fallback.1 },
        }
    }

    /// The rule on `path`, or else on the nearest folder above it that has one.
    fn nearest_rule(&self, path: &PathUri) -> Option<(&PathUri, &Rule)> {
        let mut place = Cow::Borrowed(path);
        loop {
            let (before, rule) = self.rules.range(..=&*place).next_back()?;
            if before.contains(&place) {
                return Some((before, rule));
            }
            // A subtree is contiguous, so a rule around `place` is around `before` too.
            place = Cow::Owned(place.common_ancestor(before)?);
        }
    }

    /// The access that `path` would have without a rule of its own.
    pub fn access_around(&self, path: &PathUri) -> Access {
        path.parent().map_or(self.fallback.0, |parent| self.access(&parent))
    }

    /// Whether the name may be created, removed, renamed or replaced.
    pub fn may_change_name(&self, path: &PathUri) -> bool {
        self.access_around(path) == Access::Write
            && self.access(path) == Access::Write
            && !self.is_pinned(&self.spellings.respell(path))
    }

    /// The widest folder around `path` in which a command may do anything, at any depth.
    pub fn free_folder_around(&self, path: &PathUri) -> Option<PathUri> {
        let is_free = |folder: &PathUri| {
            let related = |glob: &Glob| glob.base.contains(folder) || folder.contains(&glob.base);
            let mut below =
                self.rules.range(folder..).take_while(|(path, _)| folder.contains(path));
            self.access(folder) == Access::Write
                && below.all(|(_, rule)| rule.access == Access::Write)
                && !self.is_pinned(folder)
                && !self.globs().iter().any(related)
        };
        path.ancestors().skip(1).take_while(is_free).last()
    }

    fn is_pinned(&self, path: &PathUri) -> bool {
        let mut below = self.rules.range(path..).take_while(|(other, _)| path.contains(other));
        self.guarding_links.range(path..).next().is_some_and(|link| path.contains(link))
            || below.any(|(other, rule)| anchor(other, rule).is_some_and(|at| path.contains(at)))
    }

    /// Whether `path` is a symbolic link that leads to something protected or hidden.
    pub fn is_guarding_link(&self, path: &PathUri) -> bool {
        self.guarding_links.contains(path)
    }

    /// The writable folders and links that must keep their names, because something protected or
    /// hidden is found through them. Parents come first.
    pub fn pins(&self) -> BTreeSet<PathUri> {
        let anchors = self.rules.iter().filter_map(|(path, rule)| anchor(path, rule));
        let on_the_way: BTreeSet<_> =
            anchors.chain(&self.guarding_links).flat_map(PathUri::ancestors).collect();
        let movable = |path: &PathUri| {
            path.parent().is_some()
                && self.access_around(path) == Access::Write
                && self.access(path) == Access::Write
        };
        on_the_way.into_iter().filter(movable).collect()
    }

    /// Every rule, parents first.
    pub fn rules(&self) -> impl Iterator<Item = (&PathUri, &Rule)> {
        self.rules.iter()
    }

    /// The rules that give another access than the folder around them has, parents first.
    pub fn boundaries(&self) -> impl Iterator<Item = (&PathUri, &Rule)> {
        self.rules().filter(|(path, rule)| rule.access != self.access_around(path))
    }

    /// The access where no rule applies.
    pub fn fallback(&self) -> Access {
        self.fallback.0
    }

    pub fn globs(&self) -> &[Glob] {
        self.globs.list()
    }

    /// Whether a pattern matches `path` itself.
    pub fn matches_a_glob(&self, path: &PathUri) -> bool {
        self.globs.matching(&self.spellings.respell(path)).is_some()
    }

    /// The restricted paths that do not exist, and that a command could create if nothing stopped it.
    pub fn reserved_names(&self) -> impl Iterator<Item = (&PathUri, &Rule)> {
        self.boundaries().filter(|(path, rule)| {
            rule.kind().is_none()
                && rule.origin != Origin::PinfoldHome
                && self.access_around(path) == Access::Write
        })
    }

    /// The patterns that a new name in a writable folder could match.
    pub fn reserving_globs(&self) -> impl Iterator<Item = &Glob> {
        self.globs().iter().filter(|glob| {
            self.access(&glob.base) == Access::Write
                || self
                    .rules()
                    .any(|(path, rule)| rule.access == Access::Write && glob.base.contains(path))
        })
    }

    /// The missing folders that a launcher makes first: those that the command may write but
    /// could not make itself, and pinfold's home where the command could.
    pub fn folders_to_make(&self) -> impl Iterator<Item = (&PathUri, &Rule)> {
        self.boundaries().filter(|(path, rule)| {
            let in_reach = || self.access_around(path) == Access::Write;
            rule.kind().is_none()
                && (rule.access == Access::Write
                    || rule.origin == Origin::PinfoldHome && in_reach())
        })
    }

    /// The symbolic links through which readable paths were named, with their text.
    pub fn links(&self) -> impl Iterator<Item = (&PathUri, &OsString)> {
        self.links.iter()
    }

    /// Whether there is no sandbox at all.
    pub fn is_unconfined(&self) -> bool {
        self.fallback.1 == Origin::FullAccess
    }

    /// Whether the backend must provide a `$TMPDIR` that only this sandbox uses.
    pub fn needs_private_tmp(&self) -> bool {
        self.private_tmp
    }

    pub fn workspace(&self) -> &PathUri {
        &self.workspace
    }

    /// The workspace and its extra roots, each once.
    pub fn roots(&self) -> BTreeSet<PathUri> {
        self.extra_roots.iter().chain([&self.workspace]).cloned().collect()
    }

    pub fn in_git_repository(&self) -> bool {
        self.in_git_repository
    }

    pub fn writable_roots(&self) -> Vec<PathUri> {
        let writable = self.rules().filter(|(_, rule)| rule.access == Access::Write);
        writable.map(|(path, _)| path.clone()).collect()
    }

    /// What is hidden in the workspace, and the `.env` files around it.
    pub fn hidden_workspace_files(&self) -> Vec<PathUri> {
        let hidden = self.boundaries().filter(|(path, rule)| {
            rule.access == Access::Deny
                && rule.kind().is_some()
                && (self.workspace.contains(path) || rule.origin == Origin::Dotenv)
        });
        hidden.map(|(path, _)| path.clone()).collect()
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn grants(&self) -> &Grants {
        &self.grants
    }

    /// The host's sockets that a command may connect to, the SSH agent's among them. They need not
    /// exist, and may lie in a hidden folder.
    pub fn unix_sockets(&self) -> &[PathUri] {
        &self.unix_sockets
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The whole environment that a command starts with.
    pub fn variables(&self) -> &[(OsString, OsString)] {
        &self.variables
    }

    /// Gives a policy from [`Self::from_rules`] an environment.
    pub fn with_variables(self, variables: Vec<(OsString, OsString)>) -> Self {
        Self { variables, ..self }
    }

    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The names of the variables that were left out because they look like secrets.
    pub fn withheld_variables(&self) -> &[String] {
        &self.withheld_variables
    }
}

/// The deepest existing path that has to stay put for a restricting rule to keep its meaning.
fn anchor<'a>(path: &'a PathUri, rule: &'a Rule) -> Option<&'a PathUri> {
    match &rule.found {
        _ if rule.access == Access::Write => None,
        Found::Missing { nearest_existing } if rule.origin != Origin::PinfoldHome => {
            Some(nearest_existing)
        }
        _ => Some(path),
    }
}
