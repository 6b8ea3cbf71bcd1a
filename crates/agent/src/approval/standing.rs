//! What holds before the first question: the rules files, and what the project remembers.

use std::path::Path;

use pinfold_config::{Project, Settings};
use pinfold_executor::Executor;
use pinfold_paths::PathUri;
use pinfold_policy::{Grant, Profile, Review};
use pinfold_rules::{Approval, Decision, Memory, Rules};

use super::grants::{listed, widened};
use crate::StartError;
use crate::threads::Place;

pub(crate) struct Standing {
    pub(super) rules: Rules,
    pub(super) memory: Option<Memory>,
    pub(super) prefixes: Vec<Approval>,
}

impl Standing {
    /// Blocks.
    pub fn load(settings: &Settings, far_projects: Option<&[Project]>) -> Result<Self, StartError> {
        let (home, workspace) = (settings.home.as_deref(), settings.workspace.as_path());
        let rules = match far_projects {
            Some(projects) => Rules::of_projects(home, projects),
            None => Rules::load(home, Some(workspace)),
        };
        let rules = rules.map_err(|error| StartError::Usage(error.to_string()))?;
        let memory = home.filter(|_| far_projects.is_none()).map(|it| Memory::local(it, workspace));
        Ok(Self { rules, memory, prefixes: Vec::new() })
    }

    /// For another agent's calls, to which the user's yeses do not extend.
    pub fn only_objections(mut self) -> Self {
        self.rules.rules.retain(|rule| rule.decision != Decision::Allow);
        self
    }

    /// Blocks. The profile to start with, and what the user should know about it.
    pub fn recall(
        &mut self,
        settings: &Settings,
        place: &Place,
        executor: &dyn Executor,
    ) -> (Profile, Vec<String>) {
        let profile = settings.profile.clone();
        if let (None, Some(home)) = (&self.memory, &settings.home) {
            let far = executor.describe(&profile).ok();
            self.memory = far.map(|far| far_memory(home, &far.workspace, place));
        }
        let recalled = recall(self.memory.as_ref(), executor, profile);
        self.prefixes = recalled.prefixes;
        (recalled.profile, [self.rules.warnings.clone(), recalled.notices].concat())
    }
}

/// Where the approvals for a workspace on another machine are kept, in pinfold's `home` here.
pub fn far_memory(home: &Path, workspace: &PathUri, place: &Place) -> Memory {
    Memory::new(home, format!("{workspace} through the executor {}", place.id()))
}

/// A profile with what the project remembers.
pub(super) struct Recalled {
    pub profile: Profile,
    pub prefixes: Vec<Approval>,
    pub notices: Vec<String>,
}

/// Adds the remembered grants that still mean what they did. None of them can stop a thread.
pub(super) fn recall(
    memory: Option<&Memory>,
    executor: &dyn Executor,
    mut profile: Profile,
) -> Recalled {
    let (mut grants, mut prefixes, mut notices) = (Vec::new(), Vec::new(), Vec::new());
    let record = memory.map(Memory::read).transpose().unwrap_or_else(|error| {
        notices.push(format!("Remembered approvals are left out: {error}"));
        None
    });
    for approval in record.into_iter().flat_map(|record| record.approvals) {
        match approval {
            Approval::Grant(_) if profile.is_read_only() => {}
            Approval::Grant(grant) => grants.push(grant),
            prefix => prefixes.push(prefix),
        }
    }
    match with_remembered(grants, executor, &profile, &mut notices) {
        Ok(wider) => profile = wider,
        Err(error) => notices.push(format!("Remembered grants are left out: {error}")),
    }
    Recalled { profile, prefixes, notices }
}

fn with_remembered(
    remembered: Vec<Grant>,
    executor: &dyn Executor,
    profile: &Profile,
    notices: &mut Vec<String>,
) -> pinfold_executor::Result<Profile> {
    if remembered.is_empty() {
        return Ok(profile.clone());
    }
    let mut kept = Vec::new();
    for (review, wanted) in executor.review(profile, &remembered)?.into_iter().zip(remembered) {
        let why = match review {
            // What the user has removed must not come back, least of all a file as a folder.
            Review::Held | Review::Offer { makes_folder: true, .. } => continue,
            Review::Offer { grant, .. } if grant == wanted => {
                kept.push(grant);
                continue;
            }
            Review::Offer { .. } => "its path now leads somewhere else".to_owned(),
            Review::Never(why) => why,
        };
        notices.push(format!("The remembered grant {wanted} is left out: {why}."));
    }
    let wider = widened(profile, &kept);
    if !kept.is_empty() {
        executor.describe(&wider)?;
        notices.push(format!("Always allowed here: {}. See `pinfold rules list`.", listed(&kept)));
    }
    Ok(wider)
}
