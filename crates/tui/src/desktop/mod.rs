//! What lies around the terminal: notifications and the clipboard.
//!
//! Each chooses its route in a pure function of the [`Surroundings`].

pub mod clipboard;
pub mod image;
pub mod notify;
mod program;

use std::collections::HashMap;

use pinfold_policy::Platform;

pub use self::program::Programs;

#[derive(Clone)]
pub struct Surroundings {
    platform: Platform,
    variables: HashMap<String, String>,
}

impl Surroundings {
    pub fn here() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self {
            platform: Platform::NATIVE,
            variables: std::env::vars_os().filter_map(text).collect(),
        }
    }

    /// Empty if the variable is not set.
    pub fn get(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    fn in_tmux(&self) -> bool {
        self.has("TMUX")
    }

    fn over_ssh(&self) -> bool {
        self.has_any(&["SSH_CONNECTION", "SSH_TTY"])
    }

    fn in_wsl(&self) -> bool {
        self.platform == Platform::Linux && self.has_any(&["WSL_DISTRO_NAME", "WSL_INTEROP"])
    }

    /// Whether the terminal is known to rewrap its lines when the window changes. If one is missed,
    /// a piece of a long draft may stay on the screen; a wrong yes would erase history.
    pub fn rewraps(&self) -> bool {
        let marks = ["TMUX", "TERM_PROGRAM", "VTE_VERSION", "KONSOLE_VERSION", "WT_SESSION"];
        let term = self.get("TERM");
        let names = ["kitty", "ghostty", "alacritty", "foot", "wezterm", "tmux"];
        !self.has("XTERM_VERSION") && self.has_any(&marks)
            || names.iter().any(|name| term.contains(name))
    }

    /// Whether a question about its colours would be answered or ignored, and never shown.
    pub fn takes_queries(&self) -> bool {
        self.platform != Platform::Windows
            && !matches!(self.get("TERM"), "linux" | "vt100" | "vt220")
    }
}

#[cfg(test)]
impl Surroundings {
    /// `variables` is `NAME=value`, with spaces between.
    pub fn on(platform: Platform, variables: &str) -> Self {
        let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
        Self {
            platform,
            variables: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
        }
    }

    pub fn linux(variables: &str) -> Self {
        Self::on(Platform::Linux, variables)
    }
}
