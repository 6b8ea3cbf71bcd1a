//! Byte streams, whatever carries them.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

/// The most that a client may send as a request's head or a TLS greeting.
pub(crate) const MAX_HEAD_BYTES: usize = 64 << 10;
/// For each direction. A page costs memory only once data has reached it.
const RELAY_BYTES: usize = 128 << 10;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(crate) type Stream = Box<dyn Duplex>;

/// Copies both ways until both have ended. One side's end of input is passed on to the other.
pub(crate) async fn relay(mut one: impl Duplex, mut other: impl Duplex) {
    _ = tokio::io::copy_bidirectional_with_sizes(&mut one, &mut other, RELAY_BYTES, RELAY_BYTES)
        .await;
}

/// `stream`, as it was before `taken` was read from it.
pub(crate) fn put_back(taken: Vec<u8>, stream: Stream) -> Stream {
    let (reader, writer) = tokio::io::split(stream);
    Box::new(tokio::io::join(io::Cursor::new(taken).chain(reader), writer))
}

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::time::timeout(limit, work).await.map_err(|_| io::ErrorKind::TimedOut)?
}
