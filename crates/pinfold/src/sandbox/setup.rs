//! `pinfold sandbox setup` and `pinfold sandbox uninstall`.

use std::error::Error;

use clap::Parser;

#[derive(Parser)]
#[command(name = "pinfold sandbox")]
pub enum Command {
    /// On Windows, set the elevated sandbox up or refresh it. It asks for an administrator once
    Setup {
        /// Accept the sandbox's fixed limits without being asked
        #[arg(long)]
        accept_limits: bool,
        /// Let offline commands reach this loopback port. Without a flag, the stored port stays
        #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
        proxy_port: Option<u16>,
        /// Close the stored port
        #[arg(long, conflicts_with = "proxy_port")]
        no_proxy_port: bool,
        /// Make this loopback port one that --publish and --allow-host localhost:PORT can grant. Repeatable
        #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
        port: Vec<u16>,
    },
    /// On Windows, remove the sandbox's accounts, filters and entries in access lists
    Uninstall,
}

#[cfg(not(windows))]
pub fn run(command: Command) -> Result<(), Box<dyn Error>> {
    let name = if matches!(command, Command::Uninstall) { "uninstall" } else { "setup" };
    Err(format!(
        "`pinfold sandbox {name}` is for Windows. On {} the sandbox installs nothing. To run a \
         program of that name, write `pinfold sandbox -- {name}`.",
        pinfold_policy::Platform::NATIVE
    )
    .into())
}

#[cfg(windows)]
pub fn run(command: Command) -> Result<(), Box<dyn Error>> {
    use pinfold_sandbox::{Ports, ProxySetting};

    use crate::report;

    let Command::Setup { accept_limits, proxy_port, no_proxy_port, port } = command else {
        pinfold_sandbox::uninstall()?;
        report::output("The sandbox's accounts, filters and entries are gone.\n");
        return Ok(());
    };
    let proxy = match proxy_port.is_some() || no_proxy_port {
        true => ProxySetting::Reconcile(proxy_port),
        false => ProxySetting::Preserve,
    };
    pinfold_sandbox::set_up(&Ports { proxy, grantable: port }, |limits| {
        report::output(
            "Set-up adds two local accounts and their network filters. Its fixed limits:\n",
        );
        limits.iter().for_each(|limit| report::output(format_args!("  - {limit}\n")));
        if accept_limits { Ok(()) } else { ask_to_accept() }
    })?;
    report::output("The elevated sandbox is set up. `pinfold sandbox uninstall` removes it.\n");
    Ok(())
}

#[cfg(windows)]
fn ask_to_accept() -> std::io::Result<()> {
    use std::io::{self, IsTerminal};

    let mut answer = String::new();
    if io::stdin().is_terminal() {
        eprint!("Accept them? [y/N] ");
        io::stdin().read_line(&mut answer)?;
    }
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(io::Error::other(
            "the limits were not accepted, so nothing was changed. Answer y, or add --accept-limits",
        )),
    }
}
