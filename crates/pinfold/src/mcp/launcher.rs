//! The roles in which pinfold stands between the agent and a stdio server.

use std::error::Error;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use pinfold_config::{Entry, Flags, Settings};
use pinfold_mcp::Confinement;

use crate::{report, sandbox};

/// Runs the server for as long as the agent keeps its input open.
pub fn tether(words: &[OsString]) -> ExitCode {
    let Some((program, arguments)) = words.split_first() else { return ExitCode::FAILURE };
    match pinfold_process::run_tethered(Command::new(program).args(arguments)) {
        Ok(code) => std::process::exit(code),
        Err(cause) => {
            report::error(format_args!("cannot run {}: {cause}", program.display()));
            ExitCode::FAILURE
        }
    }
}

/// As `pinfold sandbox`, under the profile that the agent has read. No config file has a say.
pub fn confine(command: Vec<OsString>) -> ExitCode {
    let settings = || -> Result<Settings, Box<dyn Error>> {
        let Confinement { mut profile, backend, windows } = Confinement::inherited()?;
        // What a shell's profile prints would pass for the server's messages.
        profile.environment.use_profile = false;
        let defaults =
            pinfold_config::load_without_project(&Flags::default(), Entry::Sandbox, None)?;
        let (workspace, home) = (std::env::current_dir()?, pinfold_policy::pinfold_home());
        Ok(Settings { workspace, home, profile, backend, windows, ..defaults })
    };
    sandbox::run_under(command, settings())
}
