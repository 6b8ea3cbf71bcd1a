//! Lets commands into the few objects of this session that programs cannot run without.
//!
//! Windows opens them to the logon SID, which also opens the user's other programs. These entries
//! stand in for it. They are in memory, and go when the session does.

use std::os::windows::io::{AsRawHandle, OwnedHandle, RawHandle};
use std::{io, ptr};

use pinfold_process::win32;
use windows_sys::Wdk::Foundation::OBJECT_ATTRIBUTES;
use windows_sys::Wdk::Storage::FileSystem::NtOpenDirectoryObject;
use windows_sys::Win32::Foundation::{FALSE, RtlNtStatusToDosError, UNICODE_STRING};
use windows_sys::Win32::Security::Authorization::{
    SE_KERNEL_OBJECT, SE_OBJECT_TYPE, SE_WINDOW_OBJECT,
};
use windows_sys::Win32::System::StationsAndDesktops::{
    CloseWindowStation, DESKTOP_READOBJECTS, DESKTOP_WRITEOBJECTS, GetThreadDesktop, HWINSTA,
    OpenWindowStationW,
};
use windows_sys::Win32::System::Threading::GetCurrentThreadId;

use super::security::{Descriptor, set_own_list};
use super::{check_code, desktop, own, token};
use crate::windows::acl::rights::{READ_CONTROL, WRITE_DAC};
use crate::windows::acl::{Ace, Reach};
use crate::windows::identity::Sid;
use crate::windows::plan::token::Token;

/// `WINSTA_READATTRIBUTES`, `WINSTA_ACCESSGLOBALATOMS` and `WINSTA_EXITWINDOWS`, without which a
/// program that loads `user32` dies as it starts. Not the clipboard, nor the screen.
const TO_START_IN_STATION: u32 = 0x02 | 0x20 | 0x40 | READ_CONTROL;
const TO_START_ON_DESKTOP: u32 = DESKTOP_READOBJECTS | DESKTOP_WRITEOBJECTS;
/// Query, traverse, and create objects and folders of them, as Git Bash does.
const TO_NAME_OBJECTS: u32 = 0x0F;

pub(super) fn admit(token: &Token, private_desktop: bool) -> io::Result<()> {
    let guests = token.guests();
    let station = desktop::station_name()?;
    // The station of an SSH session or of a service admits only its user.
    let admits_logon = station.eq_ignore_ascii_case("WinSta0");
    if token.leaves_session() || !admits_logon {
        allow(Station::open(&station)?.0, SE_WINDOW_OBJECT, &guests, TO_START_IN_STATION)?;
    }
    if !private_desktop && !admits_logon {
        // SAFETY: the handle is not ours to close.
        let desktop = unsafe { GetThreadDesktop(GetCurrentThreadId()) };
        allow(desktop, SE_WINDOW_OBJECT, &guests, TO_START_ON_DESKTOP)?;
    }
    if token.leaves_session()
        && let Some(folder) = named_objects()?
    {
        allow(folder.as_raw_handle(), SE_KERNEL_OBJECT, &guests, TO_NAME_OBJECTS)?;
    }
    Ok(())
}

fn allow(object: RawHandle, kind: SE_OBJECT_TYPE, sids: &[Sid], rights: u32) -> io::Result<()> {
    let old = Descriptor::of(object, kind)?;
    if old.is_open() {
        return Ok(());
    }
    let mut list = old.list()?;
    sids.iter().for_each(|sid| list.add(&Ace::allow(sid, rights, Reach::Itself)));
    if list == old.list()? { Ok(()) } else { set_own_list(object, &old, &list) }
}

/// A window station, open for its list. The process's own handle may lack those rights.
struct Station(HWINSTA);

impl Station {
    fn open(name: &str) -> io::Result<Self> {
        let name = win32::terminated(name)?;
        // SAFETY: the name ends in NUL.
        let handle = unsafe { OpenWindowStationW(name.as_ptr(), FALSE, READ_CONTROL | WRITE_DAC) };
        win32::check((!handle.is_null()).into()).map(|()| Self(handle))
    }
}

impl Drop for Station {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not the one that the process uses.
        unsafe { CloseWindowStation(self.0) };
    }
}

/// The folder of this session's mutexes, events and shared memory. The services' session has the
/// machine's, in which everybody may create them.
fn named_objects() -> io::Result<Option<OwnedHandle>> {
    let session @ 1.. = token::session_number()? else { return Ok(None) };
    let mut path = win32::terminated(format!(r"\Sessions\{session}\BaseNamedObjects"))?;
    let room = size_of_val(path.as_slice()) as u16;
    let name = UNICODE_STRING { Length: room - 2, MaximumLength: room, Buffer: path.as_mut_ptr() };
    let size = size_of::<OBJECT_ATTRIBUTES>() as u32;
    let attributes = OBJECT_ATTRIBUTES { Length: size, ObjectName: &name, ..Default::default() };
    let mut folder = ptr::null_mut();
    // SAFETY: the name has those sizes and outlives the call, and the handle is new.
    unsafe {
        let status = NtOpenDirectoryObject(&mut folder, READ_CONTROL | WRITE_DAC, &attributes);
        check_code(RtlNtStatusToDosError(status))?;
        own(folder).map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::super::pipes;
    use super::*;
    use crate::windows::plan::tests::offline_token;

    #[test]
    fn the_station_and_the_named_objects_admit_the_account() {
        let token = offline_token(false);
        admit(&token, true).unwrap();
        let folder = named_objects().unwrap();
        assert_eq!(folder.is_some(), token::session_number().unwrap() != 0);
        let station = Station::open(&desktop::station_name().unwrap()).unwrap();
        let station = (station.0, SE_WINDOW_OBJECT, TO_START_IN_STATION);
        let names = folder.iter().map(|it| (it.as_raw_handle(), SE_KERNEL_OBJECT, TO_NAME_OBJECTS));
        for (object, kind, rights) in names.chain([station]) {
            let now = Descriptor::of(object, kind).unwrap();
            let admits = |sid| now.list().unwrap().has(&Ace::allow(sid, rights, Reach::Itself));
            assert!(now.is_open() || token.guests().iter().all(admits));
        }
    }

    #[test]
    fn guests_are_added_once_after_the_entries_that_were_there() {
        let token = offline_token(false);
        let own = format!("D:(D;;0x1;;;AN)(A;;GA;;;{})", token::current_user().unwrap());
        let ([pipe], _) =
            pipes::create(WRITE_DAC, Some(&Descriptor::parse(&own).unwrap())).unwrap();
        let (object, kind) = (pipe.as_raw_handle(), SE_KERNEL_OBJECT);
        let entries = || Descriptor::of(object, kind).unwrap().list().unwrap().entries;
        let mut wanted = entries();
        wanted
            .extend(token.guests().iter().map(|sid| Ace::allow(sid, 1, Reach::Itself).to_bytes()));
        (0..2).for_each(|_| allow(object, kind, &token.guests(), 1).unwrap());
        assert_eq!(entries(), wanted);
    }
}
