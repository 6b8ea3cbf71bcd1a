//! The settings that point git at other files, gathered through every include.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{config, untrusted};
use crate::Error;

/// Git itself gives up below this depth.
const MAX_INCLUDE_DEPTH: usize = 10;
// Every start looks at each of these paths, and lists each folder of hooks. Repeats count too.
const MAX_HOOKS_PATHS: usize = 64;
const MAX_INCLUDES: usize = 1024;
const MAX_PATH_KIB: usize = 128;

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
    ) -> Result<UserConfig, Error> {
        let mut files = Self::places(home, variable);
        files.retain(|file| file.is_file());
        let Settings { hooks_paths, included } = Settings::read(&files, home)?;
        files.extend(included);
        Ok(UserConfig { home: home.map(Path::to_owned), files, hooks_paths })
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
    pub fn read(files: &[PathBuf], home: Option<&Path>) -> Result<Settings, Error> {
        Self::gather(files, home, |_| {})
    }

    /// As [`Self::read`], and shows `visit` each setting's `section.key` and value.
    pub fn read_each(
        files: &[PathBuf],
        home: Option<&Path>,
        mut visit: impl FnMut(String, &[u8]),
    ) -> Result<Settings, Error> {
        Self::gather(files, home, |entry| visit(entry.name(), entry.value))
    }

    fn gather(
        files: &[PathBuf],
        home: Option<&Path>,
        mut visit: impl FnMut(&config::Entry),
    ) -> Result<Settings, Error> {
        let mut settings = Settings::default();
        let mut bytes_left = config::MAX_BYTES;
        let mut tally = Tally::default();
        let mut pending: VecDeque<_> = files.iter().map(|file| (file.clone(), 0)).collect();
        while let Some((file, depth)) = pending.pop_front() {
            let Some(opened) = untrusted::open(&file) else { continue };
            if opened.limit() > bytes_left as u64 {
                let limit = config::MAX_BYTES >> 20;
                return Err(Error::GitSettings { path: file, limit, what: "MiB of text" });
            }
            let Some(text) = untrusted::content(opened, bytes_left) else { continue };
            bytes_left -= text.len();
            config::parse(&text, |entry| {
                visit(&entry);
                if entry.is("core", "hookspath") {
                    // `/dev/null` is the documented way to have no hooks.
                    tally.hooks_paths += 1;
                    if let Some(path) =
                        tally.path(entry.value, home).filter(|path| path != Path::new("/dev/null"))
                    {
                        add(&mut settings.hooks_paths, &path);
                    }
                } else if entry.is("include", "path") || entry.is("includeif", "path") {
                    tally.includes += 1;
                    let Some(path) = tally.path(entry.value, home) else { return };
                    let path = file.parent().unwrap_or(&file).join(path);
                    if add(&mut settings.included, &path) && depth < MAX_INCLUDE_DEPTH {
                        pending.push_back((path, depth + 1));
                    }
                }
            });
            if let Some((limit, what)) = tally.excess() {
                return Err(Error::GitSettings { path: file, limit, what });
            }
        }
        Ok(settings)
    }
}

#[derive(Default)]
struct Tally {
    hooks_paths: usize,
    includes: usize,
    bytes: usize,
}

impl Tally {
    /// The path in a value, until a limit is passed.
    fn path(&mut self, value: &[u8], home: Option<&Path>) -> Option<PathBuf> {
        self.bytes += value.len();
        self.excess().is_none().then(|| expand(value, home))?
    }

    fn excess(&self) -> Option<(usize, &'static str)> {
        let counts = [
            (self.hooks_paths, MAX_HOOKS_PATHS, "values of `core.hooksPath`"),
            (self.includes, MAX_INCLUDES, "includes"),
            (self.bytes.div_ceil(1024), MAX_PATH_KIB, "KiB of paths to hooks and includes"),
        ];
        counts.into_iter().find_map(|(count, limit, what)| (count > limit).then_some((limit, what)))
    }
}

/// Adds a path that is new, and says whether it did.
fn add(paths: &mut Vec<PathBuf>, path: &Path) -> bool {
    let is_new = !paths.iter().any(|known| known.as_os_str() == path.as_os_str());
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
