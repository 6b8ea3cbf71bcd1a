//! Tells a closed path from the one that took its name and, as often happens, its inode number.
//!
//! A writable one needs no date, since the walls hold its inode. It must not have one either: in a
//! container, overlayfs gives a folder a new time of birth when it is first written.

use std::time::{Duration, SystemTime};

use pinfold_paths::PathUri;
use rustix::fs::{AtFlags, CWD, StatxFlags};

use crate::{Access, Found, Kind, Policy};

pub(super) fn date_closed_paths(policy: &mut Policy) {
    for (path, rule) in policy.rules.iter_mut().filter(|(_, rule)| rule.access != Access::Write) {
        if let Found::Present { kind, identity } = &mut rule.found {
            // A folder like `.git` changes often, and each change would bring new walls.
            let goes_by_change = *kind == Kind::File || rule.access == Access::Deny;
            identity.born = birth(path, goes_by_change);
        }
    }
}

/// By the system call, since the standard library has no times of birth with musl. Where the file
/// system has none either, the last change is the next best sign.
fn birth(path: &PathUri, goes_by_change: bool) -> Option<SystemTime> {
    let wanted = StatxFlags::BTIME | StatxFlags::CTIME;
    let status =
        rustix::fs::statx(CWD, path.to_native().ok()?, AtFlags::SYMLINK_NOFOLLOW, wanted).ok()?;
    let time = match status.stx_mask & StatxFlags::BTIME.bits() {
        0 => goes_by_change.then_some(status.stx_ctime)?,
        _ => status.stx_btime,
    };
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(time.tv_sec.unsigned_abs(), time.tv_nsec))
}
