//! Reads files that may be FIFOs, devices or enormous.

use std::fs::{self, File};
use std::io::{Read, Take};
use std::path::{Path, PathBuf};

/// Opens a regular file, to be read as far as its present size.
pub(super) fn open(path: &Path) -> Option<Take<File>> {
    // Merely opening a device can set it off, so look first; and again, in case it was swapped.
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NONBLOCK | libc::O_NOCTTY,
    );
    let file = options.read(true).open(path).ok()?;
    let size = file.metadata().ok().filter(fs::Metadata::is_file)?.len();
    Some(file.take(size))
}

/// The content of a regular file of at most `max_bytes`.
pub(crate) fn read(path: &Path, max_bytes: usize) -> Option<Vec<u8>> {
    content(open(path)?, max_bytes)
}

/// As [`read`], for a file that is open already.
pub(super) fn content(mut file: Take<File>, max_bytes: usize) -> Option<Vec<u8>> {
    let mut content =
        vec![0; usize::try_from(file.limit()).ok().filter(|&size| size <= max_bytes)?];
    file.read_exact(&mut content).ok()?;
    Some(content)
}

/// The content of one of git's one-line files, without its line end.
pub(super) fn read_line(path: &Path) -> Option<Vec<u8>> {
    /// The largest `.git` file that git accepts.
    const MAX_BYTES: usize = 1 << 20;
    let mut line = read(path, MAX_BYTES)?;
    while line.pop_if(|byte| matches!(byte, b'\n' | b'\r')).is_some() {}
    Some(line)
}

/// A path as git stores it. Git reads it as a C string, so it ends at a NUL.
pub(super) fn path(bytes: &[u8]) -> Option<PathBuf> {
    let bytes = bytes.split(|&byte| byte == 0).next().filter(|bytes| !bytes.is_empty())?;
    #[cfg(unix)]
    let text = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes);
    #[cfg(not(unix))]
    let text = str::from_utf8(bytes).ok()?;
    Some(PathBuf::from(text))
}
