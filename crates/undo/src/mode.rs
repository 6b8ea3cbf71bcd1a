//! A file's permissions as one number. Windows has only its read-only flag to put there.

use std::fs::{Metadata, Permissions};

#[cfg(unix)]
pub(crate) fn of(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(windows)]
pub(crate) fn of(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

/// The permissions that give `mode` to a file which now has `present`.
pub(crate) fn permissions(present: &Metadata, mode: u32) -> Permissions {
    let mut permissions = present.permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(windows)]
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}
