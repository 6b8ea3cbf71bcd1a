//! A web server on loopback that records its requests.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::crypto::CryptoProvider;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub const PAGE: &str = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\npage";

pub struct Site {
    pub port: u16,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub fn plain() -> Self {
        Self::answering(None, |_| PAGE.to_owned())
    }

    /// After a 101, or an answer to CONNECT, it echoes.
    pub fn answering(tls: Option<Arc<ServerConfig>>, answer: fn(&str) -> String) -> Self {
        let seen = Arc::<Mutex<Vec<String>>>::default();
        let shared = Arc::clone(&seen);
        let port = listen(move |stream| match &tls {
            None => serve(stream, answer, &shared),
            Some(config) => {
                let tls = ServerConnection::new(Arc::clone(config)).unwrap();
                serve(StreamOwned::new(tls, stream), answer, &shared)
            }
        });
        Self { port, seen }
    }

    /// Each request so far, with its body.
    pub fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

/// Serves each connection to a new port on a thread of its own.
pub fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> u16 {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = Arc::clone(&serve);
            thread::spawn(move || serve(stream));
        }
    });
    port
}

pub fn echo(mut stream: impl Read + Write) -> io::Result<()> {
    let mut buffer = [0; 4096];
    loop {
        match stream.read(&mut buffer)? {
            0 => return Ok(()),
            count => stream.write_all(&buffer[..count])?,
        }
    }
}

fn serve(
    mut stream: impl Read + Write,
    answer: fn(&str) -> String,
    seen: &Mutex<Vec<String>>,
) -> io::Result<()> {
    loop {
        let request = read_message(&mut stream)?;
        seen.lock().unwrap().push(request.clone());
        let response = answer(&request);
        stream.write_all(response.as_bytes())?;
        if response.starts_with("HTTP/1.1 101") || request.starts_with("CONNECT") {
            return echo(stream);
        }
        if response.is_empty() || response.contains("Connection: close") {
            return Ok(());
        }
    }
}

/// One request or response, and not a byte more.
pub fn read_message(stream: impl Read) -> io::Result<String> {
    let (mut reader, mut message) = (BufReader::with_capacity(1, stream), String::new());
    while !message.ends_with("\r\n\r\n") {
        if reader.read_line(&mut message)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = header(&message, "content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut message)?;
    Ok(message)
}

pub fn header<'a>(message: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = message.lines().filter_map(|line| line.split_once(": "));
    fields.find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

#[expect(deprecated, reason = "it is the provider that pinfold has")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A server's side of TLS for these names, and a file of the authority behind it.
pub fn certified(names: &[&str]) -> (Arc<ServerConfig>, tempfile::NamedTempFile) {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Test authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let encoded = BASE64_STANDARD.encode(issuer.der());
    write!(file, "-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n").unwrap();

    let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
    let (mut params, key) = (CertificateParams::new(names).unwrap(), KeyPair::generate().unwrap());
    // Within what macOS accepts.
    let day = std::time::Duration::from_secs(24 * 60 * 60);
    let now = rcgen::date_time_ymd(1970, 1, 1) + std::time::UNIX_EPOCH.elapsed().unwrap();
    (params.not_before, params.not_after) = (now - day, now + day);
    params.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ServerAuth];
    let certificate = params.signed_by(&key, &issuer).unwrap();
    let builder = ServerConfig::builder_with_provider(provider());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    (Arc::new(builder.with_single_cert(vec![certificate.into()], key.into()).unwrap()), file)
}
