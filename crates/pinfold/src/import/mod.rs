//! `pinfold import`: brings over a Codex CLI set-up, and says what it left.

mod files;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fmt};

use pinfold_config::ImportReport;

use crate::report;

const HOOKS: &str = "hooks.json";
/// What is never opened, and why.
const NEVER: [(&str, &str); 6] = [
    ("auth.json", "a login is never copied; run `pinfold login`, or set the provider's key"),
    (".credentials.json", "a login is never copied; name a token in `bearer_token_env_var`"),
    ("sessions", "pinfold cannot resume Codex CLI's threads"),
    ("history.jsonl", "it is Codex CLI's record of your prompts"),
    ("prompts", "pinfold has no custom prompts; make each one a skill"),
    (HOOKS, "pinfold runs no hooks; say what they forbid in a profile or in rules"),
];

/// Bring over Codex CLI's config, rules, instructions and skills. Nothing is overwritten
#[derive(clap::Args)]
pub struct Args {
    /// Codex CLI's home [default: $CODEX_HOME, or else ~/.codex]
    #[arg(long, value_name = "FOLDER")]
    from: Option<PathBuf>,
}

pub fn run(args: Args) -> ExitCode {
    match import(args) {
        Ok(summary) => {
            report::output(summary);
            ExitCode::SUCCESS
        }
        Err(error) => {
            report::error(error);
            ExitCode::FAILURE
        }
    }
}

fn import(Args { from }: Args) -> Result<Summary, Box<dyn Error>> {
    let by_variable = || env::var_os("CODEX_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    let from = from.or_else(by_variable).or_else(|| Some(env::home_dir()?.join(".codex")));
    let from = from.ok_or("there is no home folder; name Codex CLI's with --from")?;
    let from = std::path::absolute(pinfold_paths::local_path(&from)?)?;
    if !from.is_dir() {
        let from = from.display();
        return Err(format!("there is no folder {from}; name Codex CLI's home with --from").into());
    }
    let home = pinfold_policy::pinfold_home().ok_or("there is no home folder; set PINFOLD_HOME")?;
    if home.canonicalize().ok() == Some(from.canonicalize()?) {
        return Err("that is pinfold's own home; name Codex CLI's with --from".into());
    }
    let rules = files::RulesFiles::read(&from);
    let lost = rules.lost(&home).or_else(|| from.join(HOOKS).exists().then(|| HOOKS.to_owned()));
    let mut report = pinfold_config::import_settings(&from, &home, lost)?;
    files::bring(&from, &home, rules, &mut report);
    let present = NEVER.iter().filter(|(name, _)| from.join(name).exists());
    report.left.extend(present.map(|&(name, why)| (name.to_owned(), why.to_owned())));
    Ok(Summary { from, home, report })
}

struct Summary {
    from: PathBuf,
    home: PathBuf,
    report: ImportReport,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ImportReport { brought, unchanged, left } = &self.report;
        let [from, home] = [&self.from, &self.home].map(|path| Path::display(path));
        let line = |text: &str| text.replace('\n', " ");
        if brought.is_empty() {
            writeln!(f, "Nothing new to bring from {from}.")?;
        } else {
            writeln!(f, "Brought from {from} to {home}:")?;
            brought.iter().try_for_each(|what| writeln!(f, "  {}", line(what)))?;
        }
        if *unchanged > 0 {
            writeln!(f, "Here already: {unchanged}.")?;
        }
        if !left.is_empty() {
            writeln!(f, "\nLeft behind:")?;
        }
        left.iter().try_for_each(|(what, why)| writeln!(f, "  {}\n      {}", line(what), line(why)))
    }
}
