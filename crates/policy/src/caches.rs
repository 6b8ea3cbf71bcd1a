//! Which package tools get a private cache, and where the others keep theirs.

use std::ffi::OsString;
use std::path::Path;

use pinfold_paths::PathUri;

use crate::{Access, Network, Origin, Policy, Rule, host_and_port};

/// The caches that a tool must write and can fill again by itself, each as its variable and its
/// folder in the private cache.
const PRIVATE: &[(&str, &str)] = &[
    ("CCACHE_DIR", "ccache"),
    ("CCACHE_TEMPDIR", "ccache/tmp"),
    ("GOCACHE", "go-build"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
];
/// An offline install needs the user's own cache, and one that downloads needs a cache to write.
const PRIVATE_IF_ONLINE: &[(&str, &str)] = &[("npm_config_cache", "npm")];
/// Where there is no private cache, these tools are told to keep none.
const SWITCHES: &[&str] = &["CCACHE_DISABLE", "PIP_NO_CACHE_DIR", "UV_NO_CACHE"];

/// How the paths of the user's own caches end.
#[rustfmt::skip]
const SHARED: &[&str] = &[
    ".cargo/git", ".cargo/registry", "go/pkg", ".npm", "npm-cache", "pnpm/store", ".pnpm-store",
    ".yarn/berry",
];
/// Their names in the platform's folder for caches.
#[rustfmt::skip]
const SHARED_IN_CACHES: &[&str] =
    &["ccache", "go-build", "node", "pip", "pnpm", "pre-commit", "uv", "Yarn", "yarn"];
/// Variables that move one, each with its path below the variable's value.
#[rustfmt::skip]
const MOVED: &[(&str, &str)] = &[
    ("CARGO_HOME", "git"), ("CARGO_HOME", "registry"), ("GOMODCACHE", "."), ("GOPATH", "pkg"),
    ("NPM_CONFIG_CACHE", "."), ("PNPM_HOME", "store"), ("PRE_COMMIT_HOME", "."),
    ("YARN_CACHE_FOLDER", "."),
];

pub(crate) fn redirects(cache: Option<&Path>, network: &Network) -> Vec<(&'static str, OsString)> {
    let Some(cache) = cache else {
        return SWITCHES.iter().map(|name| (*name, "1".into())).collect();
    };
    let caches = PRIVATE.iter().chain(if network.is_online() { PRIVATE_IF_ONLINE } else { &[] });
    caches.map(|(name, folder)| (*name, cache.join(folder).into())).collect()
}

impl Network {
    /// Whether a tool could download something.
    pub fn is_online(&self) -> bool {
        match self {
            Self::Off => false,
            Self::Managed { allow, .. } => {
                allow.iter().any(|it| host_and_port(it).0 != "localhost")
            }
            Self::Open => true,
        }
    }
}

impl Policy {
    /// pinfold's own, unless a command could have chosen where it leads. It need not exist.
    pub fn cache_folder(&self) -> Option<&PathUri> {
        self.cache_folder.as_ref()
    }

    /// The writable folders whose files may be hard links into the user's caches. A backend that
    /// sees each change makes it to a copy.
    pub fn linked_folders(&self) -> &[PathUri] {
        &self.linked_folders
    }

    /// The variables to change for a command that may get a host after this policy was made. The
    /// tools take an empty one as unset.
    pub fn variables_for_downloads(&self) -> impl Iterator<Item = (&str, String)> {
        let is_private = |(path, rule): &(&PathUri, &Rule)| {
            rule.origin == Origin::PrivateCache && self.access(path) == Access::Write
        };
        let cache = self.rules().find(is_private).map(|(path, _)| path);
        let private = PRIVATE_IF_ONLINE
            .iter()
            .filter_map(move |(name, it)| Some((*name, cache?.join(it).ok()?.to_string())));
        private.chain(self.lending_variables.iter().map(|name| (name.as_str(), String::new())))
    }

    /// The user's own cache that holds `path`. A tool needs all of it, not the one file that it
    /// happened to try first.
    pub(crate) fn shared_cache_around(&self, path: &PathUri) -> Option<PathUri> {
        let folder_in = |variable: &str, below: &str| {
            let (_, value) =
                self.variables.iter().find(|(it, _)| it.eq_ignore_ascii_case(variable))?;
            PathUri::from_spelling(path.convention(), value.to_str()?).ok()?.join(below).ok()
        };
        let ends_with = |folder: &PathUri, end: &str| {
            let mut names = folder.segments().rev();
            end.rsplit('/').all(|name| names.next() == Some(name.as_bytes()))
        };
        let holds_caches = |folder: PathUri| {
            [".cache", "Library/Caches", "AppData/Local"].iter().any(|end| ends_with(&folder, end))
                || folder_in("XDG_CACHE_HOME", ".") == Some(folder)
        };
        let moved: Vec<_> =
            MOVED.iter().filter_map(|(name, below)| folder_in(name, below)).collect();
        let is_cache = |folder: &PathUri| {
            moved.contains(folder)
                || SHARED.iter().any(|end| ends_with(folder, end))
                || SHARED_IN_CACHES.iter().any(|name| ends_with(folder, name))
                    && folder.parent().is_some_and(holds_caches)
        };
        path.ancestors().filter(is_cache).last()
    }
}
