//! The small file that says what a store holds. Replacing it is the only step that commits anything.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::pack::{Digest, digest};
use crate::tree::Snapshot;
use crate::{Error, Result, TurnSummary};

pub(super) const FILE: &str = "journal";
const NEXT_FILE: &str = "journal.new";
const MAGIC: &[u8] = b"pinfold undo ";
/// Goes up with any change to the types in a journal or a pack.
const VERSION: u8 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Journal {
    /// How often the pack has been rewritten.
    pub(super) generation: u64,
    pub(super) pack_bytes: u64,
    /// The pack's size when it last held nothing needless.
    pub(super) tidy_bytes: u64,
    /// The newest snapshot, which the next one starts from.
    pub latest: Snapshot,
    /// Oldest first.
    pub turns: Vec<Turn>,
    /// Reports of undos and redos, each with the thread that has yet to hear of it.
    pub reports: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
    /// When it began, in nanoseconds since the epoch.
    pub id: u64,
    pub thread: String,
    pub summary: TurnSummary,
    pub before: Snapshot,
    /// `None` while it runs, and after it was killed.
    pub after: Option<Snapshot>,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Standing {
    Done,
    /// An undo or a redo began and did not finish. Either can go on from here.
    Partly,
    Undone,
}

impl Journal {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let bytes = match fs::read(folder.join(FILE)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            bytes => bytes?,
        };
        let parts = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first);
        let (&version, rest) = parts.ok_or(Error::Damaged)?;
        if version > VERSION {
            return Err(Error::Newer(folder.to_owned()));
        }
        let is_whole = |(sum, body): &(&Digest, &[u8])| version == VERSION && **sum == digest(body);
        let (_, body) = rest.split_first_chunk().filter(is_whole).ok_or(Error::Damaged)?;
        postcard::from_bytes(body).map_err(|_| Error::Damaged)
    }

    pub(super) fn write(&self, folder: &Path) -> io::Result<()> {
        let body = postcard::to_allocvec(self).map_err(io::Error::other)?;
        let bytes = [MAGIC, &[VERSION], &digest(&body), &body].concat();
        let next = folder.join(NEXT_FILE);
        // One that a killed process left may be longer.
        _ = fs::remove_file(&next);
        let written = super::open_private(&next).and_then(|mut file| file.write_all(&bytes));
        written
            .and_then(|()| fs::rename(&next, folder.join(FILE)))
            .inspect_err(|_| _ = fs::remove_file(&next))
    }
}
