//! Accepts connections, and hands each to the protocol that it speaks.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use pinfold_policy::Host;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

use crate::gate::{Gate, MAX_CONNECTIONS, Target};
use crate::stream::relay;
use crate::{Door, http, socks, tunnel};

/// Two for each connection, one more while it tries a second address, and room for the rest of
/// pinfold.
const MAX_DESCRIPTORS: u64 = 4 * MAX_CONNECTIONS as u64;
/// So many fit under the lowest usual limit, which is macOS's 256 descriptors.
const FEW_CONNECTIONS: usize = 32;
const PAUSE_WITHOUT_DESCRIPTORS: Duration = Duration::from_millis(50);

pub(crate) async fn accept<F: Future<Output = ()> + Send + 'static>(
    gate: Arc<Gate>,
    listener: TcpListener,
    answer: impl Fn(TcpStream) -> F,
) {
    loop {
        let Ok((client, _)) = listener.accept().await else {
            sleep(PAUSE_WITHOUT_DESCRIPTORS).await;
            continue;
        };
        // Past the limit, a connection is closed at once.
        let Ok(place) = Arc::clone(&gate.places).try_acquire_owned() else { continue };
        if MAX_CONNECTIONS - gate.places.available_permits() == FEW_CONNECTIONS {
            pinfold_process::make_room_for_descriptors(MAX_DESCRIPTORS);
        }
        _ = client.set_nodelay(true);
        let answering = answer(client);
        tokio::spawn(async move {
            answering.await;
            drop(place);
        });
    }
}

pub(crate) async fn enter(gate: Arc<Gate>, door: Door, client: TcpStream) {
    match door {
        Door::Proxy => choose_protocol(gate, client).await,
        Door::Forward(port) => forward(gate, port, client).await,
    }
}

async fn choose_protocol(gate: Arc<Gate>, mut client: TcpStream) {
    let mut first = [0];
    match (timeout(gate.patience, client.peek(&mut first)).await, first) {
        (Ok(Ok(1)), [socks::VERSION]) => socks::serve(gate, client).await,
        (Ok(Ok(1)), _) => http::serve_proxy(gate, client).await,
        _ => _ = client.shutdown().await,
    }
}

async fn forward(gate: Arc<Gate>, port: u16, client: TcpStream) {
    let host = gate.rules().forwarded_ports().remove(&port).unwrap_or_else(Host::localhost);
    let target = Target { host, port };
    if let Ok(server) = gate.open_tunnel(&target).await {
        tunnel::carry(gate, target, Box::new(client), server).await;
    }
}

pub(crate) async fn relay_inward(
    client: TcpStream,
    connect_inside: impl FnOnce() -> io::Result<std::net::TcpStream> + Send + 'static,
) {
    let connected = async {
        let server = tokio::task::spawn_blocking(connect_inside).await??;
        server.set_nonblocking(true)?;
        server.set_nodelay(true)?;
        TcpStream::from_std(server)
    };
    if let Ok(server) = connected.await {
        relay(client, server).await;
    }
}
