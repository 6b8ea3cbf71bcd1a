//! Makes, binds and connects the caller's sockets.
//!
//! A container does not let the supervisor borrow a descriptor, so it makes each socket itself and
//! keeps a copy for as long as that could still be bound or connected.

mod address;
mod held;
mod ledger;
mod send;
mod servers;
mod unix;

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use pinfold_policy::Network;
use rustix::fs::OFlags;
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, Shutdown, SocketFlags, SocketType};

use self::address::Address;
use self::held::{Held, Socket};
pub(in crate::linux::launch) use self::ledger::Ledger;
use self::ledger::Owner;
use super::caller::Caller;
use super::listener::Reply;
use super::{Result, Supervisor, sys, waiting};

const TYPE_MASK: i32 = 0xf;
/// A firewall rule hands this address to Docker's resolver, whoever listens on it.
const DOCKER_RESOLVER: SocketAddr =
    SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::new(127, 0, 0, 11), 53));

pub(super) struct Sockets {
    held: Arc<Held>,
    ledger: Arc<Ledger>,
    files: unix::BoundFiles,
}

impl Sockets {
    pub fn new(ledger: Ledger) -> Self {
        Self { held: Arc::default(), ledger: Arc::new(ledger), files: unix::BoundFiles::default() }
    }
}

