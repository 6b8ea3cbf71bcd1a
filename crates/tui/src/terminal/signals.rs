//! Turns signals into messages, so that the terminal is given back before they take effect.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{self, Signal};
use signal_hook::consts::{
    SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGXCPU,
};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub enum Signalled {
    End(i32),
    Stop,
    Continued,
}

/// Whether another program has the terminal, so that the keyboard's signals are meant for it.
static LENT: AtomicBool = AtomicBool::new(false);

pub fn watch(tell: impl Fn(Signalled) + Send + 'static) -> io::Result<()> {
    let ending = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU];
    let mut signals = Signals::new(ending.into_iter().chain([SIGTSTP, SIGCONT]))?;
    #[cfg(target_os = "linux")]
    watch_for_hang_up();
    std::thread::spawn(move || {
        for signal in &mut signals {
            match (signal, LENT.load(Ordering::SeqCst)) {
                (SIGINT | SIGQUIT | SIGCONT, true) => {}
                (SIGTSTP, true) => stop_self(),
                (SIGTSTP, false) => tell(Signalled::Stop),
                (SIGCONT, false) => tell(Signalled::Continued),
                _ => tell(Signalled::End(signal)),
            }
        }
    });
    Ok(())
}

pub fn while_lent<T>(work: impl FnOnce() -> T) -> T {
    LENT.store(true, Ordering::SeqCst);
    let result = work();
    LENT.store(false, Ordering::SeqCst);
    result
}

/// Ends as the signal would have ended the process without a handler.
pub fn end_by(signal: i32) -> ! {
    _ = emulate_default_handler(signal);
    std::process::exit(128 + signal)
}

pub fn stop_self() {
    _ = emulate_default_handler(SIGTSTP);
}

/// A terminal that goes away signals only its session's leader, which need not pass that on.
#[cfg(target_os = "linux")]
fn watch_for_hang_up() {
    use rustix::event::{PollFd, PollFlags, poll};
    std::thread::spawn(|| {
        let mut terminal = [PollFd::from_borrowed_fd(rustix::stdio::stdin(), PollFlags::empty())];
        if rustix::io::retry_on_intr(|| poll(&mut terminal, None)).is_ok() {
            _ = signal_hook::low_level::raise(SIGHUP);
        }
    });
}

/// Stops the whole job, a launcher included, until the shell continues it. A job that leads its
/// session has no shell to do that, and goes on.
pub fn stop_job() {
    if process::getsid(None).is_ok_and(|session| session != process::getpgrp()) {
        _ = process::kill_current_process_group(Signal::STOP);
    }
}
