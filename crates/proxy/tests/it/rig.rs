//! A proxy under test, and the clients that talk to it.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinfold_policy::{Denial, Network};
use pinfold_proxy::{Door, Observer, Pending, Proxy, Resolve, Settings};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::TempDir;

use crate::site::{provider, read_message};

/// Resolves every name to loopback, except those under `nowhere.test`. It keeps what it hears.
#[derive(Default)]
pub struct Witness {
    pub looked_up: Mutex<Vec<String>>,
    denials: Mutex<Vec<Denial>>,
}

impl Resolve for Witness {
    fn resolve(&self, name: &str) -> Pending<io::Result<Vec<IpAddr>>> {
        self.looked_up.lock().unwrap().push(name.to_owned());
        let found = match name.ends_with("nowhere.test") {
            true => Err(io::Error::other("no such name")),
            false => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
        };
        Box::pin(async { found })
    }
}

impl Observer for Witness {
    fn denied(&self, denial: Denial) {
        self.denials.lock().unwrap().push(denial);
    }
}

pub fn managed(allow: &[&str], deny: &[&str]) -> Network {
    let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
    Network::Managed { allow: owned(allow), deny: owned(deny) }
}

pub struct Rig {
    pub proxy: Proxy,
    pub address: SocketAddr,
    pub witness: Arc<Witness>,
    pub folder: TempDir,
}

impl Rig {
    /// Allows these names, and the loopback address that they lead to.
    pub fn allowing(names: &[&str]) -> Self {
        Self::with(names, |_| {})
    }

    pub fn with(names: &[&str], adjust: impl FnOnce(&mut Settings)) -> Self {
        Self::of(Settings::new(managed(&[names, &["127.0.0.1"]].concat(), &[])), adjust)
    }

    pub fn of(mut settings: Settings, adjust: impl FnOnce(&mut Settings)) -> Self {
        let witness = Arc::new(Witness::default());
        settings.resolver = witness.clone();
        settings.observer = Some(witness.clone());
        adjust(&mut settings);
        let proxy = Proxy::new(settings);
        let address = open(&proxy, Door::Proxy);
        Self { proxy, address, witness, folder: TempDir::new().unwrap() }
    }

    pub fn denials(&self) -> Vec<Denial> {
        self.witness.denials.lock().unwrap().clone()
    }

    pub fn denied_targets(&self) -> Vec<String> {
        self.denials().into_iter().map(|denial| denial.target).collect()
    }

    pub fn variables(&self, inherited: &[(&str, &str)]) -> BTreeMap<String, String> {
        let inherited: Vec<_> = inherited.iter().map(|(a, b)| (a.into(), b.into())).collect();
        let all = self.proxy.variables(self.address, &inherited, || Ok(&self.folder)).unwrap();
        all.into_iter().map(|(a, b)| (a.into_string().unwrap(), b.into_string().unwrap())).collect()
    }

    /// Sends a request as it stands, on a new connection.
    pub fn send(&self, request: &str) -> String {
        exchange(&mut connect(self.address), request)
    }

    pub fn get(&self, host: &str, port: u16, headers: &str) -> String {
        self.send(&format!("GET http://{host}:{port}/ HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n"))
    }

    #[track_caller]
    pub fn tunnel(&self, host: &str, port: u16) -> TcpStream {
        let mut stream = connect(self.address);
        let answer = exchange(&mut stream, &format!("CONNECT {host}:{port} HTTP/1.1\r\n\r\n"));
        assert_eq!(status(&answer), 200, "{answer}");
        stream
    }
}

pub fn open(proxy: &Proxy, door: Door) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    proxy.serve(listener, door).unwrap();
    address
}

pub fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream
}

#[track_caller]
pub fn exchange(stream: &mut (impl Read + Write), request: &str) -> String {
    stream.write_all(request.as_bytes()).unwrap();
    read_message(stream).unwrap()
}

pub fn status(response: &str) -> u16 {
    response[9..12].parse().unwrap()
}

#[track_caller]
pub fn assert_echoes(stream: &mut TcpStream) {
    let mut heard = [0; 4];
    stream.write_all(b"ping").and_then(|()| stream.read_exact(&mut heard)).unwrap();
    assert_eq!(&heard, b"ping");
}

/// What arrives until the other end closes, as it must.
#[track_caller]
pub fn rest(mut stream: TcpStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        let is_timeout =
            matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut);
        assert!(!is_timeout, "it stayed open");
    }
    bytes
}

/// A TLS client that asks for `name`, and trusts only the authorities in the file.
pub fn secure(
    stream: TcpStream,
    name: &str,
    authorities: impl AsRef<Path>,
) -> StreamOwned<ClientConnection, TcpStream> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_file_iter(authorities).unwrap().flatten());
    let builder = ClientConfig::builder_with_provider(provider());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let config = Arc::new(builder.with_root_certificates(roots).with_no_client_auth());
    let name = name.to_owned().try_into().unwrap();
    StreamOwned::new(ClientConnection::new(config, name).unwrap(), stream)
}

/// Asks by SOCKS5 for a name, and gives the reply's code.
pub fn socks(stream: &mut TcpStream, command: u8, name: &str, port: u16) -> u8 {
    let request = [&[5, command, 0, 3, name.len() as u8], name.as_bytes(), &port.to_be_bytes()];
    let mut reply = [0; 10];
    stream.write_all(&request.concat()).and_then(|()| stream.read_exact(&mut reply)).unwrap();
    reply[1]
}

/// Sends one step of SOCKS5's greeting, and gives the answer's code.
pub fn greet(stream: &mut TcpStream, bytes: &[u8]) -> u8 {
    let mut answer = [0; 2];
    stream.write_all(bytes).and_then(|()| stream.read_exact(&mut answer)).unwrap();
    answer[1]
}
