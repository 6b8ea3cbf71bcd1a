//! Tells the sandbox's own servers from the host's, where both share one network.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Mutex, MutexGuard};

use pinfold_proxy::Vouch;
use rustix::fs::{MemfdFlags, OFlags};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketType, sockopt};

use super::servers::{Query, rows};
use crate::gateway::LOCALHOST;
use crate::linux::launch::supervisor::Result;
use crate::lock;

const UNIX_LISTENING: &[u8] = b"00010000";
const UNIX_DATAGRAM: &[u8] = b"0002";

/// Marks the entries that say where a forwarded port leads. Facts have the bit above it.
const ROUTE: u64 = 1 << 62;
/// The part of such an entry that holds the port to connect to, or 0.
const DESTINATION: u64 = 0xffff;

/// The inodes of the sockets that may serve, the [`Fact`]s about them and the forwarded ports, in
/// a file that the gateway and all of a thread's supervisors share.
pub(in crate::linux::launch) struct Ledger {
    file: OwnedFd,
    read: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    offset: u64,
    own: HashSet<u64>,
    /// The newest for each address.
    routes: HashMap<u64, u16>,
}

/// What the kernel's tables do not show for certain. They can miss a row while sockets come and
/// go, so one of the sandbox's must never seem to serve an address that is really the host's.
#[derive(Hash)]
enum Fact<'a> {
    ServesOnlyIpv6,
    HasAbstractName(&'a [u8], SocketType),
}

impl Fact<'_> {
    /// The ledger's entry for it, which lies above every inode's number.
    fn about(&self, inode: u64) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self, inode)) | 1 << 63
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Nobody,
    Sandbox,
    Host,
}

impl Ledger {
    pub fn new() -> Result<Self> {
        let file = rustix::fs::memfd_create(c"pinfold-sockets", MemfdFlags::CLOEXEC)?;
        rustix::fs::fcntl_setfl(&file, OFlags::APPEND)?;
        Ok(file.into())
    }

    pub fn enter(&self, inode: u64) -> Result<()> {
        rustix::io::write(&self.file, &inode.to_ne_bytes()).map(drop)
    }

    /// For a socket that has just been bound, after which these facts cannot change.
    pub(super) fn note_name(&self, socket: impl AsFd, inode: u64) -> Result<()> {
        let address = net::getsockname(&socket)?;
        if address.address_family() == AddressFamily::INET6 && sockopt::ipv6_v6only(&socket)? {
            self.enter(Fact::ServesOnlyIpv6.about(inode))
        } else if let Ok(address) = SocketAddrUnix::try_from(address)
            && let Some(name) = address.abstract_name()
        {
            self.enter(Fact::HasAbstractName(name, sockopt::socket_type(&socket)?).about(inode))
        } else {
            Ok(())
        }
    }

    /// Sends TCP connections for `localhost`'s address `from` to that port of it, or nowhere.
    pub fn set_route(&self, from: SocketAddr, to: Option<u16>) -> Result<()> {
        self.enter(route_from(from) | u64::from(to.unwrap_or(0)))
    }

    pub(super) fn route(&self, from: SocketAddr) -> Option<u16> {
        let to = self.entries().routes.get(&route_from(from)).copied();
        to.filter(|to| *to != 0 && LOCALHOST.contains(&from.ip()))
    }

    /// Whether the proxy stands in front of this port, to put a credential in.
    pub(super) fn is_diverted(&self, port: u16) -> bool {
        LOCALHOST.iter().any(|ip| self.route((*ip, port).into()).is_some_and(|to| to != port))
    }

    pub fn host_serves(&self, port: u16) -> bool {
        LOCALHOST.iter().any(|ip| self.owner_of((*ip, port).into(), false) == Owner::Host)
    }

    fn has(&self, entry: u64) -> bool {
        self.entries().own.contains(&entry)
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        let mut read = lock(&self.read);
        let mut buffer = [0; 4096];
        while let Ok(count @ 8..) = rustix::io::pread(&self.file, &mut buffer, read.offset) {
            let (entries, _) = buffer[..count].as_chunks();
            for entry in entries.iter().map(|entry| u64::from_ne_bytes(*entry)) {
                if entry / ROUTE == 1 {
                    read.routes.insert(entry & !DESTINATION, entry as u16);
                } else {
                    read.own.insert(entry);
                }
            }
            read.offset += size_of_val(entries) as u64;
        }
        read
    }

    /// With `SO_REUSEPORT` several sockets serve one address, and then all must be the sandbox's.
    fn owner(&self, servers: Vec<u64>) -> Owner {
        if servers.is_empty() {
            Owner::Nobody
        } else if servers.iter().all(|inode| self.has(*inode)) {
            Owner::Sandbox
        } else {
            Owner::Host
        }
    }

    /// Who would get a connection or a datagram sent to a loopback address.
    pub(super) fn owner_of(&self, peer: SocketAddr, is_datagram: bool) -> Owner {
        self.owner(self.servers_of(peer, is_datagram))
    }

