//! `pinfold exec`: one turn, for scripts and CI.

mod answer_file;
mod json;
mod plain;
mod prompt;
pub mod review;
mod run;

use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ColorChoice, Parser};
use pinfold_agent::threads::Store;
use pinfold_agent::{Event, Input, Job, Origin, Setup};
use serde_json::Value;

use crate::executor::Target;
use crate::images::Images;

const INTERRUPTED: &str = "the turn was interrupted";
const MAX_SCHEMA_MIB: u64 = 1;

/// Run one turn of the agent, for scripts and CI
#[derive(clap::Args)]
#[command(
    override_usage = "pinfold exec [OPTIONS] [PROMPT]\n       \
                      pinfold exec [OPTIONS] (resume | fork) (ID | --last) [PROMPT]\n       \
                      pinfold exec [OPTIONS] review [--base BRANCH | --commit COMMIT] [FOCUS]",
    after_help = "Progress goes to stderr, and the last message to stdout. It exits 0, 1 if the \
                  turn failed or was interrupted, and 2 on a usage or configuration error."
)]
pub struct Args {
    /// What to do. Piped input is added to it; without it, or with -, stdin is the prompt
    // Not a subcommand, so that options mean the same before and after `resume`.
    #[arg(value_name = "PROMPT")]
    words: Vec<String>,
    /// With resume or fork: this folder's most recent thread
    #[arg(long)]
    last: bool,
    /// With --last: the most recent thread of any folder
    #[arg(long, requires = "last")]
    all: bool,
    #[command(flatten)]
    images: Images,
    /// Make the last message follow the JSON Schema in this file
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    /// Run commands with no sandbox at all
    #[arg(long, conflicts_with = "permission_profile")]
    dangerously_bypass_approvals_and_sandbox: bool,
    /// Labels for OpenAI's own services, which the Codex SDK passes on. They mean nothing here.
    #[arg(long, alias = "cyber-access-program", hide = true)]
    thread_source: Vec<String>,
    /// Codex CLI's short forms of `-c`.
    #[arg(long, hide = true)]
    enable: Vec<String>,
    #[arg(long, hide = true)]
    disable: Vec<String>,
    #[arg(long, hide = true)]
    local_provider: Option<String>,
    #[command(flatten)]
    shared: Shared,
    #[command(flatten, next_help_heading = "With review")]
    change: review::Change,
}

/// The options that `exec` shares with `review`.
#[derive(clap::Args)]
struct Shared {
    /// Print events on stdout, as JSON Lines
    #[arg(long, alias = "experimental-json")]
    json: bool,
    /// Also write the last message to this file
    #[arg(short, long, value_name = "FILE")]
    output_last_message: Option<PathBuf>,
    /// Allow working outside a git repository
    #[arg(long)]
    skip_git_repo_check: bool,
    /// Keep no record of the thread
    #[arg(long)]
    ephemeral: bool,
    /// Whether to colour the progress
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    #[command(flatten)]
    target: Target,
}

/// Writes events for a reader. An error ends the turn.
trait Printer: Send {
    fn print(&mut self, event: &Event) -> io::Result<()>;
}

/// Parses a whole command line whose command is `exec`.
pub fn main(args: Vec<OsString>) -> ExitCode {
    #[derive(Parser)]
    #[command(name = "pinfold")]
    enum Only {
        Exec(Args),
    }
    let Only::Exec(args) = Only::parse_from(args);
    run(args)
}

pub fn run(args: Args) -> ExitCode {
    let Args { mut words, last, all, images, output_schema, change, mut shared, .. } = args;
    let config = &mut shared.target.flags.config;
    config.extend(args.enable.iter().map(|name| format!("features.{name}=true")));
    config.extend(args.disable.iter().map(|name| format!("features.{name}=false")));
    config.extend(args.local_provider.map(|name| format!("oss_provider={name}")));
    if args.dangerously_bypass_approvals_and_sandbox {
        shared.target.flags.sandbox = Some("danger-full-access".to_owned());
        shared.skip_git_repo_check = true;
    }
    run::one_turn(shared, |setup| {
        let is_review = !last && words.first().is_some_and(|word| word == "review");
        match is_review {
            true => _ = words.remove(0),
            false => setup.origin = take_origin(&mut words, last, all, setup)?,
        }
        if words.len() > 1 {
            return Err("there is more than one prompt. Put its words in quotes".into());
        }
        if is_review && output_schema.is_some() {
            return Err("a review takes no output schema".into());
        } else if is_review {
            return Ok(change.review(words.pop(), images.read()?));
        } else if change.is_named() {
            return Err("--uncommitted, --base and --commit go with `review`".into());
        }
        let output_schema = output_schema.as_deref().map(read_schema).transpose()?;
        let input = Input { images: images.read()?, text: prompt::read(words.pop())? };
        Ok(Job::Prompt { input, output_schema })
    })
}

/// Takes a leading `resume` or `fork`, and its id, from the words.
fn take_origin(
    words: &mut Vec<String>,
    last: bool,
    all: bool,
    setup: &Setup,
) -> Result<Origin, Box<dyn Error>> {
    let origin = match words.first().map(String::as_str) {
        Some("resume") if words.len() == 1 && !last => {
            return Err("say which thread to resume: its id, or --last".into());
        }
        Some("resume") => Origin::Resume,
        Some("fork") if words.len() > 1 || last => Origin::Fork,
        _ if last => return Err("--last goes with `resume` or `fork`".into()),
        _ => return Ok(Origin::New),
    };
    words.remove(0);
    if !last {
        return Ok(origin(words.remove(0)));
    }
    let store = Store::new(setup.choices.settings.home.as_deref())?;
    Ok(origin(store.last((!all).then_some(&setup.place))?))
}

fn read_schema(path: &Path) -> Result<Value, String> {
    let bad = |what: &dyn std::fmt::Display| format!("--output-schema {}: {what}", path.display());
    let (mut text, limit) = (String::new(), MAX_SCHEMA_MIB << 20);
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_string(&mut text));
    if read.map_err(|cause| bad(&cause))? as u64 > limit {
        return Err(bad(&format_args!("it is larger than the limit of {MAX_SCHEMA_MIB} MiB")));
    }
    let schema = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    schema.map(Value::Object).map_err(|cause| bad(&format_args!("not a JSON object: {cause}")))
}
