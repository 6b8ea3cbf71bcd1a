//! The lines of a thread's file. This is a stored format: see docs/threads.md before changing it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::time::SystemTime;

use pinfold_model::Entry;
use pinfold_paths::PathUri;
use serde::{Deserialize, Serialize};

use crate::{Item, ItemId, Outcome, TurnId, Usage};

pub(super) const VERSION: u32 = 1;
const MAX_HEADER_BYTES: u64 = 64 * 1024;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record<'a> {
    /// The first line.
    Thread(Header),
    TurnStarted {
        turn: TurnId,
        time: u64,
        /// No earlier item has this id or a higher one.
        next_item: ItemId,
    },
    /// What the user saw.
    Item(Cow<'a, Item>),
    /// What the model saw. Each call's result is recorded by itself, as soon as it is known.
    Entry(Cow<'a, Entry>),
    /// The user's last entry was taken back, because the provider would not have it.
    Retracted {},
    /// The history is now this summary, followed by its last `kept` moves. A move is an entry of
    /// the user's, or a reply with its results.
    Compacted {
        summary: Cow<'a, str>,
        kept: usize,
    },
    TurnEnded {
        outcome: Cow<'a, Outcome>,
        usage: Usage,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub format: u32,
    pub id: String,
    pub created: u64,
    pub folder: PathUri,
    pub model: String,
    /// The provider's id in the config.
    pub provider: String,
    pub forked_from: Option<String>,
}

impl Header {
    pub fn new(folder: PathUri, model: String, provider: String) -> Self {
        let id = uuid::Uuid::now_v7().to_string();
        Self { format: VERSION, id, created: now(), folder, model, provider, forked_from: None }
    }
}

/// In seconds since 1970.
pub(super) fn now() -> u64 {
    seconds(SystemTime::now())
}

pub(super) fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Record<'_> {
    pub(super) fn write_to(&self, lines: &mut Vec<u8>) {
        serde_json::to_writer(&mut *lines, self).expect("records have only string keys");
        lines.push(b'\n');
    }

    /// `None` for a damaged line.
    pub(super) fn parse(line: &[u8]) -> Option<Record<'static>> {
        serde_json::from_slice(bare(line)).ok()
    }

    /// Whether the line begins as a record of this kind, which is cheaper than parsing it.
    pub(super) fn is_kind(line: &[u8], kind: &str) -> bool {
        let name = bare(line).strip_prefix(b"{\"").and_then(|it| it.strip_prefix(kind.as_bytes()));
        name.is_some_and(|rest| rest.starts_with(b"\""))
    }
}

/// Without what an editor may have added.
pub(super) fn bare(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// The format that the file names. Every format starts with `{"thread":{"format":N`.
pub(super) fn version(file: &mut File) -> io::Result<Option<u32>> {
    let mut line = Vec::new();
    BufReader::new(file.by_ref().take(MAX_HEADER_BYTES)).read_until(b'\n', &mut line)?;
    file.rewind()?;
    let header = serde_json::from_slice::<serde_json::Value>(bare(&line)).unwrap_or_default();
    Ok(header["thread"]["format"].as_u64().map(|found| found.try_into().unwrap_or(u32::MAX)))
}
