//! Confines the command and executes it.

use std::convert::Infallible;
use std::ffi::{CStr, CString, OsStr, OsString, c_char};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::ptr::null;

use rustix::process::Pid;
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::channel::FromInit;
use super::error::Context;
use super::landlock::Domain;
use super::seccomp::Program;
use super::signals::{self, Mask};
use super::vfork;
use crate::linux::plan::Facility;

/// What root keeps: enough to work on other users' files and to change user, and nothing that
/// could undo a wall. `no_new_privs` stops `execve` from handing back the rest.
const KEPT_BY_ROOT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

/// The walls that are put up in the command's own process.
pub(super) struct Confinement<'a> {
    pub domain: &'a Domain,
    /// Sends calls to the supervisor.
    pub intercept: Option<Program>,
}

pub(super) struct Command<'a> {
    arguments: Strings,
    variables: Strings,
    /// The caller's signal mask, which the command inherits.
    mask: Mask,
    cgroups: &'a [OwnedFd],
}

impl<'a> Command<'a> {
    pub fn new<'v>(
        argv: &[OsString],
        variables: impl Iterator<Item = (&'v OsStr, &'v OsStr)>,
        mask: Mask,
        cgroups: &'a [OwnedFd],
    ) -> io::Result<Self> {
        let assignments =
            variables.map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat());
        Ok(Self {
            arguments: Strings::new(argv.iter().map(|argument| argument.as_bytes().to_vec()))?,
            variables: Strings::new(assignments)?,
            mask,
            cgroups,
        })
    }

    /// Returns the process, and the listener for its intercepted calls.
    pub fn spawn(
        &self,
        confinement: Option<Confinement>,
    ) -> Result<(Pid, Option<OwnedFd>), FromInit> {
        // With the descriptors shared, it stays behind when the child executes.
        let mut listener = None;
        let start = || -> Result<Infallible, FromInit> {
            self.join_cgroups()?;
            listener = confinement.as_ref().map_or(Ok(None), Confinement::enter)?;
            Err(self.execute())
        };
        // glibc copies the arguments to the stack to run a script that has no `#!` line.
        let more_stack = size_of_val(self.arguments.pointers.as_slice());
        match vfork::run(more_stack, start).step("start the command")? {
            (pid, None) => Ok((pid, listener)),
            (_, Some(Err(failure))) => Err(failure),
        }
    }

    fn join_cgroups(&self) -> Result<(), FromInit> {
        let join = |entrance| rustix::io::write(entrance, b"0").map(drop);
        Ok(self.cgroups.iter().try_for_each(join).step("join the cgroup that has the limits")?)
    }

    /// Returns only if it fails.
    fn execute(&self) -> FromInit {
        signals::use_default_action(libc::SIGPIPE);
        self.mask.restore();
        let errno = self.execute_with(&self.arguments.pointers);
        // POSIX has the shell run a file of no known format, which musl leaves to its caller.
        if errno == libc::ENOEXEC {
            let shell = [c"sh", c"-c", cr#"exec "$0" "$@""#].map(CStr::as_ptr);
            self.execute_with(&[&shell, self.arguments.pointers.as_slice()].concat());
        }
        FromInit::CannotExecute { errno }
    }

    fn execute_with(&self, arguments: &[*const c_char]) -> i32 {
        // SAFETY: both arrays end in a null pointer and outlive the call. Init, which shares
        // `environ`, never reads a variable. Setting it makes the search use the command's `PATH`.
        unsafe {
            environ = self.variables.pointers.as_ptr();
            libc::execvp(arguments[0], arguments.as_ptr());
        }
        io::Error::last_os_error().raw_os_error().unwrap_or_default()
    }
}

impl Confinement<'_> {
    fn enter(&self) -> Result<Option<OwnedFd>, FromInit> {
        drop_capabilities(CapabilitySet::empty()).step("drop capabilities")?;
        self.domain.enter().step("enter the Landlock domain")?;
        let listener = self.intercept.as_ref().map(Program::install_with_listener).transpose();
        listener.step("listen for system calls").map_err(|error| {
            let way_out = "Only one program can do that at a time: run pinfold outside any other \
                           sandbox, and under WSL without mirrored networking";
            FromInit::Unavailable(Facility::Supervisor, error.with_way_out(way_out))
        })
    }
}

/// An ordinary user keeps none. Root keeps the usual ones, and `extra`.
pub(super) fn drop_capabilities(extra: CapabilitySet) -> io::Result<()> {
    let is_root = rustix::process::geteuid().is_root();
    let allowed = if is_root { KEPT_BY_ROOT | extra } else { CapabilitySet::empty() };
    let kept = rustix::thread::capabilities(None)?.permitted & allowed;
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

/// A C array of C strings.
struct Strings {
    pointers: Vec<*const c_char>,
    _storage: Vec<CString>,
}

impl Strings {
    fn new(strings: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let storage = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = storage.iter().map(|string| string.as_ptr()).chain([null()]).collect();
        Ok(Self { pointers, _storage: storage })
    }
}
