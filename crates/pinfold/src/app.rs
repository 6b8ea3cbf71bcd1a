//! `pinfold app`: the agent in a browser.

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use pinfold_config::Entry;
use pinfold_server::app::App;

use crate::executor::Target;
use crate::images::Images;
use crate::signals::Signals;
use crate::{report, servers};

/// Open the agent in your browser, at this workspace
#[derive(clap::Args)]
pub struct Args {
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    /// Listen on this port of 127.0.0.1, in place of any free one
    #[arg(long)]
    port: Option<u16>,
    /// Deny open questions once no page has been connected for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    patience: u32,
    #[command(flatten)]
    images: Images,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> ExitCode {
    servers::run(serve(args))
}

async fn serve(args: &Args) -> Result<(), Box<dyn Error + Send + Sync>> {
    let mut signals = Signals::catch()?;
    let launch = args.target.launch(Entry::Interactive);
    let app = App::bind(launch, args.images.read()?, args.port.unwrap_or(0)).await?;
    report::output(format_args!("{}\n", app.link()));
    let advice = match (!args.no_open).then(|| app.open_browser()) {
        Some(Ok(())) => "if your browser does not open, use this link".to_owned(),
        Some(Err(error)) => format!("cannot start a browser ({error}), so open this link yourself"),
        None => "open this link in a browser".to_owned(),
    };
    report::error(format_args!("{advice}. It works once. Ctrl-C stops the app"));
    app.serve(Duration::from_secs(args.patience.into()), signals.next()).await;
    Ok(())
}
