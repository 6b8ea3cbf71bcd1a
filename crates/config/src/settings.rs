//! What every layer of configuration comes to.

use std::path::PathBuf;

use pinfold_policy::{Profile, WindowsSettings};

use crate::model::ModelSettings;

/// The command that is starting, which decides the defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Sandbox,
    Exec,
    Interactive,
}

/// Config files and flags, resolved.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The working folder: absolute, and free of symlinks.
    pub workspace: PathBuf,
    /// pinfold's home, which need not exist.
    pub home: Option<PathBuf>,
    pub profile: Profile,
    /// The profiles that the config defines, for a front end to offer.
    pub profile_names: Vec<String>,
    /// The backend that was asked for; `None` stands for `auto`.
    pub backend: Option<String>,
    pub windows: WindowsSettings,
    pub approval_policy: ApprovalPolicy,
    pub model: ModelSettings,
    pub mcp: crate::McpSettings,
    /// Whether the model may ask for a login shell.
    pub allow_login_shell: bool,
    /// Whether turns take the snapshots that undo needs.
    pub undo: bool,
    pub tui: crate::TuiSettings,
    /// Kept for as long as another machine's project may still join these settings.
    pub recipe: Option<Box<crate::Recipe>>,
    /// Lines for the user, without a prefix, and safe to print on a terminal.
    pub warnings: Vec<String>,
}

/// When the agent asks the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApprovalPolicy {
    /// Unless the command is provably safe.
    Untrusted,
    /// After a denial, or when the model asks.
    OnRequest,
    Never,
}

impl ApprovalPolicy {
    pub const ALL: [Self; 3] = [Self::Untrusted, Self::OnRequest, Self::Never];

    /// As the config and `--ask-for-approval` spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Untrusted => "untrusted",
            Self::OnRequest => "on-request",
            Self::Never => "never",
        }
    }
}
