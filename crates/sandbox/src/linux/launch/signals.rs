//! Receives signals as data, and acts them out.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;

use libc::c_int;
use rustix::process::{DumpableBehavior, Pid};

use super::error::checked;

/// The signals that are meant for the command when they reach the outer process.
pub(super) const FORWARDED: &[c_int] = &[
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGWINCH,
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
    libc::SIGCONT,
];

#[derive(Clone, Copy)]
pub(super) struct Mask(libc::sigset_t);

impl Mask {
    pub fn of(signals: &[c_int]) -> Self {
        let mut set = MaybeUninit::uninit();
        // SAFETY: `sigemptyset` initialises the set, and `sigaddset` only changes it.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            for signal in signals {
                libc::sigaddset(set.as_mut_ptr(), *signal);
            }
            Self(set.assume_init())
        }
    }

    pub fn signals(&self) -> Vec<c_int> {
        // SAFETY: the set is initialised.
        let is_member = |signal: &c_int| unsafe { libc::sigismember(&self.0, *signal) } == 1;
        (1..=libc::SIGRTMAX()).filter(is_member).collect()
    }

    /// Changes the thread's mask, and returns the one before.
    fn apply(&self, how: c_int) -> Self {
        let mut before = Self::of(&[]);
        // SAFETY: both sets are initialised.
        unsafe { libc::sigprocmask(how, &self.0, &mut before.0) };
        before
    }

    pub fn block(&self) -> Self {
        self.apply(libc::SIG_BLOCK)
    }

    pub fn unblock(&self) -> Self {
        self.apply(libc::SIG_UNBLOCK)
    }

    pub fn restore(&self) {
        self.apply(libc::SIG_SETMASK);
    }
}

/// Becomes readable when one of a set of blocked signals is pending.
pub(super) struct Inbox(OwnedFd);

pub(super) struct Received {
    pub signal: c_int,
    /// The terminal sends its signals to a whole process group.
    pub from_kernel: bool,
}

impl Inbox {
    pub fn new(signals: &Mask) -> io::Result<Self> {
        // SAFETY: the set is initialised, and the descriptor is new.
        unsafe {
            let descriptor =
                checked(libc::signalfd(-1, &signals.0, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
            Ok(Self(OwnedFd::from_raw_fd(descriptor)))
        }
    }

    pub fn take(&self) -> Option<Received> {
        let mut info = MaybeUninit::<libc::signalfd_siginfo>::uninit();
        // SAFETY: a successful read fills one whole record.
        let info = unsafe {
            checked(libc::read(self.0.as_raw_fd(), info.as_mut_ptr().cast(), size_of_val(&info)))
                .ok()?;
            info.assume_init()
        };
        Some(Received {
            signal: info.ssi_signo as c_int,
            from_kernel: info.ssi_code == libc::SI_KERNEL,
        })
    }
}

impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub(super) fn send(process: Pid, signal: c_int) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(process.as_raw_pid(), signal) };
}

/// Forgets a blocked signal, if it is pending.
pub(super) fn discard(signal: c_int) {
    _ = Inbox::new(&Mask::of(&[signal])).map(|inbox| inbox.take());
}

pub(super) fn use_default_action(signal: c_int) {
    // SAFETY: the default action needs no handler.
    unsafe {
        let action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, &action, null_mut());
    }
}

/// Takes `signal`'s default action now. For a stopping signal it returns once continued.
pub(super) fn act_out(signal: c_int) {
    use_default_action(signal);
    send(rustix::process::getpid(), signal);
    Mask::of(&[signal]).unblock().restore();
}

/// Dies of the signal that ended the command, so that the caller sees the same.
pub fn mirror(signal: c_int) -> ! {
    // The command has left its own core dump, and this process's would hold the withheld variables.
    _ = rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
    act_out(signal);
    std::process::exit(128 + signal)
}