impl Supervisor<'_> {
    pub(super) fn make_socket(&self, caller: &Caller) -> Result<Reply> {
        let (family, kind, protocol) = (caller.int(0), caller.int(1), caller.int(2));
        let duty = self.plan.sockets;
        let confined = duty.confines_internet && family != libc::AF_UNIX;
        let is_plain = match (family, kind & TYPE_MASK) {
            (libc::AF_NETLINK, _) => protocol == libc::NETLINK_ROUTE,
            (_, libc::SOCK_STREAM) => matches!(protocol, 0 | libc::IPPROTO_TCP),
            (_, libc::SOCK_DGRAM) => matches!(protocol, 0 | libc::IPPROTO_UDP),
            _ => false,
        };
        if confined && !is_plain {
            return Err(Errno::PROTONOSUPPORT);
        }
        // SAFETY: the call takes no pointer, and returns a new descriptor.
        let handle = unsafe {
            OwnedFd::from_raw_fd(
                sys(libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol))? as i32
            )
        };
        let socket = Socket::new(handle)?;

        if confined && socket.is_internet() {
            // Even a server on every address then hears only loopback. It cannot be undone.
            // SAFETY: the name is a constant of that length.
            sys(unsafe {
                libc::setsockopt(
                    socket.handle.as_raw_fd(),
                    libc::SOL_SOCKET,
                    libc::SO_BINDTODEVICE,
                    c"lo".as_ptr().cast(),
                    3,
                )
            })?;
        }
        let is_muted = socket.is_internet() && duty.mutes_udp
            || family == libc::AF_UNIX && duty.mutes_unix_datagrams;
        if socket.is_datagram() && is_muted {
            // It takes effect although UDP complains that it is not connected.
            _ = rustix::net::shutdown(&socket.handle, Shutdown::Write);
        }
        // `listen` is left to the kernel, so a socket could come to serve without being seen there.
        if socket.is_datagram() || confined && socket.is_internet() {
            self.sockets.ledger.enter(socket.inode)?;
        }
        let file = rustix::io::fcntl_dupfd_cloexec(&socket.handle, 0)?;
        self.sockets.held.insert(socket);
        Ok(Reply::File { file, close_on_exec: kind & libc::SOCK_CLOEXEC != 0, may_be_run: false })
    }

    /// Stands in for a pair of datagram sockets, which could be aimed at the host's. This kind
    /// keeps messages apart too, and takes no notice of an address.
    pub(super) fn make_pair(&self, caller: &Caller) -> Result<Reply> {
        let (kind, numbers) = (caller.int(1), caller.arguments[3]);
        if caller.int(0) != libc::AF_UNIX {
            return Err(Errno::OPNOTSUPP);
        } else if !matches!(kind & TYPE_MASK, libc::SOCK_DGRAM | libc::SOCK_RAW) {
            return Err(Errno::SOCKTNOSUPPORT);
        }
        let flags =
            SocketFlags::from_bits_retain((kind & !TYPE_MASK) as u32) | SocketFlags::CLOEXEC;
        let (a, b) = net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)?;
        // A descriptor cannot be taken back, so a bad pointer has to show first.
        caller.write(numbers, &mut [0xff; 2 * size_of::<i32>()])?;
        let give = |end| {
            let number = self.listener.give(caller.id, end, kind & libc::SOCK_CLOEXEC != 0, false);
            number.map(|number| (number as i32).to_ne_bytes())
        };
        caller.write(numbers, [give(a)?, give(b)?].as_flattened_mut()).map(|()| Reply::DONE)
    }

    fn socket_of(&self, caller: &Caller) -> Result<Option<Arc<Socket>>> {
        Ok(self.sockets.held.find(caller)?.or_else(|| Socket::borrow(caller)))
    }

    pub(super) fn bind(&mut self, caller: &Caller) -> Result<Reply> {
        let socket = self.socket_of(caller)?.ok_or(Errno::INVAL)?;
        let address = Address::read(caller, caller.arguments[1], caller.int(2))?;
        if let Some(path) = address.path().filter(|_| socket.family == libc::AF_UNIX) {
            return self.bind_to_file(caller, &socket, &address, &path);
        }
        let bound = match address.bind(&socket.handle) {
            // The address may be taken only by a copy of a socket that the command has closed.
            Err(Errno::ADDRINUSE) if self.sockets.held.drop_closed() => {
                address.bind(&socket.handle)
            }
            bound => bound,
        }?;
        self.sockets.ledger.note_name(&socket.handle, socket.inode).map(|()| bound)
    }

    pub(super) fn listen(&self, caller: &Caller) -> Result<Reply> {
        // Any other socket is connected or listening already, so the call exposes nothing new.
        let Some(socket) = self.sockets.held.find(caller)? else { return Ok(Reply::Continue) };
        if socket.is_datagram() {
            return Err(Errno::OPNOTSUPP);
        }
        // It would keep the host's server, which gets a credential, from being reached.
        if socket.is_internet() && self.sockets.ledger.is_diverted(settle_port(&socket)?) {
            return Err(Errno::ADDRINUSE);
        }
        self.sockets.ledger.enter(socket.inode)?;
        // The command's own call, so that clients are told the server's real process.
        if socket.is_internet()
            || rustix::net::getsockname(&socket.handle)?.addr_len() as usize > size_of::<u16>()
        {
            self.sockets.held.remove(socket.inode);
        }
        Ok(Reply::Continue)
    }

    pub(super) fn connect(&self, caller: &Caller) -> Result<Reply> {
        let socket = self.socket_of(caller)?.ok_or(Errno::ISCONN)?;
        let mut address = Address::read(caller, caller.arguments[1], caller.int(2))?;
        // It keeps the file that the new address leads to.
        let mut pinned = None;
        if socket.family == libc::AF_UNIX {
            pinned = self.permit_unix_peer(caller, &socket, &mut address)?;
        } else if socket.is_internet() && !address.is_unspecified() {
            self.permit_internet_peer(&socket, &mut address)?;
        } else if socket.is_internet()
            && socket.is_datagram()
            && self.plan.sockets.confines_internet
        {
            // Disconnecting would untie the socket from loopback.
            let is_connected = net::getpeername(&socket.handle).is_ok();
            return if is_connected { Err(Errno::PERM) } else { Ok(Reply::DONE) };
        }

        let held = self.sockets.held.clone();
        let blocks = !socket.is_datagram()
            && !rustix::fs::fcntl_getfl(&socket.handle)?.contains(OFlags::NONBLOCK);
        let attempt = move || {
            let _pinned = &pinned;
            let result = address.connect(&socket.handle);
            if !socket.is_datagram()
                && matches!(result, Ok(_) | Err(Errno::INPROGRESS | Errno::ISCONN))
            {
                held.remove(socket.inode);
            }
            result
        };
        if blocks { waiting::off_thread(&self.listener, caller, attempt) } else { attempt() }
    }

    /// With the network closed, only the thread's own servers on loopback can be reached, and
    /// what the gateway has entered in the ledger.
    fn permit_internet_peer(&self, socket: &Socket, address: &mut Address) -> Result<()> {
        if *self.judge.policy.network() == Network::Open {
            return Ok(());
        }
        let peer = address.internet()?;
        let peer = SocketAddr::new(peer.ip().to_canonical(), peer.port());
        let denied = |error| {
            self.judge.report(Some(self.judge.policy.denial_of_connection(peer)));
            Err(error)
        };
        if !peer.ip().is_loopback() && !peer.ip().is_unspecified() {
            return denied(Errno::NETUNREACH);
        }
        if !self.plan.sockets.confines_internet {
            return Ok(());
        }
        if peer == DOCKER_RESOLVER {
            return denied(Errno::CONNREFUSED);
        }
        // The kernel would pick one by the socket's own address, so the choice is made here.
        let peer = if peer.ip().is_unspecified() { address.aim_at_loopback()? } else { peer };
        let ledger = &self.sockets.ledger;
        let route = ledger.route(peer).filter(|_| !socket.is_datagram());
        let is_ours = |port| ledger.owner_of((peer.ip(), port).into(), false) == Owner::Sandbox;
        match (ledger.owner_of(peer, socket.is_datagram()), route) {
            (Owner::Sandbox, _) => Ok(()),
            (_, Some(port)) if port == peer.port() || is_ours(port) => {
                address.set_port(port);
                Ok(())
            }
            (Owner::Nobody, _) => Err(Errno::CONNREFUSED),
            (Owner::Host, _) => denied(Errno::CONNREFUSED),
        }
    }
}

/// An Internet socket's port. One that has none gets it now, as it would from `listen`.
fn settle_port(socket: &Socket) -> Result<u16> {
    let own_address = || SocketAddr::try_from(net::getsockname(&socket.handle)?);
    let before = own_address()?;
    if before.port() == 0 {
        net::bind(&socket.handle, &before)?;
    }
    Ok(own_address()?.port())
}
