//! `pinfold doctor`: what this host can enforce, and how to get the rest.

mod json;
mod text;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use pinfold_config::{Entry, Flags};
use pinfold_policy::{BuiltIn, Policy, Profile, Resolver, Site};
use pinfold_sandbox::{Diagnosis, Options};

use crate::report;

/// Try each sandbox backend on this machine, and say how to fix what does not work
#[derive(clap::Args)]
#[command(
    after_help = "It exits with 1 if `pinfold sandbox` would refuse to run with these settings."
)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

/// The settings that the diagnosis is for.
struct Subject {
    profile: String,
    policy: Policy,
    options: Options,
    warnings: Vec<String>,
    /// Why the built-in default stands in for the user's settings.
    error: Option<String>,
}

impl Subject {
    fn configured(flags: &Flags) -> Result<Self, Box<dyn Error>> {
        let settings = pinfold_config::load(flags, Entry::Sandbox)?;
        let options = pinfold_agent::sandbox_options(&settings)?;
        let subject = Self::of(&settings.profile, settings.workspace)?;
        Ok(Self { options, warnings: settings.warnings, ..subject })
    }

    fn default_after(error: &dyn Error) -> Result<Self, Box<dyn Error>> {
        let profile = Profile::built_in(BuiltIn::Workspace);
        // The working folder itself may be what is wrong.
        let subject = (std::env::current_dir().map_err(Into::into))
            .and_then(|folder| Self::of(&profile, folder))
            .or_else(|_| Self::of(&profile, std::env::temp_dir()))?;
        Ok(Self { error: Some(error.to_string()), ..subject })
    }

    fn of(profile: &Profile, workspace: PathBuf) -> Result<Self, Box<dyn Error>> {
        Ok(Self {
            profile: profile.name.to_string(),
            policy: Resolver::new(Site::here(&workspace)?).resolve_once(profile)?,
            options: Options::default(),
            warnings: Vec::new(),
            error: None,
        })
    }
}

pub fn run(args: &Args) -> ExitCode {
    match examine(args) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            report::error(error);
            ExitCode::FAILURE
        }
    }
}

/// Whether `pinfold sandbox` would run.
fn examine(args: &Args) -> Result<bool, Box<dyn Error>> {
    let subject =
        Subject::configured(&args.flags).or_else(|error| Subject::default_after(&*error))?;
    let diagnosis = Diagnosis::make(&std::env::current_exe()?, &subject.policy, &subject.options);
    if args.json {
        report::output(format_args!("{}\n", json::describe(&subject, &diagnosis)));
    } else {
        report::output(text::Report { subject: &subject, diagnosis: &diagnosis });
    }
    Ok(subject.error.is_none() && diagnosis.for_a_command.is_ok())
}

fn wsl_version(diagnosis: &Diagnosis) -> Option<u8> {
    diagnosis.wsl.map(|wsl| if wsl == pinfold_paths::Wsl::One { 1 } else { 2 })
}
