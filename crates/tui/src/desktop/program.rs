//! Runs one of the desktop's small programs, which may be missing or may hang.

use std::env;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::Surroundings;

const PATIENCE: Duration = Duration::from_secs(10);
const MOST_OUTPUT: u64 = 64 << 20;

/// The folders of `PATH`. These programs run outside the sandbox, and `PATH` may lead to where a
/// command can write, as a Python environment's does.
pub struct Programs {
    out_of_reach: Vec<PathBuf>,
    within_reach: Vec<PathBuf>,
}

impl Programs {
    pub fn new(around: &Surroundings, writable: &[PathBuf]) -> Self {
        let real = |path: &Path| path.canonicalize().ok();
        let writable = Vec::from_iter(writable.iter().filter_map(|path| real(path)));
        // A link on the way could be aimed elsewhere.
        let is_out_of_reach = |folder: &PathBuf| {
            let mut way = folder.ancestors().filter_map(real);
            folder.is_absolute() && !way.any(|it| writable.iter().any(|root| it.starts_with(root)))
        };
        let path = ["PATH", "Path"].map(|name| around.get(name)).into_iter().max();
        let folders = env::split_paths(path.unwrap_or_default());
        let (mut out_of_reach, within_reach): (Vec<_>, _) = folders.partition(is_out_of_reach);
        // An empty `PATH` would mean the working folder.
        if out_of_reach.is_empty() {
            out_of_reach.push("/usr/bin".into());
        }
        Self { out_of_reach, within_reach }
    }

    /// For a program that the user chose. It may live anywhere, but no other can get ahead of it.
    pub fn chosen(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        let path = env::join_paths(self.out_of_reach.iter().chain(&self.within_reach));
        command.envs(path.map(|path| ("PATH", path)));
        command
    }

    /// What the program printed, if it succeeded. Files stand in for pipes, because a program that
    /// holds the clipboard leaves a child behind which would keep them open.
    pub fn run(&self, words: &[&str], input: &[u8]) -> Option<Vec<u8>> {
        let (mut given, mut printed) = (tempfile::tempfile().ok()?, tempfile::tempfile().ok()?);
        given.write_all(input).and_then(|()| given.rewind()).ok()?;
        let mut command = Command::new(words[0]);
        command.env("PATH", env::join_paths(&self.out_of_reach).ok()?);
        command
            .args(&words[1..])
            .stdin(given)
            .stdout(printed.try_clone().ok()?)
            .stderr(Stdio::null());
        let (mut child, start) = (command.spawn().ok()?, Instant::now());
        let status = loop {
            match child.try_wait().ok()? {
                Some(status) => break status,
                None if start.elapsed() > PATIENCE => _ = child.kill(),
                None => {}
            }
            std::thread::sleep(Duration::from_millis(5));
        };
        let mut output = Vec::new();
        printed.rewind().and_then(|()| printed.take(MOST_OUTPUT).read_to_end(&mut output)).ok()?;
        status.success().then_some(output)
    }

    pub fn powershell(&self, script: &str, input: &[u8]) -> Option<Vec<u8>> {
        self.run(
            &["powershell.exe", "-NoProfile", "-NonInteractive", "-STA", "-Command", script],
            input,
        )
    }
}
