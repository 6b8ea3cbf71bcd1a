//! The agent's end: the handshake, the heartbeat, and one clear error when the far end fails.

use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use pinfold_paths::Convention;

use super::no_thread;
use super::protocol::{Opening, ProjectFiles, Request, Response, VERSION, Welcome, mismatch};
use super::transport::Transport;
use crate::wire::{Client, Fault, too_large};
use crate::{Error, Live, Result, checks, lock};

/// Long enough to type a password.
const HANDSHAKE_TIME: Duration = Duration::from_secs(60);
/// How long the server gets to end its processes before the transport is killed.
const CLOSING_TIME: Duration = Duration::from_secs(5);
const PINGS_IN_A_SILENCE: u32 = 20;
const MAX_MESSAGE_BYTES: usize = 64 << 10;
const MAX_WARNINGS: usize = 16;
/// As many `.pinfold` folders, and rules files in one, and as large a file, as a project can have.
const MAX_PROJECT_FILES: usize = 256;
const MAX_PROJECT_FILE_BYTES: usize = 1 << 20;

pub(super) struct Connection {
    client: Arc<Client<Result<Response>>>,
    transport: Mutex<Transport>,
    silence_limit: Duration,
    /// Known once the handshake is over.
    convention: Option<Convention>,
    /// Why it was lost, which every later call repeats.
    loss: OnceLock<Error>,
    /// Dropping it stops the pings.
    heartbeat: Option<Sender<()>>,
}

impl Connection {
    pub(super) fn open(command: Command, opening: Opening) -> Result<(Self, Welcome)> {
        let (transport, to_server, from_server) = Transport::start(command)?;
        let mut connection = Self {
            client: Arc::new(Client::new(to_server, from_server).map_err(no_thread)?),
            transport: Mutex::new(transport),
            silence_limit: HANDSHAKE_TIME,
            convention: None,
            loss: OnceLock::new(),
            heartbeat: None,
        };
        let hello = Request::Hello { version: VERSION };
        let version = connection.call(&hello, Duration::ZERO, |response| match response {
            Response::Hello { version } => Some(version),
            _ => None,
        })?;
        if version != VERSION {
            return Err(Error::Refused(mismatch(VERSION, version)));
        }
        let silence_limit = opening.silence_limit;
        let (convention, Welcome { warnings, projects }) = connection.call(
            &Request::Open(opening),
            Duration::ZERO,
            |response| match response {
                Response::Opened { convention, welcome } if is_sound(&welcome, convention) => {
                    Some((convention, welcome))
                }
                _ => None,
            },
        )?;
        (connection.convention, connection.silence_limit) = (Some(convention), silence_limit);
        connection.start_heartbeat()?;
        let warnings = warnings.into_iter().take(MAX_WARNINGS).map(bounded).collect();
        Ok((connection, Welcome { warnings, projects }))
    }

    pub(super) fn convention(&self) -> Convention {
        self.convention.expect("`open` returns only after the handshake")
    }

    /// Makes a call that may rightly take `time`. An answer that fails `check` ends the connection.
    pub(super) fn call<T>(
        &self,
        request: &Request,
        time: Duration,
        check: impl FnOnce(Response) -> Option<T>,
    ) -> Result<T> {
        self.call_live(request, time, None, check)
    }

    /// As [`Self::call`], passing on the notes that come ahead of the answer.
    pub(super) fn call_live<T>(
        &self,
        request: &Request,
        time: Duration,
        live: Live,
        check: impl FnOnce(Response) -> Option<T>,
    ) -> Result<T> {
        let pending = self.client.send(request).ok_or_else(too_large)?;
        let answer = pending.wait_live(time.saturating_add(self.silence_limit), live);
        let response = answer.map_err(|fault| self.lose(fault))?.map_err(|error| match error {
            Error::Refused(text) => Error::Refused(bounded(text)),
            Error::Failed(text) => Error::Failed(bounded(text)),
            Error::Denied { problem, denials } if checks::are_few(&denials) => {
                Error::Denied { problem: bounded(problem), denials }
            }
            Error::Denied { .. } => self.lose(Fault::Garbled),
            Error::NeedsApproval(text) => Error::NeedsApproval(bounded(text)),
            Error::Lost(text) => Error::Lost(bounded(text)),
        })?;
        check(response).ok_or_else(|| self.lose(Fault::Garbled))
    }

    fn start_heartbeat(&mut self) -> Result<()> {
        let (client, limit) = (Arc::clone(&self.client), self.silence_limit);
        let (heartbeat, stopped) = mpsc::channel();
        let beat = move || {
            // An unanswered ping fails every open call.
            while stopped.recv_timeout(limit / PINGS_IN_A_SILENCE) == Err(RecvTimeoutError::Timeout)
                && client.send(&Request::Ping).is_some_and(|ping| ping.wait(limit).is_ok())
            {
            }
        };
        thread::Builder::new().spawn(beat).map_err(no_thread)?;
        self.heartbeat = Some(heartbeat);
        Ok(())
    }

    fn lose(&self, fault: Fault) -> Error {
        let fault = self.client.fail(fault);
        let explain = || {
            let mut transport = lock(&self.transport);
            let (name, greeting) = (transport.name(), transport.greeting());
            let problem = match (self.convention, fault) {
                (Some(_), _) => format!(
                    "lost the executor: {name} {fault}. The far machine ends the commands that \
                     were running"
                ),
                (None, _) if !greeting.is_empty() && !greeting.starts_with("{\"") => format!(
                    "cannot connect to the executor: {name} printed {greeting:?} in place of an \
                     exec-server's answer. Keep login scripts from printing on stdout, and do not \
                     ask for a terminal (-t)"
                ),
                (None, _) => format!(
                    "cannot connect to the executor: {name} {fault} before an exec-server had \
                     answered. It must run `pinfold exec-server` and pass stdin on to it"
                ),
            };
            Error::Lost(problem + &transport.end())
        };
        self.loss.get_or_init(explain).clone()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.heartbeat.take();
        self.client.close(CLOSING_TIME);
    }
}

fn is_sound(Welcome { projects, .. }: &Welcome, convention: Convention) -> bool {
    let fits = |ProjectFiles { folder, config, rules }: &ProjectFiles| {
        let mut files = config.iter().chain(rules.iter().map(|(_, bytes)| bytes));
        folder.convention() == convention
            && folder.to_string().len() <= MAX_MESSAGE_BYTES
            && rules.len() <= MAX_PROJECT_FILES
            && rules.iter().all(|(name, _)| name.len() <= MAX_MESSAGE_BYTES)
            && files.all(|bytes| bytes.0.len() <= MAX_PROJECT_FILE_BYTES)
    };
    projects.len() <= MAX_PROJECT_FILES && projects.iter().all(fits)
}

pub(super) fn bounded(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES));
    text
}
