//! What a front end offers for changing a running thread. Each choice is a change to the flags.

use pinfold_config::{ApprovalPolicy, Flags, Settings};
use pinfold_policy::BuiltIn;

/// Each with its name for `--sandbox`, under which `sandbox_workspace_write` applies.
const BUILT_IN: [(BuiltIn, &str, &str, &str); 3] = [
    (BuiltIn::ReadOnly, "read-only", "Read only", "commands can change nothing"),
    (BuiltIn::Workspace, "workspace-write", "Workspace", "commands can change this folder"),
    (
        BuiltIn::DangerFullAccess,
        "danger-full-access",
        "Full access",
        "no sandbox: any file, any host",
    ),
];

/// A permission profile or an approval policy, in words for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// As the config spells it.
    pub name: String,
    pub label: String,
    pub summary: &'static str,
}

impl Offer {
    pub fn of_policy(policy: ApprovalPolicy) -> Self {
        let (label, summary) = match policy {
            ApprovalPolicy::Untrusted => ("Ask first", "asks unless a command is known safe"),
            ApprovalPolicy::OnRequest => ("Ask when needed", "asks when the sandbox is in the way"),
            ApprovalPolicy::Never => ("Never ask", "never asks, so a denial stands"),
        };
        Self { name: policy.name().to_owned(), label: label.to_owned(), summary }
    }
}

/// The built-in profiles, those of the config, and the one that the run began with.
#[derive(Clone, Debug)]
pub struct Profiles {
    pub offered: Vec<Offer>,
    /// That last one, and the flags that gave it.
    first: (String, Flags),
}

impl Profiles {
    pub fn new(flags: &Flags, settings: &Settings) -> Self {
        let first = &settings.profile.name;
        let built_in = BUILT_IN.map(|(profile, _, label, summary)| Offer {
            name: profile.name().to_owned(),
            label: label.to_owned(),
            summary,
        });
        let own =
            |name: &String, summary| Offer { name: name.clone(), label: name.clone(), summary };
        let mut offered = built_in.to_vec();
        offered.extend(settings.profile_names.iter().map(|name| own(name, "from your config")));
        if offered.iter().all(|offer| offer.name != *first) {
            offered.insert(0, own(first, "as pinfold was started"));
        }
        Self { offered, first: (first.clone(), flags.clone()) }
    }

    /// A name that is no profile's is an error once the config is read with these flags.
    pub fn choose(&self, name: &str, flags: &mut Flags) {
        let (first, at_first) = &self.first;
        let built_in = BUILT_IN.iter().find(|(profile, ..)| profile.name() == name);
        (flags.sandbox, flags.permission_profile) = match built_in {
            _ if name == first => (at_first.sandbox.clone(), at_first.permission_profile.clone()),
            Some((_, mode, ..)) => (Some((*mode).to_owned()), None),
            None => (None, Some(name.to_owned())),
        };
    }
}

/// With no effort, the one in force stays.
pub fn choose_model(name: &str, effort: Option<&str>, flags: &mut Flags) {
    const KEY: &str = "model_reasoning_effort=";
    flags.model = Some(name.to_owned());
    if let Some(effort) = effort {
        flags.config.retain(|setting| !setting.starts_with(KEY));
        flags.config.push(format!("{KEY}{effort:?}"));
    }
}
