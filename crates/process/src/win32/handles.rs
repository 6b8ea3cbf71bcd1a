//! Owning a handle, and waiting for the process behind one.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::time::Duration;

use windows_sys::Win32::Foundation::{INVALID_HANDLE_VALUE, WAIT_OBJECT_0};
use windows_sys::Win32::System::Threading::{GetExitCodeProcess, INFINITE, WaitForSingleObject};

use super::check;

/// Takes over the handle that a call has just returned, or else reports that call's error.
///
/// # Safety
/// Nothing else may own the handle.
pub unsafe fn own(handle: RawHandle) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: it is open, and the caller vouches for the rest.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// The exit code, or `None` if the time ran out first.
pub fn wait_for(process: &OwnedHandle, timeout: Option<Duration>) -> Option<i32> {
    let (process, mut code) = (process.as_raw_handle(), 1);
    let mut left = timeout.map(|timeout| timeout.as_millis());
    loop {
        // One wait lasts 49 days at most.
        let now = left.map_or(INFINITE, |left| left.min((INFINITE - 1).into()) as u32);
        // SAFETY: the handle is open.
        if unsafe { WaitForSingleObject(process, now) } == WAIT_OBJECT_0 {
            // SAFETY: the handle is open.
            unsafe { GetExitCodeProcess(process, &mut code) };
            return Some(code.cast_signed());
        }
        left = Some(left?.checked_sub(now.into()).filter(|left| *left > 0)?);
    }
}
