//! The command's desktop. A private one keeps its windows, keys and messages from the user's,
//! unless it has the logon SID, with which it can go and open that desktop.

use std::{io, ptr};

use pinfold_process::win32::{self, check};
use windows_sys::Win32::Foundation::GENERIC_ALL;
use windows_sys::Win32::System::StationsAndDesktops::{
    CloseDesktop, CreateDesktopW, GetProcessWindowStation, GetUserObjectInformationW, HDESK,
    UOI_NAME,
};

use super::security::Descriptor;

pub(super) struct Desktop {
    name: String,
    /// Keeps a private desktop in being.
    handle: Option<HDESK>,
}

// SAFETY: the handle belongs to the process, and is only closed.
unsafe impl Send for Desktop {}

impl Desktop {
    /// `list` is its access list, in SDDL.
    pub fn private(name: &str, list: &str) -> io::Result<Self> {
        let (full_name, wide) = (in_this_station(name)?, win32::terminated(name)?);
        let descriptor = Descriptor::parse(list)?;
        let security = descriptor.attributes();
        // SAFETY: the name ends in NUL, and the device and its mode are reserved.
        let handle = unsafe {
            CreateDesktopW(wide.as_ptr(), ptr::null(), ptr::null(), 0, GENERIC_ALL, &security)
        };
        check((!handle.is_null()).into())?;
        Ok(Self { name: full_name, handle: Some(handle) })
    }

    /// It has to be named: left to itself, a restricted process may find no desktop that it can open.
    pub fn shared() -> io::Result<Self> {
        Ok(Self { name: in_this_station("Default")?, handle: None })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and no thread of this process is on that desktop.
        _ = self.handle.map(|handle| unsafe { CloseDesktop(handle) });
    }
}

fn in_this_station(desktop: &str) -> io::Result<String> {
    Ok(format!(r"{}\{desktop}", station_name()?))
}

pub(super) fn station_name() -> io::Result<String> {
    let mut name = [0_u16; 260];
    let (place, size) = (name.as_mut_ptr().cast(), size_of_val(&name) as u32);
    // SAFETY: the buffer has that many bytes, and the station's handle is not ours to close.
    check(unsafe {
        GetUserObjectInformationW(GetProcessWindowStation(), UOI_NAME, place, size, ptr::null_mut())
    })?;
    let station = name.split(|&unit| unit == 0).next().unwrap_or_default();
    Ok(String::from_utf16_lossy(station))
}
