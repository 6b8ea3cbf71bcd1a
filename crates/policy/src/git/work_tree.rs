//! What a snapshot needs to know about a work tree.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::settings::{Settings, UserConfig, expand};
use super::{Repository, Tracked, untrusted};
use crate::Site;

const MAX_EXCLUDES_BYTES: usize = 1 << 20;

/// A repository's files as they are now. Git is never run, and nothing is written.
pub struct WorkTree {
    repository: Repository,
    /// `core.excludesFile`, or its default.
    excludes_file: Option<PathBuf>,
    ignores_case: bool,
    tracked: OnceLock<Option<Tracked>>,
}

impl WorkTree {
    /// The top folder of the nearest work tree at or above `folder`.
    pub fn top_of(folder: &Path) -> Option<PathBuf> {
        Repository::enclosing(folder).map(|repository| repository.work_tree)
    }

    pub fn at(top: &Path, site: &Site) -> Option<Self> {
        let repository = Repository::at(top)?;
        let home = site.home.as_deref();
        let mut files = UserConfig::places(home, &|name| site.variable(name).map(OsString::from));
        files.extend(repository.config_files());
        let config_home =
            site.path_variable("XDG_CONFIG_HOME").or(home.map(|it| it.join(".config")));
        let mut excludes_file = config_home.map(|folder| folder.join("git/ignore"));
        let mut ignores_case = false;
        // A config that is past the limits has been refused with the policy.
        _ = Settings::read_each(&files, home, |name, value| match name.as_str() {
            "core.excludesfile" => excludes_file = expand(value, home).map(|path| top.join(path)),
            "core.ignorecase" => ignores_case = value.eq_ignore_ascii_case(b"true"),
            _ => {}
        });
        Some(Self { repository, excludes_file, ignores_case, tracked: OnceLock::new() })
    }

    /// The commit that is checked out. It is empty before the first one.
    pub fn head(&self) -> Vec<u8> {
        self.repository.head().map(|id| id.0).unwrap_or_default()
    }

    /// The ignore rules that no `.gitignore` holds: the user's, and then the repository's.
    pub fn excludes(&self) -> Vec<u8> {
        let own = self.repository.common_dir.join("info/exclude");
        let files = self.excludes_file.iter().chain([&own]);
        let texts = files.filter_map(|file| untrusted::read(file, MAX_EXCLUDES_BYTES));
        texts.collect::<Vec<_>>().join(&b'\n')
    }

    pub fn ignores_case(&self) -> bool {
        self.ignores_case
    }

    /// Whether the index holds this absolute path, or anything below it.
    pub fn tracks(&self, path: &Path) -> bool {
        let Ok(names) = path.strip_prefix(&self.repository.work_tree) else { return false };
        let path = names.iter().map(|name| name.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/');
        let tracked = self.tracked.get_or_init(|| Tracked::read(&self.repository.git_dir));
        tracked.as_ref().is_some_and(|tracked| tracked.has(&path) || tracked.has_any_below(&path))
    }
}
