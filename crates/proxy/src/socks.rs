//! SOCKS5, for TCP alone.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use fast_socks5::server::{Socks5ServerProtocol, SocksServerError, states};
use fast_socks5::util::target_addr::TargetAddr;
use fast_socks5::{ReplyError, Socks5Command};
use pinfold_policy::Host;
use tokio::net::TcpStream;

use crate::gate::{Failure, Gate, Target};
use crate::tunnel;

/// A client's first byte, which no HTTP request starts with.
pub(crate) const VERSION: u8 = 5;

type Asking = Socks5ServerProtocol<TcpStream, states::CommandRead>;

pub(crate) async fn serve(gate: Arc<Gate>, client: TcpStream) {
    let request = tokio::time::timeout(gate.patience, read_request(&gate, client)).await;
    let Ok(Ok((asking, command, address))) = request else { return };
    let opened = async {
        let target = target_of(command, address)?;
        let server = gate.open_tunnel(&target).await.map_err(reply_to)?;
        Ok((target, server))
    };
    match opened.await {
        Ok((target, server)) => {
            let unknown = SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0));
            if let Ok(client) = asking.reply_success(unknown).await {
                tunnel::carry(gate, target, Box::new(client), server).await;
            }
        }
        Err(reply) => _ = asking.reply_error(&reply).await,
    }
}

async fn read_request(
    gate: &Gate,
    client: TcpStream,
) -> Result<(Asking, Socks5Command, TargetAddr), SocksServerError> {
    let greeted = match &gate.token {
        None => Socks5ServerProtocol::accept_no_auth(client).await?,
        Some(token) => {
            let check = |_, password: String| token.is(password.as_bytes());
            Socks5ServerProtocol::accept_password_auth(client, check).await?.0
        }
    };
    greeted.read_command().await
}

fn target_of(command: Socks5Command, address: TargetAddr) -> Result<Target, ReplyError> {
    match (command, address) {
        (Socks5Command::TCPConnect, TargetAddr::Ip(address)) => {
            Ok(Target { host: address.ip().into(), port: address.port() })
        }
        (Socks5Command::TCPConnect, TargetAddr::Domain(name, port)) => {
            Ok(Target { host: Host::parse(&name).ok_or(ReplyError::HostUnreachable)?, port })
        }
        _ => Err(ReplyError::CommandNotSupported),
    }
}

fn reply_to(failure: Failure) -> ReplyError {
    match failure {
        Failure::Denied(_) => ReplyError::ConnectionNotAllowed,
        Failure::Unreachable(_, cause) if cause.kind() == ErrorKind::ConnectionRefused => {
            ReplyError::ConnectionRefused
        }
        Failure::Unreachable(..) => ReplyError::HostUnreachable,
    }
}
