//! The process that tidies up. macOS has no parent-death signal, so it watches a socket instead.

use std::fs;
use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Child;

use rustix::stdio::stdout;
use rustix::termios::{self, OptionalActions};
use serde::{Deserialize, Serialize};

use super::walls::failed;
use super::{darwin, quiet_command};
use crate::Refusal;

pub(super) const ARGUMENT: &str = "--pinfold-warden";

/// What to do once the socket closes.
#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// End every process inside the walls with this tag, and remove their folder.
    Clear { folder: PathBuf, tag: String },
    /// Remove the folders that were made for the user's rules, unless they are in use.
    TakeBack(Vec<PathBuf>),
    /// End this process and its descendants.
    End(u32),
    /// That process is gone, and its number may pass to another. If it ended of its own accord, the
    /// terminal is as it meant it to be.
    Reaped { exited: bool },
}

pub(super) struct Warden {
    channel: UnixStream,
    process: Child,
}

impl Warden {
    /// It puts back the modes of `terminal`, for a command that had no chance to.
    pub fn start(program: &Path, terminal: Option<BorrowedFd>) -> Result<Self, Refusal> {
        let start = || -> io::Result<_> {
            let (channel, theirs) = UnixStream::pair()?;
            let mut command = quiet_command(program);
            command.arg(ARGUMENT).current_dir("/").stdin(OwnedFd::from(theirs));
            if let Some(terminal) = terminal {
                command.stdout(terminal.try_clone_to_owned()?);
            }
            Ok(Self { channel, process: command.spawn()? })
        };
        start().map_err(failed("start the sandbox's warden"))
    }

    pub fn order(&mut self, order: &Order) -> Result<(), Refusal> {
        let text = serde_json::to_vec(order).map_err(io::Error::from);
        text.and_then(|text| self.channel.write_all(&text)).map_err(failed("reach the warden"))
    }

    /// Waits until it is out of the caller's process group, and knows the terminal's modes.
    pub fn await_ready(&mut self) -> Result<(), Refusal> {
        self.channel.read_exact(&mut [0]).map_err(failed("hear from the warden"))
    }

    /// Has it carry out its orders, and waits for that.
    pub fn finish(&mut self) {
        _ = self.channel.shutdown(Shutdown::Write);
        _ = self.process.wait();
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        self.finish();
    }
}

pub(super) fn main() -> Option<()> {
    pinfold_process::seclude().ok()?;
    let mut modes = termios::tcgetattr(stdout()).ok();
    let mut channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    // The orders may be waiting even if their sender is dead.
    _ = channel.write_all(&[0]);

    let (mut walls, mut root, mut made) = (None, None, Vec::new());
    let orders = serde_json::Deserializer::from_reader(BufReader::new(channel)).into_iter();
    for order in orders.map_while(Result::ok) {
        match order {
            Order::Clear { folder, tag } => walls = Some((folder, tag)),
            Order::TakeBack(folders) => made = folders,
            Order::End(pid) => root = Some(pid.cast_signed()),
            Order::Reaped { exited } => (root, modes) = (None, modes.filter(|_| !exited)),
        }
    }

    let is_member = walls.as_ref().and_then(|(_, tag)| darwin::member_test(tag));
    pinfold_process::end_lineages(|pid| {
        Some(pid) == root || is_member.as_ref().is_some_and(|test| test(pid))
    });
    if let Some(modes) = modes {
        _ = termios::tcsetattr(stdout(), OptionalActions::Now, &modes);
    }
    crate::folders::remove_unused(&made);
    walls.map_or(Some(()), |(folder, _)| remove(&folder).ok())
}

fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        // Tools such as Go leave read-only folders. `chmod -R` follows no link.
        quiet_command("/bin/chmod").args(["-R", "u+rwx"]).arg(folder).status()?;
        fs::remove_dir_all(folder)
    })
}
