//! Looks for what `landlock` cannot hide: a binary in a writable folder.
//!
//! Landlock has to let the whole folder be read, and `execve` is the one way of reading that the
//! supervisor cannot do in a command's place. A script is safe, since its interpreter opens it.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Policy};
use rustix::fs::{Mode, OFlags};

use crate::linux::plan::landlock::lies_in_writable;
use crate::{Refusal, no_links};

/// How many names are looked at in each hidden folder, nearest first.
const MAX_NAMES: usize = 1000;

/// No command can give a hidden file the execute bit, so the answer holds while the walls stand.
pub(super) fn check(policy: &Policy) -> Result<(), Refusal> {
    let mut hidden = policy.boundaries().filter(|(path, rule)| {
        rule.access == Access::Deny && rule.kind().is_some() && lies_in_writable(policy, path)
    });
    let found = hidden.find_map(|(path, _)| first_binary(policy, path.to_native().ok()?));
    found.map_or(Ok(()), |binary| {
        Err(Refusal::new(
            format!(
                "the landlock backend cannot keep the hidden program {} from being run",
                binary.display()
            ),
            "Take its execute bit away, move it out of the writable folders, or `--read` it",
        ))
    })
}

fn first_binary(policy: &Policy, top: PathBuf) -> Option<PathBuf> {
    let is_hidden =
        |path: &Path| PathUri::from_native(path).is_ok_and(|it| policy.access(&it) == Access::Deny);
    let (mut paths, mut next) = (vec![top], 0);
    while let Some(path) = paths.get(next).cloned() {
        next += 1;
        let Ok(found) = path.symlink_metadata() else { continue };
        if found.is_dir() {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            paths.extend(entries.map(|it| it.path()).take(MAX_NAMES.saturating_sub(paths.len())));
        } else if found.is_file()
            && found.permissions().mode() & 0o111 != 0
            && may_be_binary(&path)
            && is_hidden(&path)
        {
            return Some(path);
        }
    }
    None
}

/// One that cannot be read can still be executed.
fn may_be_binary(path: &Path) -> bool {
    let mut start = [0; 4];
    no_links::open(path, OFlags::NONBLOCK, Mode::empty()).map_or(true, |file| {
        File::from(file).read_exact(&mut start).is_ok() && start == *b"\x7fELF"
    })
}
