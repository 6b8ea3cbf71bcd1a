//! A program whose whole tree lasts only as long as this process's input.
//!
//! The system closes a pipe however its writer ends, so this also holds after `kill -9`.

use std::io::{self, Read, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, TrySendError};
use std::thread;
use std::time::Duration;

use crate::system::tether::Tethered;

/// How long a program gets to notice that its input has ended.
const TIME_TO_NOTICE: Duration = Duration::from_millis(500);
/// How long it gets after being asked to stop.
const TIME_TO_STOP: Duration = Duration::from_secs(1);
const CHUNK_BYTES: usize = 1 << 16;
const MAX_UNREAD_CHUNKS: usize = 1024;

enum Event {
    Exited(i32),
    InputEnded,
    InputUnread,
}

/// Runs `command` on this process's stdio, and ends its whole tree when it exits or the input
/// ends. Returns its code as a shell would give it. The process should then exit.
pub fn run_tethered(command: &mut Command) -> io::Result<i32> {
    let (sender, events) = mpsc::channel();
    let exits = sender.clone();
    let on_exit = move |code| _ = exits.send(Event::Exited(code));
    let (program, input) = Tethered::spawn(command.stdin(Stdio::piped()), on_exit)?;
    let relay = thread::Builder::new().spawn(move || _ = sender.send(relay_input(input)));
    let outcome = relay.and_then(|_| match events.recv() {
        Ok(Event::Exited(code)) => Ok(code),
        Ok(Event::InputUnread) => Err(io::Error::other("it has stopped reading its input")),
        Ok(Event::InputEnded) | Err(_) => {
            if events.recv_timeout(TIME_TO_NOTICE).is_err() && program.ask_to_stop() {
                _ = events.recv_timeout(TIME_TO_STOP);
            }
            Ok(0)
        }
    });
    program.end_tree();
    outcome
}

/// Never waits for the program, or the end of the input could go unseen behind a full pipe.
fn relay_input(mut program: ChildStdin) -> Event {
    let (queue, chunks) = mpsc::sync_channel::<Vec<u8>>(MAX_UNREAD_CHUNKS);
    let write = move || chunks.iter().try_for_each(|chunk| program.write_all(&chunk));
    if thread::Builder::new().spawn(write).is_err() {
        return Event::InputUnread;
    }
    let mut buffer = vec![0; CHUNK_BYTES];
    while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
        if let Err(TrySendError::Full(_)) = queue.try_send(buffer[..count].to_vec()) {
            return Event::InputUnread;
        }
    }
    Event::InputEnded
}
