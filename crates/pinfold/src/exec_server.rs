//! `pinfold exec-server`: this machine's executor, for an agent on another.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pinfold_config::{Entry, Flags, Project, RulesFile};
use pinfold_executor::{Bytes, Opened, ProjectFiles, Welcome};
use pinfold_paths::PathUri;

use crate::{report, servers};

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
    let way_out = "Start it with `pinfold exec --executor`, through a command that asks for no \
                   terminal (no -t)";
    if let Some(code) = servers::refuse_terminal(way_out) {
        return code;
    }
    let flags = Flags { backend, config, ..Flags::default() };
    let open = move |folder: Option<&str>| open(&flags, folder).map_err(|error| error.to_string());
    report::exit_code(pinfold_executor::serve_executor(open))
}

/// The profile comes with each request. Of this machine's config, only the options count, and the
/// project's files go to the agent, which makes the profile.
fn open(flags: &Flags, folder: Option<&str>) -> Result<Opened, Box<dyn Error>> {
    let home = pinfold_policy::pinfold_home();
    let mut settings = pinfold_config::load_without_project(flags, Entry::Exec, home.as_deref())?;
    settings.workspace = pinfold_config::working_folder(folder.map(expand_home).as_deref())?;
    let projects = Project::find(&settings.workspace, home.as_deref())?;
    let projects = projects.iter().map(files_of).collect::<Result<_, _>>()?;
    let executor = Box::new(pinfold_agent::local_executor(&settings)?);
    Ok(Opened { executor, welcome: Welcome { warnings: settings.warnings, projects } })
}

fn files_of(project: &Project) -> Result<ProjectFiles, Box<dyn Error>> {
    let named = |RulesFile { path, bytes, .. }| {
        (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), Bytes(bytes))
    };
    Ok(ProjectFiles {
        folder: PathUri::from_native(project.folder())?,
        config: project.config().map(|bytes| Bytes(bytes.to_vec())),
        rules: project.rules_files()?.into_iter().map(named).collect(),
    })
}

/// The user's shell is on the other machine, and cannot know this one's home.
fn expand_home(folder: &str) -> PathBuf {
    match (Path::new(folder).strip_prefix("~"), std::env::home_dir()) {
        (Ok(below), Some(home)) => home.join(below),
        _ => folder.into(),
    }
}
