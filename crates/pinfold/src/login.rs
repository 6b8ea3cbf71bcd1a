//! `pinfold login` and `logout`: keep a provider's key, so that no variable has to.

use std::error::Error;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pinfold_config::login::{self, Account, MAX_KEY_BYTES, issuer};
use pinfold_config::{Entry, Flags, ModelSettings};

use crate::report;

/// Store a provider's API key, from a hidden prompt or from stdin
#[derive(clap::Args, Default)]
pub struct LoginArgs {
    #[command(subcommand)]
    status: Option<Status>,
    /// openai, anthropic, openrouter, gemini, or one from the config
    provider: Option<String>,
    /// Read the key from stdin, as happens anyway when that is not a terminal
    #[arg(long)]
    with_api_key: bool,
    #[arg(long, hide = true, num_args = 0..=1)]
    api_key: Option<Option<String>>,
    /// Set a config key; the value is TOML, or else plain text
    #[arg(short, long, value_name = "KEY=VALUE", global = true)]
    config: Vec<String>,
    /// Apply the settings under [profiles.NAME]
    #[arg(short, long, value_name = "NAME", global = true)]
    profile: Option<String>,
}

impl LoginArgs {
    /// For the provider that another command's flags choose, if they choose one.
    pub fn under(flags: &Flags) -> Self {
        Self { config: flags.config.clone(), profile: flags.profile.clone(), ..Self::default() }
    }
}

#[derive(clap::Subcommand)]
enum Status {
    /// Show the stored keys, and the provider that a turn would use
    Status,
}

/// Forget stored API keys
#[derive(clap::Args)]
pub struct LogoutArgs {
    /// Only this provider's
    provider: Option<String>,
}

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub fn login(args: LoginArgs) -> ExitCode {
    finish(|home| {
        let (config, profile) = (args.config.clone(), args.profile.clone());
        let flags = Flags { config, profile, ..Flags::default() };
        let model = pinfold_config::load(&flags, Entry::Exec)?.model;
        if args.status.is_some() { status(home, &model) } else { store(home, &model, &args) }
    })
}

pub fn logout(args: &LogoutArgs) -> ExitCode {
    finish(|home| {
        let removed = match &args.provider {
            Some(id) => login::remove(home, id)?.into(),
            None => login::remove_all(home)?,
        };
        report::output(match removed {
            0 => "No such key was stored.\n".to_owned(),
            1 => "Forgot the key.\n".to_owned(),
            _ => format!("Forgot {removed} keys.\n"),
        });
        Ok(())
    })
}

fn finish(work: impl FnOnce(&Path) -> Outcome) -> ExitCode {
    let home: Outcome<PathBuf> =
        pinfold_policy::pinfold_home().ok_or("there is no home folder; set PINFOLD_HOME".into());
    home.and_then(|home| work(&home)).map_or_else(
        |error| {
            report::error(error);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn store(home: &Path, model: &ModelSettings, args: &LoginArgs) -> Outcome {
    if args.api_key.is_some() || args.provider.as_deref().and_then(issuer).is_some() {
        return Err("a key on the command line shows in the list of processes. Run `pinfold \
                    login` and paste it at the prompt, or pipe it in"
            .into());
    }
    let named = model.account(args.provider.as_deref())?;
    let key = read_key(named.as_ref())?;
    let account = match named {
        Some(account) => Some(account),
        None => model.account(issuer(&key))?,
    };
    let account = account.ok_or(
        "nothing was stored, since the key does not show whose it is. Name the provider, as in \
         `pinfold login openai`",
    )?;
    let stored = account.store(home, &key)?;
    let (name, address) = (&account.name, account.address());
    report::output(format_args!(
        "The key for {name} is in {stored}.\nIt goes only to {address}.\n"
    ));
    match model.provider() {
        Ok((provider, _)) if provider.id != account.id => report::output(format_args!(
            "pinfold still takes {}. To change that, set model_provider = {:?} in the config.\n",
            provider.name, account.id
        )),
        Ok((provider, _)) => provider.key_variable.iter().for_each(|variable| {
            report::warning(format_args!("{variable} is set, and is used in its place"));
        }),
        Err(_) => {}
    }
    Ok(())
}

fn read_key(account: Option<&Account>) -> Outcome<String> {
    let unreadable = |cause| format!("cannot read the key: {cause}");
    if io::stdin().is_terminal() {
        let whose = account.map_or("OpenAI, Anthropic, OpenRouter or Gemini", |a| &a.name);
        let typed = rpassword::prompt_password(format!("API key for {whose} (not shown): "));
        return Ok(typed.map_err(unreadable)?);
    }
    let mut bytes = Vec::new();
    io::stdin().take(2 * MAX_KEY_BYTES as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.trim_ascii().is_empty() {
        return Err("stdin holds no key. Pipe one in, or run `pinfold login` at a terminal".into());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn status(home: &Path, model: &ModelSettings) -> Outcome {
    for login in login::list(home)? {
        let place = if login.is_in_keyring() { "the system keyring" } else { "a private file" };
        let (id, address) = (&login.provider, login.address());
        report::output(format_args!("Stored: {id}, for {address}, in {place}\n"));
    }
    let (provider, name) = model.provider()?;
    let key = match (&provider.key_variable, &provider.api_key) {
        (Some(variable), _) => format!("the key in {variable}"),
        (None, Some(_)) => "its stored key".to_owned(),
        (None, None) => "no key".to_owned(),
    };
    report::output(format_args!("Using {name} at {}, with {key}\n", provider.name));
    Ok(())
}
