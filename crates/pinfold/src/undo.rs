//! `pinfold undo`, `redo` and `diff`.

use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use pinfold_config::{Entry, printable_lines};
use pinfold_executor::Executor;
use pinfold_policy::Profile;
use pinfold_undo::{Direction, MAX_LISTED, Part, Uncovered, name_from};

use crate::executor::Target;
use crate::report::{self, exit_code};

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
        let has_colour = report::wants_colour();
        let lines = diff.unified().into_iter().map(|(part, line)| match colour(part) {
            // A program gets the files' own bytes.
            _ if !is_terminal => line + "\n",
            Some(code) if has_colour => format!("\x1b[{code}m{}\x1b[m\n", printable_lines(&line)),
            _ => printable_lines(&line) + "\n",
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
    settings.warnings.iter().for_each(report::warning);
    let (reached, settings) = launch.machine(&settings)?.start(settings)?;
    reached.notices.iter().for_each(report::warning);
    Ok((reached.executor, settings.profile))
}
