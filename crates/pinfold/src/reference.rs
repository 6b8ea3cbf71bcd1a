//! `pinfold completion` and `pinfold man-pages`: the command line, described to other programs.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, report, sandbox};

/// Print the script that completes pinfold's commands and flags in a shell
#[derive(clap::Args)]
pub struct Completion {
    /// The shell that will load the script
    shell: Shell,
}

/// Write a manual page for each command into a folder
#[derive(clap::Args)]
pub struct ManPages {
    /// Such as ~/.local/share/man/man1. It is made if it is missing
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

pub fn completion(Completion { shell }: Completion) -> ExitCode {
    // In memory first, since the generator panics when a reader goes away.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_line(), "pinfold", &mut script);
    report::output(String::from_utf8_lossy(&script));
    ExitCode::SUCCESS
}

pub fn man_pages(ManPages { folder }: ManPages) -> ExitCode {
    let written = std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(command_line(), &folder));
    if let Err(error) = written {
        report::error(format_args!("cannot write into {}: {error}", folder.display()));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn command_line() -> Command {
    Cli::command()
        .disable_help_subcommand(true)
        .mut_subcommand("sandbox", |command| command.subcommands(sandbox::subcommands()))
}
