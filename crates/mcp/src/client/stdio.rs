//! A server that is a program. Its pipes have threads of their own, so nothing that it does or
//! fails to do can hold up the agent.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::process::{self, Child, Command};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use pinfold_json::TooMany;
use pinfold_process::Exit;
use tokio::sync::{Notify, oneshot, watch};

use super::{COURTESY, Fault, react};
use crate::lock;
use pinfold_rpc::{self as rpc, Line, MAX_MESSAGE_BYTES, Message};

const STDERR_BYTES: usize = 4096;
const STDERR_LINES: usize = 12;
const MAX_UNSENT_MESSAGES: usize = 256;
/// A flood is this much output that nobody asked for within `FLOOD_TIME`.
const FLOOD_BYTES: usize = 4 * MAX_MESSAGE_BYTES;
const FLOOD_TIME: Duration = Duration::from_secs(10);
/// What even the shortest line counts for.
const LINE_BYTES: usize = 1024;
/// Longer than the tether takes to end a program that resists.
const CLOSING_TIME: Duration = Duration::from_secs(5);

/// Dropping it ends the program.
pub(super) struct Stdio(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// Without it the program's input closes, and the tether then ends the program.
    input: Mutex<Option<SyncSender<Vec<u8>>>>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Result<serde_json::Value, Fault>>>>,
    stderr: Mutex<Vec<u8>>,
    /// The first line of stdout that was no message.
    stray_line: OnceLock<String>,
    ended: watch::Sender<Option<Fault>>,
}

impl Stdio {
    pub fn start(command: Command, tools_changed: Arc<Notify>) -> Result<Self, Fault> {
        let this = Self(Arc::default());
        let started = this.spawn(command, tools_changed);
        started.map(|()| this).map_err(|cause| Fault::Other(format!("cannot start: {cause}")))
    }

    fn spawn(&self, mut command: Command, tools_changed: Arc<Notify>) -> io::Result<()> {
        let piped = process::Stdio::piped;
        command.stdin(piped()).stdout(piped()).stderr(piped());
        let mut child = pinfold_process::with_usual_descriptor_limit(&mut command, Command::spawn)?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;

        let (input, lines) = mpsc::sync_channel::<Vec<u8>>(MAX_UNSENT_MESSAGES);
        *lock(&self.0.input) = Some(input);
        thread::Builder::new()
            .spawn(move || lines.iter().try_for_each(|it| stdin.write_all(&it)))?;

        let (shared, (still_open, stderr_open)) = (Arc::clone(&self.0), mpsc::channel());
        thread::Builder::new().spawn(move || {
            pinfold_process::keep_tail(stderr, &shared.stderr, STDERR_BYTES);
            drop(still_open);
        })?;
        let shared = Arc::clone(&self.0);
        thread::Builder::new().spawn(move || {
            let read = shared.read(stdout, &tools_changed);
            shared.finish(child, read, &stderr_open);
        })?;
        Ok(())
    }

    pub async fn exchange(&self, id: u64, request: &Message) -> Result<serde_json::Value, Fault> {
        let (sender, answer) = oneshot::channel();
        {
            let mut waiting = lock(&self.0.waiting);
            waiting.retain(|_, abandoned| !abandoned.is_closed());
            waiting.insert(id, sender);
        }
        self.send(request)?;
        tokio::select! {
            biased;
            Ok(answer) = answer => answer,
            fault = self.ended() => Err(fault),
        }
    }

    pub fn send(&self, message: &Message) -> Result<(), Fault> {
        self.0.send(message)
    }

    pub async fn ended(&self) -> Fault {
        let mut ended = self.0.ended.subscribe();
        let fault = ended.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone());
        fault.expect("the sender is in `self`")
    }

    pub async fn close(&self) {
        lock(&self.0.input).take();
        _ = tokio::time::timeout(CLOSING_TIME, self.ended()).await;
    }

    /// Each line is marked, so that a server cannot pass its words off as pinfold's.
    pub fn last_words(&self) -> String {
        let stderr = String::from_utf8_lossy(&lock(&self.0.stderr)).into_owned();
        // Node and Java print an error's frames after it, which would crowd it out.
        let says_something = |line: &&str| {
            !line.is_empty() && !line.starts_with("    at ") && !line.starts_with("\tat ")
        };
        let said = stderr.lines().map(str::trim_end).filter(says_something);
        let mut last: Vec<_> =
            said.rev().take(STDERR_LINES).map(|it| format!("\n  stderr: {it}")).collect();
        last.extend(self.0.stray_line.get().map(|line| format!("\n  stdout, not MCP: {line}")));
        last.into_iter().rev().collect()
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        lock(&self.0.input).take();
    }
}

