//! The commands that serve another program on stdio.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use pinfold_agent::Launch;
use pinfold_config::Entry;

use crate::executor::Target;
use crate::{login, report};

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

/// A signal is left to end the process, since the commands end with it however it ends.
fn serve(target: &Target, server: impl AsyncFnOnce(Launch) -> io::Result<()>) -> ExitCode {
    if io::stdin().is_terminal() {
        report::error("this command talks to a program on its stdin and stdout, not to a terminal");
        return ExitCode::from(2);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let served = runtime.and_then(|runtime| {
        let served = runtime.block_on(server(target.launch(Entry::Interactive)));
        runtime.shutdown_background();
        served
    });
    served
        .inspect_err(|error| report::error(error))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
