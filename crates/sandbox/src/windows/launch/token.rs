//! Reads and restricts this process's token.

use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::{io, ptr, slice};

use pinfold_process::win32::check;
use windows_sys::Win32::Security::{
    CreateRestrictedToken, DISABLE_MAX_PRIVILEGE, GetTokenInformation, LUA_TOKEN,
    SID_AND_ATTRIBUTES, SetTokenInformation, TOKEN_ADJUST_DEFAULT, TOKEN_ASSIGN_PRIMARY,
    TOKEN_DEFAULT_DACL, TOKEN_DUPLICATE, TOKEN_GROUPS, TOKEN_INFORMATION_CLASS, TOKEN_QUERY,
    TOKEN_USER, TokenDefaultDacl, TokenElevation, TokenGroups, TokenSessionId, TokenUser,
    WRITE_RESTRICTED,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::own;
use super::security::{Aligned, Descriptor, read_sid};
use crate::windows::identity::Sid;
use crate::windows::plan::token::Token;

pub(super) fn own_token() -> io::Result<OwnedHandle> {
    open(TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_ASSIGN_PRIMARY | TOKEN_ADJUST_DEFAULT)
}

fn open(access: u32) -> io::Result<OwnedHandle> {
    let mut token = ptr::null_mut();
    // SAFETY: the process's own handle is always valid, and the token's is new.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), access, &mut token))?;
        own(token)
    }
}

pub(super) fn current_user() -> io::Result<Sid> {
    user(&open(TOKEN_QUERY)?)
}

/// That of the sign-in at a screen, or 0 in a service.
pub(super) fn session_number() -> io::Result<u32> {
    number(TokenSessionId)
}

pub(super) fn is_elevated() -> io::Result<bool> {
    Ok(number(TokenElevation)? != 0)
}

/// Closes this process to all but its user, before it holds a password or starts a command.
///
/// A logon made from here gets this session's logon SID, and a process's default list lets that SID
/// read its memory and end it. A command on the user's own desktop keeps that SID.
pub(super) fn close_own_process() -> io::Result<()> {
    let list = Descriptor::parse(&format!("D:(A;;GA;;;SY)(A;;GA;;;{})", current_user()?))?;
    // SAFETY: the process's own handle is always valid.
    list.apply_to(unsafe { BorrowedHandle::borrow_raw(GetCurrentProcess()) })
}

/// `objects` becomes the list of what the command creates. With the one that it would inherit, it
/// could not write to its own pipes.
pub(super) fn restrict(
    base: &OwnedHandle,
    wanted: &Token,
    sandbox: &Sid,
    objects: &Descriptor,
) -> io::Result<OwnedHandle> {
    let groups = groups(base)?;
    let aligned = |sid: &Sid| Aligned::new(&sid.to_bytes());
    let lists = [wanted.disabled(&groups), wanted.restricting(user(base)?, &groups, sandbox)];
    let lists = lists.map(|sids| sids.iter().map(aligned).collect::<Vec<_>>());
    let entry = |sid: &Aligned| SID_AND_ATTRIBUTES { Sid: sid.as_ptr(), Attributes: 0 };
    let [disabled, restricting] =
        lists.each_ref().map(|sids| sids.iter().map(entry).collect::<Vec<_>>());
    let mut token = ptr::null_mut();
    // SAFETY: each array has that many entries, their SIDs outlive the call, and the handle is new.
    let token = unsafe {
        check(CreateRestrictedToken(
            base.as_raw_handle(),
            DISABLE_MAX_PRIVILEGE | LUA_TOKEN | WRITE_RESTRICTED,
            disabled.len() as u32,
            disabled.first().map_or(ptr::null(), |_| disabled.as_ptr()),
            0,
            ptr::null(),
            restricting.len() as u32,
            restricting.as_ptr(),
            &mut token,
        ))?;
        own(token)?
    };
    set_default_list(&token, objects)?;
    Ok(token)
}

