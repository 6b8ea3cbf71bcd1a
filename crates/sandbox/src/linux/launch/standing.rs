//! Starts walls for a thread.
//!
//! The agent has threads and keys, so it cannot fork into a sandbox. It starts pinfold afresh as
//! the outer process, and talks to it over what would be its standard error.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};

use pinfold_policy::Policy;
use serde::{Deserialize, Serialize};

use super::bubblewrap;
use super::channel::Channel;
use super::error::Context;
use super::gate::{Arrival, Gate};
use super::namespaces::Network;
use super::outer::{self, Commons};
use super::probe::LEVEL_VARIABLE;
use crate::folders::Passing;
use crate::{Backend, Failure, Gateway, MemoryKills, Options, Refusal, Walls};

const ARGUMENT: &str = "--pinfold-launch";
/// All that the launcher gets of the environment.
const VARIABLES: [&str; 3] = [LEVEL_VARIABLE, "PATH", "XDG_RUNTIME_DIR"];

/// Comes with the thread's ledger, and with its network once it has one.
#[derive(Serialize, Deserialize)]
struct Request<P> {
    policy: P,
    options: Options,
    argv: Vec<OsString>,
}

#[derive(Serialize, Deserialize)]
enum Answer {
    /// Comes with the tap. Another answer follows.
    AtGate(Arrival),
    /// Comes with the network, if these walls founded it.
    Standing(Option<Backend>, Option<MemoryKills>),
    Refused(Refusal),
}

#[derive(Default)]
pub(crate) struct Shared {
    network: Option<Network>,
    /// Of the first walls with a closed network. Under another, their servers could not be reached.
    backend: Option<Backend>,
    gate: Gate,
}

impl Shared {
    pub fn can_have_proxy(&mut self, _: &Path, _: &Options) -> bool {
        true
    }

    pub fn start(
        &mut self,
        program: &Path,
        policy: &Policy,
        options: &Options,
        args: &[&str],
        gateway: Option<&Gateway>,
    ) -> Result<Walls, Refusal> {
        let (channel, theirs) = Channel::pair().step("open a channel to the launcher")?;
        let mut command = Command::new(program);
        command
            .arg(ARGUMENT)
            .env_clear()
            .envs(VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(OwnedFd::from(theirs));
        let mut child = pinfold_process::with_usual_descriptor_limit(&mut command, Command::spawn)
            .step(format_args!("start {}", program.display()))
            .map_err(|error| error.with_way_out("Start pinfold again"))?;
        // It holds the launcher's end, whose closing shows that the launcher has died.
        drop(command);
        let pipes = child.stdin.take().zip(child.stdout.take());
        let keeper = Keeper { channel, child };

        let argv = [program.into()].into_iter().chain(args.iter().map(Into::into)).collect();
        let ledger = self.gate.ledger()?;
        let mut shared = vec![ledger.as_fd()];
        shared.extend(self.network.iter().flat_map(Network::descriptors));
        let is_closed = *policy.network() != pinfold_policy::Network::Open;
        let backend = self.backend.filter(|_| is_closed).or(options.backend);
        let request = Request { policy, options: Options { backend, ..options.clone() }, argv };
        keeper.channel.send_with(&request, &shared).step("reach the launcher")?;
        let silence = || Refusal::new("the launcher gave no answer", "Start pinfold again");
        let (backend, memory_kills) = loop {
            match keeper.channel.receive_with().ok_or_else(silence)? {
                (Answer::AtGate(arrival), mut tap) => {
                    self.gate.admit(gateway, policy, arrival, tap.pop().ok_or_else(silence)?)
                }
                (Answer::Standing(backend, memory_kills), founded) => {
                    self.network = self.network.take().or(Network::from_descriptors(founded));
                    self.backend = self.backend.or(backend.filter(|_| is_closed));
                    break (backend, memory_kills);
                }
                (Answer::Refused(refusal), _) => return Err(refusal),
            }
        };
        Ok(Walls { pipes, backend, unenforced: false, memory_kills, _keeper: keeper })
    }
}

/// The outer process. It ends the walls when the channel closes, so also if the agent is killed.
pub(crate) struct Keeper {
    channel: Channel,
    child: Child,
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.channel.hang_up();
        _ = self.child.wait();
    }
}

pub(crate) fn internal_main(first_argument: &OsStr) -> Option<ExitCode> {
    let served = match first_argument.to_str()? {
        ARGUMENT => serve(),
        bubblewrap::ARGUMENT => bubblewrap::enter(),
        _ => return None,
    };
    Some(served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn serve() -> Option<()> {
    let owner = Channel::from(rustix::io::fcntl_dupfd_cloexec(rustix::stdio::stderr(), 3).ok()?);
    rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null").ok()?).ok()?;
    // The user's terminal is none of these commands' business.
    rustix::process::setsid().ok()?;
    let (Request::<Policy> { policy, options, argv }, mut shared) = owner.receive_with()?;

    let network = Network::from_descriptors(shared.split_off(shared.len().min(1)));
    let commons = Commons { network, ledger: shared.pop()? };
    let pass_on = &mut |arrival, tap: OwnedFd| {
        _ = owner.send_with(&Answer::AtGate(arrival), &[tap.as_fd()]);
    };
    // A thread leaves them, but marks them for as long as these walls stand.
    let mut folders = Passing::find(&policy);
    let launched = folders
        .make(&policy)
        .map_err(Failure::from)
        .and_then(|()| outer::launch(&policy, &options, &argv, Some(&commons), pass_on));
    let running = match launched {
        Ok(running) => running,
        Err(Failure::Refused(refusal)) => return owner.send(&Answer::Refused(refusal)).ok(),
        Err(failure) => {
            let way_out = "Let the profile read pinfold and its libraries, for example with `\":minimal\" = \"read\"`";
            return owner.send(&Answer::Refused(Refusal::new(failure, way_out))).ok();
        }
    };
    let founded = running.network.as_ref().map(Network::descriptors);
    let answer = Answer::Standing(running.backend, running.cgroups.memory_kills.clone());
    _ = owner.send_with(&answer, founded.as_ref().map_or(&[], |founded| founded));
    running.wait(Some(&owner), None);
    Some(())
}
