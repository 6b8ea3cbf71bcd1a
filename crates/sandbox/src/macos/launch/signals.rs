//! Receives signals as data, and acts them out.

use std::ffi::{c_int, c_void};
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit};

/// Where the handler writes.
static OUTLET: AtomicI32 = AtomicI32::new(-1);

pub(super) struct Inbox(UnixStream);

pub(super) struct Received {
    pub signal: c_int,
    pub sender: Option<Pid>,
}

extern "C" fn note(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, and `write` is safe in a handler.
    unsafe {
        let record = [signal, (*info).si_pid()];
        libc::write(OUTLET.load(Ordering::Relaxed), record.as_ptr().cast(), size_of_val(&record));
    }
}

impl Inbox {
    pub fn new(signals: &[c_int]) -> io::Result<Self> {
        let (inbox, outlet) = UnixStream::pair()?;
        outlet.set_nonblocking(true)?;
        OUTLET.store(outlet.into_raw_fd(), Ordering::Relaxed);
        // SAFETY: zeros are a valid action, and `note` has the form that `SA_SIGINFO` asks for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = note as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            signals.iter().for_each(|signal| _ = libc::sigaction(*signal, &action, null_mut()));
        }
        Ok(Self(inbox))
    }

    /// The next signal, if one comes in time.
    pub fn take(&mut self, patience: Option<Duration>) -> Option<Received> {
        // The kernel refuses a very long timeout.
        self.0.set_read_timeout(patience.map(|time| time.min(Duration::from_secs(60)))).ok()?;
        let mut record = [[0; 4]; 2];
        self.0.read_exact(record.as_flattened_mut()).ok()?;
        let [signal, sender] = record.map(c_int::from_ne_bytes);
        Some(Received { signal, sender: Pid::from_raw(sender.max(0)) })
    }
}

pub(super) fn send(process: Pid, signal: c_int) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(process.as_raw_pid(), signal) };
}

pub(super) fn use_default_action(signal: c_int) {
    // SAFETY: the default action needs no handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

pub(super) fn ignore(signal: c_int) {
    // SAFETY: ignoring needs no handler.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}

/// Keeps `signal` from the inbox during `work`.
pub(super) fn with_default_action(signal: c_int, work: impl FnOnce()) {
    // SAFETY: zeros are the default action, and the one that is put back came from the kernel.
    unsafe {
        let (default, mut before) = std::mem::zeroed();
        libc::sigaction(signal, &default, &mut before);
        work();
        libc::sigaction(signal, &before, null_mut());
    }
}

/// Takes `signal`'s default action now. For a stopping signal it returns once continued.
pub(super) fn act_out(signal: c_int) {
    // SAFETY: the call takes no pointer.
    with_default_action(signal, || _ = unsafe { libc::raise(signal) });
}

/// Dies of the signal that ended the command, so that the caller sees the same.
pub fn mirror(signal: c_int) -> ! {
    // The command has left its own core dump, and this process's would hold the withheld variables.
    _ = rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    act_out(signal);
    std::process::exit(128 + signal)
}
