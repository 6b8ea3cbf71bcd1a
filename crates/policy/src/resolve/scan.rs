//! The one walk that finds `.env` files, repositories, agents' settings and the user's patterns.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::SystemTime;

use pinfold_paths::PathUri;

use super::packages::Trace;
use crate::folder::{self, Stamp};
use crate::globs::Globs;
use crate::{Error, Origin, tables};

/// How far below a root the built-in names are looked for.
pub(super) const BUILT_IN_LEVELS: usize = 3;
const MAX_FOLDERS: usize = 1_000_000;
const MAX_FINDINGS: usize = 20_000;
/// A thread takes about as long to start as this many folders take to list.
const FOLDERS_FOR_A_THREAD: usize = 24;
const MAX_THREADS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Finding {
    Dotenv,
    GitEntry,
    AgentFolder,
    Packages(Trace),
    Matched(Origin),
    /// A folder that could not be listed. A command could have made it so, to hide a secret from
    /// this scan and read it afterwards.
    Unlistable,
}

/// A folder to walk, and how many levels below it each kind of name is wanted.
pub(super) struct Area {
    pub folder: PathBuf,
    pub built_in: Option<usize>,
    pub patterns: Option<usize>,
}

/// What matters in one folder.
#[derive(Default)]
struct Listing {
    /// Present if the listing holds for as long as the folder has this stamp.
    stamp: Option<Stamp>,
    folders: Vec<OsString>,
    findings: Vec<(OsString, Finding)>,
    unlistable: bool,
}

/// Keeps its listings, so that later walks read only the folders that changed.
#[derive(Default)]
pub(super) struct Scanner {
    globs: Globs,
    listings: HashMap<OsString, Listing>,
    /// A scanner that is used only once need not pay for stamps.
    pub once: bool,
}

impl Scanner {
    pub fn walk(
        &mut self,
        areas: Vec<Area>,
        globs: &Globs,
    ) -> Result<Vec<(PathBuf, Finding)>, Error> {
        if self.globs != *globs {
            self.globs = globs.clone();
            self.listings.clear();
        }
        let earlier = std::mem::take(&mut self.listings);
        let mut walk = Walk { earlier, findings: Vec::new() };
        let mut level = areas;
        while !level.is_empty() {
            self.refresh(&level, &mut walk.earlier)?;
            let mut next = Vec::new();
            for area in &level {
                walk.visit(area, &self.listings[area.folder.as_os_str()], &mut next);
                let too_many =
                    |limit, what| Error::TooMany { path: area.folder.clone(), limit, what };
                if walk.findings.len() > MAX_FINDINGS {
                    return Err(too_many(MAX_FINDINGS, "paths to protect"));
                }
                if self.listings.len() + next.len() > MAX_FOLDERS {
                    return Err(too_many(MAX_FOLDERS, "folders"));
                }
            }
            level = next;
        }
        Ok(walk.findings)
    }

    /// Makes sure that each area's folder has a current listing.
    fn refresh(
        &mut self,
        areas: &[Area],
        earlier: &mut HashMap<OsString, Listing>,
    ) -> Result<(), Error> {
        let folders = areas.iter().map(|area| area.folder.as_path());
        let wanted: Vec<_> =
            folders.filter(|folder| !self.listings.contains_key(folder.as_os_str())).collect();
        let fresh = in_parallel(&wanted, |folder| {
            let stamp = if self.once { None } else { Stamp::of(folder).ok() };
            let known = earlier.get(folder.as_os_str()).and_then(|listing| listing.stamp);
            (stamp.is_none() || stamp != known).then(|| self.read(folder, stamp))
        });
        self.listings.reserve(fresh.len());
        for (folder, listing) in fresh {
            let unreadable = |cause| Error::Unreadable { path: folder.to_owned(), cause };
            let listing = listing.transpose().map_err(unreadable)?;
            if let Some(listing) = listing.or_else(|| earlier.remove(folder.as_os_str())) {
                self.listings.insert(folder.into(), listing);
            }
        }
        Ok(())
    }

