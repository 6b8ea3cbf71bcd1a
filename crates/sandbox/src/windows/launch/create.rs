//! Creates the command's process, with a restricted copy of the caller's token.

use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::time::Duration;
use std::{io, ptr};

use pinfold_policy::Limits;
use pinfold_process::win32::{self, Attributes, Job, check};
use serde::{Deserialize, Serialize};
use windows_sys::Win32::Foundation::TRUE;
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, CREATE_UNICODE_ENVIRONMENT, CreateProcessAsUserW,
    EXTENDED_STARTUPINFO_PRESENT, PROCESS_INFORMATION, ResumeThread, STARTF_USESTDHANDLES,
};

use super::security::Descriptor;
use super::{Step, own, token};
use crate::Refusal;
use crate::windows::identity::Sid;
use crate::windows::plan::token::Token;

/// Its strings are UTF-16, each with its final NUL.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub application: Vec<u16>,
    pub line: Vec<u16>,
    pub environment: Vec<u16>,
    pub folder: Vec<u16>,
    /// Otherwise it gets a console of its own, with no window.
    pub shares_console: bool,
    pub limits: Limits,
    pub confinement: Option<Confinement>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Confinement {
    pub token: Token,
    pub sandbox: Sid,
    pub desktop: String,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Fault {
    Refused(Refusal),
    /// With the system's error code.
    CannotExecute(i32),
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// A process that starts out suspended.
pub(super) struct Child {
    pub process: OwnedHandle,
    pub thread: OwnedHandle,
    /// Its job, if another process made that. The job ends when its last handle is closed.
    pub _job: Option<OwnedHandle>,
}

impl Request {
    pub fn create(mut self, stdio: &[OwnedHandle; 3]) -> Result<(Job, Child), Fault> {
        let job = Job::with_limits(self.limits.memory_bytes, self.limits.max_processes);
        let job = job.step("make a job")?;
        let mut attributes = Attributes::in_job(&job).step("put the command in its job")?;
        let streams = stdio.each_ref().map(AsHandle::as_handle);
        attributes.inherit_only(&streams).step("pass on the standard streams")?;
        let mut startup = attributes.startup_info();
        let info = &mut startup.StartupInfo;
        info.dwFlags = STARTF_USESTDHANDLES;
        [info.hStdInput, info.hStdOutput, info.hStdError] = streams.map(|it| it.as_raw_handle());

        let mut token = token::own_token().step("open this process's token")?;
        let (mut descriptor, mut desktop) = (None, None);
        if let Some(Confinement { token: wanted, sandbox, desktop: name }) = &self.confinement {
            let list = Descriptor::parse(&wanted.object_list(Some(sandbox)));
            let list = descriptor.insert(list.step("make the sandbox's access list")?);
            token = token::restrict(&token, wanted, sandbox, list).step("restrict the token")?;
            let name = win32::terminated(name).step("name the desktop")?;
            info.lpDesktop = desktop.insert(name).as_mut_ptr();
        }
        let security = descriptor.as_ref().map(Descriptor::attributes);
        let security = security.as_ref().map_or(ptr::null(), ptr::from_ref);
        let console = if self.shares_console { 0 } else { CREATE_NO_WINDOW };

        let mut created = PROCESS_INFORMATION::default();
        // SAFETY: the strings end in NUL, the line is writable, and all of it outlives the call.
        // The caller's own token, restricted or not, takes no privilege.
        check(unsafe {
            CreateProcessAsUserW(
                token.as_raw_handle(),
                self.application.as_ptr(),
                self.line.as_mut_ptr(),
                security,
                security,
                TRUE,
                CREATE_SUSPENDED
                    | CREATE_UNICODE_ENVIRONMENT
                    | EXTENDED_STARTUPINFO_PRESENT
                    | console,
                self.environment.as_ptr().cast(),
                self.folder.as_ptr(),
                (&raw const startup).cast(),
                &mut created,
            )
        })
        .map_err(|error| Fault::CannotExecute(error.raw_os_error().unwrap_or_default()))?;
        drop(attributes);
        // SAFETY: the call has just filled it in.
        Ok((job, unsafe { Child::take(created) }.step("hold on to the command")?))
    }
}

impl Child {
    /// # Safety
    /// Nothing else may own the handles.
    pub unsafe fn take(created: PROCESS_INFORMATION) -> io::Result<Self> {
        // SAFETY: the caller vouches for them.
        unsafe {
            Ok(Self { process: own(created.hProcess)?, thread: own(created.hThread)?, _job: None })
        }
    }

    pub fn resume(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        check((unsafe { ResumeThread(self.thread.as_raw_handle()) } != u32::MAX).into())
    }

    /// The exit code, or `None` if the time ran out first.
    pub fn wait(&self, timeout: Option<Duration>) -> Option<i32> {
        win32::wait_for(&self.process, timeout)
    }
}
