//! A file that is complete on disk before it takes its place.
//!
//! On Linux it has no name until then, so a crash while it is written leaves nothing behind.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

use super::{attributes, names};

/// A nameless file lives by its descriptor, and a process has only so many.
const MAX_NAMELESS: usize = 200;

pub(super) enum Staged {
    Nameless(File),
    Named(TempPath),
}

#[derive(Default)]
pub(super) struct Stager {
    nameless: usize,
}

impl Stager {
    /// Writes the future content of `path`, with the owner, mode and attributes of `like`.
    pub fn stage(
        &mut self,
        path: &Path,
        content: impl Read,
        like: Option<&File>,
    ) -> io::Result<Staged> {
        if self.nameless < MAX_NAMELESS
            && let Ok(file) = nameless::create(names::nearest_folder(path))
        {
            self.nameless += 1;
            fill(&file, content, like)?;
            return Ok(Staged::Nameless(file));
        }
        named(path, content, like).map(Staged::Named)
    }
}

impl Staged {
    /// Puts it at `path`, which must be free.
    pub fn create(self, path: &Path) -> io::Result<()> {
        if matches!(&self, Staged::Nameless(file) if nameless::link(file, path).is_ok()) {
            return Ok(());
        }
        self.rename(path, names::rename)
    }

    /// Puts it at `path`, in one step, in place of what is there.
    pub fn replace(self, path: &Path) -> io::Result<()> {
        self.rename(path, |from, to| fs::rename(from, to))
    }

    fn rename(self, path: &Path, rename: fn(&Path, &Path) -> io::Result<()>) -> io::Result<()> {
        let mut name = match self {
            Staged::Named(name) => name,
            Staged::Nameless(mut file) => {
                match names::temporary(path, |name| nameless::link(&file, name)) {
                    Ok(name) => name.into_temp_path(),
                    // Linking needs `/proc`.
                    Err(_) => file.rewind().and_then(|()| named(path, &file, Some(&file)))?,
                }
            }
        };
        rename(&name, path)?;
        name.disable_cleanup(true);
        Ok(())
    }
}

/// Puts a file at `path` in one step, without waiting for the disk. `finish` sees it just before.
///
/// Only with `replaces` may something be there, and a file's owner and attributes then carry over
/// where they can.
pub fn write_whole(
    path: &Path,
    content: &[u8],
    replaces: bool,
    finish: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |mut file: &File| {
        file.write_all(content)?;
        if path.symlink_metadata().is_ok_and(|old| old.is_file()) {
            _ = File::open(path).and_then(|old| attributes::copy(&old, file));
        }
        finish(file)
    };
    let staged = match nameless::create(names::nearest_folder(path)) {
        Ok(file) => fill(&file).map(|()| Staged::Nameless(file))?,
        Err(_) => {
            let file = temporary(path, true)?;
            fill(file.as_file()).map(|()| Staged::Named(file.into_temp_path()))?
        }
    };
    if replaces { staged.replace(path) } else { staged.create(path) }
}

fn named(path: &Path, content: impl Read, like: Option<&File>) -> io::Result<TempPath> {
    // Nobody else may open it before it has the mode of the file that it replaces.
    let file = temporary(path, like.is_some())?;
    fill(file.as_file(), content, like)?;
    Ok(file.into_temp_path())
}

#[cfg_attr(windows, expect(unused_variables))]
fn temporary(near: &Path, is_private: bool) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_private { 0o600 } else { 0o666 });
    names::temporary(near, |name| options.write(true).create_new(true).open(name))
}

fn fill(mut file: &File, mut content: impl Read, like: Option<&File>) -> io::Result<()> {
    io::copy(&mut content, &mut file)?;
    like.map_or(Ok(()), |like| attributes::copy(like, file))?;
    // Otherwise a power cut could leave the new name on an empty file.
    file.sync_data()
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat, open};

    use super::{File, Path, io};

    pub fn create(folder: &Path) -> io::Result<File> {
        Ok(open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, 0o666.into())?.into())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(
            CWD,
            format!("/proc/self/fd/{}", file.as_raw_fd()),
            CWD,
            path,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_folder: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
