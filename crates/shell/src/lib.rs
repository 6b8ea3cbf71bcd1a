//! Which shell runs a command line, with which arguments, and what the line would do.
//!
//! Nothing here touches the machine, so every platform's rules are tested on every host.

pub mod analysis;
mod arguments;
mod cmd;
mod detect;
mod powershell;
mod snapshot;

use pinfold_paths::{Convention, PathUri};
use serde::{Deserialize, Serialize};

pub use arguments::{Invocation, LAUNCH_PATH};
pub use detect::detect;
pub use snapshot::{Snapshot, with_traced_functions};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shell {
    pub program: PathUri,
}

/// The language that a shell speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Posix,
    PowerShell,
    Cmd,
    /// Something that is only assumed to take `-c`, such as fish.
    Other,
}

impl Shell {
    /// What people call it, such as `bash` or `pwsh`.
    pub fn name(&self) -> String {
        let name = String::from_utf8_lossy(self.program.file_name().unwrap_or_default());
        match self.program.convention() {
            Convention::Posix => name.into_owned(),
            Convention::Windows => name.to_ascii_lowercase().trim_end_matches(".exe").to_owned(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        Dialect::of(&self.name())
    }
}

impl Dialect {
    /// The language of the shell with this [`Shell::name`].
    pub fn of(name: &str) -> Self {
        match name {
            "bash" | "zsh" | "sh" | "dash" | "ash" | "ksh" => Self::Posix,
            "pwsh" | "powershell" => Self::PowerShell,
            "cmd" => Self::Cmd,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
fn at(spelling: &str) -> Shell {
    let convention =
        if spelling.starts_with('/') { Convention::Posix } else { Convention::Windows };
    Shell { program: PathUri::from_spelling(convention, spelling).unwrap() }
}
