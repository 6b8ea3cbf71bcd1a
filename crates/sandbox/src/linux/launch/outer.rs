//! The process that stays outside and stands in for the command.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use pinfold_policy::Policy;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitOptions};

use super::channel::{Channel, FromInit, ToInit};
use super::error::Context;
use super::gate::Arrival;
use super::init::{Init, NetworkSource};
use super::limits::Cgroups;
use super::namespaces::{self, Network};
use super::signals::{self, Inbox, Mask};
use super::stdio::{self, Terminal};
use super::{bubblewrap, probe, self_test, table, walls};
use crate::linux::LinuxPlan;
use crate::{Backend, Failure, Host, LinuxHost, OnDenial, Options, Outcome, Plan, Refusal};

/// A command that has started.
pub(super) struct Running {
    pub backend: Option<Backend>,
    /// The private network that was founded for it.
    pub network: Option<Network>,
    init: Started,
    /// After `init`, so that they are empty when they are dropped.
    pub cgroups: Cgroups,
    inbox: Inbox,
    terminal: Option<Terminal>,
    deadline: Option<Instant>,
}

/// Init, which ends everything when this is dropped.
pub(super) struct Started {
    /// This process's child.
    pub pid: Pid,
    pub channel: Channel,
    /// Whether init's orphans come to this process.
    pub adopts: bool,
    /// A handle on init, if the child is `bwrap`.
    pub behind_bwrap: Option<OwnedFd>,
}

impl Drop for Started {
    fn drop(&mut self) {
        self.channel.hang_up();
        // Someone may have stopped it along with the process group.
        signals::send(self.pid, libc::SIGCONT);
        if let Some(init) = &self.behind_bwrap {
            _ = rustix::process::pidfd_send_signal(init, Signal::CONT);
        }
        _ = retry_on_intr(|| rustix::process::waitpid(Some(self.pid), WaitOptions::empty()));
        if self.adopts {
            table::end_descendants();
        }
    }
}

/// What a thread's walls share, so that its commands can reach each other's servers.
pub(super) struct Commons {
    /// The private network, once some walls have founded it.
    pub network: Option<Network>,
    /// Which sockets are the thread's, for walls that have no network of their own.
    pub ledger: OwnedFd,
}

/// Is given the tap of each init that needs the gateway.
pub(super) type OnArrival<'a> = &'a mut dyn FnMut(Arrival, OwnedFd);

/// Starts the command under the first backend that the host turns out to allow.
pub(super) fn launch(
    policy: &Policy,
    options: &Options,
    argv: &[OsString],
    thread: Option<&Commons>,
    on_arrival: OnArrival,
) -> Result<Running, Failure> {
    stdio::withhold_other_descriptors(thread.is_none())?;
    signals::use_default_action(libc::SIGCHLD);
    let lacks = self_test::failures(policy, options);
    let forwarded = Mask::of(signals::FORWARDED);
    let caller_mask = forwarded.block();
    let inbox = Inbox::new(&forwarded).step("watch for signals").map_err(Refusal::from)?;
    let terminal = Terminal::remember();
    let deadline = policy.limits().timeout.and_then(|timeout| Instant::now().checked_add(timeout));

    let cgroups = Cgroups::make(policy)?;
    let mut host = LinuxHost { for_a_thread: thread.is_some(), lacks, ..probe::linux() };
    loop {
        let plan = crate::plan(policy, &Host::Linux(host.clone()), options)?;
        let linux_plan = if let Plan::Linux(plan) = &plan { Some(&**plan) } else { None };
        let attempt = Attempt {
            policy,
            options,
            host: &host,
            plan: linux_plan,
            argv,
            cgroups: &cgroups.entrances,
            caller_mask,
            terminal: terminal.as_ref(),
        };
        match attempt.start(thread, on_arrival) {
            Ok((init, network)) => {
                stdio::release(inbox.as_fd());
                return Ok(Running {
                    backend: plan.backend(),
                    network,
                    init,
                    cgroups,
                    inbox,
                    terminal,
                    deadline,
                });
            }
            Err(FromInit::Unavailable(facility, refusal)) if host.offers(facility).is_ok() => {
                host.lacks.push((facility, refusal));
            }
            Err(FromInit::Unavailable(_, refusal) | FromInit::Refused(refusal)) => {
                return Err(refusal.into());
            }
            Err(FromInit::CannotExecute { errno }) => {
                let cause = io::Error::from_raw_os_error(errno);
                return Err(Failure::CannotExecute { program: argv[0].clone(), cause });
            }
            Err(_) => {
                return Err(
                    Refusal::new("the sandbox's first process ended early", "Try again").into()
                );
            }
        }
    }
}

pub(super) struct Attempt<'a> {
    pub policy: &'a Policy,
    pub options: &'a Options,
    pub host: &'a LinuxHost,
    pub plan: Option<&'a LinuxPlan>,
    pub argv: &'a [OsString],
    pub cgroups: &'a [OwnedFd],
    pub caller_mask: Mask,
    pub terminal: Option<&'a Terminal>,
}

