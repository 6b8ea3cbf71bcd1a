//! The supervisor: a thread of init that answers the calls which a plan intercepts.
//!
//! It never approves a call by what its pointers or descriptors hold and then lets it continue,
//! because another thread can change those after the check. It makes the call itself, on its own
//! copy of the arguments, or else leaves the whole decision to the kernel. If it dies, the
//! intercepted calls fail.

mod attributes;
mod caller;
mod calls;
mod identity;
mod ipc;
mod judge;
mod leftovers;
mod linked;
mod listener;
mod names;
mod open;
mod processes;
mod sockets;
mod spelling;
mod waiting;
mod walk;

use std::collections::BTreeMap;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use pinfold_policy::{Denial, Policy};
use rustix::io::Errno;
use rustix::process::Pid;

use self::caller::Caller;
use self::identity::Identities;
use self::judge::Judge;
pub(super) use self::leftovers::Leftovers;
use self::listener::{Listener, Reply};
pub(super) use self::sockets::Ledger;
use self::sockets::Sockets;
use self::walk::Walk;
use super::seccomp;
use crate::linux::plan::filter::Call;
use crate::linux::plan::supervision::{FileDuty, Supervision};

/// An error goes back to the caller as its call's own.
type Result<T> = std::result::Result<T, Errno>;

/// What the supervisor works from.
pub(super) struct Assignment<'a> {
    pub policy: &'a Policy,
    pub plan: &'a Supervision,
    pub has_view: bool,
    pub leftovers: &'a Leftovers,
    pub ledger: Ledger,
    pub report: Option<&'a (dyn Fn(Denial) + Sync)>,
}

pub(super) struct Supervisor<'a> {
    listener: Arc<Listener>,
    plan: &'a Supervision,
    judge: Judge<'a>,
    identities: Identities,
    sockets: Sockets,
    leftovers: &'a Leftovers,
    /// This process's own `/proc/self/fd`.
    descriptors: OwnedFd,
    reserves_names: bool,
    /// The command, if it is a thread's helper.
    helper: Option<Pid>,
}

impl<'a> Supervisor<'a> {
    pub fn new(assignment: Assignment<'a>, listener: OwnedFd, helper: Option<Pid>) -> Result<Self> {
        let policy = assignment.policy;
        Ok(Self {
            listener: Arc::new(Listener::new(listener)),
            plan: assignment.plan,
            judge: Judge::new(&assignment),
            identities: Identities::new()?,
            sockets: Sockets::new(assignment.ledger),
            leftovers: assignment.leftovers,
            descriptors: identity::folder_of("self/fd")?,
            reserves_names: policy.reserved_names().next().is_some() || !policy.globs().is_empty(),
            helper,
        })
    }

    pub fn serve(mut self) {
        let rules = self.plan.filter.rules.iter();
        let calls: BTreeMap<_, _> =
            rules.filter_map(|rule| Some((seccomp::number(rule.call)?, rule.call))).collect();
        while let Some(notice) = self.listener.receive() {
            let call = calls.get(&(notice.data.nr as u32)).ok_or(Errno::NOSYS);
            let reply = call.and_then(|call| self.handle(*call, &notice));
            self.listener.answer(notice.id, reply);
        }
    }

    fn handle(&mut self, call: Call, notice: &libc::seccomp_notif) -> Result<Reply> {
        if Call::IDENTITY_CHANGES.contains(&call) {
            self.identities.forget();
            return Ok(Reply::Continue);
        }
        let thread = notice.pid as i32;
        let caller = Caller {
            id: notice.id,
            thread,
            arguments: notice.data.args,
            known: self.identities.assume(thread)?,
        };
        let reply = self.dispatch(call, &caller);
        // A log must not change what the command sees, so then the kernel gives the error too.
        let is_on_a_file = || {
            [Call::NEW_NAMES, Call::OTHER_CHANGES, &[Call::open, Call::openat]]
                .iter()
                .any(|calls| calls.contains(&call))
        };
        if self.plan.observes_files && is_on_a_file() { Ok(Reply::Continue) } else { reply }
    }

    /// The calls of a process that had made itself undumpable could not be read, so that is only
    /// pretended. A helper has no sockets, so it keeps its shield unless files are supervised.
    fn shield(&self, caller: &Caller) -> Reply {
        let is_helper = self.helper == Pid::from_raw(caller.known.process);
        if is_helper && self.plan.files == FileDuty::None { Reply::Continue } else { Reply::DONE }
    }

    fn walk<'w>(&'w self, caller: &'w Caller) -> Walk<'w> {
        Walk {
            caller,
            judge: &self.judge,
            descriptors: self.descriptors.as_fd(),
            links_followed: 0,
        }
    }

    /// Makes a file call that has been permitted, unless the kernel will.
    fn perform(&self, call: impl FnOnce() -> Result<Reply>) -> Result<Reply> {
        if self.plan.observes_files { Ok(Reply::Continue) } else { call() }
    }
}

/// Turns a C-style return value into a result.
fn sys(value: impl Into<i64>) -> Result<i64> {
    super::error::checked(value.into())
        .map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))
}
