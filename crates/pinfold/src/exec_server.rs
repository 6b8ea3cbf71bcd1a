//! `pinfold exec-server`: this machine's executor, for an agent on another.

use std::error::Error;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pinfold_config::{Entry, Flags, Project};
use pinfold_executor::Opened;

use crate::report;

/// Run an agent's commands and edits on this machine
#[derive(clap::Args)]
#[command(after_help = "It speaks the executor protocol on stdin and stdout. Start it from the \
                        agent's machine:\n  pinfold exec --executor 'ssh HOST pinfold exec-server'")]
pub struct Args {
    /// Use this sandbox backend instead of choosing one
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
    /// Set a config key that says how this machine enforces a profile
    #[arg(short, long, value_name = "KEY=VALUE")]
    config: Vec<String>,
}

pub fn run(Args { backend, config }: Args) -> ExitCode {
    if io::stdin().is_terminal() {
        report::error(
            "exec-server talks to an agent, not to a terminal. Start it with \
             `pinfold exec --executor`, through a command that asks for no terminal (no -t)",
        );
        return ExitCode::from(2);
    }
    let flags = Flags { backend, config, ..Flags::default() };
    let open = move |folder: Option<&str>| open(&flags, folder).map_err(|error| error.to_string());
    match pinfold_executor::serve_executor(open) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            report::error(error);
            ExitCode::FAILURE
        }
    }
}

/// The profile comes with each request. Of this machine's config, only the options count.
fn open(flags: &Flags, folder: Option<&str>) -> Result<Opened, Box<dyn Error>> {
    let home = pinfold_policy::pinfold_home();
    let mut settings = pinfold_config::load_without_project(flags, Entry::Exec, home.as_deref())?;
    settings.workspace = pinfold_config::working_folder(folder.map(expand_home).as_deref())?;
    let projects = Project::candidates(&settings.workspace).into_iter();
    let projects = projects.filter(|folder| Some(folder) != settings.home.as_ref());
    let ignored = projects.map(|folder| folder.join("config.toml")).filter(|file| file.exists());
    let ignored = ignored.map(|file| {
        format!("{} is ignored, because the agent's config chooses the profile", file.display())
    });
    let warnings = settings.warnings.iter().cloned().chain(ignored).collect();
    Ok(Opened { executor: Box::new(pinfold_agent::local_executor(&settings)?), warnings })
}

/// The user's shell is on the other machine, and cannot know this one's home.
fn expand_home(folder: &str) -> PathBuf {
    match (Path::new(folder).strip_prefix("~"), std::env::home_dir()) {
        (Ok(below), Some(home)) => home.join(below),
        _ => folder.into(),
    }
}
