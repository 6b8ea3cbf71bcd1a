//! The flags that every command shares.

use std::path::PathBuf;

/// Where to work, which profile and model to use, and what to grant on top.
#[derive(clap::Args, Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// Use a built-in profile: read-only, workspace-write or danger-full-access
    #[arg(short, long, value_name = "MODE")]
    pub sandbox: Option<String>,
    /// Use a permission profile: a built-in one such as :workspace, or one from the config
    #[arg(short = 'P', long, value_name = "NAME")]
    pub permission_profile: Option<String>,
    /// Work in this folder
    #[arg(short = 'C', long, value_name = "FOLDER")]
    pub cd: Option<PathBuf>,
    /// Treat this folder as part of the workspace
    #[arg(long, value_name = "FOLDER")]
    pub add_dir: Vec<String>,
    /// Set a config key; the value is TOML, or else plain text
    #[arg(short, long, value_name = "KEY=VALUE")]
    pub config: Vec<String>,
    /// Apply the settings under [profiles.NAME]
    #[arg(short, long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Use this model
    #[arg(short, long)]
    pub model: Option<String>,
    /// When to ask first: untrusted, on-request or never
    #[arg(short, long, value_name = "POLICY")]
    pub ask_for_approval: Option<String>,
    /// Use a model server on this machine (Ollama, unless oss_provider names another)
    #[arg(long)]
    pub oss: bool,
    /// Use this sandbox backend instead of choosing one
    #[arg(long, value_name = "NAME")]
    pub backend: Option<String>,
    /// The platform to choose defaults for, if not this one.
    #[arg(skip)]
    pub platform: Option<pinfold_policy::Platform>,

    /// Allow writing this file or folder
    #[arg(long, value_name = "PATH", help_heading = "Grants")]
    pub write: Vec<String>,
    /// Allow reading this file or folder, but not writing it
    #[arg(long, value_name = "PATH", help_heading = "Grants")]
    pub read: Vec<String>,
    /// Hide this path, or all that match this glob
    #[arg(long, value_name = "PATH|GLOB", help_heading = "Grants")]
    pub deny: Vec<String>,
    /// Allow changing the repository, except its hooks and config
    #[arg(long, help_heading = "Grants")]
    pub allow_git: bool,
    /// Allow this host through the proxy; *.example.com covers subdomains
    #[arg(long, value_name = "HOST[:PORT]", help_heading = "Grants")]
    pub allow_host: Vec<String>,
    /// Allow the SSH agent's socket
    #[arg(long, help_heading = "Grants")]
    pub allow_ssh_agent: bool,
    /// Allow the whole network
    #[arg(long, help_heading = "Grants")]
    pub allow_network: bool,
    /// Allow this Unix socket of the host
    #[arg(long, value_name = "PATH", help_heading = "Grants")]
    pub allow_unix_socket: Vec<String>,
    /// On macOS and Windows, allow servers on loopback, which opens the host's loopback services too
    #[arg(long, help_heading = "Grants")]
    pub allow_local_binding: bool,
    /// Make a server in the sandbox reachable on the host's loopback
    #[arg(long, value_name = "PORT", help_heading = "Grants")]
    pub publish: Vec<String>,
    /// Allow the GPU's device nodes
    #[arg(long, help_heading = "Grants")]
    pub allow_gpu: bool,
    /// Pass this variable on, or set it
    #[arg(long, value_name = "NAME[=VALUE]", help_heading = "Grants")]
    pub env: Vec<String>,
    /// Let only this host receive the variable's real value
    #[arg(long, value_name = "NAME=HOST[:PORT]", help_heading = "Grants")]
    pub credential: Vec<String>,

    /// End the command after this long, such as 30s or 5m
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub timeout: Option<String>,
    /// Limit the memory of the command and its children, such as 2G
    #[arg(long, value_name = "SIZE", help_heading = "Limits")]
    pub memory: Option<String>,
    /// Limit the number of processes
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_processes: Option<String>,
}

impl Flags {
    /// The looser defaults of this machine's Windows sandbox must not travel.
    pub(crate) fn for_another_machine(&self) -> Self {
        Self { platform: Some(pinfold_policy::Platform::Linux), ..self.clone() }
    }
}
