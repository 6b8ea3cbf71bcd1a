//! Lists threads, newest first, from their files' times and first lines.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::fs::{DirEntry, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::SystemTime;

use pinfold_config::Provider;
use pinfold_paths::PathUri;
use uuid::Uuid;

use super::record::{self, Record};
use super::{EXTENSION, Error, Place, Store, canonical_id, entries};
use crate::{Detail, ThreadInfo};

/// The first prompt is looked for this far into a file.
const MAX_OPENING_BYTES: u64 = 1 << 20;
const MAX_PREVIEW_CHARS: usize = 200;
const MAX_THREADS: usize = 4;
/// Fewer files than this are not worth a thread.
const MIN_SHARE: usize = 500;

/// One thread in a list. Times are in seconds since 1970. A damaged file leaves fields empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub id: String,
    pub path: PathBuf,
    pub created: u64,
    pub updated: u64,
    /// Where it began.
    pub folder: Option<PathUri>,
    /// The model that it began with, and the provider's id.
    pub model: String,
    pub provider: String,
    pub forked_from: Option<String>,
    /// The start of its first prompt, on one line.
    pub preview: String,
}

impl Summary {
    /// For a thread that has no file yet.
    pub fn of_new(info: &ThreadInfo, provider: &Provider) -> Self {
        let (id, model, provider) = (info.id.clone(), info.model.clone(), provider.id.clone());
        let (folder, now) = (Some(info.place.workspace.clone()), record::now());
        Self { id, created: now, updated: now, folder, model, provider, ..Self::default() }
    }

    /// How long ago it last changed, such as `3 hours ago`.
    pub fn age(&self) -> String {
        let seconds = record::now().saturating_sub(self.updated);
        let units = [(86_400, "day"), (3_600, "hour"), (60, "min")];
        match units.into_iter().find(|(length, _)| seconds >= 2 * length) {
            Some((length, unit)) => format!("{} {unit}s ago", seconds / length),
            None => "just now".to_owned(),
        }
    }
}

impl Store {
    /// The threads of some places or of all, by their last change. Each is read only when it is
    /// reached, so use `skip` and `take`.
    pub fn list(
        &self,
        places: Option<&[Place]>,
    ) -> Result<impl ExactSizeIterator<Item = Summary> + Send + use<>, Error> {
        let mut all = Vec::new();
        for place in places.map_or_else(|| self.places(), |places| Ok(places.to_vec()))? {
            let folder = Arc::<Path>::from(self.folder.join(&place.0));
            let entries: Vec<_> = entries(&folder)?.collect();
            all.extend(date_all(&folder, &entries));
        }
        all.sort_unstable_by_key(|found| Reverse((found.updated, found.id)));
        Ok(Listing(all.into_iter()))
    }

    /// The id of the thread that changed last, in one place or in all.
    pub fn last(&self, place: Option<&Place>) -> Result<String, Error> {
        self.list(place.map(std::slice::from_ref))?
            .next()
            .map(|thread| thread.id)
            .ok_or(Error::NoneHere)
    }

    pub fn summary(&self, id: &str) -> Result<Summary, Error> {
        let path = self.find(id)?;
        let updated = path.metadata().and_then(|it| it.modified()).map_err(Error::at(&path))?;
        Ok(summarise(canonical_id(id).unwrap_or_default(), path, updated))
    }
}

/// A thread's file, before it is read.
struct Found {
    updated: SystemTime,
    id: Uuid,
    folder: Arc<Path>,
    name: OsString,
}

/// Asking for the times is nearly all of a listing's work, so many files share it among threads.
fn date_all(folder: &Arc<Path>, entries: &[DirEntry]) -> Vec<Found> {
    let date_some = |some: &[DirEntry]| Vec::from_iter(some.iter().flat_map(|it| date(folder, it)));
    let mut shares = entries.chunks(entries.len().div_ceil(MAX_THREADS).max(MIN_SHARE));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let start = |it| (it, pinfold_process::spawn_beside(scope, move || date_some(it)));
        let others: Vec<_> = shares.map(start).collect();
        let mut all = date_some(own);
        for (share, other) in others {
            let found = other.ok().and_then(|thread| thread.join().ok());
            all.extend(found.unwrap_or_else(|| date_some(share)));
        }
        all
    })
}

fn date(folder: &Arc<Path>, entry: &DirEntry) -> Option<Found> {
    let name = entry.file_name();
    let id = Uuid::try_parse(name.to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?).ok()?;
    // A kill between making a file and writing to it leaves it empty.
    let metadata = entry.metadata().ok().filter(|it| it.is_file() && it.len() > 0)?;
    Some(Found { updated: metadata.modified().ok()?, id, folder: Arc::clone(folder), name })
}

/// Unlike `map`, it reads no file that is skipped.
struct Listing(std::vec::IntoIter<Found>);

impl Iterator for Listing {
    type Item = Summary;

    fn next(&mut self) -> Option<Summary> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<Summary> {
        let Found { updated, id, folder, name } = self.0.nth(skipped)?;
        Some(summarise(id.to_string(), folder.join(name), updated))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Listing {}

fn summarise(id: String, path: PathBuf, updated: SystemTime) -> Summary {
    let opening = File::open(&path).map(|file| BufReader::new(file.take(MAX_OPENING_BYTES)));
    let lines = opening.into_iter().flat_map(|file| file.split(b'\n')).map_while(Result::ok);
    let updated = record::seconds(updated);
    let mut summary = Summary { id, path, created: updated, updated, ..Summary::default() };
    for record in lines.filter_map(|line| Record::parse(&line)) {
        match record {
            Record::Thread(header) => {
                summary.created = header.created;
                summary.folder = Some(header.folder);
                summary.model = header.model;
                summary.provider = header.provider;
                summary.forked_from = header.forked_from;
            }
            Record::Item(item) => {
                let Detail::User { text, .. } = &item.detail else { continue };
                let words =
                    text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
                summary.preview = words.skip(1).take(MAX_PREVIEW_CHARS).collect();
                break;
            }
            _ => {}
        }
    }
    summary
}
