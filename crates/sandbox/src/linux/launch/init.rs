//! The process that builds the walls and outlives everything within them.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::mpsc;
use std::{fs, io, thread};

use pinfold_policy::{Denial, Policy};
use rustix::event::{PollFd, PollFlags};
use rustix::process::{DumpableBehavior, Pid, Resource, WaitOptions};
use rustix::thread::CapabilitySet;

use super::channel::{Channel, FromInit, ToInit};
use super::command::{self, Command, Confinement};
use super::error::Context;
use super::gate::Passage;
use super::landlock::Domain;
use super::namespaces::Network;
use super::seccomp::Program;
use super::signals::{self, Inbox, Mask};
use super::stdio::{self, Modes};
use super::supervisor::{Assignment, Ledger, Leftovers, Supervisor};
use super::walls::{self, Domains};
use super::{hidden_programs, mounts, probe, table};
use crate::linux::LinuxPlan;
use crate::linux::plan::supervision::Supervision;
use crate::linux::plan::{Facility, Tmpdir};

/// Where the private network comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NetworkSource {
    /// A new one for this command alone.
    Own,
    /// A new one, which is also handed out for later walls to join.
    Founded,
    /// The outer process has joined one, together with its user namespace.
    Joined,
}

pub(super) struct Init<'a> {
    pub policy: &'a Policy,
    /// `None` with full access.
    pub plan: Option<&'a LinuxPlan>,
    pub argv: &'a [OsString],
    pub log_denials: bool,
    pub network: NetworkSource,
    /// The thread's, if the walls are a thread's.
    pub ledger: Option<&'a OwnedFd>,
    /// The ways into the cgroups that limit the command.
    pub cgroups: &'a [OwnedFd],
    pub caller_mask: Mask,
    pub terminal: Option<&'a Modes>,
    pub outer: Channel,
}

