//! Questions to the kernel.

use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pinfold_paths::{Convention, PathUri};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios;

use crate::MacosHost;
use crate::macos::plan::certificates::BUNDLES;

pub(super) const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
/// Outside `/tmp` and `$TMPDIR`, which other sandboxes may write, and short enough for sockets.
pub(super) const PRIVATE_FOLDERS: &str = "/private/var/tmp";

const SANDBOX_FILTER_NONE: c_int = 0;
const SANDBOX_FILTER_GLOBAL_NAME: c_int = 2;
const SANDBOX_CHECK_NO_REPORT: c_int = 0x4000_0000;

unsafe extern "C" {
    /// Gives 0 if the process may, and 1 if not. With no operation, 1 means that it is sandboxed.
    fn sandbox_check(pid: libc::pid_t, operation: *const c_char, filter: c_int, ...) -> c_int;
}

pub(super) fn host() -> MacosHost {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let name = terminal().and_then(|terminal| termios::ttyname(terminal, Vec::new()).ok());
    // SAFETY: with no filter it takes no further argument, and a null operation is allowed.
    let sandboxed = unsafe { sandbox_check(libc::getpid(), std::ptr::null(), SANDBOX_FILTER_NONE) };
    let real = |path| PathUri::from_native(&std::fs::canonicalize(path).ok()?).ok();
    MacosHost {
        darwin: release.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0),
        has_sandbox_exec: Path::new(SANDBOX_EXEC).is_file(),
        is_sandboxed: sandboxed == 1,
        terminal: name
            .and_then(|name| PathUri::from_spelling(Convention::Posix, name.to_str().ok()?).ok()),
        certificates: BUNDLES.iter().filter_map(real).collect(),
    }
}

pub(super) fn version() -> String {
    rustix::system::uname().version().to_string_lossy().into_owned()
}

/// The one that the system gives this user, whatever `$TMPDIR` says.
pub(super) fn temporary_folder() -> Option<PathBuf> {
    let mut path = [0_u8; libc::PATH_MAX as usize];
    // SAFETY: it writes no more than the size given, which is the buffer's.
    unsafe { libc::confstr(libc::_CS_DARWIN_USER_TEMP_DIR, path.as_mut_ptr().cast(), path.len()) };
    let path = CStr::from_bytes_until_nul(&path).ok().filter(|path| !path.is_empty())?;
    Some(OsStr::from_bytes(path.to_bytes()).into())
}

pub(super) fn streams() -> impl Iterator<Item = BorrowedFd<'static>> {
    [stdin(), stdout(), stderr()].into_iter()
}

/// The first standard stream that is a terminal.
pub(super) fn terminal() -> Option<BorrowedFd<'static>> {
    streams().find(|stream| termios::isatty(stream))
}

/// Tells whether a process is inside the walls with this tag. No process can shed its profile, so
/// this finds daemons too. Any other profile, or none, treats the two names alike.
pub(super) fn member_test(tag: &str) -> Option<impl Fn(i32) -> bool + use<>> {
    let (ours, other) = (CString::new(tag).ok()?, CString::new(format!("{tag}-not")).ok()?);
    let check = |pid, service: &CStr| {
        let filter = SANDBOX_FILTER_GLOBAL_NAME | SANDBOX_CHECK_NO_REPORT;
        // SAFETY: this filter takes one C string, and both strings outlive the call.
        unsafe { sandbox_check(pid, c"mach-lookup".as_ptr(), filter, service.as_ptr()) }
    };
    // In this order, a stranger that enters a sandbox between the two cannot pass for ours.
    Some(move |pid| check(pid, &other) == 1 && check(pid, &ours) == 0)
}
