//! The two kinds of loopback that Linux gives a sandbox.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::ops::Range;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinfold_proxy::Vouch;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::sockopt::{self, Timeout};
use rustix::net::{AddressFamily, SocketFlags, SocketType};

use super::Order;
use crate::gateway::{LOCALHOST, Loopback, listen_on_first_free, listen_on_localhost};
use crate::linux::launch::channel::Channel;
use crate::linux::launch::supervisor::Ledger;
use crate::lock;

/// Above the ports that the kernel gives out, and those that servers are known by.
const PROXY_PORTS: Range<u16> = 61080..61180;
/// The kernel lowers it to its own limit.
const BACKLOG: i32 = 4096;
/// Only a server whose queue is full keeps a client on loopback waiting.
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Tap(Mutex<Channel>);

impl From<OwnedFd> for Tap {
    fn from(socket: OwnedFd) -> Self {
        Self(Mutex::new(socket.into()))
    }
}

impl Tap {
    pub fn tell(&self, order: &Order, descriptors: &[BorrowedFd]) {
        _ = lock(&self.0).send_with(order, descriptors);
    }

    pub fn fetch(&self, order: &Order) -> io::Result<OwnedFd> {
        let channel = lock(&self.0);
        channel.send(order)?;
        let (errno, mut made) = channel.receive_with::<i32>().ok_or(Errno::PIPE)?;
        // The kernel drops a descriptor that this process has no room for.
        let errno = if errno == 0 { libc::EMFILE } else { errno };
        made.pop().ok_or_else(|| io::Error::from_raw_os_error(errno))
    }

    fn is_open(&self) -> bool {
        let channel = lock(&self.0);
        let mut watched = [PollFd::new(&*channel, PollFlags::IN)];
        rustix::event::poll(&mut watched, Some(&Timespec::default())) != Ok(1)
    }
}

/// A network namespace, reached through the init of any walls that stand in it.
#[derive(Default)]
pub(super) struct Private(Mutex<Vec<Arc<Tap>>>);

impl Private {
    pub fn add(&self, tap: Arc<Tap>) {
        let mut taps = lock(&self.0);
        taps.retain(|tap| tap.is_open());
        taps.push(tap);
    }

    fn socket(&self, address: SocketAddr) -> io::Result<OwnedFd> {
        let taps = lock(&self.0).clone();
        let tap = taps.iter().rfind(|tap| tap.is_open()).ok_or(Errno::NETDOWN)?;
        tap.fetch(&Order::Socket { ipv6: address.is_ipv6() })
    }

    /// This process owns the user namespace, so it may bind the low ports too.
    fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        listen_with(self.socket(address)?, address)
    }
}

impl Loopback for Private {
    fn is_private(&self) -> bool {
        true
    }

    fn listen_for_proxy(&self, spoken_for: &[u16]) -> io::Result<TcpListener> {
        let ports = PROXY_PORTS.filter(|port| !spoken_for.contains(port));
        let addresses = ports.map(|port| (Ipv4Addr::LOCALHOST, port).into());
        listen_on_first_free(addresses, |address| self.listen(address))
    }

    fn forward(&self, port: u16, _: bool) -> io::Result<Vec<TcpListener>> {
        listen_on_localhost(port, |address| self.listen(address))
    }

    fn host_serves(&self, port: u16) -> bool {
        // No socket out here is a command's.
        Ledger::new().is_ok_and(|empty| empty.host_serves(port))
    }

    fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let connect = |address| {
            let address = SocketAddr::new(address, port);
            let socket = self.socket(address)?;
            sockopt::set_socket_timeout(&socket, Timeout::Send, Some(CONNECT_PATIENCE))?;
            rustix::net::connect(&socket, &address)?;
            Ok(socket.into())
        };
        let [v4, v6] = LOCALHOST;
        connect(v4).or_else(|error: io::Error| connect(v6).map_err(|_| error))
    }
}

/// The host's loopback, of which the supervisor lets commands reach only what the ledger names.
pub(super) struct Supervised(pub Arc<Ledger>);

impl Supervised {
    fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let family = if address.is_ipv6() { AddressFamily::INET6 } else { AddressFamily::INET };
        let socket =
            rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        self.0.enter(rustix::fs::fstat(&socket)?.st_ino)?;
        listen_with(socket, address)
    }
}

impl Loopback for Supervised {
    fn listen_for_proxy(&self, _: &[u16]) -> io::Result<TcpListener> {
        self.listen((Ipv4Addr::LOCALHOST, 0).into())
    }

    fn forward(&self, port: u16, has_credential: bool) -> io::Result<Vec<TcpListener>> {
        if !has_credential {
            for address in LOCALHOST {
                self.0.set_route((address, port).into(), Some(port))?;
            }
            return Ok(Vec::new());
        }
        let doors = listen_on_localhost(0, |address| self.listen(address))?;
        for door in &doors {
            let door = door.local_addr()?;
            self.0.set_route((door.ip(), port).into(), Some(door.port()))?;
        }
        Ok(doors)
    }

    fn host_serves(&self, port: u16) -> bool {
        self.0.host_serves(port)
    }

    fn voucher(&self) -> Option<Arc<dyn Vouch>> {
        Some(self.0.clone())
    }

    fn withdraw(&self, port: u16) {
        for address in LOCALHOST {
            _ = self.0.set_route((address, port).into(), None);
        }
    }
}

fn listen_with(socket: OwnedFd, address: SocketAddr) -> io::Result<TcpListener> {
    // A server that has just ended must not keep its port from being forwarded.
    sockopt::set_socket_reuseaddr(&socket, true)?;
    rustix::net::bind(&socket, &address)?;
    rustix::net::listen(&socket, BACKLOG)?;
    Ok(socket.into())
}
