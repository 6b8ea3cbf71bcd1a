//! The command that carries a connection, and what it said apart from the protocol.

use std::io::{self, Read};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Error, Result, lock};

/// How much of the end of stderr is kept.
const STDERR_BYTES: usize = 4096;
/// How much of the start of stdout is kept.
const GREETING_BYTES: usize = 200;
/// How long a command whose output has ended gets to say why.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// The command for a line such as `ssh box pinfold exec-server`, without the `withheld` variables.
/// No shell runs it: words are split as a POSIX shell splits them, and nothing is expanded.
pub fn transport_command(line: &str, withheld: &[String]) -> Result<Command> {
    let mut command = split(line).ok_or_else(|| {
        Error::Refused(format!(
            "the executor's command {line:?} is empty or leaves a quote open; give one such as \
             'ssh HOST pinfold exec-server'"
        ))
    })?;
    withheld.iter().for_each(|name| _ = command.env_remove(name));
    Ok(command)
}

#[cfg(unix)]
fn split(line: &str) -> Option<Command> {
    let mut words = shlex::split(line)?.into_iter();
    let mut command = Command::new(words.next()?);
    command.args(words);
    Some(command)
}

/// On Windows each program splits its own arguments, and a backslash is part of a path.
#[cfg(windows)]
fn split(line: &str) -> Option<Command> {
    use std::os::windows::process::CommandExt;
    let line = line.trim();
    let (program, arguments) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => line.split_once(char::is_whitespace).unwrap_or((line, "")),
    };
    let mut command = Command::new(Some(program).filter(|name| !name.is_empty())?);
    command.raw_arg(arguments);
    Some(command)
}

/// Dropping it ends the command.
pub(super) struct Transport {
    child: Child,
    name: String,
    greeting: Arc<Mutex<Vec<u8>>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    /// Disconnects when stderr ends.
    stderr_open: Receiver<()>,
}

/// The command's stdout, whose first bytes are remembered.
pub(super) struct Output(ChildStdout, Arc<Mutex<Vec<u8>>>);

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let mut greeting = lock(&self.1);
        let room = GREETING_BYTES - greeting.len();
        greeting.extend(&buffer[..count.min(room)]);
        Ok(count)
    }
}

impl Transport {
    pub(super) fn start(mut command: Command) -> Result<(Self, ChildStdin, Output)> {
        let name = format!("`{}`", command.get_program().display());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = pinfold_process::with_usual_descriptor_limit(&mut command, Command::spawn);
        let mut child = spawned.map_err(|cause| {
            Error::Lost(format!("cannot start the executor's command {name}: {cause}"))
        })?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            unreachable!("all are piped")
        };
        let (still_open, stderr_open) = mpsc::channel();
        let transport =
            Self { child, name, greeting: Arc::default(), stderr: Arc::default(), stderr_open };
        let tail = Arc::clone(&transport.stderr);
        let reading = thread::Builder::new().spawn(move || {
            pinfold_process::keep_tail(stderr, &tail, STDERR_BYTES);
            drop(still_open);
        });
        reading.map_err(super::no_thread)?;
        let output = Output(stdout, Arc::clone(&transport.greeting));
        Ok((transport, stdin, output))
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The first line of stdout.
    pub(super) fn greeting(&self) -> String {
        let text = String::from_utf8_lossy(&lock(&self.greeting)).into_owned();
        text.trim_start().lines().next().unwrap_or_default().to_owned()
    }

    /// Ends the command, whose input has been closed. Returns lines on how it ended.
    pub(super) fn end(&mut self) -> String {
        let deadline = Instant::now() + LAST_WORDS;
        _ = self.stderr_open.recv_timeout(LAST_WORDS);
        // A program closes its output a moment before it can be waited for.
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        let status = self.child.try_wait().ok().flatten().filter(|status| !status.success());
        _ = self.child.kill();
        let stderr = String::from_utf8_lossy(&lock(&self.stderr)).into_owned();
        let said = stderr.lines().map(str::trim_end).filter(|line| !line.is_empty());
        // Marked, so that the far side cannot pass its words off as pinfold's.
        let said = said.map(|line| format!("\n  stderr: {line}"));
        status.map(|status| format!("\n  {status}")).into_iter().chain(said).collect()
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
