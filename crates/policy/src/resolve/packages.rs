//! What package tools have left in a project, and the folders where they install by hard link.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;

use super::draft::Draft;
use super::scan::Finding;
use crate::{Access, Found, Platform, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trace {
    PnpmLock,
    YarnLock,
    NodeModules,
    /// A Python environment, or a folder of them.
    Environment,
}

impl Trace {
    pub fn of(name: &[u8], is_folder: bool) -> Option<Self> {
        match (name, is_folder) {
            (b"pnpm-lock.yaml", false) => Some(Self::PnpmLock),
            (b"yarn.lock", false) => Some(Self::YarnLock),
            (b"node_modules", true) => Some(Self::NodeModules),
            (b".venv" | b"venv" | b".tox" | b".nox", true) => Some(Self::Environment),
            _ => None,
        }
    }
}

/// The scan's findings of that kind, so that a project without them costs no look-up.
#[derive(Default)]
pub(super) struct Traces(Vec<(PathBuf, Trace)>);

impl Traces {
    pub fn among(findings: &[(PathBuf, Finding)]) -> Self {
        let traces = findings.iter().filter_map(|(path, finding)| match finding {
            Finding::Packages(trace) => Some((path.clone(), *trace)),
            _ => None,
        });
        Self(traces.collect())
    }

    pub fn has(&self, folder: &Path, wanted: Trace) -> bool {
        self.0.iter().any(|(path, trace)| *trace == wanted && path.parent() == Some(folder))
    }
}

/// The user's own.
fn uv_cache(site: &Site) -> Option<PathBuf> {
    let usual = || Some(site.home.as_ref()?.join(".cache"));
    site.path_variable("UV_CACHE_DIR")
        .or_else(|| Some(site.path_variable("XDG_CACHE_HOME").or_else(usual)?.join("uv")))
}

impl Draft<'_> {
    /// Goes by names and by the user's cache. A sample of the files would cost less to guard, but
    /// a command could remove the sample, and the next one would have the rest.
    pub fn linked_folders(&mut self, traces: &Traces) -> Vec<PathUri> {
        let mut folders = Vec::new();
        for (path, trace) in traces.0.iter().filter(|_| self.site.platform == Platform::Linux) {
            let folder = match trace {
                Trace::NodeModules => &path.join(".pnpm"),
                Trace::Environment => path,
                _ => continue,
            };
            let Ok(uri) = PathUri::from_native(folder) else { continue };
            let is_given_up = self.policy.rules.get(&uri).is_some_and(|it| it.origin.is_user());
            if is_given_up || self.policy.access(&uri) != Access::Write {
                continue;
            }
            let is_linked = match trace {
                // A command may have locked `node_modules` to put this off.
                Trace::NodeModules => {
                    !folder.symlink_metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound)
                }
                _ => uv_cache(self.site)
                    .and_then(|cache| self.device_of(&cache))
                    .is_some_and(|device| self.device_of(folder).is_none_or(|it| it == device)),
            };
            folders.extend(is_linked.then_some(uri));
        }
        folders.sort();
        folders.dedup();
        folders
    }

    fn device_of(&mut self, path: &Path) -> Option<u64> {
        match self.locator.locate(path).ok()?.found {
            Found::Present { identity, .. } => Some(identity.device),
            Found::Missing { .. } => None,
        }
    }
}
