//! One file that holds every object, end to end. Whatever refers to an object says where it lies,
//! so there is no index to load.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::tree::Listing;
use crate::{Error, Result};

pub(crate) type Digest = [u8; 32];

pub(crate) fn digest(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).into()
}

#[derive(Clone, Copy, Debug, Default, Eq, Serialize, Deserialize)]
pub(crate) struct Object {
    pub digest: Digest,
    pub length: u64,
    offset: u64,
}

/// Two copies of the same bytes are equal.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

pub(crate) struct Pack {
    file: File,
    length: AtomicU64,
}

impl Pack {
    /// Bytes past `length` are those of a snapshot that was never finished, and are dropped.
    pub(super) fn open(path: &Path, length: u64) -> Result<Self> {
        let pack = Self { file: super::open_private(path)?, length: AtomicU64::new(0) };
        let present = pack.file.metadata()?.len();
        if present < length {
            return Err(Error::Damaged);
        }
        pack.length.store(present, Ordering::Relaxed);
        pack.cut_to(length)?;
        Ok(pack)
    }

    pub fn length(&self) -> u64 {
        self.length.load(Ordering::Relaxed)
    }

    pub(super) fn cut_to(&self, length: u64) -> io::Result<()> {
        let was_longer = self.length.swap(length, Ordering::Relaxed) > length;
        if was_longer { self.file.set_len(length) } else { Ok(()) }
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    /// Adds `bytes`, unless they are what `earlier` holds.
    pub fn add(&self, bytes: &[u8], earlier: Option<&Object>) -> Result<Object> {
        let digest = digest(bytes);
        if let Some(earlier) = earlier.filter(|earlier| earlier.digest == digest) {
            return Ok(*earlier);
        }
        let length = bytes.len() as u64;
        let offset = self.length.fetch_add(length, Ordering::Relaxed);
        write_all_at(&self.file, bytes, offset)?;
        Ok(Object { digest, length, offset })
    }

    pub fn add_listing(&self, listing: &Listing) -> Result<Object> {
        self.add(&postcard::to_allocvec(listing).map_err(io::Error::other)?, None)
    }

    /// Nothing is synced when it is added, so after a power cut only the digest can tell.
    pub fn read(&self, object: &Object) -> Result<Vec<u8>> {
        if object.offset.saturating_add(object.length) > self.length() {
            return Err(Error::Damaged);
        }
        let mut bytes = vec![0; object.length as usize];
        match read_exact_at(&self.file, &mut bytes, object.offset) {
            Err(cause) if cause.kind() != ErrorKind::UnexpectedEof => Err(cause.into()),
            _ if digest(&bytes) == object.digest => Ok(bytes),
            _ => Err(Error::Damaged),
        }
    }

    pub fn read_listing(&self, object: &Object) -> Result<Listing> {
        postcard::from_bytes(&self.read(object)?).map_err(|_| Error::Damaged)
    }
}

#[cfg(unix)]
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(unix)]
fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

/// Windows transfers all of a regular file's bytes in one call, or fails.
#[cfg(windows)]
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let written = std::os::windows::fs::FileExt::seek_write(file, bytes, offset)?;
    if written == bytes.len() { Ok(()) } else { Err(ErrorKind::WriteZero.into()) }
}

#[cfg(windows)]
fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::windows::fs::FileExt::seek_read(file, bytes, offset).map(drop)
}
