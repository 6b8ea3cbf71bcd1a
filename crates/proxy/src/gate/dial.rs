//! Connects to one of several addresses.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::task::JoinSet;

/// How long one address has before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

/// Fails as the first address to fail did.
pub(super) async fn first_to_answer(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let (mut untried, mut attempts) = (addresses.into_iter(), JoinSet::new());
    let mut failure = None;
    loop {
        if let Some(address) = untried.next() {
            attempts.spawn(TcpStream::connect(address));
        }
        let ended = tokio::select! {
            ended = attempts.join_next() => ended,
            () = tokio::time::sleep(HEAD_START), if untried.len() > 0 => continue,
        };
        match ended.transpose()? {
            Some(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
            Some(Err(cause)) => _ = failure.get_or_insert(cause),
            None => return Err(failure.unwrap_or_else(|| io::ErrorKind::NotFound.into())),
        }
    }
}
