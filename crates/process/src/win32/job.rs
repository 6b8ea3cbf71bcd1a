//! A Job Object, which holds a command and all its descendants.

use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_ACTIVE_PROCESS,
    JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION, JOB_OBJECT_LIMIT_JOB_MEMORY,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, ResumeThread, TerminateProcess};

use super::{check, own};

const KILLED: u32 = 1;
/// A process that is stuck in a driver goes only when the driver lets it.
const DYING_TIME: Duration = Duration::from_secs(5);

/// Its processes cannot break away, and are killed when it is dropped or this process ends in any
/// way. [`Attributes::in_job`](super::Attributes::in_job) starts one inside it.
pub struct Job(OwnedHandle);

impl Job {
    pub fn new() -> io::Result<Self> {
        Self::with_limits(None, None)
    }

    /// Limits the bytes that its processes commit together, and how many of them there are.
    pub fn with_limits(memory: Option<u64>, processes: Option<u32>) -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the handle is new. It is then not inheritable.
        let job = Self(unsafe { own(CreateJobObjectW(ptr::null(), ptr::null())) }?);
        let handle = job.0.as_raw_handle();

        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        let basic = &mut limits.BasicLimitInformation;
        // Nobody is there to close the dialog of a crash.
        basic.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        if let Some(count) = processes {
            basic.LimitFlags |= JOB_OBJECT_LIMIT_ACTIVE_PROCESS;
            basic.ActiveProcessLimit = count;
        }
        if let Some(bytes) = memory {
            basic.LimitFlags |= JOB_OBJECT_LIMIT_JOB_MEMORY;
            limits.JobMemoryLimit = bytes.try_into().unwrap_or(usize::MAX);
        }
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the class, the struct and the size belong together.
        check(unsafe { SetInformationJobObject(handle, class, (&raw const limits).cast(), size) })?;
        Ok(job)
    }

    /// Takes in a process that was created suspended and lets it run, or else kills it. This is for
    /// `CreateProcessWithLogonW`, which takes no attributes.
    pub fn adopt(&self, process: BorrowedHandle<'_>, thread: BorrowedHandle<'_>) -> io::Result<()> {
        let (process, thread) = (process.as_raw_handle(), thread.as_raw_handle());
        // SAFETY: all three handles are open.
        unsafe {
            check(AssignProcessToJobObject(self.0.as_raw_handle(), process))
                .and_then(|()| check((ResumeThread(thread) != u32::MAX).into()))
                .inspect_err(|_| _ = TerminateProcess(process, KILLED))
        }
    }

    /// Puts this process in the job for good, so that its descendants end when it does.
    pub fn enter(self) -> io::Result<()> {
        // SAFETY: the job's handle is open, and the other stands for this process.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), GetCurrentProcess()) })?;
        std::mem::forget(self);
        Ok(())
    }

    /// Kills its processes, and returns when they are gone.
    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED) };
        // A job's handle is not signalled when it empties, and its messages may be lost.
        let started = Instant::now();
        while self.is_alive() && started.elapsed() < DYING_TIME {
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Whether any process is in it.
    pub fn is_alive(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        // SAFETY: the handle is open, and the class, the struct and the size belong together.
        unsafe {
            let place = (&raw mut counts).cast();
            QueryInformationJobObject(self.0.as_raw_handle(), class, place, size, ptr::null_mut());
        }
        counts.ActiveProcesses > 0
    }
}

impl AsHandle for Job {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        self.0.as_handle()
    }
}
