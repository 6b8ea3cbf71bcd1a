//! The settings that point git at other files, gathered through every include.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{config, untrusted};

/// Git itself gives up below this depth.
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_PATHS: usize = 1024;
/// Each is compared with all the paths so far, so repeats must count too.
const MAX_SETTINGS_WITH_A_PATH: usize = 4 * MAX_PATHS;

/// Where the usual builds of git keep the system's config.
const SYSTEM_CONFIGS: &[&str] = if cfg!(windows) {
    &[r"C:\Program Files\Git\etc\gitconfig"]
} else if cfg!(target_os = "macos") {
    &["/etc/gitconfig", "/opt/homebrew/etc/gitconfig", "/usr/local/etc/gitconfig"]
} else {
    &["/etc/gitconfig"]
};

/// The system's and the user's git config, which hold for every repository.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct UserConfig {
    home: Option<PathBuf>,
    files: Vec<PathBuf>,
    hooks_paths: Vec<PathBuf>,
}

impl UserConfig {
    /// Reads the files that the variables name and the default ones as well, since the user's next
    /// git command may run without those variables.
    pub(crate) fn read(
        home: Option<&Path>,
        variable: &dyn Fn(&str) -> Option<OsString>,
    ) -> UserConfig {
        let mut files = Self::places(home, variable);
        files.retain(|file| file.is_file());
        let Settings { hooks_paths, included } = Settings::read(&files, home);
        files.extend(included);
        UserConfig { home: home.map(Path::to_owned), files, hooks_paths }
    }

    /// Where those files would be.
    pub(crate) fn places(
        home: Option<&Path>,
        variable: &dyn Fn(&str) -> Option<OsString>,
    ) -> Vec<PathBuf> {
        let named = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let mut files: Vec<PathBuf> = SYSTEM_CONFIGS.iter().map(PathBuf::from).collect();
        files.extend(named("GIT_CONFIG_SYSTEM"));
        files.extend(named("GIT_CONFIG_GLOBAL"));
        files.extend(named("XDG_CONFIG_HOME").map(|folder| folder.join("git/config")));
        files.extend(
            home.into_iter()
                .flat_map(|home| [home.join(".config/git/config"), home.join(".gitconfig")]),
        );
        files.sort();
        files.dedup();
        files
    }

    /// The config files that exist, and every file that they include, existing or not.
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(super) fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    pub(super) fn hooks_paths(&self) -> &[PathBuf] {
        &self.hooks_paths
    }
}

#[derive(Default)]
pub(crate) struct Settings {
    /// Every `core.hooksPath`, overridden ones too. A relative one starts at a work tree.
    pub hooks_paths: Vec<PathBuf>,
    /// Every included file, whatever its condition: switching branches can make that true.
    pub included: Vec<PathBuf>,
}

impl Settings {
    pub fn read(files: &[PathBuf], home: Option<&Path>) -> Settings {
        Self::gather(files, home, |_| {})
    }

    /// As [`Self::read`], and shows `visit` each setting's `section.key` and value.
    pub fn read_each(
        files: &[PathBuf],
        home: Option<&Path>,
        mut visit: impl FnMut(String, &[u8]),
    ) -> Settings {
        Self::gather(files, home, |entry| visit(entry.name(), entry.value))
    }

    fn gather(
        files: &[PathBuf],
        home: Option<&Path>,
        mut visit: impl FnMut(&config::Entry),
    ) -> Settings {
        let mut settings = Settings::default();
        let mut bytes_left = config::MAX_BYTES;
        let mut allowance = 0..MAX_SETTINGS_WITH_A_PATH;
        let mut path_in = |value: &[u8]| allowance.next().and_then(|_| expand(value, home));
        let mut pending: VecDeque<_> = files.iter().map(|file| (file.clone(), 0)).collect();
        while let Some((file, depth)) = pending.pop_front() {
            let Some(text) = untrusted::read(&file, bytes_left) else { continue };
            bytes_left -= text.len();
            config::parse(&text, |entry| {
                visit(&entry);
                if entry.is("core", "hookspath") {
                    // `/dev/null` is the documented way to have no hooks.
                    if let Some(path) =
                        path_in(entry.value).filter(|path| path != Path::new("/dev/null"))
                    {
                        add(&mut settings.hooks_paths, &path);
                    }
                } else if (entry.is("include", "path") || entry.is("includeif", "path"))
                    && let Some(path) = path_in(entry.value)
                {
                    let path = file.parent().unwrap_or(&file).join(path);
                    if add(&mut settings.included, &path) && depth < MAX_INCLUDE_DEPTH {
                        pending.push_back((path, depth + 1));
                    }
                }
            });
        }
        settings
    }
}

/// Adds a path that is new, while there is room, and says whether it did.
fn add(paths: &mut Vec<PathBuf>, path: &Path) -> bool {
    let is_new =
        paths.len() < MAX_PATHS && !paths.iter().any(|known| known.as_os_str() == path.as_os_str());
    if is_new {
        paths.push(path.to_owned());
    }
    is_new
}

/// Expands a value of git's `pathname` type. `~name` is taken to lie beside the user's own home.
pub(super) fn expand(value: &[u8], home: Option<&Path>) -> Option<PathBuf> {
    let value = value.strip_prefix(b":(optional)").unwrap_or(value);
    if let Some(rest) = value.strip_prefix(b"%(prefix)/") {
        // Only an absolute path after it leaves git's own installation.
        return untrusted::path(rest).filter(|path| path.is_absolute());
    }
    let Some(rest) = value.strip_prefix(b"~") else { return untrusted::path(value) };
    let mut names = rest.split(|&byte| byte == b'/');
    let mut path = match names.next().and_then(untrusted::path) {
        Some(user) => home?.with_file_name(user),
        None => home?.to_owned(),
    };
    path.extend(names.filter_map(untrusted::path));
    Some(path)
}