impl Init<'_> {
    pub fn run(self) -> ! {
        let leftovers = match self.plan.map(|plan| &plan.tmpdir) {
            Some(Tmpdir::Scratch) => Leftovers::with_scratch().step("make a temporary folder"),
            _ => Ok(Leftovers::default()),
        };
        let leftovers = leftovers
            .unwrap_or_else(|error| self.finish(Some(error.into()), &Leftovers::default()));
        let Err(failure) = self.start_and_watch(&leftovers);
        self.finish(Some(failure), &leftovers)
    }

    fn finish(&self, report: Option<FromInit>, leftovers: &Leftovers) -> ! {
        if rustix::process::getpid().is_init() {
            // SAFETY: the call takes no pointer. As the first process of a PID namespace that it
            // was forked into, this one reaches the sandbox's processes and no others.
            unsafe { libc::kill(-1, libc::SIGKILL) };
            while rustix::process::wait(WaitOptions::empty()).is_ok() {}
        }
        table::end_descendants();
        leftovers.remove();
        if let Some(terminal) = self.terminal
            && !matches!(report, Some(FromInit::Exited { .. }))
        {
            terminal.restore();
        }
        if let Some(report) = report {
            _ = self.outer.send(&report);
        }
        // SAFETY: it ends the process without running the parent's exit handlers a second time.
        unsafe { libc::_exit(0) }
    }

    /// Returns only if the command does not start.
    fn start_and_watch(&self, leftovers: &Leftovers) -> Result<Infallible, FromInit> {
        let domains = self.plan.map(|plan| self.build_walls(plan, leftovers)).transpose()?;
        let gated = self.plan.filter(|plan| plan.has_gateway);
        let passage = gated.map(|plan| Passage::obtain(plan, &self.outer, leftovers));
        let passage = passage.transpose()?;
        let passage = passage.as_ref();
        let network =
            (self.network == NetworkSource::Founded).then(Network::current).transpose()?;
        let workspace = self.policy.workspace();
        workspace
            .to_native()
            .and_then(std::env::set_current_dir)
            .step(format_args!("enter {workspace}"))?;

        // This process holds the caller's unfiltered environment.
        rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)
            .step("shield init")?;
        rustix::process::set_child_subreaper(Some(Pid::INIT)).step("adopt orphans")?;
        let children = Mask::of(&[libc::SIGCHLD]);
        children.block();
        let children = Inbox::new(&children).step("watch the command")?;
        let in_view = self.plan.filter(|plan| plan.has_view());
        // Under `bwrap` this process may not mount, and the plan has made up for that.
        let mount_table = in_view
            .filter(|plan| plan.bwrap.is_none())
            .map(|_| fs::File::open("/proc/self/mountinfo"))
            .transpose()
            .step("watch the mounts")?;

        let announce = move || {
            let shared = network.as_ref().map(Network::descriptors);
            _ = self
                .outer
                .send_with(&FromInit::Started, shared.as_ref().map_or(&[], |shared| shared));
        };
        let watch = |child| {
            stdio::release(children.as_fd());
            if in_view.is_none() {
                // No namespace would end the rest if a signal to the caller's group killed this
                // process too.
                _ = rustix::process::setpgid(None, None);
            }
            self.finish(self.watch(child, &children, mount_table.as_ref(), passage), leftovers)
        };
        match (domains, self.plan.and_then(|plan| plan.supervision.as_ref())) {
            (Some(Domains { command, supervisor: Some(own) }), Some(plan)) => {
                thread::scope(|scope| {
                    let (sender, receiver) = mpsc::channel();
                    let started = move |result: Result<Pid, FromInit>| {
                        _ = sender.send(result.inspect(|_| announce()))
                    };
                    let supervise =
                        move || self.supervise(plan, &own, &command, leftovers, passage, started);
                    thread::Builder::new()
                        .spawn_scoped(scope, supervise)
                        .step("start the supervisor")?;
                    watch(
                        receiver
                            .recv()
                            .map_err(io::Error::other)
                            .step("start the supervisor")??,
                    )
                })
            }
            (domains, _) => {
                let confinement = domains
                    .as_ref()
                    .map(|domains| Confinement { domain: &domains.command, intercept: None });
                let (child, _) = self.command(leftovers, passage)?.spawn(confinement)?;
                announce();
                watch(child)
            }
        }
    }

    fn build_walls(&self, plan: &LinuxPlan, leftovers: &Leftovers) -> Result<Domains, FromInit> {
        if plan.has_view() && plan.bwrap.is_none() {
            walls::build_in_namespaces(
                plan,
                plan.private_network && self.network != NetworkSource::Joined,
                &self.outer,
            )
        } else {
            if !plan.has_view() {
                hidden_programs::check(self.policy).map_err(FromInit::Refused)?;
            }
            walls::build_in_place(plan, leftovers.scratch())
        }
    }

    /// Confines this thread, starts the command inside that, and answers its calls.
    fn supervise(
        &self,
        plan: &Supervision,
        own: &Domain,
        commands: &Domain,
        leftovers: &Leftovers,
        passage: Option<&Passage>,
        started: impl FnOnce(Result<Pid, FromInit>),
    ) {
        let report = |denial: Denial| _ = self.outer.send(&FromInit::Denied(denial));
        let start = || {
            // With it, root's supervisor can still read a command that has become another user.
            command::drop_capabilities(CapabilitySet::SYS_PTRACE)
                .step("drop the supervisor's capabilities")?;
            own.enter().step("enter the supervisor's Landlock domain")?;
            probe::check_tracing()
                .map_err(|refusal| FromInit::Unavailable(Facility::Supervisor, refusal))?;
            let ledger = self
                .ledger
                .or_else(|| passage?.ledger.as_ref())
                .map_or_else(|| Ok(Ledger::new()?), |shared| shared.try_clone().map(Ledger::from));
            let assignment = Assignment {
                policy: self.policy,
                plan,
                has_view: self.plan.is_some_and(LinuxPlan::has_view),
                leftovers,
                ledger: ledger.step("make the ledger of sockets")?,
                report: self.log_denials.then_some(&report),
            };
            let confinement =
                Confinement { domain: commands, intercept: Some(Program::assemble(&plan.filter)) };
            let (child, listener) = self.command(leftovers, passage)?.spawn(Some(confinement))?;
            // It keeps a descriptor for each socket, on top of the command's own.
            let limit = rustix::process::getrlimit(Resource::Nofile);
            _ = rustix::process::setrlimit(
                Resource::Nofile,
                rustix::process::Rlimit { current: limit.maximum, ..limit },
            );
            let listener = listener.expect("a command with intercepted calls has a listener");
            let helper = self.ledger.map(|_| child);
            Ok((child, Supervisor::new(assignment, listener, helper).step("start the supervisor")?))
        };
        match start() {
            Ok((child, supervisor)) => {
                started(Ok(child));
                supervisor.serve();
            }
            Err(failure) => started(Err(failure)),
        }
    }

    fn command(
        &self,
        leftovers: &Leftovers,
        passage: Option<&Passage>,
    ) -> Result<Command<'_>, FromInit> {
        let tmpdir = self.plan.and_then(|plan| walls::tmpdir(plan, leftovers.scratch()));
        let own = tmpdir.as_ref().map(|path| (OsStr::new("TMPDIR"), path.as_os_str()));
        let variables = passage.map_or(self.policy.variables(), |passage| &passage.variables);
        let variables = variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()));
        let kept = variables.filter(|(name, _)| own.is_none_or(|(replaced, _)| replaced != *name));
        let command = Command::new(self.argv, kept.chain(own), self.caller_mask, self.cgroups);
        Ok(command.step("pass the arguments")?)
    }

    /// How the command ended, or `None` if the outer process hung up first.
    fn watch(
        &self,
        child: Pid,
        children: &Inbox,
        mount_table: Option<&fs::File>,
        passage: Option<&Passage>,
    ) -> Option<FromInit> {
        let mut watched =
            vec![PollFd::new(children, PollFlags::IN), PollFd::new(&self.outer, PollFlags::IN)];
        watched.extend(mount_table.map(|table| PollFd::new(table, PollFlags::PRI)));
        let tap = watched.len();
        watched.extend(passage.map(|passage| PollFd::new(passage, PollFlags::IN)));
        let mut stops = Stops::default();
        loop {
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, None)).ok()?;
            let ready =
                |index: usize| watched.get(index).is_some_and(|entry| !entry.revents().is_empty());
            if let Some(plan) = self.plan.filter(|_| mount_table.is_some() && ready(2)) {
                mounts::restore_covers(&plan.view);
            }
            // With no signal too: a child that was continued sends it only once it runs.
            children.take();
            if let Some(end) = self.reap(child, &mut stops) {
                return Some(end);
            }
            if ready(1) {
                match self.outer.receive()? {
                    ToInit::Signal(signal) => signals::send(child, signal),
                    ToInit::Resume(number) if stops.current == Some(number) => {
                        signals::send(child, libc::SIGCONT)
                    }
                    _ => {}
                }
            }
            if ready(tap) && !passage.is_some_and(Passage::serve) {
                watched.truncate(tap);
            }
        }
    }

    /// Collects the children that have ended. Returns how the command did, if it is among them.
    fn reap(&self, command: Pid, stops: &mut Stops) -> Option<FromInit> {
        let changes = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
        while let Ok(Some((pid, status))) = rustix::process::wait(changes) {
            if pid != command {
                continue;
            }
            if status.continued() {
                stops.current = None;
                continue;
            }
            let Some(signal) = status.stopping_signal() else {
                let killed =
                    status.terminating_signal().map(|signal| FromInit::Signalled { signal });
                return killed.or(status.exit_status().map(|code| FromInit::Exited { code }));
            };
            *stops = Stops { count: stops.count + 1, current: Some(stops.count) };
            _ = self.outer.send(&FromInit::Stopped { signal, number: stops.count - 1 });
        }
        None
    }
}

/// Numbers the command's stops, so that a late request to end one does not end the next.
#[derive(Default)]
struct Stops {
    count: u64,
    current: Option<u64>,
}
