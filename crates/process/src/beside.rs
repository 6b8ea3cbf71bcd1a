//! Threads for work that is over in a millisecond or two.

use std::io;
use std::thread::{Builder, Scope, ScopedJoinHandle};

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
        let taken = rustix::thread::sched_getcpu();
        move || {
            leave(taken);
            work()
        }
    };
    let thread = Builder::new().spawn_scoped(scope, work);
    std::thread::yield_now();
    thread
}

#[cfg(target_os = "linux")]
fn leave(processor: usize) {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
    if sched_getcpu() == processor
        && processor < CpuSet::MAX_CPU
        && let Ok(allowed) = sched_getaffinity(None)
    {
        let mut others = allowed;
        others.unset(processor);
        _ = sched_setaffinity(None, &others);
        _ = sched_setaffinity(None, &allowed);
    }
}