    fn read(&self, folder: &Path, stamp: Option<Stamp>) -> io::Result<Listing> {
        let stamp = stamp.filter(|stamp| stamp.is_settled(SystemTime::now()));
        let mut listing = Listing { stamp, ..Listing::default() };
        let mut patterns = match self.globs.list() {
            [] => None,
            _ => Some(self.globs.within(&PathUri::from_native(folder)?)),
        };
        let listed = folder::list(folder, |name, is_folder| {
            let bytes = name.as_encoded_bytes();
            let matched = patterns.as_mut().and_then(|patterns| patterns.matching(bytes));
            if let Some(glob) = matched {
                listing.findings.push((name.into(), Finding::Matched(glob.origin.clone())));
            } else if let Some(finding) = built_in_finding(bytes, is_folder) {
                listing.findings.push((name.into(), finding));
            }
            if is_folder {
                listing.folders.push(name.into());
            }
        });
        match listed.as_ref().map_err(io::Error::kind) {
            Ok(()) => Ok(listing),
            Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Listing::default()),
            Err(ErrorKind::PermissionDenied) => {
                Ok(Listing { unlistable: true, ..Listing::default() })
            }
            Err(_) => listed.map(|()| listing),
        }
    }
}

fn built_in_finding(name: &[u8], is_folder: bool) -> Option<Finding> {
    if let Some(trace) = Trace::of(name, is_folder) {
        Some(Finding::Packages(trace))
    } else if name.first() != Some(&b'.') {
        None
    } else if tables::is_git_entry(name) {
        Some(Finding::GitEntry)
    } else if tables::is_agent_folder(name) {
        Some(Finding::AgentFolder)
    } else {
        (!is_folder && tables::is_dotenv(name)).then_some(Finding::Dotenv)
    }
}

struct Walk {
    earlier: HashMap<OsString, Listing>,
    findings: Vec<(PathBuf, Finding)>,
}

impl Walk {
    fn visit(&mut self, area: &Area, listing: &Listing, next: &mut Vec<Area>) {
        if listing.unlistable {
            self.findings.push((area.folder.clone(), Finding::Unlistable));
        }
        for (name, finding) in &listing.findings {
            if area.built_in.is_some() || matches!(finding, Finding::Matched(_)) {
                self.findings.push((area.folder.join(name), finding.clone()));
            }
        }
        let deeper = |levels: Option<usize>| levels?.checked_sub(1);
        for name in &listing.folders {
            let skipped = tables::is_skipped_folder(name.as_encoded_bytes());
            let built_in = deeper(area.built_in).filter(|_| !skipped);
            let patterns = deeper(area.patterns);
            if built_in.is_some() || patterns.is_some() {
                let folder = area.folder.join(name);
                // The kernel's own trees hold no user's file, and change under the walk.
                if !matches!(folder.as_os_str().as_encoded_bytes(), b"/proc" | b"/sys" | b"/dev") {
                    next.push(Area { folder, built_in, patterns });
                }
            }
        }
    }
}

/// Does `work` for each item, in no order, on as many threads as are worth starting.
fn in_parallel<T: Copy + Send + Sync, R: Send>(
    items: &[T],
    work: impl Fn(T) -> R + Sync,
) -> Vec<(T, R)> {
    let next = AtomicUsize::new(0);
    let drain = || {
        let taken = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
        taken.map(|&item| (item, work(item))).collect::<Vec<_>>()
    };
    let worthwhile = (items.len() / FOLDERS_FOR_A_THREAD).min(MAX_THREADS);
    if worthwhile < 2 {
        return drain();
    }
    let threads = worthwhile.min(thread::available_parallelism().map_or(1, usize::from));
    thread::scope(|scope| {
        let spawn = |_| pinfold_process::spawn_beside(scope, drain).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut results = drain();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}
