//! Starts a child that borrows this process's memory and descriptors, which is cheaper than a fork.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;

use rustix::process::Pid;

use super::error::checked;

/// Four times what the deepest work needs, which is a search of `PATH`.
const STACK_BYTES: usize = 32 * 1024;

/// Runs `work` in a new process, while this thread sleeps. Returns that process, which is still
/// to be reaped, and what `work` returned, unless it executed a program or was killed.
///
/// `more_stack` is in bytes, for what grows with the input.
pub(super) fn run<T, F: FnOnce() -> T>(more_stack: usize, work: F) -> io::Result<(Pid, Option<T>)> {
    extern "C" fn child<T, F: FnOnce() -> T>(job: *mut c_void) -> c_int {
        // SAFETY: it points at `job` below, whose owner sleeps until this process is done with it.
        let (work, result) = unsafe { &mut *job.cast::<(Option<F>, Option<T>)>() };
        *result = work.take().map(|work| work());
        0
    }

    let mut job = (Some(work), None);
    let mut stack: Box<[MaybeUninit<u128>]> =
        Box::new_uninit_slice((STACK_BYTES + more_stack).div_ceil(size_of::<u128>()));
    let top = stack.as_mut_ptr_range().end.cast();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::SIGCHLD;
    // SAFETY: the child has a stack of its own, and `CLONE_VFORK` suspends this thread for as long
    // as the child uses its memory and its thread-local storage.
    let pid = checked(unsafe { libc::clone(child::<T, F>, top, flags, (&raw mut job).cast()) })?;
    Ok((Pid::from_raw(pid).expect("a parent gets its child's ID"), job.1))
}
