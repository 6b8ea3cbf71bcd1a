//! The input is what a command sends to the proxy. One name is allowed, and it has no address, so
//! no connection leaves.

use std::io::{self, ErrorKind, Write};
use std::net::{IpAddr, Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use pinfold_policy::{Denial, Host, Network, host_and_port};
use pinfold_proxy::{Door, Observer, Pending, Proxy, Resolve, Settings};

const ALLOWED: &str = "allowed.test";

struct Witness;

impl Resolve for Witness {
    fn resolve(&self, name: &str) -> Pending<io::Result<Vec<IpAddr>>> {
        assert_eq!(name, ALLOWED, "a look-up can carry data out");
        Box::pin(async { Err(ErrorKind::NotFound.into()) })
    }
}

impl Observer for Witness {
    /// The user may be asked about the target, so it must name one host in one way.
    fn denied(&self, denial: Denial) {
        let (host, port) = host_and_port(&denial.target);
        assert_eq!(Host::parse(host).map(|it| it.to_string()).as_deref(), Some(host));
        assert!(port.is_some(), "{denial:?}");
    }
}

static PROXY: LazyLock<(Proxy, SocketAddr)> = LazyLock::new(|| {
    let rules = Network::Managed { allow: vec![ALLOWED.to_owned()], deny: Vec::new() };
    let mut settings = Settings::new(rules);
    settings.resolver = Arc::new(Witness);
    settings.observer = Some(Arc::new(Witness));
    let (proxy, listener) = (Proxy::new(settings), TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
    let listener = listener.unwrap();
    let address = listener.local_addr().unwrap();
    proxy.serve(listener, Door::Proxy).unwrap();
    (proxy, address)
});

pub fn check(input: &[u8]) -> Option<()> {
    let mut client = TcpStream::connect(PROXY.1).unwrap();
    client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    // The proxy may hang up first.
    _ = client.write_all(input).and_then(|()| client.shutdown(Shutdown::Write));
    let end = io::copy(&mut client, &mut io::sink());
    assert!(!end.is_err_and(|error| error.kind() == ErrorKind::WouldBlock), "it never hung up");
    Some(())
}
