//! `pinfold mcp-server`: the sandboxed tools, for another agent.

use std::error::Error;
use std::process::ExitCode;

use pinfold_agent::{Machine, Toolbox};
use pinfold_config::{Entry, Settings};

use crate::executor::Target;
use crate::{report, servers};

/// Offer sandboxed commands and patches to another agent, as an MCP server on stdio
#[derive(clap::Args)]
#[command(after_help = "Its tools are exec_command, write_stdin and apply_patch. The default \
                        profile is :workspace. It needs no model, and asks for no approval.")]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(Args { target }: Args) -> ExitCode {
    if let Some(code) = servers::refuse_terminal("Add `pinfold mcp-server` to an agent's servers") {
        return code;
    }
    prepare(&target).map_or_else(report::usage_error, |it| servers::run(serve(it)))
}

fn prepare(target: &Target) -> Result<(Settings, Machine), Box<dyn Error>> {
    let launch = target.launch(Entry::Sandbox);
    let settings = launch.settings()?;
    settings.warnings.iter().for_each(report::warning);
    let machine = launch.machine(&settings)?;
    Ok((settings, machine))
}

async fn serve((settings, machine): (Settings, Machine)) -> Result<(), Box<dyn Error>> {
    let toolbox = Toolbox::open(settings, machine).await?;
    toolbox.notices().iter().for_each(report::error);
    Ok(pinfold_mcp::serve(&toolbox).await?)
}
