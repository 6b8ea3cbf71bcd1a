//! `pinfold trust`: lets a project's config do more than tighten the policy.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use pinfold_config::{Project, TrustStore, working_folder};
use pinfold_rules::Rules;

use crate::report;

/// Let this project's config do more than tighten the policy
#[derive(clap::Args)]
pub struct Args {
    /// Trust the project in this folder instead of the current one
    #[arg(short = 'C', long, value_name = "FOLDER")]
    cd: Option<PathBuf>,
    /// Withdraw trust
    #[arg(long)]
    revoke: bool,
}

pub fn run(args: Args) -> ExitCode {
    match change_trust(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            report::error(error);
            ExitCode::FAILURE
        }
    }
}

fn change_trust(args: &Args) -> Result<(), Box<dyn Error>> {
    let workspace = working_folder(args.cd.as_deref())?;
    let home = pinfold_policy::pinfold_home().ok_or("there is no home folder; set PINFOLD_HOME")?;
    let store = TrustStore::new(&home);

    if args.revoke {
        // It reads none of the project's files, so it works whatever has become of them.
        let mut revoked = false;
        for folder in Project::candidates(&workspace) {
            if store.remove(&folder)? {
                report::output(format_args!("No longer trusting {}.\n", folder.display()));
                revoked = true;
            }
        }
        if !revoked {
            report::output("This project was not trusted.\n");
        }
        return Ok(());
    }

    let projects = Project::find(&workspace, Some(&home))?;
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
