//! Carries out steps. This runs inside the sandbox, where the kernel checks each write.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use base64::prelude::*;

use super::{Outcome, Step};
use crate::changes::State;
use crate::store::digest;
use crate::{Obstacle, mode};

const OWNER_WRITES: u32 = 0o200;

/// Gives one outcome for each step. A file is replaced whole or not at all.
pub fn apply(steps: &[Step]) -> Vec<Outcome> {
    let repeated = steps.iter().filter(|step| step.is_repeated);
    let folders: BTreeSet<_> = repeated.filter_map(|step| step.change.path.parent()).collect();
    folders.iter().for_each(|folder| _ = folder.to_native().and_then(|it| sweep(&it)));
    let outcome = |step| {
        take(step).unwrap_or_else(|cause| match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Outcome::DiskFull,
            ErrorKind::DirectoryNotEmpty => Outcome::LeftAlone(Obstacle::NotEmpty),
            _ => Outcome::LeftAlone(Obstacle::Failed(cause.to_string())),
        })
    };
    steps.iter().map(outcome).collect()
}

/// Removes the file that a killed attempt was just about to rename.
fn sweep(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        if pinfold_patch::is_temporary(&name) && is_real_folder(folder) {
            fs::remove_file(folder.join(name))?;
        }
    }
    Ok(())
}

/// Whatever lies behind a link is another file than the one that the snapshot saw.
fn is_real_folder(path: &Path) -> bool {
    path.ancestors().all(|folder| match folder.symlink_metadata() {
        Ok(found) => found.is_dir(),
        Err(cause) => cause.kind() == ErrorKind::PermissionDenied,
    })
}

fn take(step: &Step) -> io::Result<Outcome> {
    let (path, from, to) = (&step.change.path.to_native()?, &step.change.from, &step.change.to);
    let is_reachable = path.parent().is_some_and(is_real_folder);
    let found = match is_reachable.then(|| path.symlink_metadata()) {
        Some(Err(cause)) if cause.kind() == ErrorKind::NotFound => None,
        found => found.transpose()?,
    };
    let found = found.as_ref();
    if is(path, found, to)? {
        return Ok(Outcome::AlreadySo);
    }
    // A folder takes two steps to make, and to swap with anything else.
    let is_half_done = step.is_repeated
        && found.map_or(from.is_folder() != to.is_folder(), |it| it.is_dir() && to.is_folder());
    if !is_reachable || !is_half_done && !is(path, found, from)? {
        return Ok(Outcome::LeftAlone(Obstacle::ChangedSince));
    }
    match (found, from, to) {
        (Some(found), _, State::Folder { mode }) if found.is_dir() => set_mode(path, *mode)?,
        (_, State::File { content: old, .. }, State::File { mode, content }) if old == content => {
            set_mode(path, *mode)?;
        }
        _ => in_writable_folder(path, || change(path, found, step))?,
    }
    Ok(Outcome::Done)
}

fn is(path: &Path, found: Option<&Metadata>, state: &State) -> io::Result<bool> {
    let Some(found) = found else { return Ok(*state == State::Absent) };
    Ok(match state {
        State::Absent => false,
        State::Folder { mode } => found.is_dir() && mode::of(found) == *mode,
        State::Link { target } => found.is_symlink() && path.read_link()?.as_os_str() == target,
        State::File { mode, content } => {
            found.is_file() && mode::of(found) == *mode && found.len() == content.length && {
                let mut bytes = Vec::new();
                File::open(path)?.take(content.length + 1).read_to_end(&mut bytes)?;
                digest(&bytes) == content.digest
            }
        }
    })
}

fn change(path: &Path, mut found: Option<&Metadata>, step: &Step) -> io::Result<()> {
    let to = &step.change.to;
    // Windows neither replaces nor removes a read-only file.
    if let Some(old) = found.filter(|it| cfg!(windows) && it.permissions().readonly()) {
        set_mode(path, mode::of(old) | OWNER_WRITES)?;
    }
    if let Some(old) = found.take_if(|it| it.is_dir() || to.is_folder() || *to == State::Absent) {
        remove(path, old)?;
    }
    match to {
        State::Absent => Ok(()),
        State::Folder { mode } => fs::create_dir(path).and_then(|()| set_mode(path, *mode)),
        State::Link { target } => {
            let made = pinfold_patch::temporary(path, |name| make_link(Path::new(target), name))?;
            fs::rename(made.path(), path)
        }
        State::File { mode, .. } => {
            let content = BASE64_STANDARD.decode(&step.content).map_err(io::Error::other)?;
            pinfold_patch::write_whole(path, &content, found.is_some(), |file| {
                file.set_permissions(mode::permissions(&file.metadata()?, *mode))
            })
        }
    }
}

/// A turn may have made or filled a read-only folder, as Go's module cache does.
fn in_writable_folder(path: &Path, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mode = mode::of(&folder.metadata()?);
    if cfg!(windows) || mode & OWNER_WRITES != 0 || set_mode(folder, mode | OWNER_WRITES).is_err() {
        return work();
    }
    work().and(set_mode(folder, mode))
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, mode::permissions(&path.metadata()?, mode))
}

fn remove(path: &Path, found: &Metadata) -> io::Result<()> {
    #[cfg(windows)]
    if std::os::windows::fs::FileTypeExt::is_symlink_dir(&found.file_type()) {
        return fs::remove_dir(path);
    }
    if found.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }
}

#[cfg(unix)]
fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(windows)]
fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    match path.parent().is_some_and(|folder| folder.join(target).is_dir()) {
        true => symlink_dir(target, path),
        false => symlink_file(target, path),
    }
}
