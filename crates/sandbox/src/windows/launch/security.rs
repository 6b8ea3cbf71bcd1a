//! Security descriptors and SIDs, as the system's calls take them.

use std::ffi::c_void;
use std::os::windows::io::{AsHandle, AsRawHandle, RawHandle};
use std::{io, ptr, slice};

use pinfold_process::win32::{self, check};
use windows_sys::Win32::Foundation::{FALSE, LocalFree, TRUE};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_FILE_OBJECT, SE_OBJECT_TYPE, SetSecurityInfo,
};
use windows_sys::Win32::Security::{
    ACL, DACL_SECURITY_INFORMATION, GetLengthSid, GetSecurityDescriptorControl,
    GetSecurityDescriptorDacl, GetSecurityDescriptorLength, InitializeSecurityDescriptor,
    PROTECTED_DACL_SECURITY_INFORMATION, PSID, SE_DACL_AUTO_INHERIT_REQ, SE_DACL_AUTO_INHERITED,
    SE_DACL_PROTECTED, SECURITY_ATTRIBUTES, SECURITY_DESCRIPTOR, SetKernelObjectSecurity,
    SetSecurityDescriptorControl, SetSecurityDescriptorDacl,
};

use super::check_code;
use crate::windows::acl::Dacl;
use crate::windows::identity::Sid;

/// A self-relative descriptor that the system has allocated.
pub(super) struct Descriptor(*mut c_void);

impl Descriptor {
    pub fn parse(sddl: &str) -> io::Result<Self> {
        let (text, mut descriptor) = (win32::terminated(sddl)?, ptr::null_mut());
        // SAFETY: the text ends in NUL, and the size is optional.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                ptr::null_mut(),
            )
        })?;
        Ok(Self(descriptor))
    }

    /// Holds the object's list, and nothing else.
    pub fn of(object: RawHandle, kind: SE_OBJECT_TYPE) -> io::Result<Self> {
        let (what, mut descriptor) = (DACL_SECURITY_INFORMATION, ptr::null_mut());
        let (no_sid, no_list) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: a bad handle is only an error, and the parts are optional.
        check_code(unsafe {
            GetSecurityInfo(object, kind, what, no_sid, no_sid, no_list, no_list, &mut descriptor)
        })?;
        Ok(Self(descriptor))
    }

    pub fn as_ptr(&self) -> *mut c_void {
        self.0
    }

    pub fn size(&self) -> u32 {
        // SAFETY: the descriptor is valid.
        unsafe { GetSecurityDescriptorLength(self.0) }
    }

    fn control(&self) -> io::Result<u16> {
        let (mut control, mut revision) = (0, 0);
        // SAFETY: the descriptor is valid.
        check(unsafe { GetSecurityDescriptorControl(self.0, &mut control, &mut revision) })?;
        Ok(control)
    }

    /// Whether it has no list, and so is open to all.
    pub fn is_open(&self) -> bool {
        self.dacl_or_null().is_ok_and(|list| list.is_null())
    }

    /// It points into the descriptor.
    pub fn dacl(&self) -> io::Result<*mut ACL> {
        let list = Some(self.dacl_or_null()?).filter(|list| !list.is_null());
        list.ok_or_else(|| io::Error::other("it has none, so everybody may change it"))
    }

    fn dacl_or_null(&self) -> io::Result<*mut ACL> {
        let (mut present, mut list, mut defaulted) = (FALSE, ptr::null_mut(), FALSE);
        // SAFETY: the descriptor is valid.
        check(unsafe {
            GetSecurityDescriptorDacl(self.0, &mut present, &mut list, &mut defaulted)
        })?;
        Ok(if present == FALSE { ptr::null_mut() } else { list })
    }

    pub fn list(&self) -> io::Result<Dacl> {
        let list = self.dacl()?;
        // SAFETY: the list lies in the descriptor, and its header gives its size.
        Dacl::parse(unsafe { slice::from_raw_parts(list.cast(), (*list).AclSize.into()) })
    }

    /// Of use for as long as `self` lives.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: self.0, bInheritHandle: FALSE }
    }

    pub fn apply_to(&self, object: impl AsHandle) -> io::Result<()> {
        let object = object.as_handle();
        // SAFETY: the handle is open, and the descriptor is valid.
        check(unsafe {
            SetKernelObjectSecurity(object.as_raw_handle(), DACL_SECURITY_INFORMATION, self.0)
        })
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: it is ours, and is not used again.
        unsafe { LocalFree(self.0) };
    }
}

/// Sets a file's or a folder's list, and passes it on down the tree. `old` is what it has now.
pub(super) fn set_list_of_tree(object: RawHandle, old: &Descriptor, list: &Dacl) -> io::Result<()> {
    let (list, none) = (Aligned::new(&list.to_bytes()?), ptr::null_mut());
    let protected = old.control()? & SE_DACL_PROTECTED != 0;
    let what =
        DACL_SECURITY_INFORMATION | if protected { PROTECTED_DACL_SECURITY_INFORMATION } else { 0 };
    // SAFETY: a bad handle is only an error, and only the list is asked to be set.
    check_code(unsafe {
        SetSecurityInfo(object, SE_FILE_OBJECT, what, none, none, list.as_ptr(), ptr::null())
    })
}

/// Sets any object's list byte for byte. `SetSecurityInfo` would visit a folder's whole tree.
pub(super) fn set_own_list(object: RawHandle, old: &Descriptor, list: &Dacl) -> io::Result<()> {
    const REVISION: u32 = 1;
    let list = Aligned::new(&list.to_bytes()?);
    // The kernel keeps the mark of automatic inheritance only if the request for it comes along.
    let mut kept = old.control()? & (SE_DACL_PROTECTED | SE_DACL_AUTO_INHERITED);
    kept |= if kept & SE_DACL_AUTO_INHERITED != 0 { SE_DACL_AUTO_INHERIT_REQ } else { 0 };
    let mut new = SECURITY_DESCRIPTOR::default();
    let new = (&raw mut new).cast();
    // SAFETY: the descriptor is initialised first, and the list outlives it.
    unsafe {
        check(InitializeSecurityDescriptor(new, REVISION))?;
        check(SetSecurityDescriptorDacl(new, TRUE, list.as_ptr(), FALSE))?;
        check(SetSecurityDescriptorControl(new, kept, kept))?;
        check(SetKernelObjectSecurity(object, DACL_SECURITY_INFORMATION, new))
    }
}

/// Bytes on the four-byte boundary that SIDs and access lists need.
pub(super) struct Aligned(Vec<u32>);

impl Aligned {
    /// The size of both is a multiple of four.
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect())
    }

    /// For calls that only read through it.
    pub fn as_ptr<T>(&self) -> *mut T {
        self.0.as_ptr().cast_mut().cast()
    }
}

/// # Safety
/// `sid` must point to a valid SID.
pub(super) unsafe fn read_sid(sid: PSID) -> io::Result<Sid> {
    // SAFETY: a valid SID has that many bytes.
    let bytes = unsafe { slice::from_raw_parts(sid.cast(), GetLengthSid(sid) as usize) };
    Sid::parse(bytes).ok_or_else(|| io::Error::other("a SID has an unknown authority"))
}
