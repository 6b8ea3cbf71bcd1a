//! Init's end of the tap.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType};

use super::{Arrival, Order};
use crate::linux::LinuxPlan;
use crate::linux::launch::channel::{Channel, FromInit};
use crate::linux::launch::error::Context;
use crate::linux::launch::supervisor::Leftovers;

/// What init got at the gate.
pub(in crate::linux::launch) struct Passage {
    tap: Channel,
    pub variables: Vec<(OsString, OsString)>,
    pub ledger: Option<OwnedFd>,
}

impl Passage {
    /// Serves the gateway until it says that the command may start.
    pub fn obtain(
        plan: &LinuxPlan,
        outer: &Channel,
        leftovers: &Leftovers,
    ) -> Result<Self, FromInit> {
        const STEP: &str = "reach the proxy";
        // Without a view, this is the host's folder, where anybody could take a known name first.
        let name = match plan.has_view() {
            true => "pinfold-network".to_owned(),
            false => format!("pinfold-network-{:016x}", RandomState::new().hash_one(())),
        };
        let folder = Path::new("/dev/shm").join(&name);
        let (tap, theirs) = Channel::pair().step(STEP)?;
        let arrival = Arrival { has_private_network: plan.private_network, folder: folder.clone() };
        outer.send_with(&FromInit::AtGate(arrival), &[theirs.as_fd()]).step(STEP)?;
        drop(theirs);

        loop {
            match tap.receive_with().ok_or(Errno::PIPE).step(STEP)? {
                (Order::Socket { ipv6 }, _) => hand_out(&tap, make_socket(ipv6)),
                (Order::Folder, _) => {
                    if !plan.has_view() {
                        leftovers.claim_shared_memory(name.as_ref(), true);
                    }
                    hand_out(&tap, make_folder(&folder));
                }
                (Order::Go(variables), mut shared) => {
                    let variables = variables.into_iter().map(|pair| pair.map(Into::into).into());
                    return Ok(Self { tap, variables: variables.collect(), ledger: shared.pop() });
                }
                (Order::Refuse(refusal), _) => return Err(FromInit::Refused(refusal)),
            }
        }
    }

    /// Answers one order. Returns whether more can come.
    pub fn serve(&self) -> bool {
        let Some(Order::Socket { ipv6 }) = self.tap.receive() else { return false };
        hand_out(&self.tap, make_socket(ipv6));
        true
    }
}

impl AsFd for Passage {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.tap.as_fd()
    }
}

fn make_socket(ipv6: bool) -> Result<OwnedFd, Errno> {
    let family = if ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
    rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)
}

fn make_folder(path: &Path) -> Result<OwnedFd, Errno> {
    rustix::fs::mkdir(path, Mode::RWXU)?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, Mode::empty())
}

fn hand_out(tap: &Channel, made: Result<OwnedFd, Errno>) {
    _ = match made {
        Ok(descriptor) => tap.send_with(&0, &[descriptor.as_fd()]),
        Err(errno) => tap.send(&errno.raw_os_error()),
    };
}
