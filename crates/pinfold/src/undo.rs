//! `pinfold undo`, `redo` and `diff`.

use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use pinfold_config::Entry;
use pinfold_executor::Executor;
use pinfold_policy::Profile;
use pinfold_undo::{Direction, MAX_LISTED, Part, Uncovered, name_from};

use crate::executor::Target;
use crate::report;

const WHERE_TURNS_ARE: &str = "turns belong to the folder that the agent worked in, which -C names";

/// Fails if there was no turn, and not merely because a file was left alone.
pub fn restore(target: &Target, direction: Direction) -> ExitCode {
    exit_code(connect(target).and_then(|(executor, profile)| {
        let report = executor.restore(&profile, direction)?;
        let report =
            report.ok_or(format!("there is no turn to {direction} here; {WHERE_TURNS_ARE}"))?;
        report::output(format_args!("{report:.MAX_LISTED$}\n"));
        Ok(())
    }))
}

pub fn diff(target: &Target) -> ExitCode {
    exit_code(connect(target).and_then(|(executor, profile)| {
        let Some(diff) = executor.diff(&profile)? else {
            report::error(format_args!("there are no changes to show here; {WHERE_TURNS_ARE}"));
            return Ok(());
        };
        let is_terminal = io::stdout().is_terminal();
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").map_or(cfg!(unix), |name| name != "dumb");
        let lines = diff.unified().into_iter().map(|(part, line)| match colour(part) {
            // A program gets the files' own bytes.
            _ if !is_terminal => line + "\n",
            Some(code) if has_colour => format!("\x1b[{code}m{}\x1b[m\n", report::printable(&line)),
            _ => report::printable(&line) + "\n",
        });
        let written = io::stdout().write_all(lines.collect::<String>().as_bytes());
        for Uncovered { path, why } in &diff.uncovered.items {
            report::error(format_args!("not covered: {}: {why}", name_from(&diff.base, path)));
        }
        match written {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write the diff: {cause}").into())
            }
            _ => Ok(()),
        }
    }))
}

fn colour(part: Part) -> Option<u8> {
    match part {
        Part::Header => Some(1),
        Part::Removed => Some(31),
        Part::Added => Some(32),
        Part::Remark => Some(33),
        Part::Range => Some(36),
        Part::Context => None,
    }
}

fn connect(target: &Target) -> Result<(Arc<dyn Executor>, Profile), Box<dyn Error>> {
    // As for `pinfold sandbox`, the default profile writes the workspace.
    let launch = target.launch(Entry::Sandbox);
    let settings = launch.settings()?;
    let (executor, warnings) = launch.machine(&settings)?.start()?;
    settings.warnings.iter().chain(&warnings).for_each(report::warning);
    Ok((executor, settings.profile))
}

fn exit_code(result: Result<(), Box<dyn Error>>) -> ExitCode {
    result.map_err(report::error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
