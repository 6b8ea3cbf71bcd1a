//! The one elevation prompt.
//!
//! The elevated copy of pinfold takes orders over a pipe and opens none of the user's files. So it
//! may run as another administrator, and the passwords are still sealed for the user.

use std::fs::File;
use std::io::{self, BufReader};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{env, thread};

use pinfold_process::win32::{check, terminated, wait_for};
use windows_sys::Win32::Foundation::ERROR_CANCELLED;
use windows_sys::Win32::System::Pipes::GetNamedPipeClientProcessId;
use windows_sys::Win32::System::Threading::GetProcessId;
use windows_sys::Win32::UI::Shell::{
    SEE_MASK_FLAG_NO_UI, SEE_MASK_NOASYNC, SEE_MASK_NOCLOSEPROCESS, SHELLEXECUTEINFOW,
    ShellExecuteExW,
};

use super::super::runner::{receive, send};
use super::super::{is_code, own, pipes};
use super::ThisProcess;
use crate::windows::identity::Installation;
use crate::windows::journal::{Admin, Order};

pub const ARGUMENT: &str = "--pinfold-administer";

type Answer = Result<(), String>;

/// The elevated process, which ends when this is dropped.
pub(super) struct Helper(BufReader<File>);

impl Helper {
    pub fn start(installation: Installation) -> io::Result<Self> {
        let ([pipe], name) = pipes::create(0, None)?;
        let process = run_as_administrator(&format!("{ARGUMENT} {name}"))?;
        // SAFETY: the handle is open.
        let expected = unsafe { GetProcessId(process.as_raw_handle()) };
        // If it ends without connecting, this thread connects in its place, to end the wait.
        thread::Builder::new().spawn(move || {
            wait_for(&process, None);
            _ = pipes::connect(&name);
        })?;

        let (mut pipe, mut client) = (File::from(pipe), 0);
        pipes::accept(&pipe)?;
        // SAFETY: the pipe is open.
        check(unsafe { GetNamedPipeClientProcessId(pipe.as_raw_handle(), &mut client) })?;
        if client != expected {
            return Err(io::Error::other("pinfold did not start as an administrator. Try again"));
        }
        send(&mut pipe, &installation)?;
        Ok(Self(BufReader::new(pipe)))
    }
}

impl Admin for Helper {
    fn perform(&mut self, order: &Order) -> io::Result<()> {
        send(self.0.get_mut(), order)?;
        receive::<Answer>(&mut self.0)?.map_err(io::Error::other)
    }
}

/// The elevated side.
pub fn serve() -> io::Result<()> {
    let name = env::args().nth(2).filter(|name| name.starts_with(r"\\.\pipe\pinfold-"));
    let mut pipe = BufReader::new(pipes::connect(&name.ok_or(io::ErrorKind::InvalidInput)?)?);
    let mut admin = ThisProcess(receive(&mut pipe)?);
    while let Ok(order) = receive(&mut pipe) {
        let answer: Answer = admin.perform(&order).map_err(|error| error.to_string());
        send(pipe.get_mut(), &answer)?;
    }
    Ok(())
}

fn run_as_administrator(arguments: &str) -> io::Result<OwnedHandle> {
    let (verb, program) = (terminated("runas")?, terminated(env::current_exe()?)?);
    let arguments = terminated(arguments)?;
    // With `nShow` at zero, its console is hidden.
    let mut info = SHELLEXECUTEINFOW {
        cbSize: size_of::<SHELLEXECUTEINFOW>() as u32,
        fMask: SEE_MASK_NOCLOSEPROCESS | SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI,
        lpVerb: verb.as_ptr(),
        lpFile: program.as_ptr(),
        lpParameters: arguments.as_ptr(),
        ..Default::default()
    };
    // SAFETY: the strings end in NUL and outlive the call.
    match check(unsafe { ShellExecuteExW(&mut info) }) {
        Err(error) if is_code(&error, ERROR_CANCELLED) => Err(io::Error::other(
            "the administrator prompt was cancelled, so nothing was changed. Run the command again \
             and choose Yes",
        )),
        // SAFETY: the handle is new.
        started => started.and_then(|()| unsafe { own(info.hProcess) }),
    }
}
