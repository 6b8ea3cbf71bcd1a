//! The supervisor's own copy of a socket address.

use std::ffi::CString;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::io::Errno;

use crate::linux::launch::supervisor::caller::Caller;
use crate::linux::launch::supervisor::listener::Reply;
use crate::linux::launch::supervisor::{Result, sys};

const FAMILY_BYTES: usize = size_of::<libc::sa_family_t>();

pub(super) struct Address(Vec<u8>);

impl Address {
    pub fn read(caller: &Caller, pointer: u64, length: i32) -> Result<Self> {
        let length = usize::try_from(length)
            .ok()
            .filter(|length| *length <= size_of::<libc::sockaddr_storage>());
        caller.bytes(pointer, length.ok_or(Errno::INVAL)?).map(Self)
    }

    pub fn of_path(path: &[u8]) -> Self {
        Self([&(libc::AF_UNIX as libc::sa_family_t).to_ne_bytes(), path].concat())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn family(&self) -> Option<i32> {
        self.0.first_chunk().map(|bytes| libc::sa_family_t::from_ne_bytes(*bytes).into())
    }

    /// Connecting to such an address disconnects.
    pub fn is_unspecified(&self) -> bool {
        self.family() == Some(libc::AF_UNSPEC)
    }

    pub fn internet(&self) -> Result<SocketAddr> {
        fn field<const N: usize>(bytes: &[u8], start: usize) -> Result<[u8; N]> {
            super::servers::field(bytes, start).ok_or(Errno::INVAL)
        }
        let port = u16::from_be_bytes(field(&self.0, 2)?);
        match self.family() {
            Some(libc::AF_INET) => Ok((Ipv4Addr::from(field::<4>(&self.0, 4)?), port).into()),
            Some(libc::AF_INET6) => Ok((Ipv6Addr::from(field::<16>(&self.0, 8)?), port).into()),
            _ => Err(Errno::AFNOSUPPORT),
        }
    }

    /// Turns the unspecified address into loopback's, which it returns.
    pub fn aim_at_loopback(&mut self) -> Result<SocketAddr> {
        let peer = self.internet()?;
        let end = if peer.is_ipv4() { 8 } else { 24 };
        // An IPv6 address may hold an IPv4 one in its last bytes.
        let is_ipv4 = peer.ip().to_canonical().is_ipv4();
        self.0[end - 4..end].copy_from_slice(&[if is_ipv4 { 127 } else { 0 }, 0, 0, 1]);
        Ok(SocketAddr::new(self.internet()?.ip().to_canonical(), peer.port()))
    }

    /// For an Internet address.
    pub fn set_port(&mut self, port: u16) {
        self.0[FAMILY_BYTES..][..2].copy_from_slice(&port.to_be_bytes());
    }

    fn unix_name(&self) -> Option<&[u8]> {
        (self.family() == Some(libc::AF_UNIX)).then(|| &self.0[FAMILY_BYTES..])
    }

    /// The path of a Unix socket that has one.
    pub fn path(&self) -> Option<CString> {
        let path = self.unix_name()?.split(|byte| *byte == 0).next()?;
        CString::new(path).ok().filter(|path| !path.is_empty())
    }

    pub fn abstract_name(&self) -> Option<&[u8]> {
        self.unix_name()?.strip_prefix(b"\0")
    }

    pub fn bind(&self, socket: &OwnedFd) -> Result<Reply> {
        self.apply(libc::bind, socket)
    }

    pub fn connect(&self, socket: &OwnedFd) -> Result<Reply> {
        self.apply(libc::connect, socket)
    }

    fn apply(
        &self,
        call: unsafe extern "C" fn(i32, *const libc::sockaddr, u32) -> i32,
        socket: &OwnedFd,
    ) -> Result<Reply> {
        // SAFETY: the kernel copies that many bytes, whatever their alignment.
        sys(unsafe { call(socket.as_raw_fd(), self.0.as_ptr().cast(), self.0.len() as u32) })
            .map(Reply::Value)
    }
}
