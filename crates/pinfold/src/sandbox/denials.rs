//! `pinfold sandbox --log-denials`.

use std::collections::HashMap;
use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use pinfold_policy::{Denial, Resolver};

use crate::report;

/// Past this many different denials, the rest are only counted.
const MAX_RECORDED: usize = 10_000;
const MAX_SUMMARISED: usize = 20;
/// Names for the caller's own descriptors, which are links that no command can replace.
const STREAMS: &[&str] = &["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];

pub struct Log(Mutex<State>);

#[derive(Default)]
struct State {
    /// With none, there is a summary at the end.
    file: Option<File>,
    write_error: Option<io::Error>,
    /// Each denial's place in the order of arrival, and how often it came.
    seen: HashMap<Denial, (usize, u64)>,
    dropped: u64,
}

impl Log {
    /// `resolver` has resolved the command's profile, so it knows where links cannot be trusted.
    pub fn open(path: Option<&Path>, resolver: &Resolver) -> Result<Self, String> {
        let open = |path| {
            let path = &*pinfold_paths::local_path(path).map_err(|error| error.to_string())?;
            create(path, resolver).map_err(|cause| {
                format!("cannot log denials to {path:?}: {cause}. Name a plain file in a folder that exists")
            })
        };
        Ok(Self(Mutex::new(State { file: path.map(open).transpose()?, ..State::default() })))
    }

    pub fn record(&self, denial: Denial) {
        let state = &mut *pinfold_process::lock(&self.0);
        let place = state.seen.len();
        if let Some((_, times)) = state.seen.get_mut(&denial) {
            *times += 1;
        } else if place == MAX_RECORDED {
            state.dropped += 1;
        } else {
            if let Some(Err(error)) = state.file.as_mut().map(|file| write_line(file, &denial)) {
                state.write_error.get_or_insert(error);
            }
            state.seen.insert(denial, (place, 1));
        }
    }

    pub fn finish(&self) {
        self.closing_lines().iter().for_each(report::error);
    }

    fn closing_lines(&self) -> Vec<String> {
        let state = pinfold_process::lock(&self.0);
        let mut lines = Vec::new();
        if state.file.is_none() {
            let mut seen: Vec<_> = state.seen.iter().collect();
            seen.sort_unstable_by_key(|(_, (place, _))| place);
            for (denial, (_, times)) in seen.iter().take(MAX_SUMMARISED) {
                let repeats = if *times > 1 { format!("  [{times} times]") } else { String::new() };
                // A name with a line end in it must not pass for another denial.
                lines.push(format!("{denial}{repeats}").replace('\n', r"\n"));
            }
            if let more @ 1.. = seen.len().saturating_sub(MAX_SUMMARISED) {
                lines.push(format!("and {more} more; --log-denials=FILE records them all"));
            }
        }
        if state.dropped > 0 {
            let dropped = state.dropped;
            lines.push(format!("{dropped} denials after the first {MAX_RECORDED} were left out"));
        }
        lines.extend(
            state.write_error.as_ref().map(|error| format!("the denial log is cut short: {error}")),
        );
        lines
    }
}

impl pinfold_proxy::Observer for Log {
    fn denied(&self, denial: Denial) {
        self.record(denial);
    }
}

fn create(path: &Path, resolver: &Resolver) -> Result<File, Box<dyn Error>> {
    let path = std::path::absolute(path)?;
    if STREAMS.iter().any(|stream| path.starts_with(stream)) {
        return Ok(File::options().append(true).open(path)?);
    }
    Ok(pinfold_sandbox::create_without_links(&resolver.trusted_path(&path)?)?)
}

fn write_line(file: &mut File, denial: &Denial) -> io::Result<()> {
    file.write_all((serde_json::to_string(denial)? + "\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_to(file: Option<File>) -> Log {
        Log(Mutex::new(State { file, ..State::default() }))
    }

    #[test]
    fn the_file_gets_each_denial_once_as_it_comes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = log_to(Some(file.reopen().unwrap()));
        ["a:1", "b:2", "a:1"].map(Denial::of_address).into_iter().for_each(|one| log.record(one));
        let text = std::fs::read_to_string(&file).unwrap();
        let rows: Vec<Denial> =
            text.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
        assert_eq!(rows, ["a:1", "b:2"].map(Denial::of_address));
        assert!(log.closing_lines().is_empty());
    }

    #[test]
    fn the_summary_is_ordered_folded_and_bounded() {
        let log = log_to(None);
        (0..2).for_each(|_| log.record(Denial::of_address("line\nend:1")));
        (0..MAX_RECORDED + 4).for_each(|n| log.record(Denial::of_address(format!("host:{n}"))));
        let lines = log.closing_lines();
        assert_eq!(lines.len(), MAX_SUMMARISED + 2);
        assert!(lines[0].contains(r"line\nend:1") && lines[0].ends_with("[2 times]"));
        assert!(lines[1].contains("host:0 "));
        assert!(lines[MAX_SUMMARISED].starts_with("and 9980 more"));
        assert!(lines[MAX_SUMMARISED + 1].starts_with("5 denials"));
    }
}
