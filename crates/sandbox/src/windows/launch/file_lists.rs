//! Reads and writes the access lists of files and folders.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;
use pinfold_process::win32::check;
use windows_sys::Win32::Security::Authorization::SE_FILE_OBJECT;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES,
    GetFinalPathNameByHandleW, READ_CONTROL, WRITE_DAC,
};

use super::security::{Descriptor, set_list_of_tree, set_own_list};
use crate::windows::acl::{Ace, Dacl};

const LONGEST_PATH: usize = 32_768;

/// A file or folder, open for its list alone, which no other program's sharing mode prevents.
pub(super) struct Object(File);

impl Object {
    /// Opens what is at exactly that path. A command may have put a junction on the way since the
    /// policy was resolved, to have its grant land somewhere else.
    pub fn open(path: &PathUri) -> io::Result<Self> {
        let native = path.to_native()?;
        let object = Self::open_native(&native).map_err(|error| {
            let unplugged = native.ancestors().last().is_some_and(|drive| !drive.exists());
            if unplugged { io::Error::other("its drive is not there") } else { error }
        })?;
        if PathUri::from_native(&object.real_path()?)? != *path {
            return Err(io::Error::new(ErrorKind::NotFound, "a link has taken its folder's place"));
        }
        Ok(object)
    }

    fn open_native(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.access_mode(READ_CONTROL | WRITE_DAC | FILE_READ_ATTRIBUTES);
        options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
        options.open(path).map(Self)
    }

    fn real_path(&self) -> io::Result<PathBuf> {
        let mut units = vec![0; LONGEST_PATH];
        let (place, room) = (units.as_mut_ptr(), LONGEST_PATH as u32);
        // SAFETY: the buffer holds that many units. No flags ask for long names on a drive letter.
        let length = unsafe { GetFinalPathNameByHandleW(self.0.as_raw_handle(), place, room, 0) };
        check((1..room).contains(&length).into())?;
        Ok(OsString::from_wide(&units[..length as usize]).into())
    }

    pub fn list(&self) -> io::Result<Dacl> {
        self.descriptor()?.list()
    }

    /// Whether the object inherits from its folder stays as it is.
    pub fn set_list(&self, list: &Dacl, down_the_tree: bool) -> io::Result<()> {
        let (handle, old) = (self.0.as_raw_handle(), self.descriptor()?);
        if down_the_tree {
            set_list_of_tree(handle, &old, list)
        } else {
            set_own_list(handle, &old, list)
        }
    }

    fn descriptor(&self) -> io::Result<Descriptor> {
        Descriptor::of(self.0.as_raw_handle(), SE_FILE_OBJECT)
    }
}

/// Makes a folder of pinfold's own. Its entries go when it does, so they need no record.
pub(super) fn create_folder(path: &Path, entries: &[Ace]) -> io::Result<()> {
    fs::create_dir_all(path)?;
    let folder = Object::open_native(path)?;
    let mut list = folder.list()?;
    entries.iter().for_each(|ace| list.add(ace));
    folder.set_list(&list, true)
}
