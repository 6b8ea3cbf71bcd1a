//! Keeps an import from bringing what opens the sandbox without what held it in check.

use std::collections::BTreeSet;

use pinfold_policy::{BuiltIn, Network};
use toml_edit::Key;

use crate::Settings;

/// The settings that can forbid something, by the keys that they begin with.
const RESTRICTIONS: [&[&str]; 9] = [
    &["approval_policy"],
    &["default_permissions"],
    &["features", "network_proxy"],
    &["features", "shell_tool"],
    &["hooks"],
    &["permissions"],
    &["sandbox_mode"],
    &["shell_environment_policy"],
    &["tools", "web_search"],
];

/// Whether the setting is one of those, at the top or in a config profile.
pub(super) fn is_restriction(keys: &[Key]) -> bool {
    let names = Vec::from_iter(within_profile(keys).iter().map(Key::get));
    RESTRICTIONS.iter().any(|start| names.starts_with(start))
}

/// The keys without a leading `profiles.NAME`.
pub(super) fn within_profile(keys: &[Key]) -> &[Key] {
    match keys {
        [first, _, rest @ ..] if first == "profiles" => rest,
        _ => keys,
    }
}

/// Something without bounds, and the profile that gives it, unless that is the default.
pub(super) type Opening = (&'static str, Option<String>);

pub(super) fn openings(settings: &Settings, under: Option<&str>) -> BTreeSet<Opening> {
    let all = [
        ("full access", settings.profile.base == Some(BuiltIn::DangerFullAccess)),
        ("an open network", settings.profile.network == Network::Open),
        ("web search", settings.model.web_search),
    ];
    let given = all.into_iter().filter(|(_, is_given)| *is_given);
    given.map(|(what, _)| (what, under.map(str::to_owned))).collect()
}

/// A restriction of Codex CLI's stays behind, so nothing more may be opened without bounds.
pub(super) struct Restraint {
    pub lost: String,
    /// What the user's own config opens.
    pub own: BTreeSet<Opening>,
}

impl Restraint {
    pub fn objection(&self, openings: &BTreeSet<Opening>) -> Option<String> {
        let is_new = |it: &&Opening| !self.own.contains(it) && !self.own.contains(&(it.0, None));
        let (what, _) = openings.iter().find(is_new)?;
        Some(format!(
            "it would give {what} without `{}`, which did not come over. If you want that, set it \
             yourself",
            self.lost
        ))
    }
}
