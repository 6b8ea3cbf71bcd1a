//! What the model is told before the first turn, and the part of it that the user is told too.
//!
//! Names are quoted, so that a file's name cannot pass for an instruction.

use pinfold_config::Provider;
use pinfold_executor::Description;
use pinfold_paths::PathUri;
use pinfold_policy::Profile;

use crate::approval::{self, Approvals};
use crate::workspace::Workspace;

const MAX_NAMES: usize = 20;

/// The fixed text comes first, so that prompt caches hit across projects.
pub(crate) fn instructions(workspace: &Workspace, approvals: &Approvals) -> String {
    format!("{}\n{}", include_str!("prompt.md"), this_machine(workspace, approvals))
}

pub(crate) fn this_machine(workspace: &Workspace, approvals: &Approvals) -> String {
    let (place, profile) = (&*workspace.place(), workspace.profile());
    let Description { platform, workspace, shell, .. } = place;
    let repository = if place.in_git_repository { "in a" } else { "not in a" };
    let mut lines = vec![
        format!("Platform: {platform}. Commands run in {shell}."),
        format!("Working folder: {:?}, {repository} git repository.", workspace.to_string()),
    ];
    lines.extend(sandbox(place, &profile));
    lines.extend(approvals.instructions());
    lines.extend(withheld(place));
    format!("# This machine\n- {}\n", lines.join("\n- "))
}

fn sandbox(place: &Description, profile: &Profile) -> Vec<String> {
    if place.has_full_access() {
        return vec!["There is no sandbox: commands can do whatever the user can.".to_owned()];
    }
    let roots = listed(place.writable_roots.iter().map(PathUri::to_string));
    if place.unenforced {
        return approval::unenforced_instructions(place, roots);
    }
    let writes = match roots {
        Some(roots) => format!("they can write only in {roots}"),
        None => "they can write nowhere".to_owned(),
    };
    let mut lines = vec![format!("Commands and edits run in a sandbox, and {writes}.")];
    if place.writable_roots.iter().any(|root| root.contains(&place.workspace)) {
        lines.push(git(place, profile).to_owned());
    } else {
        lines.push("The working folder is read-only.".to_owned());
    }
    let network = if place.network == pinfold_policy::Network::Open {
        "The network is open."
    } else if place.network != pinfold_policy::Network::Off {
        "Some hosts can be reached, through the proxy that the usual variables name."
    } else {
        "The network is closed, though commands can reach each other's servers on loopback."
    };
    lines.push(network.to_owned());
    lines
}

fn git(place: &Description, profile: &Profile) -> &'static str {
    if profile.grants.git {
        "Git can change the repository, but not its hooks or config."
    } else if profile.favours_plain_git(place.platform) {
        "`.git` is read-only even there, except to a line of nothing but plain git commands, such \
         as `git add a.txt && git commit -m 'Fix it'`. Amend, rebase, fetch and force are not plain."
    } else {
        "Unless the user has granted it, `.git` is read-only even there."
    }
}

/// Many tools swallow the error for a hidden file or a missing variable, so both sides are told.
pub(crate) fn withheld(place: &Description) -> impl Iterator<Item = String> {
    let relative = |path: &PathUri| match path.segments_below(&place.workspace) {
        Some(names) => names.map(String::from_utf8_lossy).collect::<Vec<_>>().join("/"),
        None => path.to_string(),
    };
    let files = listed(place.hidden_files.iter().map(relative));
    let variables = listed(place.withheld_variables.iter().cloned());
    let files = files.map(|names| format!("Files hidden from commands: {names}."));
    files.into_iter().chain(variables.map(|x| format!("Variables withheld from commands: {x}.")))
}

pub(crate) fn key_notice(provider: &Provider) -> Option<String> {
    let variable = provider.key_variable.as_ref().filter(|_| provider.chosen_by_key)?;
    Some(format!("Using {}, because {variable} is set.", provider.name))
}

fn listed(names: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let left_out = names.len().saturating_sub(MAX_NAMES);
    let mut shown: Vec<_> = names.take(MAX_NAMES).map(|name| format!("{name:?}")).collect();
    if left_out > 0 {
        shown.push(format!("and {left_out} more"));
    }
    (!shown.is_empty()).then(|| shown.join(", "))
}
