//! An open tunnel. Its first bytes decide whether it is only relayed, or read as HTTP.

use std::io;
use std::sync::Arc;

use pinfold_policy::Host;
use rustls::server::Acceptor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::gate::{CONNECT_TIME, Failure, Gate, Target};
use crate::http::{self, Scheme};
use crate::stream::{MAX_HEAD_BYTES, Stream, put_back, relay, within};

const TLS_HANDSHAKE: u8 = 0x16;
/// A fatal `access_denied` alert.
const TLS_REFUSAL: [u8; 7] = [0x15, 3, 3, 0, 2, 2, 49];
const FIRST_BYTES: usize = 4 << 10;

pub(crate) async fn carry(gate: Arc<Gate>, target: Target, client: Stream, server: Stream) {
    gate.while_allowed(&target, Box::pin(inspect(&gate, &target, client, server))).await;
}

async fn inspect(
    gate: &Arc<Gate>,
    target: &Target,
    mut client: Stream,
    mut server: Stream,
) -> io::Result<()> {
    let has_credentials = gate.credentials.any_for(target);
    let mut said = Vec::with_capacity(FIRST_BYTES);
    // On an address or loopback any name is allowed, so without a credential nothing needs reading.
    let is_named = matches!(target.host, Host::Name(_)) && !target.host.is_localhost();
    if has_credentials || is_named {
        let mut greeting = Vec::with_capacity(FIRST_BYTES);
        tokio::select! {
            read = client.read_buf(&mut said) => drop(read?),
            // A server that speaks first, as in SSH or SMTP, speaks neither TLS nor HTTP.
            read = server.read_buf(&mut greeting) => client.write_all(&greeting[..read?]).await?,
        }
    }
    if http::starts_a_request(&said) {
        let client = put_back(said, client);
        http::serve_tunnel(gate, target, Scheme::Http, client, Ok(server)).await;
        return Ok(());
    }
    if matches!(said[..], [TLS_HANDSHAKE] | [TLS_HANDSHAKE, 3, ..]) {
        let name = within(gate.patience, read_tls_name(&mut client, &mut said)).await?;
        let name = name.unwrap_or_else(|| target.host.clone());
        if gate.admit_name(target, &name).await.is_err() {
            return client.write_all(&TLS_REFUSAL).await;
        }
        if has_credentials && name.is_same_as(&target.host) {
            return open_tls(gate, target, &name, put_back(said, client), server).await;
        }
    }
    server.write_all(&said).await?;
    server.flush().await?;
    relay(client, server).await;
    Ok(())
}

/// Stands between the two ends of a TLS connection, so that a credential can be put in.
async fn open_tls(
    gate: &Arc<Gate>,
    target: &Target,
    name: &Host,
    client: Stream,
    server: Stream,
) -> io::Result<()> {
    let (client, server) = tokio::join!(
        within(gate.patience, gate.tls.accept(name, client)),
        within(CONNECT_TIME, gate.tls.connect(name, server)),
    );
    // A server that cannot prove its name is reported in a response, where the user will see it.
    let server = server.map_err(|cause| Failure::Unreachable(target.clone(), cause));
    http::serve_tunnel(gate, target, Scheme::Https, client?, server).await;
    Ok(())
}

/// Reads on until `said` holds a whole ClientHello, and gives the name in it.
async fn read_tls_name(client: &mut Stream, said: &mut Vec<u8>) -> io::Result<Option<Host>> {
    let (mut acceptor, mut fed) = (Acceptor::default(), 0);
    loop {
        while fed < said.len() {
            fed += acceptor.read_tls(&mut &said[fed..])?;
            if let Some(hello) = acceptor.accept().map_err(|(cause, _)| io::Error::other(cause))? {
                let parse = |name| Host::parse(name).ok_or(io::ErrorKind::InvalidData.into());
                return hello.client_hello().server_name().map(parse).transpose();
            }
        }
        if said.len() > MAX_HEAD_BYTES || client.read_buf(said).await? == 0 {
            return Err(io::ErrorKind::InvalidData.into());
        }
    }
}
