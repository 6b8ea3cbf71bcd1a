//! Points pnpm and Yarn 1 at the user's own caches when nothing can be downloaded.
//!
//! Both pass over a cache that they cannot write, and start an empty one. pnpm then also throws
//! away a `node_modules` that came from the other. Told where to look, both only read.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::packages::{Trace, Traces};
use super::secrets::is_linux_root;
use crate::git::untrusted;
use crate::{Access, Kind, Platform, Site};

const PNPM_STORE: &str = "pnpm_config_store_dir";
const YARN_CACHE: &str = "YARN_CACHE_FOLDER";
const MAX_RECORD_BYTES: usize = 16 << 20;

impl Draft<'_> {
    /// The variables for it. `projects` are the folders that may hold a lock file, nearest first.
    pub fn lend_caches(
        &mut self,
        projects: &[&Path],
        traces: &Traces,
    ) -> Vec<(&'static str, OsString)> {
        let with = |lock_file| projects.iter().find(|folder| traces.has(folder, lock_file));
        let mut variables = Vec::new();
        if let Some(store) = with(Trace::PnpmLock).and_then(|it| pnpm_store(self.site, it))
            && self.can_only_read(&store)
        {
            variables.push((PNPM_STORE, store.into()));
            variables.push(("pnpm_config_frozen_store", "true".into()));
        }
        if let Some(cache) = with(Trace::YarnLock).and_then(|it| yarn_cache(self.site, it))
            && self.can_only_read(&cache)
        {
            variables.push((YARN_CACHE, cache.into()));
        }
        variables
    }

    fn can_only_read(&mut self, folder: &Path) -> bool {
        self.locator.locate(folder).is_ok_and(|located| {
            located.kind() == Some(Kind::Folder) && self.policy.access(&located.uri) == Access::Read
        })
    }
}

/// The one that the project was installed from, or else the user's.
fn pnpm_store(site: &Site, project: &Path) -> Option<PathBuf> {
    if let Some(record) =
        untrusted::read(&project.join("node_modules/.modules.yaml"), MAX_RECORD_BYTES)
    {
        return recorded_store(str::from_utf8(&record).ok()?);
    }
    let usual = || {
        let data = site.path_variable("XDG_DATA_HOME").or_else(|| match site.platform {
            Platform::Linux => Some(site.home.as_ref()?.join(".local/share")),
            Platform::Macos => Some(site.home.as_ref()?.join("Library")),
            Platform::Windows => site.path_variable("LOCALAPPDATA"),
        });
        Some(site.path_variable("PNPM_HOME").or(data.map(|it| it.join("pnpm")))?.join("store"))
    };
    site.path_variable(PNPM_STORE).or_else(usual)
}

/// pnpm writes the record as YAML or as JSON, and names the folder for its version of the store.
fn recorded_store(record: &str) -> Option<PathBuf> {
    let mut entries = record.lines().rev().filter_map(|line| line.split_once(':'));
    let (_, value) = entries.find(|(key, _)| key.trim_matches([' ', '"']) == "storeDir")?;
    let versioned = value.trim_matches([' ', '"', '\'', ',']).replace(r"\\", r"\");
    Some(Path::new(&versioned).parent().filter(|store| store.is_absolute())?.to_owned())
}

/// Only for a first install, since adding a local package takes a cache that can be written. Later
/// versions of Yarn read the user's cache by themselves, and give the variable another meaning.
fn yarn_cache(site: &Site, project: &Path) -> Option<PathBuf> {
    let is_settled = ["node_modules", ".yarnrc.yml"].iter().any(|name| project.join(name).exists());
    if is_settled || site.variable(YARN_CACHE).is_some() {
        return None;
    }
    let name = match site.platform {
        Platform::Linux if is_linux_root() => return Some("/usr/local/share/.cache/yarn".into()),
        Platform::Linux => "yarn",
        Platform::Macos => "Yarn",
        Platform::Windows => r"Yarn\Cache",
    };
    Some(site.cache_folder()?.with_file_name(name))
}

#[cfg(all(test, unix))]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn the_store_is_found_in_both_forms(store in "(/[a-z][a-z :é]{0,8}){1,3}", other in "\\PC*") {
            let yaml = format!("{other}\nstoreDir: {store}/v10\r\nvirtualStoreDir: .pnpm\n");
            let json = format!("{{\n  \"storeDir\": \"{store}/v11\",\n  \"a\": 1\n}}");
            for record in [yaml, json] {
                prop_assert_eq!(recorded_store(&record), Some(PathBuf::from(&store)));
            }
            prop_assert_eq!(recorded_store(&format!("storeDir: x{other}")), None);
        }
    }
}
