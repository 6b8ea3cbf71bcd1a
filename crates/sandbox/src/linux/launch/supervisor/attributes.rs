//! Changes a file's size, mode, owner, times or extended attributes for the caller. Landlock
//! covers none of the last four, even on a descriptor that is open only for reading.

use std::ffi::CString;
use std::os::fd::AsRawFd;

use rustix::fs::{AtFlags, FileType, Mode, Timespec, Timestamps, XattrFlags};
use rustix::io::Errno;

use super::caller::Caller;
use super::judge::Want;
use super::listener::Reply;
use super::names::At;
use super::walk::{Held, kind, own_path};
use super::{Result, Supervisor, sys};

const MAX_ATTRIBUTE_BYTES: u64 = 65536;

/// How a call names its file.
pub(super) enum Subject {
    Descriptor(i32),
    /// With `AT_*` flags.
    Path(At, i32),
}

pub(super) enum Change {
    Size(i64),
    Mode(u64),
    Owner(u64, u64),
    Times(Timestamps),
    SetAttribute { name: CString, value: Vec<u8>, flags: i32 },
    RemoveAttribute(CString),
}

/// The three generations of calls that set times.
#[derive(Clone, Copy)]
pub(super) enum TimeUnit {
    Seconds,
    Microseconds,
    Nanoseconds,
}

impl Change {
    pub fn times(caller: &Caller, argument: usize, unit: TimeUnit) -> Result<Self> {
        let [access, access_part, change, change_part] = match (caller.arguments[argument], unit) {
            (0, _) => [0, libc::UTIME_NOW, 0, libc::UTIME_NOW],
            (address, TimeUnit::Seconds) => {
                caller.value(address).map(|[a, b]: [i64; 2]| [a, 0, b, 0])?
            }
            (address, TimeUnit::Nanoseconds) => caller.value(address)?,
            (address, TimeUnit::Microseconds) => {
                let [a, a_part, b, b_part]: [i64; 4] = caller.value(address)?;
                [a, a_part.saturating_mul(1000), b, b_part.saturating_mul(1000)]
            }
        };
        Ok(Self::Times(Timestamps {
            last_access: Timespec { tv_sec: access, tv_nsec: access_part },
            last_modification: Timespec { tv_sec: change, tv_nsec: change_part },
        }))
    }

    pub fn set_attribute(caller: &Caller) -> Result<Self> {
        let [_, _, address, size, ..] = caller.arguments;
        if size > MAX_ATTRIBUTE_BYTES {
            return Err(Errno::TOOBIG);
        }
        Ok(Self::SetAttribute {
            name: caller.string(1)?,
            value: caller.bytes(address, size as usize)?,
            flags: caller.int(4),
        })
    }
}

impl Supervisor<'_> {
    pub(super) fn hold(
        &self,
        caller: &Caller,
        (base, path): At,
        follow: bool,
        empty_is_self: bool,
    ) -> Result<Held> {
        let (path, mut walk) = (caller.string(path)?, self.walk(caller));
        if path.is_empty() && empty_is_self {
            walk.hold_descriptor(base)
        } else {
            walk.hold(base, &path, follow)
        }
    }

    /// The question changes nothing, so the kernel may answer it unless the policy says no.
    pub(super) fn ask_to_write(&self, caller: &Caller, at: At, flags: i32) -> Result<Reply> {
        let follow = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        let file = self.hold(caller, at, follow, flags & libc::AT_EMPTY_PATH != 0);
        let is_denied = |file: Held| {
            !self.judge.is_handed_in(&file.status, Want::Write)
                && file.path.is_some_and(|path| self.judge.allows(&path, Want::Write) == Ok(false))
        };
        if file.is_ok_and(is_denied) { Err(Errno::ACCESS) } else { Ok(Reply::Continue) }
    }

    pub(super) fn change(
        &self,
        caller: &Caller,
        subject: Subject,
        change: Change,
    ) -> Result<Reply> {
        let file = match subject {
            Subject::Descriptor(..0) => return Err(Errno::BADF),
            Subject::Descriptor(descriptor) => self.walk(caller).hold_descriptor(descriptor)?,
            Subject::Path(_, flags)
                if flags & !(libc::AT_SYMLINK_NOFOLLOW | libc::AT_EMPTY_PATH) != 0 =>
            {
                return Err(Errno::INVAL);
            }
            Subject::Path(at, flags) => self.hold(
                caller,
                at,
                flags & libc::AT_SYMLINK_NOFOLLOW == 0,
                flags & libc::AT_EMPTY_PATH != 0,
            )?,
        };
        // A device that was handed in, such as `/dev/null`, is still not the command's to change.
        match &file.path {
            Some(path) if kind(&file.status) != FileType::RegularFile => {
                self.judge.permit(path, Want::Attributes)?
            }
            path => self.judge.permit_open(path.as_deref(), &file.status, Want::Attributes)?,
        }
        self.perform(|| self.apply(&self.unshared(file)?, change).map(|()| Reply::DONE))
    }

    fn apply(&self, file: &Held, change: Change) -> Result<()> {
        let handle = &file.handle;
        match change {
            Change::Mode(_) if kind(&file.status) == FileType::Symlink => Err(Errno::OPNOTSUPP),
            Change::Mode(mode) => {
                let number = handle.as_raw_fd().to_string();
                rustix::fs::chmodat(
                    &self.descriptors,
                    number,
                    Mode::from_raw_mode(mode as u32),
                    AtFlags::empty(),
                )
            }
            Change::Times(times) => rustix::fs::utimensat(handle, c"", &times, AtFlags::EMPTY_PATH),
            Change::Owner(user, group) => {
                // SAFETY: the path is a constant.
                sys(unsafe {
                    libc::fchownat(
                        handle.as_raw_fd(),
                        c"".as_ptr(),
                        user as u32,
                        group as u32,
                        libc::AT_EMPTY_PATH,
                    )
                })
                .map(drop)
            }
            Change::Size(size) => {
                let path = CString::new(own_path(handle)).map_err(|_| Errno::INVAL)?;
                // SAFETY: the path outlives the call.
                sys(unsafe { libc::truncate(path.as_ptr(), size) }).map(drop)
            }
            Change::SetAttribute { name, value, flags } => rustix::fs::setxattr(
                own_path(handle),
                &name,
                &value,
                XattrFlags::from_bits_retain(flags as u32),
            ),
            Change::RemoveAttribute(name) => rustix::fs::removexattr(own_path(handle), &name),
        }
    }
}
