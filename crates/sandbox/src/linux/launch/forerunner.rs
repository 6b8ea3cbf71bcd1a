//! Makes the private network while the policy is still being resolved.
//!
//! The network is the slowest of the walls, and the only one that needs nothing from the policy.
//! It belongs to a user namespace, which a thread cannot make and the outer process must stay out
//! of. So the forerunner is a process that shares the outer one's memory and descriptors. When
//! the plan is ready it forks init, as a child of the outer process, and ends.
//!
//! It also shares the outer process's thread-local storage. So until it is told to fork, it
//! neither allocates nor sets `errno`. It reports no failure either: init then makes its own
//! network, and says what is wrong.

use std::cell::Cell;
use std::convert::Infallible;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};

use pinfold_policy::{BuiltIn, Network, Profile};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::thread::futex;

use super::namespaces;
use super::signals::{self, Mask};
use crate::{Backend, Options};

/// Init goes on using it.
const STACK_BYTES: usize = 1 << 20;

type InitMain<'a> = dyn FnMut() -> Infallible + 'a;

pub(crate) struct Forerunner {
    /// `None` once it has ended.
    pid: Option<Pid>,
    shared: NonNull<Shared>,
    _stack: Box<[MaybeUninit<u128>]>,
}

struct Shared {
    outer: Pid,
    outer_processor: usize,
    /// Hands the cells below to the forerunner, until it has ended.
    released: AtomicU32,
    init_main: Cell<Option<NonNull<InitMain<'static>>>>,
    init: Cell<Option<Pid>>,
}

impl Forerunner {
    /// `None` where it would be of no use, or the host does not allow it.
    pub fn start(profile: &Profile, options: &Options) -> Option<Self> {
        let wanted = profile.network != Network::Open
            && profile.base != Some(BuiltIn::DangerFullAccess)
            && options.backend.is_none_or(|backend| backend == Backend::Namespaces)
            // For these the outer process may have to be alone in its cgroup.
            && profile.limits.memory_bytes.is_none()
            && profile.limits.max_processes.is_none();
        if !wanted {
            return None;
        }
        // Init inherits it.
        signals::use_default_action(libc::SIGCHLD);
        let shared = NonNull::from(Box::leak(Box::new(Shared {
            outer: rustix::process::getpid(),
            outer_processor: rustix::thread::sched_getcpu(),
            released: AtomicU32::new(0),
            init_main: Cell::new(None),
            init: Cell::new(None),
        })));
        let mut stack = Box::new_uninit_slice(STACK_BYTES / size_of::<u128>());
        let flags = libc::CLONE_NEWUSER | libc::CLONE_VM | libc::CLONE_FILES | libc::SIGCHLD;
        // SAFETY: the child has a stack of its own, which like `shared` is freed only after it has
        // ended. It keeps off the thread-local storage while this thread runs.
        let pid = unsafe {
            libc::clone(main, stack.as_mut_ptr_range().end.cast(), flags, shared.as_ptr().cast())
        };
        let forerunner = Self { pid: Pid::from_raw(pid.max(0)), shared, _stack: stack };
        forerunner.pid?;
        std::thread::yield_now();
        Some(forerunner)
    }

    /// Starts init in the forerunner's user, network and IPC namespaces, and in new ones for
    /// mounts and processes. `None` if those could not be made.
    pub(super) fn fork(mut self, is_root: bool, init_main: &mut InitMain) -> Option<Pid> {
        namespaces::map_ids(self.pid?, is_root).ok()?;
        // SAFETY: only the lifetime changes. It is called in a copy of this memory, where this
        // function never returns.
        let init_main = unsafe {
            std::mem::transmute::<NonNull<InitMain>, NonNull<InitMain<'static>>>(init_main.into())
        };
        self.shared().init_main.set(Some(init_main));
        self.release();
        self.shared().init.get()
    }

    fn shared(&self) -> &Shared {
        // SAFETY: it lives until `self` is dropped.
        unsafe { self.shared.as_ref() }
    }

    /// Lets it go on, and waits for it to end.
    fn release(&mut self) {
        let Some(pid) = self.pid.take() else { return };
        let released = &self.shared().released;
        released.store(1, Ordering::Release);
        _ = futex::wake(released, futex::Flags::PRIVATE, 1);
        _ = retry_on_intr(|| rustix::process::waitpid(Some(pid), WaitOptions::empty()));
    }
}

impl Drop for Forerunner {
    fn drop(&mut self) {
        self.release();
        // SAFETY: it came from a box, and the only other process that used it has ended.
        drop(unsafe { Box::from_raw(self.shared.as_ptr()) });
    }
}

extern "C" fn main(shared: *mut c_void) -> c_int {
    // SAFETY: its owner waits for this process before freeing it.
    run(unsafe { &*shared.cast::<Shared>() });
    0
}

fn run(shared: &Shared) -> Option<()> {
    // Those that are sent to the whole group are not for this process, nor for init.
    Mask::of(signals::FORWARDED).block();
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL)).ok()?;
    rustix::process::getppid().filter(|parent| *parent == shared.outer)?;
    pinfold_process::leave_processor(shared.outer_processor);
    namespaces::make_network().and_then(|()| namespaces::make_ipc()).ok()?;

    while shared.released.load(Ordering::Acquire) == 0 {
        _ = futex::wait(&shared.released, futex::Flags::PRIVATE, 0, None);
    }
    let mut init_main = shared.init_main.get()?;
    match namespaces::fork(libc::CLONE_PARENT | libc::CLONE_NEWPID | libc::CLONE_NEWNS).ok()? {
        Some(init) => shared.init.set(Some(init)),
        None => {
            // SAFETY: this is a copy of the outer process as it waited, with that borrow in force.
            let init_main = unsafe { init_main.as_mut() };
            init_main();
        }
    }
    Some(())
}
