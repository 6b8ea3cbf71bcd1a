//! `pinfold`, `pinfold resume` and `pinfold fork`: the terminal UI.

use std::error::Error;
use std::process::ExitCode;

use pinfold_agent::threads::Store;
use pinfold_agent::{Input, Origin};
use pinfold_config::Entry;
use pinfold_tui::{Start, Which};

use crate::executor::Target;
use crate::images::Images;
use crate::report;

const USAGE_ERROR: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    /// What to begin with; or `resume` or `fork`, and the id of a thread
    // Not subcommands, so that options mean the same before and after them.
    #[arg(value_name = "PROMPT")]
    words: Vec<String>,
    /// With resume or fork: this folder's most recent thread, in place of a list to pick from
    #[arg(long)]
    last: bool,
    /// With resume or fork: the threads of every folder
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    images: Images,
    /// Run commands with no sandbox at all, and ask nothing
    #[arg(long, conflicts_with_all = ["permission_profile", "sandbox", "ask_for_approval"])]
    dangerously_bypass_approvals_and_sandbox: bool,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> ExitCode {
    let ran = prepare(args)
        .map_err(|error| (error, ExitCode::from(USAGE_ERROR)))
        .and_then(|start| pinfold_tui::run(start).map_err(|error| (error, ExitCode::FAILURE)));
    ran.map_or_else(
        |(error, code)| {
            report::error(error);
            code
        },
        |()| ExitCode::SUCCESS,
    )
}

fn prepare(mut args: Args) -> Result<Start, Box<dyn Error>> {
    if args.dangerously_bypass_approvals_and_sandbox {
        args.target.flags.sandbox = Some("danger-full-access".to_owned());
        args.target.flags.ask_for_approval = Some("never".to_owned());
    }
    let Args { words, last, all, images, target, .. } = args;
    let mut words = words.into_iter().peekable();
    let launch = target.launch(Entry::Interactive);
    let settings = launch.settings()?;

    let thread = match words.next_if(|word| word == "resume" || word == "fork") {
        None if last || all => return Err("--last and --all go with `resume` or `fork`".into()),
        None => Which::Known(Origin::New),
        Some(verb) => {
            let (fork, store) = (verb == "fork", Store::new(settings.home.as_deref())?);
            let id = match last {
                true => Some(store.last((!all).then_some(&launch.place(&settings)))?),
                false => words.next().map(|id| store.summary(&id)).transpose()?.map(|it| it.id),
            };
            let origin = if fork { Origin::Fork } else { Origin::Resume };
            id.map_or(Which::Pick { fork, anywhere: all }, |id| Which::Known(origin(id)))
        }
    };
    let text = words.next().unwrap_or_default();
    if words.next().is_some() {
        return Err("there is more than one prompt, or a misspelt command. Put a prompt's words \
                    in quotes; `pinfold --help` lists the commands"
            .into());
    }
    let prompt = Input { text, images: images.read()? };
    Ok(Start { launch, settings, thread, prompt })
}
