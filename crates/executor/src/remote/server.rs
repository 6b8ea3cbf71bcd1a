//! The far end: this machine's executor, for one client on stdin and stdout.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Platform, Profile};
use serde_json::value::RawValue;

use super::protocol::{Opening, Request, Response, VERSION, Welcome, mismatch};
use crate::wire::{self, Fault};
use crate::{Bytes, Error, Executor, Result};

/// How long open calls get to return. After that the helpers end their commands by themselves.
const CLOSING_TIME: Duration = Duration::from_secs(4);
/// An interrupt misses a command that is only just starting, so it is repeated.
const INTERRUPT_AGAIN_AFTER: Duration = Duration::from_millis(50);

type Answer = wire::Answer<Response, Error>;

/// The executor for a client's folder.
pub struct Opened {
    pub executor: Box<dyn Executor>,
    pub welcome: Welcome,
}

/// Shared by the open calls. The fields are dropped in order.
struct Shared {
    executor: Box<dyn Executor>,
    _alive: Sender<()>,
}

/// What the thread that reads tells the one that watches over it.
enum News {
    Opened { shared: Arc<Shared>, alive: Receiver<()>, silence_limit: Duration },
    Pinged,
    Ended(Fault),
}

/// Serves until the client leaves, breaks the protocol or falls silent, and then ends every
/// command. `open` gets the folder that the client named. The process must exit afterwards.
pub fn serve_executor(
    open: impl FnMut(Option<&str>) -> std::result::Result<Opened, String> + Send + 'static,
) -> Result<()> {
    let (news, inbox) = mpsc::channel();
    let mut server = Server { open, news, greeted: false, shared: None };
    let reading = thread::Builder::new().spawn(move || {
        let fault = wire::serve(io::stdin().lock(), io::stdout(), |body: Box<RawValue>| {
            server.answer(&body).unwrap_or_else(|error| Answer::Now(Err(error)))
        });
        _ = server.news.send(News::Ended(fault));
    });
    reading.map_err(super::no_thread)?;

    let (mut opened, mut patience) = (None, Opening::default().silence_limit);
    let fault = loop {
        match inbox.recv_timeout(patience) {
            Ok(News::Opened { shared, alive, silence_limit }) => {
                (opened, patience) = (Some((shared, alive)), silence_limit);
            }
            Ok(News::Pinged) => {}
            Ok(News::Ended(fault)) => break fault,
            Err(_) => break Fault::Silent,
        }
    };
    if let Some((shared, alive)) = opened {
        wind_down(shared, &alive);
    }
    match fault {
        Fault::Closed => Ok(()),
        _ => Err(Error::Lost(format!("the client {fault}, so its commands were ended"))),
    }
}