impl Shared {
    /// A program that is gone is no error here: `ended` says more about it.
    fn send(&self, message: &Message) -> Result<(), Fault> {
        match lock(&self.input).as_ref().map(|input| input.try_send(message.to_line())) {
            Some(Err(mpsc::TrySendError::Full(_))) => {
                Err(Fault::Other("has stopped reading its input".to_owned()))
            }
            _ => Ok(()),
        }
    }

    /// Hands out answers until the output ends or becomes a flood.
    fn read(&self, stdout: impl Read, tools_changed: &Notify) -> Result<(), Fault> {
        let (mut since, mut unasked_bytes) = (Instant::now(), 0);
        for line in rpc::lines(BufReader::new(stdout), MAX_MESSAGE_BYTES) {
            if since.elapsed() > FLOOD_TIME {
                (since, unasked_bytes) = (Instant::now(), 0);
            }
            unasked_bytes += match line {
                Line::Whole(line) if self.deliver(&line, tools_changed) => 0,
                Line::Whole(line) => line.len().max(LINE_BYTES),
                Line::TooLong => {
                    // It probably answers one of these, which would otherwise wait in vain.
                    for (_, waiter) in lock(&self.waiting).drain() {
                        _ = waiter.send(Err(Fault::too_large()));
                    }
                    MAX_MESSAGE_BYTES
                }
                Line::StillTooLong => MAX_MESSAGE_BYTES,
            };
            if unasked_bytes > FLOOD_BYTES {
                return Err(Fault::Other("flooded its output, and was stopped".to_owned()));
            }
        }
        Ok(())
    }

    /// Returns whether somebody was waiting for the line.
    fn deliver(&self, line: &[u8], tools_changed: &Notify) -> bool {
        let answer = |id: serde_json::Value, result| {
            let waiter = id.as_u64().and_then(|id| lock(&self.waiting).remove(&id));
            waiter.is_some_and(|waiter| waiter.send(result).is_ok())
        };
        match Message::parse(line) {
            Ok(Message::Response { id, result }) => {
                return answer(id, result.map_err(Fault::Answer));
            }
            Err(unread) if unread.has_too_many_values() => {
                return answer(unread.id, Err(TooMany.into()));
            }
            Ok(other) => _ = react(other, tools_changed).map(|reply| self.send(&reply)),
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(_) => {
                let start = || format!("{:.200}", String::from_utf8_lossy(line.trim_ascii()));
                self.stray_line.get_or_init(start);
            }
        }
        false
    }

    fn finish(&self, mut child: Child, read: Result<(), Fault>, stderr_open: &Receiver<()>) {
        lock(&self.input).take();
        let code = child.wait().map_or(1, |status| Exit::from(status).shell_code());
        _ = stderr_open.recv_timeout(COURTESY);
        let fault = read.err().unwrap_or(Fault::Other(format!("exited with code {code}")));
        self.ended.send_replace(Some(fault));
    }
}

#[cfg(all(test, unix))]
mod tests {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    use super::*;

    #[tokio::test]
    async fn a_server_keeps_the_descriptor_limit_that_the_proxy_has_outgrown() {
        let usual = Rlimit { current: Some(200), ..getrlimit(Resource::Nofile) };
        setrlimit(Resource::Nofile, usual).unwrap();
        pinfold_process::make_room_for_descriptors(1000);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "ulimit -n"]);
        let Ok(server) = Stdio::start(command, Arc::default()) else { panic!("it did not start") };
        server.ended().await;
        assert_eq!(server.last_words(), "\n  stdout, not MCP: 200");
    }
}
