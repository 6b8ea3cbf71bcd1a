//! Has `bwrap` make the namespaces and the mounts, and start pinfold in them as init.
//!
//! `bwrap` stays as a process between the outer one and init. It gets no variable, none of the
//! command's words and none of its streams: those go to init over the channel.
//!
//! A thread's walls share one network, and `bwrap` cannot join one. So a first `bwrap` only makes
//! it, and each later one is started inside it.

mod audit;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::path::Path;
use std::process::{Command, Stdio};

use pinfold_policy::Policy;
use rustix::fs::{MemfdFlags, Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::{Pid, PidfdFlags};
use serde::{Deserialize, Serialize};

use self::audit::Sources;
use super::channel::{Channel, FromInit};
use super::error::{Context, StepError};
use super::init::{Init, NetworkSource};
use super::namespaces::Network;
use super::outer::{Attempt, Commons, Started};
use super::signals::Mask;
use super::stdio::{self, Modes};
use super::{probe, programs};
use crate::linux::plan::Facility;
use crate::linux::plan::bubblewrap::{Invocation, Word};
use crate::{Backend, LinuxHost, Options, Refusal};

pub(super) const ARGUMENT: &str = "--pinfold-init";
const MAX_COMPLAINT_BYTES: u64 = 1024;

/// What a forked init would have found in its memory. It comes with the standard streams, the
/// ways into the cgroups and, last, a thread's ledger.
#[derive(Serialize, Deserialize)]
struct Request<P> {
    policy: P,
    host: LinuxHost,
    options: Options,
    argv: Vec<OsString>,
    blocked_signals: Vec<i32>,
    has_foreground: bool,
    sources: Sources,
}

fn unavailable(refusal: Refusal) -> FromInit {
    FromInit::Unavailable(Facility::Backend(Backend::Bubblewrap), refusal)
}

/// Another backend may well manage what this one could not.
fn given_up(error: StepError) -> FromInit {
    unavailable(error.with_way_out("Use `--backend auto`"))
}

/// Also returns the thread's network, if it had none.
pub(super) fn start(
    attempt: &Attempt,
    invocation: &Invocation,
    thread: Option<&Commons>,
) -> Result<(Started, Option<Network>), FromInit> {
    let program = programs::find("bwrap", attempt.policy).ok_or_else(|| {
        let condition =
            "there is no bwrap on PATH outside the working folder and the writable ones";
        unavailable(Refusal::new(condition, "Install the bubblewrap package"))
    })?;
    let view = attempt.plan.map_or(&[][..], |plan| &plan.view);
    let request = Request {
        policy: attempt.policy,
        host: attempt.host.clone(),
        options: Options { backend: Some(Backend::Bubblewrap), ..attempt.options.clone() },
        argv: attempt.argv.to_vec(),
        blocked_signals: attempt.caller_mask.signals(),
        has_foreground: attempt.terminal.is_some(),
        sources: Sources::identify(view).map_err(given_up)?,
    };
    let mut founded = None;
    let network = match (&invocation.shared_network, thread.and_then(|it| it.network.as_ref())) {
        (None, _) => None,
        (Some(founding), None) => Some(&*founded.insert(greet(&program, founding, None)?.1)),
        (Some(_), standing) => standing,
    };
    let (init, _) = greet(&program, invocation, network)?;

    let mut shared = Vec::from(stdio::streams());
    let ledger = thread.map(|thread| &thread.ledger);
    shared.extend(attempt.cgroups.iter().chain(ledger).map(AsFd::as_fd));
    init.channel.send_with(&request, &shared).step("reach init").map_err(given_up)?;
    Ok((init, founded))
}

/// Starts `bwrap`, and waits until init reports from within it. Also returns init's network.
fn greet(
    program: &Path,
    invocation: &Invocation,
    network: Option<&Network>,
) -> Result<(Started, Network), FromInit> {
    let (mut init, complaints) = spawn(program, invocation, network)
        .step(format_args!("start {}", program.display()))
        .map_err(given_up)?;
    let mut shared = init.channel.receive_with().map_or(Vec::new(), |((), shared)| shared);
    init.behind_bwrap = shared.split_off(shared.len().min(2)).pop();
    let Some(network) = Network::from_descriptors(shared) else {
        drop(init);
        return Err(unavailable(refusal(program, complaints)));
    };
    Ok((init, network))
}

/// Also returns what `bwrap` prints.
fn spawn(
    program: &Path,
    invocation: &Invocation,
    network: Option<&Network>,
) -> io::Result<(Started, File)> {
    let (channel, theirs) = Channel::pair()?;
    let complaints = File::from(rustix::fs::memfd_create(c"bwrap", MemfdFlags::CLOEXEC)?);
    // By descriptor, since the policy may leave this program out of view.
    let pinfold = rustix::fs::open(c"/proc/self/exe", OFlags::PATH, Mode::empty())?;
    rustix::io::fcntl_setfd(&theirs, FdFlags::empty())?;

    let mut command = Command::new(program);
    network.map_or(Ok(()), |network| network.impose_on(&mut command))?;
    for (option, values) in &invocation.options {
        command.arg(option);
        for value in values {
            match value {
                Word::Path(path) => command.arg(path.to_native()?),
                Word::Text(text) => command.arg(text),
            };
        }
    }
    command.args(["--", &format!("/proc/self/fd/{}", pinfold.as_raw_fd()), ARGUMENT]);
    command.args([theirs.as_fd(), pinfold.as_fd()].map(|held| held.as_raw_fd().to_string()));
    // It inherits the blocked signals, so the terminal's pass it by.
    command.env_clear().stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaints.try_clone()?);
    let pid = Pid::from_child(&command.spawn()?);
    Ok((Started { pid, channel, adopts: false, behind_bwrap: None }, complaints))
}

