//! The flags of every command that works through an executor, here or on another machine.

use std::path::PathBuf;

use pinfold_agent::Launch;
use pinfold_config::{Entry, Flags};

#[derive(clap::Args)]
pub struct Target {
    /// Work on another machine through this command, such as 'ssh HOST pinfold exec-server'.
    /// Paths in flags and profiles are then that machine's
    #[arg(long, value_name = "COMMAND")]
    pub executor: Option<String>,
    #[command(flatten)]
    pub flags: Flags,
}

impl Target {
    pub fn launch(&self, entry: Entry) -> Launch {
        Launch { flags: self.flags.clone(), entry, executor: self.executor.clone() }
    }
}

/// For a command that only looks at a project, and so takes no flags but `-C` and `--executor`.
pub fn launch_in(cd: Option<PathBuf>, executor: Option<String>) -> Launch {
    Launch { flags: Flags { cd, ..Flags::default() }, entry: Entry::Sandbox, executor }
}
