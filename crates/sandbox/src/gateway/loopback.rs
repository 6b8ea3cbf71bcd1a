//! The loopback that a sandbox's commands see, as each backend provides it.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use pinfold_proxy::Vouch;

/// What `localhost` can mean.
pub(crate) const LOCALHOST: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

pub(crate) trait Loopback: Send + Sync {
    /// Whether the sandbox has it to itself. On the host's, the proxy demands a token, and a
    /// command's server needs no publishing.
    fn is_private(&self) -> bool {
        false
    }

    /// A listener that commands can reach, on none of the ports that are `spoken_for`.
    fn listen_for_proxy(&self, spoken_for: &[u16]) -> io::Result<TcpListener>;

    /// Lets commands reach this port of the host's loopback. Their connections come to the
    /// listeners that it returns; with none they go straight there. `has_credential` asks for
    /// listeners.
    fn forward(&self, _port: u16, _has_credential: bool) -> io::Result<Vec<TcpListener>> {
        Ok(Vec::new())
    }

    /// Undoes what [`Self::forward`] did, apart from the listeners.
    fn withdraw(&self, _port: u16) {}

    /// Whether a server that is no command's is known to listen on this port of the host's loopback.
    fn host_serves(&self, _port: u16) -> bool {
        false
    }

    /// For a loopback on which commands' servers stand among the host's, and can be told from them.
    fn voucher(&self) -> Option<Arc<dyn Vouch>> {
        None
    }

    /// Connects to a command's server.
    fn connect(&self, port: u16) -> io::Result<TcpStream> {
        TcpStream::connect(&LOCALHOST.map(|address| SocketAddr::new(address, port))[..])
    }
}

/// The host's own, where the walls open some ports and cannot redirect any. It holds the addresses
/// that the proxy may listen on.
#[cfg(any(test, not(target_os = "linux")))]
pub(crate) struct Plain(pub Vec<SocketAddr>);

#[cfg(any(test, not(target_os = "linux")))]
impl Loopback for Plain {
    fn listen_for_proxy(&self, _: &[u16]) -> io::Result<TcpListener> {
        listen_on_first_free(self.0.iter().copied(), TcpListener::bind)
    }
}

/// Listens on `127.0.0.1`, and on `::1` unless the machine has no IPv6.
pub(crate) fn listen_on_localhost(
    port: u16,
    listen: impl Fn(SocketAddr) -> io::Result<TcpListener>,
) -> io::Result<Vec<TcpListener>> {
    let [v4, v6] = LOCALHOST.map(|address| listen((address, port).into()));
    match v6 {
        Ok(v6) => Ok(vec![v4?, v6]),
        // Clients that try `::1` first would reach whoever has it.
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Err(error),
        Err(_) => Ok(vec![v4?]),
    }
}

/// Listens on the first of these addresses that nobody has.
pub(crate) fn listen_on_first_free(
    addresses: impl Iterator<Item = SocketAddr>,
    listen: impl Fn(SocketAddr) -> io::Result<TcpListener>,
) -> io::Result<TcpListener> {
    // Windows gives the second for an address that another user has.
    let is_taken = |error: &io::Error| {
        matches!(error.kind(), io::ErrorKind::AddrInUse | io::ErrorKind::PermissionDenied)
    };
    let mut attempts = addresses.map(listen);
    let found = attempts.find(|attempt| !attempt.as_ref().is_err_and(is_taken));
    found.unwrap_or_else(|| Err(io::ErrorKind::AddrInUse.into()))
}

// macOS has only the first loopback address.
#[cfg(all(test, not(target_os = "macos")))]
mod tests {
    use super::*;

    #[test]
    fn sandboxes_that_share_one_port_each_get_an_address_of_their_own() {
        let port = TcpListener::bind("127.0.0.2:0").unwrap().local_addr().unwrap().port();
        let loopback = Plain(crate::windows::proxy_addresses(port).take(2).collect());
        let both = [(); 2].map(|()| loopback.listen_for_proxy(&[]).unwrap());
        assert_eq!(both.each_ref().map(|it| it.local_addr().unwrap()), *loopback.0);
        assert_eq!(loopback.listen_for_proxy(&[]).unwrap_err().kind(), io::ErrorKind::AddrInUse);
    }
}