    fn servers_of(&self, peer: SocketAddr, is_datagram: bool) -> Vec<u64> {
        // To the kernel's query, that would mean any port.
        if peer.port() == 0 {
            return Vec::new();
        }
        let mut servers = Vec::new();
        // An IPv6 socket can serve IPv4 too.
        for &is_ipv6 in &[false, true][usize::from(peer.is_ipv6())..] {
            for (address, inode) in (Query { is_ipv6, is_datagram, port: peer.port() }).servers() {
                let address = address.to_canonical();
                servers.extend((address == peer.ip() || address.is_unspecified()).then_some(inode));
            }
        }
        servers.retain(|inode| peer.is_ipv6() || !self.has(Fact::ServesOnlyIpv6.about(*inode)));
        servers
    }

    pub(super) fn owner_of_abstract(&self, name: &[u8], kind: SocketType) -> Owner {
        let shown: Vec<_> =
            b"@".iter().chain(name).map(|byte| if *byte == 0 { b'@' } else { *byte }).collect();
        let server = |row: Vec<u8>| {
            let mut fields = row.split(|byte| *byte == b' ').filter(|field| !field.is_empty());
            let (flags, kind, inode) = (fields.nth(3)?, fields.next()?, fields.nth(1)?);
            let serves = flags == UNIX_LISTENING || kind == UNIX_DATAGRAM;
            let named = row.strip_suffix(shown.as_slice())?.strip_suffix(b" ")?.ends_with(inode);
            (serves && named).then(|| str::from_utf8(inode).ok()?.parse().ok())?
        };
        let servers: Vec<u64> = rows("unix").filter_map(server).collect();
        let fact = Fact::HasAbstractName(name, kind);
        match servers.iter().any(|inode| self.has(fact.about(*inode))) {
            true => self.owner(servers),
            false => Owner::Host,
        }
    }
}

impl Vouch for Ledger {
    fn is_the_hosts(&self, address: SocketAddr) -> bool {
        let servers = self.servers_of(address, false);
        !servers.is_empty() && !servers.iter().any(|inode| self.has(*inode))
    }
}

fn route_from(address: SocketAddr) -> u64 {
    ROUTE | u64::from(address.is_ipv6()) << 32 | u64::from(address.port()) << 16
}

impl From<OwnedFd> for Ledger {
    fn from(file: OwnedFd) -> Self {
        Self { file, read: Mutex::default() }
    }
}

impl AsFd for Ledger {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, UdpSocket};
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::{self, UnixListener};

    use super::*;

    fn check(socket: impl AsFd, owner: impl Fn(&Ledger) -> Owner) -> Ledger {
        let ledger = Ledger::new().unwrap();
        assert_eq!(owner(&ledger), Owner::Host);
        let inode = rustix::fs::fstat(&socket).unwrap().st_ino;
        ledger.enter(inode).and_then(|()| ledger.note_name(socket, inode)).unwrap();
        assert_eq!(owner(&ledger), Owner::Sandbox);
        ledger
    }

    #[test]
    fn a_server_is_the_hosts_until_it_is_entered() {
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = tcp.local_addr().unwrap();
        assert!(!check(&tcp, |ledger| ledger.owner_of(address, false)).is_the_hosts(address));
        let (empty, beside) = (Ledger::new().unwrap(), ([127, 0, 0, 2], address.port()).into());
        assert_eq!(empty.owner_of(beside, false), Owner::Nobody);
        assert!(empty.is_the_hosts(address) && !empty.is_the_hosts(beside));

        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        check(&udp, |ledger| ledger.owner_of(udp.local_addr().unwrap(), true));

        let name = format!("pinfold test\0{}", std::process::id());
        let unix =
            UnixListener::bind_addr(&net::SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let ledger =
            check(&unix, |ledger| ledger.owner_of_abstract(name.as_bytes(), SocketType::STREAM));
        // The kernel's table shows these as the same name, but they are other sockets' addresses.
        let alike = name.replace('\0', "@");
        assert_eq!(ledger.owner_of_abstract(alike.as_bytes(), SocketType::STREAM), Owner::Host);
        assert_eq!(ledger.owner_of_abstract(name.as_bytes(), SocketType::SEQPACKET), Owner::Host);
    }

    #[test]
    fn the_newest_route_holds_for_its_own_address_alone() {
        let (ledger, at) = (Ledger::new().unwrap(), |text: &str| text.parse().unwrap());
        for to in [Some(5432), Some(40000), None] {
            ledger.set_route(at("127.0.0.1:5432"), to).unwrap();
            assert_eq!(ledger.route(at("127.0.0.1:5432")), to);
            for other in ["127.0.0.2:5432", "[::1]:5432", "127.0.0.1:5433"] {
                assert_eq!(ledger.route(at(other)), None);
            }
        }
    }

    #[test]
    fn a_server_for_ipv6_alone_serves_no_ipv4_address() {
        let Ok(socket) = rustix::net::socket(AddressFamily::INET6, SocketType::STREAM, None) else {
            return;
        };
        sockopt::set_ipv6_v6only(&socket, true).unwrap();
        rustix::net::bind(&socket, &"[::]:0".parse::<SocketAddr>().unwrap()).unwrap();
        rustix::net::listen(&socket, 1).unwrap();
        let server = TcpListener::from(socket);
        let port = server.local_addr().unwrap().port();
        let at = |address: &str| SocketAddr::new(address.parse().unwrap(), port);
        let ledger = check(&server, |ledger| ledger.owner_of(at("::1"), false));
        assert_ne!(ledger.owner_of(at("127.0.0.1"), false), Owner::Sandbox);
    }
}
