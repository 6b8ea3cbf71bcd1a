//! Threads on disk: `threads/PLACE/ID.jsonl` in pinfold's home, one record to a line.
//!
//! A file only grows. It is read from its end, so resuming loads the live context and no more, and
//! a listing reads only the first lines of the files that it shows.

mod drafts;
mod lines;
mod listing;
mod record;
mod recorder;
mod rehearsal;
mod replay;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

pub use self::listing::Summary;
pub(crate) use self::record::{Header, Record};
pub(crate) use self::recorder::Recorder;
pub(crate) use self::replay::Replay;
pub use self::replay::Turn;

const EXTENSION: &str = "jsonl";

/// The stored threads of one user.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// One workspace on one machine. Its threads share a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place(String);

impl Place {
    pub(crate) fn id(&self) -> &str {
        &self.0
    }

    /// Only a hash of `executor` is kept, since a command line can hold a secret.
    pub fn new(executor: Option<&str>, workspace: &Path) -> Self {
        let hash = Sha256::new()
            .chain_update(executor.unwrap_or_default())
            .chain_update([0])
            .chain_update(workspace.as_os_str().as_encoded_bytes())
            .finalize();
        Self(hex::encode(&hash[..12]))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no thread {0:?}. `pinfold threads` lists them")]
    NoSuchThread(String),
    #[error("no thread has been stored for this folder. Start one, or name one by its id")]
    NoneHere,
    #[error("the thread {0} is open in another pinfold. Close it there, or fork it")]
    InUse(String),
    #[error("{} has format {found}, which only a newer pinfold reads", path.display())]
    TooNew { path: PathBuf, found: u32 },
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("pinfold has no home to keep threads in. Set HOME or PINFOLD_HOME")]
    NoHome,
}

impl Error {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Io { path: path.to_owned(), cause }
    }
}

impl Store {
    /// `home` is pinfold's, as in the settings.
    pub fn new(home: Option<&Path>) -> Result<Self, Error> {
        Ok(Self { folder: home.ok_or(Error::NoHome)?.join("threads") })
    }

    /// The last `count` turns of a thread, oldest first. It may be open in another process.
    pub fn turns(&self, id: &str, count: usize) -> Result<Vec<Turn>, Error> {
        let path = self.find(id)?;
        replay::turns(&mut open_to_read(&path)?, count).map_err(Error::at(&path))
    }

    /// Both [`Self::summary`] and [`Self::turns`], for one search of the folders.
    pub fn read(&self, id: &str, count: usize) -> Result<(Summary, Vec<Turn>), Error> {
        let summary = self.summary(id)?;
        let turns = replay::turns(&mut open_to_read(&summary.path)?, count);
        let turns = turns.map_err(Error::at(&summary.path))?;
        Ok((summary, turns))
    }

    /// Reads a thread's live context, and takes its file for writing.
    pub(crate) fn resume(&self, id: &str) -> Result<(Replay, Recorder), Error> {
        let path = self.find(id)?;
        open_to_read(&path)?;
        let mut file = recorder::claim(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::WouldBlock => Error::InUse(id.to_owned()),
            _ => Error::at(&path)(cause),
        })?;
        let replay = Replay::read(&mut file, &path).map_err(Error::at(&path))?;
        Ok((replay, Recorder::resume(path.clone(), file).map_err(Error::at(&path))?))
    }

    /// Reads a thread's live context, and leaves its file alone.
    pub(crate) fn peek(&self, id: &str) -> Result<Replay, Error> {
        let path = self.find(id)?;
        Replay::read(&mut open_to_read(&path)?, &path).map_err(Error::at(&path))
    }

    /// Stores a copy of the thread `from` under a new header.
    pub(crate) fn fork(&self, from: &str, place: &Place, header: &Header) -> Result<(), Error> {
        let (source, path) = (open_to_read(&self.find(from)?)?, self.path(place, &header.id));
        recorder::copy(source, &path, header).map_err(Error::at(&path))
    }

    /// Its file is made with its first record.
    pub(crate) fn create(&self, place: &Place, header: Header) -> Recorder {
        Recorder::create(self.path(place, &header.id), header)
    }

    fn path(&self, place: &Place, id: &str) -> PathBuf {
        self.folder.join(&place.0).join(id).with_extension(EXTENSION)
    }

    fn find(&self, id: &str) -> Result<PathBuf, Error> {
        let missing = || Error::NoSuchThread(id.chars().take(80).collect());
        let id = canonical_id(id).ok_or_else(missing)?;
        let mut paths = self.places()?.into_iter().map(|place| self.path(&place, &id));
        paths.find(|path| path.is_file()).ok_or_else(missing)
    }

    fn places(&self) -> Result<Vec<Place>, Error> {
        let names = entries(&self.folder)?.filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.map(Place).collect())
    }
}

/// An id as files and events spell it. Nothing else becomes part of a path.
pub(crate) fn canonical_id(id: &str) -> Option<String> {
    uuid::Uuid::try_parse(id.trim()).ok().map(|id| id.to_string())
}

/// Refuses a file whose format is newer than this release's.
fn open_to_read(path: &Path) -> Result<File, Error> {
    let mut file = File::open(path).map_err(Error::at(path))?;
    match record::version(&mut file).map_err(Error::at(path))? {
        Some(found) if found > record::VERSION => Err(Error::TooNew { path: path.into(), found }),
        _ => Ok(file),
    }
}

/// Nothing, if there is no such folder.
fn entries(folder: &Path) -> Result<impl Iterator<Item = fs::DirEntry> + use<>, Error> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let found = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => None,
        other => Some(other.map_err(Error::at(folder))?),
    };
    Ok(found.into_iter().flatten().flatten())
}
