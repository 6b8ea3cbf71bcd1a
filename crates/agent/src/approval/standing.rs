//! What holds before the first question: the rules files, and what the project remembers.

use pinfold_config::Settings;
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
    /// Blocks. A far project's files are not read, as its config is not.
    pub fn load(settings: &Settings, is_far: bool) -> Result<Self, StartError> {
        let (home, workspace) = (settings.home.as_deref(), settings.workspace.as_path());
        let rules = Rules::load(home, (!is_far).then_some(workspace));
        let rules = rules.map_err(|error| StartError::Usage(error.to_string()))?;
        let memory = home.filter(|_| !is_far).map(|home| Memory::local(home, workspace));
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
            let name = |folder: PathUri| format!("{folder} through the executor {}", place.id());
            let far = executor.describe(&profile).ok().map(|far| name(far.workspace));
            self.memory = far.map(|name| Memory::new(home, name));
        }
        let record = self.memory.as_ref().and_then(|memory| memory.read().ok());
        self.prefixes = record.map(|record| record.approvals).unwrap_or_default();
        self.prefixes.retain(|approval| !matches!(approval, Approval::Grant(_)));
        let (profile, notices) = recall(self.memory.as_ref(), executor, profile);
        (profile, [self.rules.warnings.clone(), notices].concat())
    }
}

/// Adds the remembered grants that still mean what they did. None of them can stop a thread.
pub(super) fn recall(
    memory: Option<&Memory>,
    executor: &dyn Executor,
    profile: Profile,
) -> (Profile, Vec<String>) {
    let mut notices = Vec::new();
    let usable = memory.filter(|_| !profile.is_read_only());
    let wider = usable.map(|memory| with_remembered(memory, executor, &profile, &mut notices));
    match wider {
        Some(Ok(wider)) => return (wider, notices),
        Some(Err(error)) => notices.push(format!("Remembered grants are left out: {error}")),
        None => {}
    }
    (profile, notices)
}

fn with_remembered(
    memory: &Memory,
    executor: &dyn Executor,
    profile: &Profile,
    notices: &mut Vec<String>,
) -> Result<Profile, Box<dyn std::error::Error>> {
    let grant = |approval| if let Approval::Grant(grant) = approval { Some(grant) } else { None };
    let remembered: Vec<Grant> = memory.read()?.approvals.into_iter().filter_map(grant).collect();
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
