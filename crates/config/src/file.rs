//! Reads small files that somebody else may have prepared, and writes pinfold's own.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::Error;

const LARGEST: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    Follow,
    /// For a project's files. A link could lead to a secret, which a message would then quote.
    Refuse,
}

/// The file's bytes, or `None` if there is no such file.
pub(crate) fn read(path: &Path, links: Links) -> Result<Option<Vec<u8>>, Error> {
    if links == Links::Refuse {
        refuse_link(path)?;
    }
    present(path, read_regular(path, links))
}

pub(crate) fn refuse_link(path: &Path) -> Result<(), Error> {
    if path.is_symlink() {
        let problem = "a project's config cannot be a symbolic link; put a copy in its place";
        return Err(Error::at(path.display(), problem));
    }
    Ok(())
}

/// Takes a missing `path` for `None`, and names it in any other failure.
pub(crate) fn present<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>, Error> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(Error::new(format_args!(
            "cannot read {}: {error}; check its owner, or inside pinfold's own sandbox set \
             PINFOLD_HOME to another folder",
            path.display()
        ))),
        Err(error) => Err(Error::new(format_args!("cannot read {}: {error}", path.display()))),
    }
}

/// Replaces the file whole or not at all. It and any new folders are for the user alone.
pub fn write_private(path: &Path, text: &str) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    let write = || {
        pinfold_policy::create_private_folder(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(|cause| unchangeable(folder, &cause))
}

/// Tells whether there was such a file.
pub(crate) fn remove(path: &Path) -> Result<bool, Error> {
    match fs::remove_file(path) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        Err(cause) => Err(unchangeable(path.parent().unwrap_or(path), &cause)),
    }
}

pub(crate) fn unchangeable(folder: &Path, cause: &io::Error) -> Error {
    Error::new(format_args!("cannot change {}: {cause}", folder.display()))
}

fn read_regular(path: &Path, links: Links) -> io::Result<Vec<u8>> {
    let file = options(links).read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(LARGEST) as usize + 1);
    if file.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        return Err(io::Error::other("it is larger than the limit of 1 MiB"));
    }
    Ok(bytes)
}

/// Opening must not wait for a FIFO's writer, nor follow a link that was swapped in just now.
#[cfg(unix)]
fn options(links: Links) -> OpenOptions {
    use std::os::unix::fs::OpenOptionsExt;

    let no_follow = if links == Links::Refuse { libc::O_NOFOLLOW } else { 0 };
    let mut options = OpenOptions::new();
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY | no_follow);
    options
}

#[cfg(not(unix))]
fn options(_: Links) -> OpenOptions {
    OpenOptions::new()
}
