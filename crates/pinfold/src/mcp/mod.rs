//! `pinfold mcp`: the MCP servers in the config. `server` is pinfold as one.

pub mod launcher;
pub mod server;
mod show;

use std::error::Error;
use std::process::ExitCode;

use pinfold_config::{ConfigFile, Entry, Flags, McpSettings, ServerKey};

use crate::report;

/// List, add and remove the MCP servers whose tools the agent can use
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the servers that a thread in this folder would have
    List(View),
    /// Show one server's settings
    Get {
        /// The server's name
        name: String,
        #[command(flatten)]
        view: View,
    },
    /// Add a server to your config.toml
    #[command(override_usage = "pinfold mcp add [OPTIONS] <NAME> (--url <URL> | -- <COMMAND>...)")]
    Add(Addition),
    /// Remove a server from your config.toml
    Remove {
        /// The server's name
        name: String,
    },
}

#[derive(clap::Args)]
struct View {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Set a config key; the value is TOML, or else plain text
    #[arg(short, long, value_name = "KEY=VALUE")]
    config: Vec<String>,
    /// Apply the settings under [profiles.NAME]
    #[arg(short, long, value_name = "NAME")]
    profile: Option<String>,
}

#[derive(clap::Args)]
struct Addition {
    /// What to call the server; its tools' names begin with it
    name: String,
    /// The program of a stdio server, and its arguments
    #[arg(trailing_var_arg = true, required_unless_present = "url", conflicts_with = "url")]
    command: Vec<String>,
    /// Set a variable for the program, or with NAME alone pass on your own
    #[arg(long, value_name = "NAME[=VALUE]", conflicts_with = "url")]
    env: Vec<String>,
    /// Run the program in the sandbox, under this profile
    #[arg(short = 'P', long, value_name = "NAME", conflicts_with = "url")]
    permission_profile: Option<String>,
    /// The address of a streamable HTTP server
    #[arg(long)]
    url: Option<String>,
    /// The variable that holds its token
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    bearer_token_env_var: Option<String>,
}

type Printed = Result<String, Box<dyn Error>>;

pub fn run(Args { action }: Args) -> ExitCode {
    let printed = match action {
        Action::List(view) => view.read().map(|all| show::list(&all, view.json)),
        Action::Get { name, view } => view.read().and_then(|all| get(&all, &name, view.json)),
        Action::Add(addition) => add(&addition),
        Action::Remove { name } => remove(&name),
    };
    report::exit_code(printed.map(|text| report::output(text + "\n")))
}

impl View {
    fn read(&self) -> Result<McpSettings, Box<dyn Error>> {
        let (config, profile) = (self.config.clone(), self.profile.clone());
        let flags = Flags { config, profile, ..Flags::default() };
        let settings = pinfold_config::load(&flags, Entry::Interactive)?;
        settings.warnings.iter().for_each(report::warning);
        Ok(settings.mcp)
    }
}

fn get(all: &McpSettings, name: &str, json: bool) -> Printed {
    let missing = || format!("there is no MCP server `{name}`; `pinfold mcp list` shows them all");
    Ok(show::one(name, all.servers.get(name).ok_or_else(missing)?, json))
}

fn add(addition: &Addition) -> Printed {
    let Addition { name, command, env, permission_profile, url, bearer_token_env_var } = addition;
    let pair = |setting: &String| setting.split_once('=').map(|(a, b)| (a.into(), b.into()));
    let set: Vec<_> = env.iter().filter_map(pair).collect();
    let passed_on: Vec<_> = env.iter().filter(|it| !it.contains('=')).cloned().collect();
    let mut file = open()?;
    if permission_profile.is_some() {
        // A name that no profile has would stop every other command from reading the config.
        let flags = Flags { permission_profile: permission_profile.clone(), ..Flags::default() };
        let home = pinfold_policy::pinfold_home();
        pinfold_config::load_without_project(&flags, Entry::Sandbox, home.as_deref())?;
    }
    let keys = [
        ("command", ServerKey::Text(command.first())),
        ("args", ServerKey::List(command.get(1..).unwrap_or_default())),
        ("env", ServerKey::Table(&set)),
        ("env_vars", ServerKey::List(&passed_on)),
        ("permissions", ServerKey::Text(permission_profile.as_ref())),
        ("url", ServerKey::Text(url.as_ref())),
        ("bearer_token_env_var", ServerKey::Text(bearer_token_env_var.as_ref())),
    ];
    file.add_server(name, &keys)?;
    file.save()?;
    let caution = match url.is_none() && permission_profile.is_none() {
        true => " It runs outside the sandbox unless you give it `permissions`.",
        false => "",
    };
    Ok(format!("Added `{name}` to {}.{caution}", file.path().display()))
}

fn remove(name: &str) -> Printed {
    let mut file = open()?;
    file.remove_server(name)?;
    file.save()?;
    Ok(format!("Removed `{name}` from {}.", file.path().display()))
}

fn open() -> Result<ConfigFile, Box<dyn Error>> {
    let home = pinfold_policy::pinfold_home().ok_or("pinfold has no home; set PINFOLD_HOME")?;
    Ok(ConfigFile::open(&home)?)
}
