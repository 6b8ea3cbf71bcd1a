//! The local accounts and their group.

use std::{io, ptr};

use pinfold_process::win32::{check, terminated};
use windows_sys::Win32::Foundation::{
    ERROR_ALIAS_EXISTS, ERROR_FILE_NOT_FOUND, ERROR_MEMBER_IN_ALIAS, ERROR_NO_SUCH_ALIAS,
};
use windows_sys::Win32::NetworkManagement::NetManagement::{
    LOCALGROUP_INFO_1, LOCALGROUP_MEMBERS_INFO_0, NERR_GroupExists, NERR_GroupNotFound,
    NERR_UserExists, NERR_UserNotFound, NetLocalGroupAdd, NetLocalGroupAddMembers,
    NetLocalGroupDel, NetUserAdd, NetUserDel, NetUserSetInfo, UF_DONT_EXPIRE_PASSWD,
    UF_NORMAL_ACCOUNT, UF_PASSWD_CANT_CHANGE, UF_SCRIPT, USER_INFO_1, USER_INFO_1003,
    USER_INFO_1008, USER_PRIV_USER,
};
use windows_sys::Win32::Security::{LookupAccountNameW, LookupAccountSidW};
use windows_sys::Win32::System::Registry::{
    HKEY_LOCAL_MACHINE, REG_DWORD, RegDeleteKeyValueW, RegSetKeyValueW,
};
use windows_sys::Win32::UI::Shell::DeleteProfileW;

use super::super::check_code;
use super::super::security::{Aligned, read_sid};
use super::check_unless;
use crate::windows::identity::Sid;

const COMMENT: &str = "Runs pinfold's sandboxed commands. Remove with: pinfold sandbox uninstall";
const HIDDEN_USERS: &str =
    r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\Winlogon\SpecialAccounts\UserList";
const FLAGS: u32 = UF_SCRIPT | UF_NORMAL_ACCOUNT | UF_DONT_EXPIRE_PASSWD | UF_PASSWD_CANT_CHANGE;
/// More than any account's or domain's name has.
const NAME_UNITS: usize = 257;

pub(super) fn make_group(name: &str) -> io::Result<()> {
    let (mut name, mut comment) = (terminated(name)?, terminated(COMMENT)?);
    let info =
        LOCALGROUP_INFO_1 { lgrpi1_name: name.as_mut_ptr(), lgrpi1_comment: comment.as_mut_ptr() };
    // SAFETY: the level and the struct belong together, and its strings end in NUL.
    let code =
        unsafe { NetLocalGroupAdd(ptr::null(), 1, (&raw const info).cast(), ptr::null_mut()) };
    check_unless(code, &[ERROR_ALIAS_EXISTS, NERR_GroupExists])
}

pub(super) fn remove_group(name: &str) -> io::Result<()> {
    let name = terminated(name)?;
    // SAFETY: the name ends in NUL.
    let code = unsafe { NetLocalGroupDel(ptr::null(), name.as_ptr()) };
    check_unless(code, &[NERR_GroupNotFound, ERROR_NO_SUCH_ALIAS])
}

/// An account that exists gets the new password, and is enabled again.
pub(super) fn make_account(name: &str, password: &str, group: &str) -> io::Result<()> {
    let (mut wide, mut password) = (terminated(name)?, terminated(password)?);
    let mut comment = terminated(COMMENT)?;
    let info = USER_INFO_1 {
        usri1_name: wide.as_mut_ptr(),
        usri1_password: password.as_mut_ptr(),
        usri1_priv: USER_PRIV_USER,
        usri1_comment: comment.as_mut_ptr(),
        usri1_flags: FLAGS,
        ..Default::default()
    };
    let secret = USER_INFO_1003 { usri1003_password: info.usri1_password };
    let flags = USER_INFO_1008 { usri1008_flags: FLAGS };
    let (here, no_detail) = (ptr::null(), ptr::null_mut());
    // SAFETY: each level and its struct belong together, and the strings end in NUL.
    unsafe {
        let code = NetUserAdd(here, 1, (&raw const info).cast(), no_detail);
        if code == NERR_UserExists {
            let set = |level, info| NetUserSetInfo(here, wide.as_ptr(), level, info, no_detail);
            check_code(set(1003, (&raw const secret).cast()))?;
            check_code(set(1008, (&raw const flags).cast()))?;
        } else {
            check_code(code)?;
        }
    }
    // The call puts it in no group, and the right to log on comes with Users.
    join(&local_sid(name)?, &users_group()?)?;
    add_member(name, group)
}

