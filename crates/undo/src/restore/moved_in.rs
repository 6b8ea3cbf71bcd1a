//! A file that a turn moved in from an ignored folder, or from outside, only looks new. Undo cannot
//! put it back where it was, so removing it would take the user's only copy.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use crate::changes::{Change, State};

/// A file system's clock may lag behind the machine's.
const CLOCK_MARGIN: Duration = Duration::from_secs(1);

/// `began` is the turn's start, since the epoch. `restored` are the inodes of the files that the
/// undo brings back.
pub(super) fn would_be_lost(change: &Change, began: Duration, restored: &BTreeSet<u64>) -> bool {
    matches!((&change.from, &change.to), (State::File { .. }, State::Absent))
        && change.path.to_native().ok().and_then(|path| birth_of_only_name(&path)).is_some_and(
            |(inode, born)| born.saturating_add(CLOCK_MARGIN) < began && !restored.contains(&inode),
        )
}

/// The inode and the time of its making, unless it has another name as well.
#[cfg(target_os = "linux")]
fn birth_of_only_name(path: &Path) -> Option<(u64, Duration)> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    let wanted = StatxFlags::BTIME | StatxFlags::INO | StatxFlags::NLINK;
    let found = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, wanted).ok()?;
    let is_told = StatxFlags::from_bits_retain(found.stx_mask).contains(wanted);
    let seconds = u64::try_from(found.stx_btime.tv_sec).ok().filter(|&it| is_told && it > 0)?;
    (found.stx_nlink == 1).then(|| (found.stx_ino, Duration::new(seconds, found.stx_btime.tv_nsec)))
}

/// Elsewhere a new file can carry an old time of birth, as an unpacked one does.
#[cfg(not(target_os = "linux"))]
fn birth_of_only_name(_: &Path) -> Option<(u64, Duration)> {
    None
}
