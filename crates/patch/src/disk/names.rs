//! Gives files new names without ever overwriting one.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

use tempfile::NamedTempFile;

const PREFIX: &str = ".pinfold-";
const SUFFIX: &str = ".tmp";

/// Fails if `to` exists.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            // Network and shared-folder file systems lack the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    if fs::symlink_metadata(to).is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    fs::rename(from, to)
}

/// Has `make` put something at a fresh name near `path`. Dropping the result removes it.
pub fn temporary<T>(
    path: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(nearest_folder(path), make)
}

/// Whether [`temporary`] gives such names.
pub fn is_temporary(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

/// The deepest folder above `path` that exists, and so the file system that `path` will be on.
pub(super) fn nearest_folder(path: &Path) -> &Path {
    // A symlink among them is one that the patch replaces with a folder; the rest are resolved.
    let folders: Vec<&Path> = path.ancestors().skip(1).collect();
    let real = folders
        .into_iter()
        .rev()
        .take_while(|folder| fs::symlink_metadata(folder).is_ok_and(|it| it.is_dir()));
    real.last().or(path.parent()).unwrap_or(path)
}
