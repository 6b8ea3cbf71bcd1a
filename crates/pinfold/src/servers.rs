//! The commands that serve another program on stdio.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use pinfold_agent::Launch;
use pinfold_config::Entry;

use crate::executor::Target;
use crate::{login, report, runtime};

/// Serve an editor, such as Zed, over the Agent Client Protocol on stdio
#[derive(clap::Args)]
pub struct Acp {
    /// Do as `pinfold login`, and serve nothing. An editor adds this to have a key entered
    #[arg(long)]
    login: bool,
    #[command(flatten)]
    target: Target,
}

pub fn acp(args: &Acp) -> ExitCode {
    if args.login {
        return login::login(login::LoginArgs::under(&args.target.flags));
    }
    serve(&args.target, pinfold_server::acp::serve)
}

/// Serve clients of Codex CLI's app-server, such as its Python SDK, on stdio
#[derive(clap::Args)]
pub struct AppServer {
    /// The only transport
    #[arg(long, value_name = "URL", value_parser = ["stdio://"])]
    listen: Option<String>,
    #[command(flatten)]
    target: Target,
}

pub fn app_server(args: &AppServer) -> ExitCode {
    serve(&args.target, pinfold_server::app_server::serve)
}

fn serve(target: &Target, server: impl AsyncFnOnce(Launch) -> io::Result<()>) -> ExitCode {
    let way_out = "Name it in that program's settings, as the command to start";
    refuse_terminal(way_out).unwrap_or_else(|| run(server(target.launch(Entry::Interactive))))
}

/// The exit code for a server that somebody has started by hand.
pub fn refuse_terminal(way_out: &str) -> Option<ExitCode> {
    let problem = "this command talks to a program on its stdin and stdout, not to a terminal";
    io::stdin().is_terminal().then(|| report::usage_error(format_args!("{problem}. {way_out}")))
}

/// Unless the server catches it, a signal is left to end the process, since the commands end with
/// it however it ends.
pub fn run<E: Display + From<io::Error>>(server: impl Future<Output = Result<(), E>>) -> ExitCode {
    report::exit_code(runtime::block_on(server).unwrap_or_else(|error| Err(error.into())))
}
