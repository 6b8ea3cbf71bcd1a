//! The machine on which a profile is resolved.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fmt, io};

use serde::{Deserialize, Serialize};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    Linux,
    Macos,
    Windows,
}

impl Platform {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::Macos
    } else {
        Self::Linux
    };
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Linux => "Linux",
            Self::Macos => "macOS",
            Self::Windows => "Windows",
        })
    }
}

/// Everything that resolution takes from its surroundings, apart from the files themselves.
#[derive(Clone, Debug)]
pub struct Site {
    pub platform: Platform,
    /// The working folder, as an absolute path.
    pub workspace: PathBuf,
    pub home: Option<PathBuf>,
    /// pinfold's own binary.
    pub program: Option<PathBuf>,
    /// The environment before it is filtered.
    pub variables: Vec<(OsString, OsString)>,
}

impl Site {
    /// This process's surroundings, working in `workspace`.
    pub fn here(workspace: &Path) -> Result<Self, Error> {
        let unusable = |cause| Error::NoSuchFolder { path: workspace.to_owned(), cause };
        if !workspace.metadata().map_err(unusable)?.is_dir() {
            return Err(unusable(io::ErrorKind::NotADirectory.into()));
        }
        Ok(Self {
            platform: Platform::NATIVE,
            workspace: std::path::absolute(workspace).map_err(unusable)?,
            home: home(),
            program: env::current_exe().ok(),
            variables: env::vars_os().collect(),
        })
    }

    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        let same = |other: &OsStr| match self.platform {
            Platform::Windows => other.eq_ignore_ascii_case(name),
            _ => other == name,
        };
        self.variables.iter().find(|(other, _)| same(other)).map(|(_, value)| value.as_os_str())
    }

    /// A variable that names an absolute path.
    pub(crate) fn path_variable(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub fn pinfold_home(&self) -> Option<PathBuf> {
        choose_pinfold_home(self.variable("PINFOLD_HOME"), self.home.as_deref())
    }

    /// Where pinfold keeps what it can make again. Commands may read it.
    pub fn cache_folder(&self) -> Option<PathBuf> {
        let below_home = |relative| Some(self.home.as_ref()?.join(relative));
        let caches = match self.platform {
            Platform::Linux => {
                self.path_variable("XDG_CACHE_HOME").or_else(|| below_home(".cache"))
            }
            Platform::Macos => below_home("Library/Caches"),
            Platform::Windows => self.path_variable("LOCALAPPDATA"),
        };
        Some(caches?.join("pinfold"))
    }
}

/// Where pinfold keeps the user's config and state.
pub fn pinfold_home() -> Option<PathBuf> {
    choose_pinfold_home(env::var_os("PINFOLD_HOME").as_deref(), home().as_deref())
}

fn choose_pinfold_home(chosen: Option<&OsStr>, home: Option<&Path>) -> Option<PathBuf> {
    match chosen {
        Some(chosen) if !chosen.is_empty() => std::path::absolute(chosen).ok(),
        _ => Some(home?.join(".pinfold")),
    }
}

fn home() -> Option<PathBuf> {
    env::home_dir().filter(|path| path.is_absolute())
}
