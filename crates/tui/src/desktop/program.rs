//! Runs one of the desktop's small programs, which may be missing or may hang.

use std::io::{Read, Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(10);
const MOST_OUTPUT: u64 = 64 << 20;

/// What the program printed, if it succeeded. Files stand in for pipes, because a program that
/// holds the clipboard leaves a child behind which would keep them open.
pub fn run(words: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let (mut given, mut printed) = (tempfile::tempfile().ok()?, tempfile::tempfile().ok()?);
    given.write_all(input).and_then(|()| given.rewind()).ok()?;
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stdin(given).stdout(printed.try_clone().ok()?).stderr(Stdio::null());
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

pub fn powershell(script: &str, input: &[u8]) -> Option<Vec<u8>> {
    run(&["powershell.exe", "-NoProfile", "-NonInteractive", "-STA", "-Command", script], input)
}
