//! `pinfold trust`: lets a project's config do more than tighten the policy.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use pinfold_config::{Project, TrustStore, working_folder};
use pinfold_rules::Rules;

use crate::executor::launch_in;
use crate::report;

/// Let this project's config do more than tighten the policy
#[derive(clap::Args)]
pub struct Args {
    /// Trust the project in this folder instead of the current one
    #[arg(short = 'C', long, value_name = "FOLDER")]
    cd: Option<PathBuf>,
    /// Trust the project on the machine that this command reaches, for work through it
    #[arg(long, value_name = "COMMAND")]
    executor: Option<String>,
    /// Withdraw trust
    #[arg(long)]
    revoke: bool,
}

pub fn run(args: Args) -> ExitCode {
    report::exit_code(change_trust(&args))
}

fn change_trust(args: &Args) -> Result<(), Box<dyn Error>> {
    let home = pinfold_policy::pinfold_home().ok_or("there is no home folder; set PINFOLD_HOME")?;
    let store = TrustStore::new(&home);
    if args.revoke {
        return revoke(args, &store);
    }
    let projects = match args.executor {
        Some(_) => far_projects(args)?,
        None => Project::find(&working_folder(args.cd.as_deref())?, Some(&home))?,
    };
    if projects.is_empty() {
        return Err("there is nothing to trust: this project has no .pinfold folder".into());
    }
    for project in &projects {
        for file in project.rules_files()? {
            Rules::parse(&file.path.display().to_string(), &file.bytes)?;
        }
        store.add(project)?;
        let folder = project.folder().display();
        report::output(format_args!("Trusting {folder} until its config or rules change.\n"));
    }
    Ok(())
}

fn revoke(args: &Args, store: &TrustStore) -> Result<(), Box<dyn Error>> {
    let mut revoked = Vec::new();
    if args.executor.is_some() {
        for project in far_projects(args)? {
            revoked.extend(store.remove_project(&project)?.then(|| project.folder().to_owned()));
        }
    } else {
        // It reads none of the project's files, so it works whatever has become of them.
        for folder in Project::candidates(&working_folder(args.cd.as_deref())?) {
            revoked.extend(store.remove(&folder)?.then_some(folder));
        }
    }
    for folder in &revoked {
        report::output(format_args!("No longer trusting {}.\n", folder.display()));
    }
    if revoked.is_empty() {
        report::output("This project was not trusted.\n");
    }
    Ok(())
}

fn far_projects(args: &Args) -> Result<Vec<Project>, Box<dyn Error>> {
    let launch = launch_in(args.cd.clone(), args.executor.clone());
    let reached = launch.reach(&launch.settings()?)?;
    Ok(reached.far_projects.as_deref().unwrap_or_default().to_vec())
}
