//! Makes, removes and renames names for the caller.

use std::fs;
use std::path::{Path, PathBuf};

use pinfold_policy::Access;
use rustix::fs::{AtFlags, CWD, FileType, Mode, RenameFlags};
use rustix::io::Errno;

use super::caller::Caller;
use super::judge::{Want, uri};
use super::listener::Reply;
use super::walk::{Name, kind, own_path};
use super::{Result, Supervisor};

/// A larger folder is not checked for reserved names. Tools meet the refusal by copying it.
const MAX_ENTRIES_CHECKED: usize = 200_000;

/// A path among a call's arguments: the descriptor that it starts at, and its index.
pub(super) type At = (i32, usize);

impl Supervisor<'_> {
    fn name(&self, caller: &Caller, (base, path): At) -> Result<Name> {
        self.walk(caller).name(base, &caller.string(path)?)
    }

    /// The kernel's own complaint comes first, since `mkdir -p` and the like go by it.
    pub(super) fn permit_new(&self, name: &Name) -> Result<()> {
        if self.judge.allows(&name.path, Want::NewName)? {
            Ok(())
        } else if matches!(name.status(), Ok(Some(_))) {
            Err(Errno::EXIST)
        } else {
            self.judge.permit(&name.path, Want::NewName)
        }
    }

    fn permit_removal(&self, name: &Name) -> Result<()> {
        if self.judge.allows(&name.path, Want::OldName)? {
            Ok(())
        } else if matches!(name.status(), Ok(None)) {
            Err(Errno::NOENT)
        } else {
            self.judge.permit(&name.path, Want::OldName)
        }
    }

    fn done(&self, change: impl FnOnce() -> Result<()>) -> Result<Reply> {
        self.perform(|| change().map(|()| Reply::DONE))
    }

    pub(super) fn make_folder(&self, caller: &Caller, at: At, mode: u64) -> Result<Reply> {
        let name = self.name(caller, at)?;
        self.permit_new(&name)?;
        self.done(|| {
            rustix::fs::mkdirat(&name.folder, &name.last, Mode::from_raw_mode(mode as u32))
        })
    }

    pub(super) fn make_node(
        &self,
        caller: &Caller,
        at: At,
        mode: u64,
        device: u64,
    ) -> Result<Reply> {
        let name = self.name(caller, at)?;
        self.permit_new(&name)?;
        let kind = match mode as u32 & libc::S_IFMT {
            0 => FileType::RegularFile,
            bits => FileType::from_raw_mode(bits),
        };
        self.done(|| {
            rustix::fs::mknodat(
                &name.folder,
                &name.last,
                kind,
                Mode::from_raw_mode(mode as u32),
                device,
            )
        })
    }

    pub(super) fn make_link(&self, caller: &Caller, at: At) -> Result<Reply> {
        let (text, name) = (caller.string(0)?, self.name(caller, at)?);
        self.permit_new(&name)?;
        self.permit_link_at(&name.path)?;
        self.done(|| rustix::fs::symlinkat(&text, &name.folder, &name.last))
    }

    pub(super) fn make_hard_link(
        &self,
        caller: &Caller,
        from: At,
        to: At,
        flags: i32,
    ) -> Result<Reply> {
        if flags & !(libc::AT_SYMLINK_FOLLOW | libc::AT_EMPTY_PATH) != 0 {
            return Err(Errno::INVAL);
        }
        let empty_is_self = flags & libc::AT_EMPTY_PATH != 0;
        let old = self.hold(caller, from, flags & libc::AT_SYMLINK_FOLLOW != 0, empty_is_self)?;
        let new = self.name(caller, to)?;
        self.permit_new(&new)?;
        // The new name would make it writable. This is what a mount answers, and tools then copy.
        if !old.path.as_ref().map_or(Ok(false), |path| self.judge.allows(path, Want::Attributes))?
            || self.is_shared(&old)?
        {
            return Err(Errno::XDEV);
        }
        if kind(&old.status) == FileType::Symlink {
            self.permit_link_at(&new.path)?;
        }
        self.done(|| {
            rustix::fs::linkat(
                CWD,
                own_path(&old.handle),
                &new.folder,
                &new.last,
                AtFlags::SYMLINK_FOLLOW,
            )
        })
    }

    pub(super) fn remove(&self, caller: &Caller, at: At, flags: i32) -> Result<Reply> {
        let name = self.name(caller, at)?;
        self.permit_removal(&name)?;
        let reply = self.done(|| {
            rustix::fs::unlinkat(&name.folder, &name.last, AtFlags::from_bits_retain(flags as u32))
        })?;
        self.leftovers.release_shared_memory(&name.path);
        Ok(reply)
    }

    pub(super) fn rename(&self, caller: &Caller, from: At, to: At, flags: u32) -> Result<Reply> {
        let (old, new) = (self.name(caller, from)?, self.name(caller, to)?);
        let flags = RenameFlags::from_bits_retain(flags);
        self.permit_removal(&old)?;
        self.judge.permit(&new.path, Want::NewName)?;
        self.keep_links_in_place(&old.path, &new.path)?;
        if flags.contains(RenameFlags::EXCHANGE) {
            self.keep_links_in_place(&new.path, &old.path)?;
        }
        if self.reserves_names {
            self.permit_contents(&old.path, &new.path)?;
            if flags.contains(RenameFlags::EXCHANGE) {
                self.permit_contents(&new.path, &old.path)?;
            }
        }
        self.done(|| {
            rustix::fs::renameat_with(&old.folder, &old.last, &new.folder, &new.last, flags)
        })
    }

    /// A link in place of a missing folder would let a reserved name below it lead somewhere.
    fn permit_link_at(&self, path: &Path) -> Result<()> {
        let (policy, path) = (self.judge.policy, uri(path)?);
        match policy.reserved_names().find(|(reserved, _)| path.contains(reserved)) {
            Some((reserved, _)) => self.judge.report(policy.denial(reserved, Access::Write)),
            None if policy.globs().iter().any(|glob| path.contains(&glob.base)) => {}
            None => return Ok(()),
        }
        Err(Errno::ACCESS)
    }

    /// Checks the name that each thing in a moved folder would get.
    fn permit_contents(&self, from: &Path, to: &Path) -> Result<()> {
        let (policy, destination) = (self.judge.policy, uri(to)?);
        let patterned = |base| {
            destination.contains(base) || pinfold_paths::PathUri::contains(base, &destination)
        };
        if !policy.reserved_names().any(|(reserved, _)| destination.contains(reserved))
            && !policy.globs().iter().any(|glob| patterned(&glob.base))
        {
            return Ok(());
        }
        let failed = |error: std::io::Error| Errno::from_io_error(&error).unwrap_or(Errno::IO);
        let top = from.symlink_metadata().map_err(failed)?.file_type();
        let mut pending = vec![(PathBuf::from(from), PathBuf::from(to), top)];
        for _ in 0..MAX_ENTRIES_CHECKED {
            let Some((from, to, kind)) = pending.pop() else { return Ok(()) };
            self.judge.permit(&to, Want::NewName)?;
            if kind.is_symlink() {
                self.permit_link_at(&to)?;
            } else if kind.is_dir() {
                for entry in fs::read_dir(from).map_err(failed)? {
                    let entry = entry.map_err(failed)?;
                    pending.push((
                        entry.path(),
                        to.join(entry.file_name()),
                        entry.file_type().map_err(failed)?,
                    ));
                }
            }
        }
        Err(Errno::XDEV)
    }
}
