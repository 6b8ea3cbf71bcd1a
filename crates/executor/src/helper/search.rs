//! Finds the workspace's files by a few letters of their paths.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use ignore::{DirEntry, WalkBuilder};
use pinfold_paths::PathUri;

use super::protocol::{Reply, Response};
use crate::lock;

const MAX_PATHS: usize = 500_000;
const MAX_WALK_TIME: Duration = Duration::from_secs(3);
/// A listing serves for this many times as long as it took: a small project's is always fresh,
/// and a large one's lasts while a name is typed.
const LIFETIME_IN_WALKS: u32 = 20;

/// The last listing, and when it goes stale.
static LISTING: Mutex<Option<(Vec<String>, Instant)>> = Mutex::new(None);

pub(super) fn find(root: &PathUri, hidden: &[PathUri], query: &str, limit: usize) -> Reply {
    let root = root.to_native().map_err(|cause| cause.to_string())?;
    let mut listing = lock(&LISTING);
    listing.take_if(|(_, stale_at)| *stale_at <= Instant::now());
    let (paths, _) = listing.get_or_insert_with(|| {
        let began = Instant::now();
        let paths = list(root, hidden.iter().filter_map(|path| path.to_native().ok()).collect());
        (paths, Instant::now() + began.elapsed() * LIFETIME_IN_WALKS)
    });
    Ok(Response::Paths(best(paths, query, limit)))
}

/// What no ignore file excludes. The walk has a thread of its own, since a FIFO in the place of an
/// ignore file or a lost network drive would hold it for ever.
fn list(root: PathBuf, hidden: HashSet<PathBuf>) -> Vec<String> {
    let (found, arrivals) = mpsc::channel();
    let deadline = Instant::now() + MAX_WALK_TIME;
    _ = thread::Builder::new().spawn(move || {
        let mut walk = WalkBuilder::new(&root);
        walk.hidden(false).require_git(false);
        walk.filter_entry(move |entry| {
            entry.file_name() != ".git" && !hidden.contains(entry.path())
        });
        let mut paths = walk.build().flatten().skip(1).filter_map(|entry| spell(&entry, &root));
        // In batches, so that the other thread is not woken for each.
        let batches = std::iter::repeat_with(|| paths.by_ref().take(256).collect::<Vec<_>>());
        batches.take_while(|batch| !batch.is_empty()).try_for_each(|batch| found.send(batch))
    });
    let next = || arrivals.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok();
    std::iter::from_fn(next).flatten().take(MAX_PATHS).collect()
}

fn spell(entry: &DirEntry, root: &Path) -> Option<String> {
    let path = entry.path().strip_prefix(root).ok()?.to_str()?;
    let end = if entry.file_type()?.is_dir() { "/" } else { "" };
    Some(path.replace(std::path::MAIN_SEPARATOR, "/") + end)
}

fn best(paths: &[String], query: &str, limit: usize) -> Vec<String> {
    let query = query.trim().to_lowercase().replace('\\', "/");
    let query = query.trim_start_matches("./");
    let ranked = paths.iter().filter_map(|path| {
        let depth = path.trim_end_matches('/').matches('/').count();
        Some((Reverse(score(path, query)?), depth, path.len(), path))
    });
    let mut ranked: Vec<_> = ranked.collect();
    if limit < ranked.len() {
        ranked.select_nth_unstable(limit);
        ranked.truncate(limit);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., path)| path.clone()).collect()
}

/// How well `path` fits, if it holds the letters of `query` in order.
fn score(path: &str, query: &str) -> Option<i32> {
    if query.is_empty() {
        return Some(0);
    }
    let path = path.to_lowercase();
    let name_start = path.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1);
    let starts_a_word = |at: usize| !path[..at].ends_with(char::is_alphanumeric);
    // From the end, which favours the file's own name over its folders'.
    let (mut score, mut end) = (0, path.len());
    for letter in query.chars().rev().filter(|letter| *letter != ' ') {
        let at = path[..end].rfind(letter)?;
        let is_adjacent = at + letter.len_utf8() == end;
        score += 3 * i32::from(is_adjacent) + 2 * i32::from(starts_a_word(at));
        score += i32::from(at >= name_start);
        end = at;
    }
    // The letters side by side beat any scattering of them.
    Some(path.rfind(query).map_or(score, |at| {
        let is_whole_word = !path[at + query.len()..].starts_with(char::is_alphanumeric);
        let merits =
            [at + query.len() > name_start, at == name_start, starts_a_word(at), is_whole_word];
        10_000 + merits.into_iter().fold(0, |sum, merit| 2 * sum + i32::from(merit))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_own_name_and_letters_side_by_side_count_most() {
        let paths =
            ["main/x.rs", "src/domain.rs", "src/Main.rs", "my/animal_index.rs", "src/", "É.md"];
        let find = |query, limit| best(&paths.map(str::to_owned), query, limit);
        assert_eq!(
            find("main", 9),
            ["src/Main.rs", "src/domain.rs", "main/x.rs", "my/animal_index.rs"]
        );
        assert_eq!(find(r".\src\m", 1), ["src/Main.rs"]);
        assert_eq!(find("é", 9), ["É.md"]);
        assert_eq!(find("", 2), ["src/", "É.md"]);
        assert!(find("zebra", 9).is_empty() && find("main", 0).is_empty());
    }
}
