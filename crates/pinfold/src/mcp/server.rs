//! `pinfold mcp-server`: the sandboxed tools, for another agent.

use std::error::Error;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use pinfold_agent::{Machine, Toolbox};
use pinfold_config::{Entry, Settings};

use crate::executor::Target;
use crate::report;

/// Offer sandboxed commands and patches to another agent, as an MCP server on stdio
#[derive(clap::Args)]
#[command(after_help = "Its tools are exec_command, write_stdin and apply_patch. The default \
                        profile is :workspace. It needs no model, and asks for no approval.")]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(Args { target }: Args) -> ExitCode {
    let served = match prepare(&target) {
        Ok((settings, machine)) => serve(settings, machine).map_err(|error| (error, 1)),
        Err(error) => Err((error, 2)),
    };
    let Err((error, code)) = served else { return ExitCode::SUCCESS };
    report::error(error);
    ExitCode::from(code)
}

fn prepare(target: &Target) -> Result<(Settings, Machine), Box<dyn Error>> {
    if io::stdin().is_terminal() {
        return Err(
            "mcp-server talks to an agent, not to a terminal. Add `pinfold mcp-server` to \
                    that agent's MCP servers"
                .into(),
        );
    }
    let launch = target.launch(Entry::Sandbox);
    let settings = launch.settings()?;
    settings.warnings.iter().for_each(report::warning);
    let machine = launch.machine(&settings)?;
    Ok((settings, machine))
}

/// A signal is left to end the process, since the commands end with it however it ends.
fn serve(settings: Settings, machine: Machine) -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let toolbox = Toolbox::open(settings, machine).await?;
        toolbox.notices().iter().for_each(report::error);
        Ok(pinfold_mcp::serve(&toolbox).await?)
    })
}
