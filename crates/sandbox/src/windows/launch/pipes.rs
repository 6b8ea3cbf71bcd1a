//! Named pipes.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{io, ptr};

use pinfold_process::win32::{self, check};
use windows_sys::Win32::Foundation::ERROR_PIPE_CONNECTED;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, PIPE_ACCESS_DUPLEX, SECURITY_IDENTIFICATION,
};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS,
};

use super::security::Descriptor;
use super::{is_code, own, unique_name};

const BUFFER: u32 = 64 << 10;

/// A new pipe with an end for each of `N` clients, and its name. With no `list`, only its user and
/// administrators may write to it.
pub(super) fn create<const N: usize>(
    flags: u32,
    list: Option<&Descriptor>,
) -> io::Result<([OwnedHandle; N], String)> {
    let name = format!(r"\\.\pipe\{}", unique_name()?);
    let wide = win32::terminated(&name)?;
    let security = list.map(Descriptor::attributes);
    let security = security.as_ref().map_or(ptr::null(), ptr::from_ref);
    let end = |index| {
        let first = if index == 0 { FILE_FLAG_FIRST_PIPE_INSTANCE } else { 0 };
        let (mode, kind) = (PIPE_ACCESS_DUPLEX | first | flags, PIPE_REJECT_REMOTE_CLIENTS);
        // SAFETY: the name ends in NUL, the attributes outlive the call, and the handle is new.
        unsafe {
            own(CreateNamedPipeW(wide.as_ptr(), mode, kind, N as u32, BUFFER, BUFFER, 0, security))
        }
    };
    let ends: Vec<_> = (0..N).map(end).collect::<io::Result<_>>()?;
    Ok((ends.try_into().expect("there are that many"), name))
}

/// Waits for a client, at an end that is not overlapped.
pub(super) fn accept(end: &File) -> io::Result<()> {
    // SAFETY: the handle is open.
    match check(unsafe { ConnectNamedPipe(end.as_raw_handle(), ptr::null_mut()) }) {
        Err(error) if is_code(&error, ERROR_PIPE_CONNECTED) => Ok(()),
        connected => connected,
    }
}

/// The pipe's owner learns who connects, but cannot act as them.
pub(super) fn connect(name: &str) -> io::Result<File> {
    File::options().read(true).write(true).security_qos_flags(SECURITY_IDENTIFICATION).open(name)
}
