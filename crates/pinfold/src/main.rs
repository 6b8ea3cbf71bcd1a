//! Dispatches by the name that pinfold was called by, and then by its command.

mod app;
mod apply_patch;
mod doctor;
mod exec;
mod exec_server;
mod executor;
mod images;
mod import;
mod interactive;
mod login;
mod mcp;
mod reference;
mod report;
mod rules;
mod runtime;
mod sandbox;
mod servers;
mod signals;
#[cfg(static_glibc)]
mod static_glibc;
mod threads;
mod trust;
mod undo;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use pinfold_undo::Direction;

/// musl's own allocator slows a snapshot down, and costs start-up more pages. This one, unlike
/// mimalloc, runs nothing before `main`.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

/// A coding agent for the terminal, with a sandbox that never fails open
#[derive(Parser)]
#[command(
    name = "pinfold",
    version,
    override_usage = "pinfold [OPTIONS] [PROMPT]\n       \
                      pinfold [OPTIONS] (resume | fork) [ID | --last] [PROMPT]\n       \
                      pinfold COMMAND ..."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    interactive: interactive::Args,
}

// `--help` keeps this order: daily work, threads, housekeeping, and then servers.
#[derive(Subcommand)]
enum Command {
    Exec(Box<exec::Args>),
    Review(Box<exec::review::Args>),
    App(Box<app::Args>),
    /// Run any command inside the sandbox
    Sandbox(Box<sandbox::Args>),
    Doctor(Box<doctor::Args>),
    Threads(threads::Args),
    /// Show what the last turn changed in this folder, as a unified diff
    Diff(Box<executor::Target>),
    /// Reverse the last turn's changes to this folder; again for the turn before
    Undo(Box<executor::Target>),
    /// Bring back the changes that the last undo reversed
    Redo(Box<executor::Target>),
    Login(login::LoginArgs),
    Logout(login::LogoutArgs),
    Trust(trust::Args),
    Rules(rules::Args),
    Mcp(Box<mcp::Args>),
    Import(import::Args),
    Completion(reference::Completion),
    ManPages(reference::ManPages),
    Acp(Box<servers::Acp>),
    AppServer(Box<servers::AppServer>),
    McpServer(Box<mcp::server::Args>),
    ExecServer(exec_server::Args),
}

fn main() -> ExitCode {
    #[cfg(static_glibc)]
    static_glibc::use_built_in_name_services();

    let mut args: Vec<OsString> = std::env::args_os().collect();
    let name = args.first().and_then(|path| Path::new(path).file_stem()).and_then(OsStr::to_str);
    match name {
        Some("apply_patch" | "applypatch") => return apply_patch::main(args.split_off(1)),
        Some("pinfold-linux-sandbox") => return sandbox::main(args.split_off(1)),
        _ => {}
    }

    let first = args.get(1).map_or(OsStr::new(""), OsString::as_os_str);
    if let Some(code) = pinfold_sandbox::internal_main(first) {
        return code;
    }
    match first.to_str() {
        Some(pinfold_executor::HELPER_ARGUMENT) => pinfold_executor::helper_main(),
        Some(pinfold_proxy::CONNECT_ARGUMENT) => pinfold_proxy::connect_main(&args[2..]),
        Some(pinfold_tui::HEIR_ARGUMENT) => pinfold_tui::heir_main(&args[2..]),
        Some(pinfold_mcp::TETHER_ARGUMENT) => mcp::launcher::tether(&args[2..]),
        Some(pinfold_mcp::CONFINED_ARGUMENT) => mcp::launcher::confine(args.split_off(2)),
        Some("--pinfold-run-as-apply-patch") => apply_patch::main(args.split_off(2)),
        // Apart from the rest, so that they start without building the other commands' parsers.
        Some("sandbox") => sandbox::main(args.split_off(2)),
        Some("exec") => exec::main(args),
        _ => match Cli::parse_from(with_command_first(args)) {
            Cli { command: Some(command), .. } => run(command),
            Cli { interactive, .. } => interactive::run(interactive),
        },
    }
}

/// Options that stand before a command are that command's, as they are in Codex CLI.
fn with_command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    if args.get(1).is_some_and(|first| first.as_encoded_bytes().starts_with(b"-"))
        && let Ok(matches) = Cli::command().ignore_errors(true).try_get_matches_from(&args)
        && let Some(name) = matches.subcommand_name()
        && let Some(place) = args[1..].iter().position(|word| word == name)
    {
        args[1..=place + 1].rotate_right(1);
    }
    args
}

fn run(command: Command) -> ExitCode {
    match command {
        Command::Acp(args) => servers::acp(&args),
        Command::App(args) => app::run(&args),
        Command::AppServer(args) => servers::app_server(&args),
        Command::Completion(args) => reference::completion(args),
        Command::Diff(target) => undo::diff(&target),
        Command::Doctor(args) => doctor::run(&args),
        Command::Exec(args) => exec::run(*args),
        Command::ExecServer(args) => exec_server::run(args),
        Command::Import(args) => import::run(args),
        Command::Redo(target) => undo::restore(&target, Direction::Redo),
        Command::Login(args) => login::login(args),
        Command::Logout(args) => login::logout(&args),
        Command::ManPages(args) => reference::man_pages(args),
        Command::Mcp(args) => mcp::run(*args),
        Command::McpServer(args) => mcp::server::run(*args),
        Command::Review(args) => exec::review::run(*args),
        Command::Rules(args) => rules::run(args),
        Command::Sandbox(args) => sandbox::run(*args),
        Command::Threads(args) => threads::run(args),
        Command::Trust(args) => trust::run(args),
        Command::Undo(target) => undo::restore(&target, Direction::Undo),
    }
}