/// Hurries the open calls, and waits until the last of them has dropped the executor.
fn wind_down(shared: Arc<Shared>, alive: &Receiver<()>) {
    let (deadline, remaining) = (Instant::now() + CLOSING_TIME, Arc::downgrade(&shared));
    drop(shared);
    while Instant::now() < deadline {
        if let Some(Shared { executor, .. }) = remaining.upgrade().as_deref() {
            _ = executor.interrupt();
            // A call that only peeks returns when its command ends.
            let running = executor.sessions().unwrap_or_default();
            running.iter().for_each(|command| _ = executor.stop(command.session));
        }
        if alive.recv_timeout(INTERRUPT_AGAIN_AFTER) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

struct Server<F> {
    open: F,
    news: Sender<News>,
    greeted: bool,
    /// Weak, because the thread that reads may wait for ever on a silent client.
    shared: Option<std::sync::Weak<Shared>>,
}

impl<F: FnMut(Option<&str>) -> std::result::Result<Opened, String>> Server<F> {
    fn answer(&mut self, body: &RawValue) -> Result<Answer> {
        let request = serde_json::from_str(body.get()).map_err(|cause| {
            Error::Refused(format!("the exec-server cannot read the request: {cause}"))
        })?;
        let response = match (request, self.greeted, &self.shared) {
            (Request::Hello { version: VERSION }, false, _) => {
                self.greeted = true;
                Response::Hello { version: VERSION }
            }
            (Request::Hello { version }, false, _) => {
                return Err(Error::Refused(mismatch(version, VERSION)));
            }
            (Request::Open(opening), true, None) => self.open(opening)?,
            (Request::Ping, _, Some(_)) => {
                _ = self.news.send(News::Pinged);
                Response::Done
            }
            (request, _, Some(shared)) => {
                let closing = || Error::Lost("the exec-server is closing".to_owned());
                let shared = shared.upgrade().ok_or_else(closing)?;
                return Ok(Answer::with_notes(move |note| call(&*shared.executor, request, note)));
            }
            _ => return Err(out_of_order()),
        };
        Ok(Answer::Now(Ok(response)))
    }

    fn open(&mut self, Opening { folder, silence_limit }: Opening) -> Result<Response> {
        folder.as_deref().map_or(Ok(()), refuse_foreign)?;
        let Opened { executor, welcome } = (self.open)(folder.as_deref())
            .map_err(|problem| Error::Refused(format!("on the far machine: {problem}")))?;
        let (_alive, alive) = mpsc::channel();
        let shared = Arc::new(Shared { executor, _alive });
        self.shared = Some(Arc::downgrade(&shared));
        _ = self.news.send(News::Opened { shared, alive, silence_limit });
        Ok(Response::Opened { convention: Convention::NATIVE, welcome })
    }
}

fn call(executor: &dyn Executor, request: Request, note: &dyn Fn(String)) -> Result<Response> {
    Ok(match request {
        Request::Describe { profile } => {
            Response::Description(Box::new(executor.describe(native(&profile)?)?))
        }
        Request::Run { profile, command, wait, live } => Response::Progress(executor.run_live(
            native(&profile)?,
            command,
            wait,
            live.then_some(note),
        )?),
        Request::Resume { session, input, wait, live } => {
            Response::Progress(executor.resume_live(session, &input, wait, live.then_some(note))?)
        }
        Request::Peek { session, wait } => Response::Progress(executor.peek(session, wait)?),
        Request::Sessions => Response::Sessions(executor.sessions()?),
        Request::Stop { session } => executor.stop(session).map(|()| Response::Done)?,
        Request::Turns(call) => super::turns::serve(executor, call)?,
        Request::Interrupt => executor.interrupt().map(|()| Response::Done)?,
        Request::ReadFile { profile, path, max_bytes } => {
            let bytes = executor.read_file(native(&profile)?, &path, max_bytes)?;
            Response::File(Bytes(bytes))
        }
        Request::FindFiles { profile, query, limit } => {
            Response::Paths(executor.find_files(native(&profile)?, &query, limit)?)
        }
        Request::Guides { profile } => Response::Guides(executor.guides(native(&profile)?)?),
        Request::ApplyPatch { profile, folder, patch } => {
            Response::Patched(executor.apply_patch(native(&profile)?, &folder, &patch)?)
        }
        Request::Review { profile, wanted } => {
            Response::Reviews(executor.review(native(&profile)?, &wanted)?)
        }
        Request::Inspect { profile, command } => {
            Response::Inspection(executor.inspect(native(&profile)?, command)?)
        }
        Request::SetNetwork { profile } => {
            executor.set_network(&profile).map(|()| Response::Done)?
        }
        Request::NextHeldConnection { wait } => {
            Response::Held(executor.next_held_connection(wait)?)
        }
        Request::AnswerConnection { id, allow } => {
            executor.answer_connection(id, allow).map(|()| Response::Done)?
        }
        Request::Hello { .. } | Request::Open(_) | Request::Ping => return Err(out_of_order()),
    })
}

fn out_of_order() -> Error {
    Error::Refused("a connection starts with one `hello` and then one `open`".to_owned())
}

/// A rule that was written for another system would here protect some other name than was meant.
pub(super) fn native(profile: &Profile) -> Result<&Profile> {
    let rules = profile.files.iter().map(|rule| &rule.path);
    let mut paths = rules.chain(&profile.extra_roots).chain(&profile.grants.unix_sockets);
    paths.try_for_each(|path| refuse_foreign(path)).map(|()| profile)
}

fn refuse_foreign(spelling: &str) -> Result<()> {
    let is_absolute = |convention| PathUri::from_spelling(convention, spelling).is_ok();
    let is_foreign = match Convention::NATIVE {
        Convention::Posix => is_absolute(Convention::Windows) && !spelling.starts_with('/'),
        Convention::Windows => {
            spelling.starts_with('/') && spelling != "/" && !is_absolute(Convention::Windows)
        }
    };
    if !is_foreign {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "`{spelling}` is a path of another operating system; the far machine runs {}, so spell it \
         as it is spelt there",
        Platform::NATIVE
    )))
}
