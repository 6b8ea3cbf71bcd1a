//! A patch and a turn's changes, in the one shape that the page draws side by side.

use pinfold_patch::{Edit, Findings, intended_edits};
use pinfold_paths::PathUri;
use pinfold_undo::{Body, ChangeKind, Diff, FileDiff, Hunk, name_from};
use serde_json::{Value, json};

/// A patch that cannot be parsed has no files.
pub(super) fn of_patch(patch: &str, findings: &Findings, folder: &PathUri) -> Value {
    let hunk = |hunk: &pinfold_patch::Hunk| {
        let lines = hunk.lines.iter().map(|(sign, text)| format!("{}{text}", sign.mark()));
        json!({ "starts": hunk.starts, "lines": Value::from_iter(lines) })
    };
    let file = |Edit { change, hunks, .. }: &Edit| {
        let moved =
            change.moved_to.as_ref().map(|to| format!("Moved to {}", name_from(folder, to)));
        json!({
            "name": name_from(folder, &change.path), "change": change.kind,
            "notes": Vec::from_iter(moved), "hunks": hunks.iter().map(hunk).collect::<Value>(),
        })
    };
    intended_edits(patch, findings, folder).unwrap_or_default().iter().map(file).collect()
}

pub(super) fn of_turn(Diff { turn, base, files, uncovered }: &Diff) -> Value {
    let gaps = uncovered.items.iter();
    let gaps = gaps.map(|gap| format!("Not covered: {}: {}", name_from(base, &gap.path), gap.why));
    let more = files.more + uncovered.more;
    let notes = gaps.chain((more > 0).then(|| format!("{more} more paths are not listed.")));
    json!({
        "label": turn.label, "notes": notes.collect::<Value>(),
        "files": files.items.iter().map(|file| changed_file(file, base)).collect::<Value>(),
    })
}

fn changed_file(file: &FileDiff, base: &PathUri) -> Value {
    const LINK: u32 = 0o120_000;
    let change = match file.kind {
        ChangeKind::Added => "add",
        ChangeKind::Deleted => "delete",
        ChangeKind::Modified => "update",
    };
    let mode = match (file.old_mode, file.new_mode) {
        (Some(LINK), _) | (_, Some(LINK)) => Some("A symbolic link".to_owned()),
        (Some(old), Some(new)) if old != new => {
            Some(format!("Mode {:o} became {:o}", old & 0o777, new & 0o777))
        }
        _ => None,
    };
    let (hunks, instead) = match &file.body {
        Body::Hunks(hunks) => (hunks.iter().map(hunk).collect(), None),
        Body::Binary => (Vec::new(), Some("Not text")),
        Body::TooLarge => (Vec::new(), Some("Too large to show")),
    };
    let notes = Vec::from_iter(mode.as_deref().into_iter().chain(instead));
    json!({ "name": name_from(base, &file.path), "change": change, "notes": notes, "hunks": hunks })
}

fn hunk(hunk: &Hunk) -> Value {
    let lines = hunk.lines.iter().map(|line| {
        let (sign, text) = line.signed();
        format!("{sign}{}", text.strip_suffix('\n').unwrap_or(text))
    });
    json!({ "starts": [hunk.old_start, hunk.new_start], "lines": lines.collect::<Value>() })
}