pub(super) fn add_member(account: &str, group: &str) -> io::Result<()> {
    join(&local_sid(account)?, &terminated(group)?)
}

fn join(member: &Sid, group: &[u16]) -> io::Result<()> {
    let sid = Aligned::new(&member.to_bytes());
    let info = LOCALGROUP_MEMBERS_INFO_0 { lgrmi0_sid: sid.as_ptr() };
    // SAFETY: the level and the struct belong together, and the name ends in NUL.
    let code = unsafe {
        NetLocalGroupAddMembers(ptr::null(), group.as_ptr(), 0, (&raw const info).cast(), 1)
    };
    check_unless(code, &[ERROR_MEMBER_IN_ALIAS])
}

pub(super) fn remove_account(name: &str) -> io::Result<()> {
    if let Ok(sid) = local_sid(name) {
        let sid = terminated(sid.to_string())?;
        // It has a profile only if some program has loaded one, so this mostly finds none.
        // SAFETY: the SID ends in NUL, and the rest is optional.
        unsafe { DeleteProfileW(sid.as_ptr(), ptr::null(), ptr::null()) };
    }
    let name = terminated(name)?;
    // SAFETY: the name ends in NUL.
    check_unless(unsafe { NetUserDel(ptr::null(), name.as_ptr()) }, &[NERR_UserNotFound])
}

pub(super) fn conceal(name: &str) -> io::Result<()> {
    let (key, name, hidden) = (terminated(HIDDEN_USERS)?, terminated(name)?, 0_u32);
    let data = (&raw const hidden).cast();
    // SAFETY: the strings end in NUL, and the type, the data and the size belong together.
    check_code(unsafe {
        RegSetKeyValueW(HKEY_LOCAL_MACHINE, key.as_ptr(), name.as_ptr(), REG_DWORD, data, 4)
    })
}

pub(super) fn reveal(name: &str) -> io::Result<()> {
    let (key, name) = (terminated(HIDDEN_USERS)?, terminated(name)?);
    // SAFETY: the strings end in NUL.
    let code = unsafe { RegDeleteKeyValueW(HKEY_LOCAL_MACHINE, key.as_ptr(), name.as_ptr()) };
    check_unless(code, &[ERROR_FILE_NOT_FOUND])
}

/// The machine's own accounts are searched before any domain's.
pub fn local_sid(name: &str) -> io::Result<Sid> {
    let name = terminated(name)?;
    let (mut sid, mut domain, mut kind) = ([0_u32; 17], [0; NAME_UNITS], 0);
    let (mut sid_size, mut domain_size) = (size_of_val(&sid) as u32, NAME_UNITS as u32);
    let sid = sid.as_mut_ptr().cast();
    // SAFETY: the name ends in NUL, and the buffers have those sizes.
    unsafe {
        check(LookupAccountNameW(
            ptr::null(),
            name.as_ptr(),
            sid,
            &mut sid_size,
            domain.as_mut_ptr(),
            &mut domain_size,
            &mut kind,
        ))?;
        read_sid(sid)
    }
}

/// Its name depends on the language of Windows.
fn users_group() -> io::Result<[u16; NAME_UNITS]> {
    let sid = Aligned::new(&Sid::new(5, &[32, 545]).to_bytes());
    let (mut name, mut domain, mut kind) = ([0; NAME_UNITS], [0; NAME_UNITS], 0);
    let (mut name_size, mut domain_size) = (NAME_UNITS as u32, NAME_UNITS as u32);
    // SAFETY: the SID is valid, and the buffers have those sizes.
    check(unsafe {
        LookupAccountSidW(
            ptr::null(),
            sid.as_ptr(),
            name.as_mut_ptr(),
            &mut name_size,
            domain.as_mut_ptr(),
            &mut domain_size,
            &mut kind,
        )
    })?;
    Ok(name)
}
