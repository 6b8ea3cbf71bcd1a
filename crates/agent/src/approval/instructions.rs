//! What the model is told about approvals, and what both sides are told where there is no sandbox.

use pinfold_executor::Description;
use pinfold_shell::Dialect;

use super::prefixes::Reach;
use super::{Approvals, CARRY_ON};

const MAX_PREFIXES: usize = 20;
const NOTHING_ENFORCED: &str = "This machine has no sandbox, so nothing is enforced.";
/// Only Windows can be without a backend: elsewhere that is a refusal.
const WAY_OUT: &str = "To get a sandbox, run `pinfold sandbox setup` there once, and leave \
    `windows.sandbox` at \"auto\".";

impl Approvals {
    /// Whether a command's request for more could be answered, by the user or by a rule.
    pub fn takes_wishes(&self) -> bool {
        self.workspace.place().backend.is_some()
            && (self.can_ask() || !self.allowed_prefixes(Reach::Beyond).is_empty())
    }

    /// The model's line about going beyond what is allowed.
    pub fn instructions(&self) -> Option<String> {
        let place = self.workspace.place();
        let prefixes = self.allowed_prefixes(Reach::Beyond);
        let allowed: Vec<_> =
            prefixes.iter().take(MAX_PREFIXES).map(|it| format!("`{it:.100}`")).collect();
        let text = match (place.unenforced, self.can_ask()) {
            (true, true) => "The user is asked about any other command, so run few and plain ones.",
            (false, true) => {
                "Just run commands: when the sandbox denies one, the user is asked and it goes on. \
                 Use `grants` only for what you know it needs, and leave the sandbox only if no \
                 grant would do. If the user says no, do not work around it."
            }
            _ if !allowed.is_empty() => &format!(
                "Nobody can be asked for more, but the user's rules give it to commands that start \
                 with {}. If anything else is blocked: {CARRY_ON}.",
                allowed.join(", ")
            ),
            (true, false) => &format!(
                "Do not work around this. If the task needs a build, a test or any other command, \
                 tell the user which, and pass this on: {WAY_OUT}"
            ),
            (false, false) => {
                "You cannot leave the sandbox or ask for more. If it blocks the task, do not work \
                 around it: do what you can, and tell the user what access is needed."
            }
        };
        (place.backend.is_some() || place.unenforced).then(|| text.to_owned())
    }
}

pub(crate) fn notice(place: &Description) -> Option<String> {
    place.unenforced.then(|| {
        format!(
            "{NOTHING_ENFORCED} Only commands that are provably read-only run without approval, \
             and pinfold itself checks each edit against the profile. {WAY_OUT}"
        )
    })
}

/// The model's lines about such a host, given the folders that edits may change.
pub(crate) fn unenforced_instructions(
    place: &Description,
    writable: Option<String>,
) -> Vec<String> {
    let readers = match Dialect::of(&place.shell) {
        Dialect::PowerShell => "Get-ChildItem, Get-Content, Select-String, Select-Object",
        Dialect::Cmd => "dir, type",
        Dialect::Posix | Dialect::Other => "ls, cat, head, grep, find, sed -n",
    };
    let edits = match writable {
        Some(roots) => format!("The `apply_patch` tool can edit only in {roots}, and not `.git`."),
        None => "Nothing may be edited, so describe edits instead.".to_owned(),
    };
    vec![
        format!(
            "{NOTHING_ENFORCED} Without the user's approval, a command runs only if it is provably \
             read-only: {readers}, rg and git status, log or diff, with common options and literal \
             arguments. Search only in folders that hold no hidden file."
        ),
        edits,
    ]
}
