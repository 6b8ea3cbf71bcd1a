//! The user's standing answers: rules files, and the approvals remembered for a project.
//!
//! `language` reads a rules file, `judge` holds a command line against the rules, and `remembered`
//! keeps what the user has allowed for good. Rules see only a line's own words, so they are no
//! wall: a script can do what a rule forbids, within the sandbox.

mod judge;
mod language;
mod remembered;
mod rule;

use std::path::Path;

use pinfold_config::{Project, RulesFile};

pub use judge::{Cover, Objection, Typing, cover, prefix_to_offer, program_name};
pub use remembered::{Approval, Memory, Record};
pub use rule::{Decision, Pattern, Rule};

/// Why rules cannot be read or kept, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    pub rules: Vec<Rule>,
    /// Lines for the user about what was left out.
    pub warnings: Vec<String>,
}

impl Rules {
    /// Reads the rules in pinfold's `home`, and those of the project around `workspace`.
    pub fn load(home: Option<&Path>, workspace: Option<&Path>) -> Result<Self, Error> {
        let projects = workspace.map_or(Ok(Vec::new()), |folder| Project::find(folder, home));
        Self::of_projects(home, &projects.map_err(|it| Error(it.to_string()))?)
    }

    /// The same, for projects that have been found, perhaps on another machine.
    pub fn of_projects(home: Option<&Path>, projects: &[Project]) -> Result<Self, Error> {
        let files = pinfold_config::rules_files(home, projects);
        let (mut all, mut work) = (Self::default(), 0);
        for RulesFile { path, bytes, lacks_trust } in files.map_err(|it| Error(it.to_string()))? {
            let name = path.display().to_string();
            let Self { mut rules, warnings } = language::read(&name, &bytes, &mut work)?;
            if let Some(advice) = lacks_trust
                && rules.extract_if(.., |rule| rule.decision == Decision::Allow).count() > 0
            {
                let name = pinfold_config::printable(name);
                all.warnings.push(format!(
                    "{name} is not trusted, so pinfold left out its `allow` rules. {advice}"
                ));
            }
            all.rules.extend(rules);
            all.warnings.extend(warnings);
        }
        Ok(all)
    }

    /// Reads one file, which messages call `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        language::read(name, bytes, &mut 0)
    }

    /// The rules that answer yes.
    pub fn allowing(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.decision == Decision::Allow)
    }
}
