//! `pinfold threads`: the stored threads, newest first.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use pinfold_agent::threads::{Place, Store, Summary};
use serde_json::json;

use crate::executor::launch_in;
use crate::report;

const PREVIEW_CHARS: usize = 60;

/// List the stored threads of this folder, newest first
#[derive(clap::Args)]
pub struct Args {
    /// List those of every folder
    #[arg(long)]
    all: bool,
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print a JSON object for each
    #[arg(long)]
    json: bool,
    /// List those of this folder
    #[arg(short = 'C', long, value_name = "FOLDER", conflicts_with = "all")]
    cd: Option<PathBuf>,
    /// List those that worked on another machine through this command, which is not run
    #[arg(long, value_name = "COMMAND", conflicts_with = "all")]
    executor: Option<String>,
}

pub fn run(args: Args) -> ExitCode {
    report::exit_code(list(&args))
}

fn list(args: &Args) -> Result<(), Box<dyn Error>> {
    let launch = launch_in(args.cd.clone(), args.executor.clone());
    let here = [match launch.executor {
        Some(_) => launch.place(&launch.settings()?),
        None => Place::new(None, &pinfold_config::working_folder(args.cd.as_deref())?),
    }];
    let store = Store::new(pinfold_policy::pinfold_home().as_deref())?;
    let threads = store.list((!args.all).then_some(&here))?;
    let count = threads.len();
    threads.take(args.limit).for_each(|thread| report::output(line(&thread, args) + "\n"));
    match count {
        0 if !args.all => report::error("this folder has no threads; --all lists every folder's"),
        _ if count > args.limit => report::error(format_args!("-n {count} lists them all")),
        _ => {}
    }
    Ok(())
}

fn line(thread: &Summary, args: &Args) -> String {
    let Summary { id, created, updated, model, forked_from, preview, .. } = thread;
    let folder = thread.folder.as_ref().map(ToString::to_string).unwrap_or_default();
    if args.json {
        return report::json_line(&json!({
            "id": id, "created": created, "updated": updated, "folder": folder, "model": model,
            "forked_from": forked_from, "preview": preview,
        }));
    }
    let folder = if args.all { format!("{folder}  ") } else { String::new() };
    format!("{id}  {:>11}  {folder}{preview:.PREVIEW_CHARS$}", thread.age())
}
