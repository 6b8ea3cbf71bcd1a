//! This machine's files, as command analysis looks at them.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};

use pinfold_paths::PathUri;
use pinfold_shell::analysis::{Disk, Entry};

/// `ERROR_CANT_ACCESS_FILE`, which is all that the alias of a Store app gives, such as `pwsh.exe`.
const ALIAS_OF_AN_APP: i32 = 1920;

pub(crate) struct ThisMachine;

impl Disk for ThisMachine {
    fn entry(&self, path: &PathUri) -> io::Result<Entry> {
        let path = path.to_native()?;
        match path.symlink_metadata() {
            Ok(found) if found.is_symlink() => Ok(Entry::Link(text(path.read_link()?.into())?)),
            Ok(found) if found.is_dir() => Ok(Entry::Folder),
            Ok(_) => Ok(Entry::File),
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => {
                    Ok(Entry::Missing)
                }
                _ => Err(error),
            },
        }
    }

    fn names(&self, folder: &PathUri, most: usize) -> io::Result<Vec<String>> {
        fs::read_dir(folder.to_native()?)?
            .take(most)
            .map(|entry| text(entry?.file_name()))
            .collect()
    }

    fn read(&self, file: &PathUri, most: u64) -> io::Result<Vec<u8>> {
        crate::helper::read_regular(file, most)
    }

    fn true_spelling(&self, path: &PathUri) -> io::Result<PathUri> {
        match path.to_native()?.canonicalize() {
            Err(error) if error.raw_os_error() == Some(ALIAS_OF_AN_APP) => Ok(path.clone()),
            spelling => PathUri::from_native(&spelling?),
        }
    }
}

fn text(name: OsString) -> io::Result<String> {
    name.into_string().map_err(|_| io::Error::other("a name in it is not Unicode"))
}
