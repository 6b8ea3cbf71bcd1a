//! The process that stays outside and stands in for the command.

use std::ffi::{OsString, c_int};
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Instant;

use libc::{
    SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1,
    SIGUSR2, SIGWINCH,
};
use pinfold_policy::Policy;
use rustix::process::{self, Pid, WaitId, WaitIdOptions};
use rustix::termios;

use super::signals::{self, Inbox, Received};
use super::walls::{Built, failed};
use super::warden::Order;
use crate::{Failure, Outcome};

/// A terminal sends these to its whole foreground group, which the command is in.
const OF_TERMINALS: &[c_int] = &[SIGINT, SIGQUIT, SIGTSTP, SIGWINCH];
const OTHERS: &[c_int] = &[SIGHUP, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCONT, SIGCHLD];

/// Runs the command, and waits for it. No process is left afterwards.
pub(super) fn run(
    mut built: Built,
    policy: &Policy,
    argv: &[OsString],
) -> Result<Outcome, Failure> {
    let terminal = File::open("/dev/tty").ok();
    let terminal = terminal.as_ref().map(File::as_fd);
    let had_foreground = terminal.is_some_and(has_foreground);
    let mut inbox =
        Inbox::new(&[OF_TERMINALS, OTHERS].concat()).map_err(failed("watch for signals"))?;
    let deadline = policy.limits().timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    built.execute(argv)?;
    release_streams();

    let command = Pid::from_child(&built.child);
    let outcome = loop {
        if let Some(status) = built.child.try_wait().map_err(failed("await the command"))? {
            _ = built.warden.order(&Order::Reaped { exited: status.code().is_some() });
            break outcome(status);
        }
        stop_too(command, terminal.is_some());
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            break Outcome::TimedOut;
        }
        if let Some(received) =
            inbox.take(left).filter(|received| is_to_forward(received, terminal))
        {
            signals::send(command, received.signal);
        }
    };
    drop(built);
    if let Some(terminal) = terminal.filter(|_| had_foreground) {
        reclaim(terminal);
    }
    Ok(outcome)
}

pub(super) fn outcome(status: ExitStatus) -> Outcome {
    status.signal().map_or(Outcome::Exited(status.code().unwrap_or(1)), Outcome::Signalled)
}

pub(super) fn has_foreground(terminal: BorrowedFd) -> bool {
    termios::tcgetpgrp(terminal) == Ok(process::getpgrp())
}

/// Stops whenever the command has, so that the caller's shell sees a stopped job.
fn stop_too(command: Pid, has_terminal: bool) {
    let changes = WaitIdOptions::STOPPED | WaitIdOptions::CONTINUED | WaitIdOptions::NOHANG;
    let next_change = || process::waitid(WaitId::Pid(command), changes).ok().flatten();
    let mut change = next_change();
    // Without a terminal, a plain stop comes from a process inside, which will lift it again.
    while let Some(signal) = change.and_then(|it| it.stopping_signal())
        && (signal != SIGSTOP || has_terminal)
    {
        // `fg` continues the whole group. Passed on, that signal could lift the next stop.
        signals::with_default_action(SIGCONT, || signals::act_out(signal));
        change = next_change();
        if !change.is_some_and(|it| it.stopped() || it.continued()) {
            signals::send(command, SIGCONT);
        }
    }
}

/// macOS does not mark the terminal's signals. Their sender is the kernel or whoever holds the
/// terminal's other end, and neither is in its session.
fn is_to_forward(received: &Received, terminal: Option<BorrowedFd>) -> bool {
    let is_in_our_session = |pid| process::getsid(Some(pid)) == process::getsid(None);
    let from_terminal = OF_TERMINALS.contains(&received.signal)
        && terminal.is_some_and(has_foreground)
        && !received.sender.is_some_and(is_in_our_session);
    received.signal != SIGCHLD && !from_terminal
}

/// Lets go of stdin and stdout, so that their other ends notice when the command closes them.
fn release_streams() {
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        _ = rustix::stdio::dup2_stdin(&null);
        _ = rustix::stdio::dup2_stdout(&null);
    }
}

/// Takes the foreground back from a shell that was ended before it could return it.
fn reclaim(terminal: BorrowedFd) {
    if termios::tcgetpgrp(terminal)
        .is_ok_and(|group| process::test_kill_process_group(group).is_err())
    {
        signals::ignore(libc::SIGTTOU);
        _ = termios::tcsetpgrp(terminal, process::getpgrp());
    }
}
