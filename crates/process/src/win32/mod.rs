//! What any `CreateProcess` call needs, whoever the new process runs as.
//!
//! The strings are built by pure functions, which are tested on every host.

#[cfg(windows)]
mod attributes;
mod command_line;
mod environment;
#[cfg(windows)]
mod handles;
#[cfg(windows)]
mod job;

use std::ffi::OsStr;
use std::io;

#[cfg(windows)]
pub use attributes::Attributes;
pub use command_line::CommandLine;
pub use environment::environment_block;
#[cfg(windows)]
pub use handles::{own, wait_for};
#[cfg(windows)]
pub use job::Job;

/// `text` in UTF-16, with a final NUL. One inside it would cut it short, and is `InvalidInput`.
pub fn terminated(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    let mut units = wide(text.as_ref())?;
    units.push(0);
    Ok(units)
}

fn wide(text: &OsStr) -> io::Result<Vec<u16>> {
    #[cfg(windows)]
    let units: Vec<u16> = std::os::windows::ffi::OsStrExt::encode_wide(text).collect();
    #[cfg(not(windows))]
    let units: Vec<u16> = text.to_string_lossy().encode_utf16().collect();
    if units.contains(&0) {
        return Err(invalid("a path, an argument or a variable holds a NUL character"));
    }
    Ok(units)
}

fn invalid(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem.into())
}

/// Turns the result of a call that returns `BOOL` into the thread's last error.
pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Where Windows is installed, such as `C:\Windows`. No variable has a say in it.
#[cfg(windows)]
pub fn windows_folder() -> io::Result<std::path::PathBuf> {
    use std::os::windows::ffi::OsStringExt;

    use windows_sys::Win32::Foundation::MAX_PATH;
    use windows_sys::Win32::System::SystemInformation::GetSystemWindowsDirectoryW;

    let mut units = [0; MAX_PATH as usize];
    // SAFETY: the buffer holds that many units.
    let length = unsafe { GetSystemWindowsDirectoryW(units.as_mut_ptr(), MAX_PATH) };
    check((1..MAX_PATH).contains(&length).into())?;
    Ok(std::ffi::OsString::from_wide(&units[..length as usize]).into())
}
