//! Threads for work that is over in a millisecond or two.

use std::io;
use std::thread::{Builder, Scope, ScopedJoinHandle};

#[cfg(target_os = "linux")]
use rustix::process::Pid;

/// Starts `work` on another processor than the caller's, if there is one.
///
/// Linux often queues a new thread behind its parent while other processors idle, and moves it
/// only after several milliseconds.
pub fn spawn_beside<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    #[cfg(target_os = "linux")]
    let work = {
        let taken = current_processor();
        move || {
            if current_processor() == taken {
                leave(None, taken);
            }
            work()
        }
    };
    let thread = Builder::new().spawn_scoped(scope, work);
    std::thread::yield_now();
    thread
}

/// Moves a child that has just been forked off the caller's processor, for the same reason.
#[cfg(target_os = "linux")]
pub fn send_elsewhere(child: Pid) {
    leave(Some(child), current_processor());
}

/// `None` is the calling thread.
#[cfg(target_os = "linux")]
fn leave(task: Option<Pid>, processor: usize) {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    if processor < CpuSet::MAX_CPU
        && let Ok(allowed) = sched_getaffinity(None)
    {
        let mut others = allowed;
        others.unset(processor);
        _ = sched_setaffinity(task, &others);
        _ = sched_setaffinity(task, &allowed);
    }
}

/// By a system call: finding the quicker way, in the vDSO, takes longer than a few of these.
#[cfg(target_os = "linux")]
fn current_processor() -> usize {
    let mut processor: libc::c_uint = 0;
    // SAFETY: the call writes one integer, and takes null for the rest.
    unsafe { libc::syscall(libc::SYS_getcpu, &raw mut processor, 0usize, 0usize) };
    processor as usize
}