fn refusal(program: &Path, mut complaints: File) -> Refusal {
    let mut bytes = Vec::new();
    _ = complaints
        .rewind()
        .and_then(|()| complaints.take(MAX_COMPLAINT_BYTES).read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    let last = text.lines().last().unwrap_or("it gave no reason");
    // Its first sentence is the fact. The rest is advice, which may not fit this host.
    let reason = last.trim_start_matches("bwrap: ").split(". ").next().unwrap_or(last);
    let way_out = if reason.starts_with("Unknown option") {
        "Install bubblewrap 0.5 or later"
    } else if ["namespace", "denied", "not permitted"].iter().any(|word| reason.contains(word)) {
        probe::way_to_namespaces(Backend::Bubblewrap)
    } else {
        "Try again, or use `--backend auto`"
    };
    Refusal::new(format!("{} failed: {}", program.display(), reason.trim_end_matches('.')), way_out)
}

/// Init's start, inside `bwrap`. It returns only if the outer process is gone.
pub(super) fn enter() -> Option<()> {
    let mut inherited =
        std::env::args_os().skip(2).map(|number| adopt(number.to_str()?.parse().ok()?));
    let outer = Channel::from(inherited.next()??);
    inherited.for_each(drop);
    report_to(&outer)?;

    let (request, mut shared): (Request<Policy>, _) = outer.receive_with()?;
    let Request { policy, host, options, argv, blocked_signals, has_foreground, sources } = request;
    let ledger = shared.pop_if(|_| host.for_a_thread);
    let cgroups = shared.split_off(shared.len().min(3));
    stdio::take_over(shared.try_into().ok()?).ok()?;

    let plan = crate::linux::plan(&policy, &host, &options).ok()?;
    if let Err(error) = audit::check(&plan, &sources) {
        return outer.send(&unavailable(error.with_way_out("Try again"))).ok();
    }
    if let Err(error) = super::walls::protect_input(&plan) {
        return outer.send(&given_up(error)).ok();
    }
    let modes = has_foreground.then(Modes::remember).flatten();
    Init {
        policy: &policy,
        plan: Some(&plan),
        argv: &argv,
        log_denials: options.log_denials,
        network: NetworkSource::Own,
        ledger: ledger.as_ref(),
        cgroups: &cgroups,
        caller_mask: Mask::of(&blocked_signals),
        terminal: modes.as_ref(),
        outer,
    }
    .run()
}

/// Hands out this process's network, and a handle on itself if the host gives one.
fn report_to(outer: &Channel) -> Option<()> {
    let network = Network::current().ok()?;
    let me = rustix::process::pidfd_open(rustix::process::getpid(), PidfdFlags::empty());
    let shared: Vec<_> =
        network.descriptors().into_iter().chain(me.iter().map(AsFd::as_fd)).collect();
    outer.send_with(&(), &shared).ok()
}

/// Takes over an inherited descriptor, and keeps it from the command.
fn adopt(number: RawFd) -> Option<OwnedFd> {
    let number = Some(number).filter(|number| *number > 2)?;
    // SAFETY: nothing in this process has opened a descriptor, and a closed one only fails the call.
    rustix::io::fcntl_setfd(unsafe { BorrowedFd::borrow_raw(number) }, FdFlags::CLOEXEC).ok()?;
    // SAFETY: it is open, and nothing else owns it.
    Some(unsafe { OwnedFd::from_raw_fd(number) })
}
