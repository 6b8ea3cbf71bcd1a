//! The supervisor's copies of the command's sockets.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustix::io::Errno;
use rustix::net::{SocketType, sockopt};
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};

use crate::linux::launch::supervisor::Result;
use crate::linux::launch::supervisor::caller::Caller;
use crate::linux::launch::table;
use crate::lock;

/// Looking for closed sockets is slow, so it waits until this many have gathered.
const FEWEST_TO_SWEEP: usize = 128;

pub(super) struct Socket {
    pub handle: OwnedFd,
    pub inode: u64,
    pub family: i32,
    pub kind: SocketType,
}

impl Socket {
    pub fn new(handle: OwnedFd) -> Result<Self> {
        Ok(Self {
            inode: rustix::fs::fstat(&handle)?.st_ino,
            family: sockopt::socket_domain(&handle)?.as_raw().into(),
            kind: sockopt::socket_type(&handle)?,
            handle,
        })
    }

    /// Copies the socket in a call's first argument out of the caller, unless a container forbids it.
    pub fn borrow(caller: &Caller) -> Option<Arc<Self>> {
        let owner = process::pidfd_open(Pid::from_raw(caller.known.process)?, PidfdFlags::empty());
        let handle = process::pidfd_getfd(owner.ok()?, caller.int(0), PidfdGetfdFlags::empty());
        handle.and_then(Self::new).ok().map(Arc::new)
    }

    pub fn is_datagram(&self) -> bool {
        !matches!(self.kind, SocketType::STREAM | SocketType::SEQPACKET)
    }

    pub fn is_internet(&self) -> bool {
        matches!(self.family, libc::AF_INET | libc::AF_INET6)
    }
}

#[derive(Default)]
pub(super) struct Held(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_inode: HashMap<u64, Arc<Socket>>,
    after_last_sweep: usize,
}

impl Held {
    pub fn insert(&self, socket: Socket) {
        let table = lock(&self.0);
        let crowded = table.by_inode.len() >= FEWEST_TO_SWEEP.max(2 * table.after_last_sweep);
        drop(table);
        if crowded {
            self.drop_closed();
        }
        lock(&self.0).by_inode.insert(socket.inode, Arc::new(socket));
    }

    pub fn remove(&self, inode: u64) {
        lock(&self.0).by_inode.remove(&inode);
    }

    /// The socket in a call's first argument. It is `None` if that is connected or listening.
    pub fn find(&self, caller: &Caller) -> Result<Option<Arc<Socket>>> {
        if caller.int(0) < 0 {
            return Err(Errno::BADF);
        }
        let inode = inode_in(&caller.describe(caller.int(0))?).ok_or(Errno::NOTSOCK)?;
        Ok(lock(&self.0).by_inode.get(&inode).cloned())
    }

    /// Lets go of the sockets that no process has any more. Returns whether there were any.
    pub fn drop_closed(&self) -> bool {
        let folders =
            table::descendants().into_iter().map(|process| format!("/proc/{}/fd", process.id));
        let descriptors = folders.flat_map(fs::read_dir).flatten().flatten();
        let open: HashSet<_> =
            descriptors.filter_map(|entry| inode_in(&entry.path().read_link().ok()?)).collect();
        let mut table = lock(&self.0);
        let before = table.by_inode.len();
        table.by_inode.retain(|inode, _| open.contains(inode));
        table.after_last_sweep = table.by_inode.len();
        table.after_last_sweep < before
    }
}

fn inode_in(link: &Path) -> Option<u64> {
    link.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}
