//! Takes a snapshot of one root. This runs outside the sandbox while commands may be running in it,
//! so it follows no link and asks the oracle before each read.

mod ignores;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod walk;

use std::io;
use std::path::PathBuf;
use std::thread;
use std::time::SystemTime;

use pinfold_paths::PathUri;
use pinfold_policy::{Policy, Site};
use rayon::ThreadPoolBuilder;

use self::walk::Walk;
use crate::store::Pack;
use crate::tree::{Item, Root, Stamp};
use crate::{Limits, Result};

const MAX_THREADS: usize = 8;
/// The walk recurses, and a thread that waits takes on other folders meanwhile.
const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    File,
    Folder,
    Link,
    Special,
}

struct Status {
    kind: Kind,
    mode: u32,
    stamp: Stamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    BeforeTurn,
    /// What the turn's first snapshot found covered, hidden or ignored stays so.
    AfterTurn,
}

pub(crate) struct Camera<'a> {
    pub policy: &'a Policy,
    pub site: &'a Site,
    pub limits: &'a Limits,
    /// Folders to pass over: pinfold's own, and those that are roots themselves.
    pub skipped: Vec<PathBuf>,
    pub moment: Moment,
}

impl Camera<'_> {
    /// Reads only the files whose stamps differ from those in `earlier`.
    pub fn take(&self, path: &PathUri, earlier: Option<&Item>, pack: &Pack) -> Result<Root> {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let item = pool.map_err(io::Error::other)?.install(|| {
            if earlier.is_none() {
                // Refuses a root that is too large before any of it is copied.
                Walk::new(self, path, None).root(None)?;
            }
            Walk::new(self, path, Some(pack)).root(earlier)
        })?;
        Ok(Root { path: path.clone(), item })
    }
}

pub(crate) fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}
