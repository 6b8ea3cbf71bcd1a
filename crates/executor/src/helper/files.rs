//! The helper's file tools.

use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::path::Path;
use std::sync::Mutex;

use pinfold_paths::PathUri;

use super::protocol::{Reply, Response};
use crate::{Bytes, Guides, lock};

/// Patches apply one at a time, so that two cannot undo each other.
static PATCHING: Mutex<()> = Mutex::new(());

pub(super) fn read(path: &PathUri, max_bytes: u64) -> Reply {
    match read_regular(path, max_bytes) {
        Ok(bytes) => Ok(Response::File(Bytes(bytes))),
        Err(cause) => Err(format!("cannot read {path}: {cause}")),
    }
}

pub(super) fn guides(workspace: &PathUri, home: Option<PathUri>) -> Reply {
    let workspace = workspace.to_native().map_err(|cause| cause.to_string())?;
    let home = home.and_then(|home| home.to_native().ok());
    Ok(Response::Guides(Guides::of_workspace(&workspace, home.as_deref())))
}

pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // Opening a FIFO would otherwise wait for a writer.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NONBLOCK | libc::O_NOCTTY,
    );
    let file = options.read(true).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(file)
}

pub(crate) fn read_regular(path: &PathUri, max_bytes: u64) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (open_regular(&path.to_native()?)?, Vec::new());
    if file.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(io::Error::other(format!("it is larger than the limit of {max_bytes} bytes")));
    }
    Ok(bytes)
}

pub(super) fn patch(folder: &PathUri, patch: &str) -> Reply {
    let folder = folder.to_native().map_err(|cause| cause.to_string())?;
    let _turn = lock(&PATCHING);
    pinfold_patch::apply(patch, &folder).map(Response::Patched).map_err(|error| error.to_string())
}

pub(super) fn restore(steps: &[pinfold_undo::Step]) -> Reply {
    let _turn = lock(&PATCHING);
    Ok(Response::Restored(pinfold_undo::apply(steps)))
}

/// Lets a patch that has begun apply whole, and lets no other begin.
pub(super) fn finish_patching() {
    mem::forget(lock(&PATCHING));
}