pub(super) fn set_default_list(token: &OwnedHandle, objects: &Descriptor) -> io::Result<()> {
    let list = TOKEN_DEFAULT_DACL { DefaultDacl: objects.dacl()? };
    let (value, size) = ((&raw const list).cast(), size_of_val(&list) as u32);
    // SAFETY: the class, the struct and the size belong together, and the call copies the list.
    check(unsafe { SetTokenInformation(token.as_raw_handle(), TokenDefaultDacl, value, size) })
}

fn user(token: &OwnedHandle) -> io::Result<Sid> {
    let answer = query(token, TokenUser)?;
    // SAFETY: that class fills in this struct, which points into the same buffer.
    unsafe { read_sid((*answer.as_ptr().cast::<TOKEN_USER>()).User.Sid) }
}

/// A SID that cannot be read is none that pinfold would disable or list.
fn groups(token: &OwnedHandle) -> io::Result<Vec<Sid>> {
    let answer = query(token, TokenGroups)?;
    let groups = answer.as_ptr().cast::<TOKEN_GROUPS>();
    // SAFETY: that class fills in this struct, whose array has that many entries. They point into
    // the same buffer.
    unsafe {
        let first = (&raw const (*groups).Groups).cast::<SID_AND_ATTRIBUTES>();
        let entries = slice::from_raw_parts(first, (*groups).GroupCount as usize);
        Ok(entries.iter().filter_map(|entry| read_sid(entry.Sid).ok()).collect())
    }
}

/// For the classes of this process's token that are one number.
fn number(class: TOKEN_INFORMATION_CLASS) -> io::Result<u32> {
    let (token, mut answer, mut length) = (open(TOKEN_QUERY)?, 0_u32, 0);
    let (place, size) = ((&raw mut answer).cast(), size_of::<u32>() as u32);
    // SAFETY: the place has that size.
    check(unsafe { GetTokenInformation(token.as_raw_handle(), class, place, size, &mut length) })?;
    Ok(answer)
}

/// The answer is on the heap, since it points into itself.
fn query(token: &OwnedHandle, class: TOKEN_INFORMATION_CLASS) -> io::Result<Vec<usize>> {
    let (token, mut size) = (token.as_raw_handle(), 0);
    // SAFETY: with no buffer, the call fails and only writes the size that one needs.
    unsafe { GetTokenInformation(token, class, ptr::null_mut(), 0, &mut size) };
    let mut answer = vec![0_usize; (size as usize).div_ceil(size_of::<usize>())];
    // SAFETY: the buffer has at least that size.
    check(unsafe {
        GetTokenInformation(token, class, answer.as_mut_ptr().cast(), size, &mut size)
    })?;
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use windows_sys::Win32::Security::{
        CheckTokenMembership, DuplicateToken, SecurityIdentification,
    };

    use super::*;
    use crate::windows::plan::tests::offline_token;

    fn is_enabled(token: &OwnedHandle, sid: &Sid) -> bool {
        let (sid, mut copy, mut enabled) = (Aligned::new(&sid.to_bytes()), ptr::null_mut(), 0);
        // SAFETY: the handles are open, the copy is new, and the SID is valid.
        unsafe {
            check(DuplicateToken(token.as_raw_handle(), SecurityIdentification, &mut copy))
                .unwrap();
            let copy = own(copy).unwrap();
            check(CheckTokenMembership(copy.as_raw_handle(), sid.as_ptr(), &mut enabled)).unwrap();
        }
        enabled != 0
    }

    #[test]
    fn the_logon_sid_stays_only_for_the_users_own_desktop() {
        let (base, sandbox) = (own_token().unwrap(), Sid::capability("launch"));
        let Some(logon) = groups(&base).unwrap().into_iter().find(Sid::is_logon) else {
            pinfold_testkit::skip!("a service's token may have no logon SID");
        };
        for keeps_session in [false, true] {
            let wanted = offline_token(keeps_session);
            let list = Descriptor::parse(&wanted.object_list(Some(&sandbox))).unwrap();
            let token = restrict(&base, &wanted, &sandbox, &list).unwrap();
            assert_eq!(is_enabled(&token, &logon), keeps_session);
            assert!(is_enabled(&token, &Sid::everyone()));
        }
    }
}