impl Attempt<'_> {
    fn start(
        self,
        thread: Option<&Commons>,
        on_arrival: OnArrival,
    ) -> Result<(Started, Option<Network>), FromInit> {
        let (init, founded) = match self.plan.and_then(|plan| plan.bwrap.as_ref()) {
            Some(call) => bubblewrap::start(&self, call, thread)?,
            None => (self.fork(thread)?, None),
        };
        loop {
            let (message, mut shared) =
                init.channel.receive_with().ok_or(FromInit::Signalled { signal: libc::SIGKILL })?;
            match message {
                FromInit::AtGate(arrival) => {
                    on_arrival(arrival, shared.pop().ok_or(Errno::MFILE).step("reach init")?)
                }
                FromInit::Started => {
                    return Ok((init, founded.or(Network::from_descriptors(shared))));
                }
                failure => return Err(failure),
            }
        }
    }

    fn fork(self, thread: Option<&Commons>) -> Result<Started, FromInit> {
        let Self { policy, options, host, plan, argv, cgroups, caller_mask, terminal } = self;
        let network = match thread.filter(|_| plan.is_some_and(|plan| plan.private_network)) {
            None => NetworkSource::Own,
            Some(Commons { network: None, .. }) => NetworkSource::Founded,
            Some(Commons { network: Some(network), .. }) => {
                network.join().map(|()| NetworkSource::Joined)?
            }
        };
        let has_view = plan.is_some_and(LinuxPlan::has_view);
        let new_user = has_view && network != NetworkSource::Joined;
        let flags = if new_user { libc::CLONE_NEWUSER } else { 0 }
            | if has_view { libc::CLONE_NEWPID | libc::CLONE_NEWNS } else { 0 };
        // If init is killed and no namespace ends the rest, this process has to. It can tell them
        // from its other children only if it has none.
        let adopts = !has_view
            && matches!(rustix::process::wait(WaitOptions::NOHANG), Err(Errno::CHILD))
            && rustix::process::set_child_subreaper(Some(Pid::INIT)).is_ok();

        let (channel, outer) = Channel::pair().step("open a channel to the sandbox")?;
        let Some(pid) = namespaces::fork(flags)
            .step("make a user namespace")
            .map_err(walls::without_namespaces)?
        else {
            drop(channel);
            let (log_denials, ledger) = (options.log_denials, thread.map(|thread| &thread.ledger));
            let terminal = terminal.map(|terminal| &terminal.modes);
            Init {
                policy,
                plan,
                argv,
                log_denials,
                network,
                ledger,
                cgroups,
                caller_mask,
                terminal,
                outer,
            }
            .run()
        };
        drop(outer);
        let init = Started { pid, channel, adopts, behind_bwrap: None };
        if has_view {
            pinfold_process::send_elsewhere(pid);
        }
        if new_user {
            namespaces::map_ids(pid, host.is_root).map_err(walls::without_namespaces)?;
        }
        if has_view {
            _ = init.channel.send(&ToInit::Mapped);
        }
        // It takes as long as init's mounts.
        if new_user && plan.is_some_and(|plan| plan.private_network) {
            let hand_over =
                |network: BorrowedFd| _ = init.channel.send_with(&ToInit::Network, &[network]);
            namespaces::make_network_for(pid, hand_over).map_err(walls::without_namespaces)?;
        }
        Ok(init)
    }
}

impl Running {
    /// Waits for the command to end, or for `owner` to hang up. No process is left afterwards.
    pub fn wait(self, owner: Option<&Channel>, on_denial: Option<OnDenial>) -> Outcome {
        let outcome = self.relay(owner, on_denial).unwrap_or(Outcome::Signalled(libc::SIGKILL));
        drop(self.init);
        if let Some(terminal) = &self.terminal {
            terminal.reclaim();
        }
        let killed = self.cgroups.memory_kills.as_ref().is_some_and(|kills| kills.so_far() > 0);
        match outcome {
            Outcome::Exited(code) if killed => Outcome::OutOfMemory(code),
            Outcome::Signalled(libc::SIGKILL) if killed => {
                Outcome::OutOfMemory(128 + libc::SIGKILL)
            }
            _ => outcome,
        }
    }

    fn relay(&self, owner: Option<&Channel>, on_denial: Option<OnDenial>) -> Option<Outcome> {
        let channel = &self.init.channel;
        let mut watched =
            vec![PollFd::new(channel, PollFlags::IN), PollFd::new(&self.inbox, PollFlags::IN)];
        watched.extend(owner.map(|owner| PollFd::new(owner, PollFlags::IN)));
        loop {
            let left =
                self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let left = left.and_then(|left| Timespec::try_from(left).ok());
            retry_on_intr(|| rustix::event::poll(&mut watched, left.as_ref())).ok()?;
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Some(Outcome::TimedOut);
            }
            if !watched[0].revents().is_empty() {
                match channel.receive()? {
                    FromInit::Exited { code } => return Some(Outcome::Exited(code)),
                    FromInit::Signalled { signal } => return Some(Outcome::Signalled(signal)),
                    FromInit::Stopped { signal, number } if owner.is_none() => {
                        self.stop_too(signal, number)
                    }
                    FromInit::Denied(denial) => {
                        on_denial.into_iter().for_each(|tell| tell(denial.clone()))
                    }
                    _ => {}
                }
            }
            if let Some(received) = self.inbox.take() {
                // The terminal's own signals reach the command directly, except for a hang-up.
                if !received.from_kernel || received.signal == libc::SIGHUP {
                    _ = channel.send(&ToInit::Signal(received.signal));
                }
            } else if watched.get(2).is_some_and(|owner| !owner.revents().is_empty()) {
                return None;
            }
        }
    }

    /// Stops as the command has, so that the caller's shell sees a stopped job.
    fn stop_too(&self, signal: i32, number: u64) {
        // Without a terminal, a plain stop comes from a process inside, which will lift it again.
        if signal != libc::SIGSTOP || self.terminal.is_some() {
            signals::act_out(signal);
            // `fg` continues the whole group. Passed on, that signal could lift the next stop.
            signals::discard(libc::SIGCONT);
            _ = self.init.channel.send(&ToInit::Resume(number));
        }
    }
}
