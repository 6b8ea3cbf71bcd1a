//! `pinfold rules`: shows what the rules make of a command, and the remembered approvals.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pinfold_agent::{Launch, far_memory};
use pinfold_config::{Project, working_folder};
use pinfold_policy::quoted;
use pinfold_rules::{Approval, Decision, Memory, Pattern, Record, Rules, cover};
use pinfold_shell::Dialect;

use crate::executor::launch_in;
use crate::report;

type Outcome = Result<ExitCode, Box<dyn Error>>;

/// Check a command against the rules, and list or forget remembered approvals
#[derive(clap::Args)]
pub struct Args {
    /// Use the project in this folder instead of the current one
    #[arg(short = 'C', long, value_name = "FOLDER", global = true)]
    cd: Option<PathBuf>,
    /// Use the project on the machine that this command reaches
    #[arg(long, value_name = "COMMAND", global = true)]
    executor: Option<String>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the decision for a command, and why; exits 1 if it is forbidden
    Check {
        /// The shell whose language the command is in, if not that machine's usual one
        #[arg(long, value_name = "NAME")]
        shell: Option<String>,
        /// A program and its arguments, or one whole command line in quotes
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        command: Vec<String>,
    },
    /// List the rules, and what you have allowed for good in this project
    List {
        /// List the approvals of every project
        #[arg(long)]
        all: bool,
    },
    /// Forget remembered approvals
    Forget {
        /// An ID from `pinfold rules list`
        #[arg(required_unless_present = "all", conflicts_with = "all", value_name = "ID")]
        ids: Vec<String>,
        /// Forget all of this project's
        #[arg(long)]
        all: bool,
    },
}

pub fn run(args: Args) -> ExitCode {
    act(args).unwrap_or_else(|error| {
        report::error(error);
        ExitCode::from(2)
    })
}

/// A project, on this machine or another.
struct Site {
    /// Forgetting works even if they cannot be read.
    projects: Result<Vec<Project>, pinfold_config::Error>,
    memory: Memory,
    shell: String,
}

impl Site {
    fn find(launch: &Launch, home: &Path) -> Result<Self, Box<dyn Error>> {
        if launch.executor.is_none() {
            let workspace = working_folder(launch.flags.cd.as_deref())?;
            let shell = if cfg!(windows) { "pwsh" } else { "sh" }.to_owned();
            let memory = Memory::local(home, &workspace);
            return Ok(Self { projects: Project::find(&workspace, Some(home)), memory, shell });
        }
        let settings = launch.settings()?;
        let place = launch.place(&settings);
        let (reached, settings) = launch.machine(&settings)?.start(settings)?;
        let far = reached.executor.describe(&settings.profile)?;
        let projects = Ok(reached.far_projects.as_deref().unwrap_or_default().to_vec());
        Ok(Self { projects, memory: far_memory(home, &far.workspace, &place), shell: far.shell })
    }
}

fn act(Args { cd, executor, action }: Args) -> Outcome {
    let home = pinfold_policy::pinfold_home().ok_or("there is no home folder; set PINFOLD_HOME")?;
    let Site { projects, memory, shell: usual_shell } =
        Site::find(&launch_in(cd, executor), &home)?;
    let rules = || -> Result<Rules, Box<dyn Error>> {
        let rules = Rules::of_projects(Some(&home), &projects?)?;
        rules.warnings.iter().for_each(report::warning);
        Ok(rules)
    };
    match action {
        Action::Check { shell, command } => {
            let dialect = Dialect::of(&shell.unwrap_or(usual_shell));
            return Ok(check(&rules()?, &memory.read()?, dialect, &line(&command)));
        }
        Action::List { all: false } => list(&rules()?, &[memory.read()?]),
        Action::List { all: true } => list(&rules()?, &Memory::all(&home)?),
        Action::Forget { all: true, .. } => {
            memory.forget_all()?;
            report::output("Forgot this project's approvals.\n");
        }
        Action::Forget { ids, .. } => forget(&home, &ids)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn line(command: &[String]) -> String {
    match command {
        [line] => line.clone(),
        words => words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
    }
}

fn check(rules: &Rules, record: &Record, dialect: Dialect, line: &str) -> ExitCode {
    if let Some(objection) = rules.objection(dialect, line) {
        report::output(format_args!("{}: {objection}\n", objection.decision));
        return ExitCode::from(u8::from(objection.decision == Decision::Forbidden));
    }
    let written = rules.allowing().map(|rule| (rule.pattern.clone(), rule.to_string()));
    let remembered = record.approvals.iter().filter_map(|approval| match approval {
        Approval::Run(words) | Approval::Unsandboxed(words) => Some((
            Pattern::of(words),
            format!("your approval {} of {approval}", record.id(approval)),
        )),
        Approval::Grant(_) => None,
    });
    let (patterns, sources): (Vec<_>, Vec<_>) = written.chain(remembered).unzip();
    match cover(&patterns.iter().collect::<Vec<_>>(), dialect, line) {
        Ok(mut found) => {
            found.patterns.dedup();
            let used: Vec<_> = found.patterns.iter().map(|at| sources[*at].as_str()).collect();
            report::output(format_args!("allow: it is covered by {}\n", used.join(", and by ")));
        }
        Err(why) => report::output(format_args!(
            "no decision: {why}. The sandbox and the approval policy decide.\n"
        )),
    }
    ExitCode::SUCCESS
}

fn list(rules: &Rules, records: &[Record]) {
    report::output(if rules.rules.is_empty() { "No rules.\n" } else { "Rules:\n" });
    for rule in &rules.rules {
        report::output(format_args!(
            "  {:<9}  {}  ({})\n",
            rule.decision, rule.pattern, rule.place
        ));
    }
    let kept: Vec<_> = records.iter().filter(|record| !record.approvals.is_empty()).collect();
    if kept.is_empty() {
        report::output("No remembered approvals.\n");
    }
    for record in kept {
        report::output(format_args!("Always allowed in {}:\n", record.project));
        for approval in &record.approvals {
            report::output(format_args!("  {}  {approval}\n", record.id(approval)));
        }
    }
}

/// Forgets none unless every ID is known.
fn forget(home: &Path, ids: &[String]) -> Result<(), Box<dyn Error>> {
    let records = Memory::all(home)?;
    let find = |id: &String| {
        let mut all = records.iter().flat_map(|it| it.approvals.iter().map(move |one| (it, one)));
        let found = all.find(|(record, approval)| record.id(approval).eq_ignore_ascii_case(id));
        found.ok_or_else(|| format!("no approval has the ID {id}; see `pinfold rules list --all`"))
    };
    for (record, approval) in ids.iter().map(find).collect::<Result<Vec<_>, _>>()? {
        Memory::new(home, record.project.clone()).forget(approval)?;
        report::output(format_args!("Forgot {approval} in {}.\n", record.project));
    }
    Ok(())
}
