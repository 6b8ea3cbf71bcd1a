//! The first process of a command.

use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, EXTENDED_STARTUPINFO_PRESENT,
    PROCESS_INFORMATION, STARTF_USESTDHANDLES,
};

use super::console;
use super::terminal::Terminal;
use crate::win32::{self, Attributes, CommandLine, Job, check};
use crate::{Exit, Launch};

#[derive(Clone, Copy)]
pub(super) enum Streams<'a> {
    /// `output` serves as both stdout and stderr, which keeps them in order.
    Handles {
        input: BorrowedHandle<'a>,
        output: BorrowedHandle<'a>,
    },
    Terminal(&'a Terminal),
}

pub(super) struct Root {
    /// While it is open, no other process can get the id.
    handle: OwnedHandle,
    id: u32,
}

impl Root {
    pub(super) fn create(launch: &Launch, job: &Job, streams: Streams<'_>) -> io::Result<Self> {
        let windows = win32::windows_folder()?;
        let mut command = match launch.verbatim {
            true => CommandLine::verbatim(&launch.program, &launch.arguments.join(" "))?,
            false => CommandLine::new(&launch.program, &launch.arguments, &windows)?,
        };
        let environment = win32::environment_block(&launch.variables, &windows)?;
        let folder = win32::terminated(&launch.folder)?;

        let mut attributes = Attributes::in_job(job)?;
        let mut startup = attributes.startup_info();
        let mut flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT;
        // On a terminal the three handles stay null, and the process opens its console. Without
        // the flag, Windows would give it copies of this process's own stdin and stdout.
        startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        match streams {
            Streams::Handles { input, output } => {
                attributes.inherit_only(&[input, output])?;
                startup.StartupInfo.hStdInput = input.as_raw_handle();
                startup.StartupInfo.hStdOutput = output.as_raw_handle();
                startup.StartupInfo.hStdError = output.as_raw_handle();
                flags |= CREATE_NO_WINDOW;
            }
            Streams::Terminal(terminal) => {
                let console = terminal.handle().ok_or(io::ErrorKind::BrokenPipe)?;
                // SAFETY: the terminal is closed only once this process has ended.
                unsafe { attributes.attach(console) }?;
            }
        }

        console::let_children_hear_ctrl_c();
        let mut created = PROCESS_INFORMATION::default();
        // SAFETY: the strings end in NUL, the line is writable, and all of it outlives the call.
        check(unsafe {
            CreateProcessW(
                command.application.as_ptr(),
                command.line.as_mut_ptr(),
                ptr::null(),
                ptr::null(),
                matches!(streams, Streams::Handles { .. }).into(),
                flags,
                environment.as_ptr().cast(),
                folder.as_ptr(),
                (&raw const startup).cast(),
                &mut created,
            )
        })?;
        // SAFETY: both handles are new, and nothing else owns them.
        let [handle, _thread] = [created.hProcess, created.hThread]
            .map(|handle| unsafe { OwnedHandle::from_raw_handle(handle) });
        Ok(Self { handle, id: created.dwProcessId })
    }

    pub(super) fn id(&self) -> u32 {
        self.id
    }

    pub(super) fn wait(&self) -> Exit {
        Exit::Code(win32::wait_for(&self.handle, None).unwrap_or(1))
    }
}
