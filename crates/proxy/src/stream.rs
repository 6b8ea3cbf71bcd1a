//! Byte streams, whatever carries them.

use std::io;
use std::time::Duration;

use bytes::BufMut;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split};

/// The most that a client may send as a request's head or a TLS greeting.
pub(crate) const MAX_HEAD_BYTES: usize = 64 << 10;
/// A relay's buffer starts small and grows while reads fill it. So a quiet connection costs little
/// memory, and a fast one few system calls.
const LEAST_BUFFER_BYTES: usize = 8 << 10;
const MOST_BUFFER_BYTES: usize = 512 << 10;
const CACHE_LINE_BYTES: usize = 64;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(crate) type Stream = Box<dyn Duplex>;

/// Copies both ways until both have ended. One side's end of input is passed on to the other.
pub(crate) async fn relay(one: impl Duplex, other: impl Duplex) {
    let ((from_one, to_one), (from_other, to_other)) = (split(one), split(other));
    _ = tokio::try_join!(copy(from_one, to_other), copy(from_other, to_one));
}

async fn copy(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut size = LEAST_BUFFER_BYTES;
    loop {
        // A large allocation starts 16 bytes into a page, where some processors copy at half speed.
        let mut buffer = Vec::<u8>::with_capacity(size + CACHE_LINE_BYTES);
        let start = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE_BYTES;
        while buffer.len() < start + size || size == MOST_BUFFER_BYTES {
            buffer.resize(start, 0);
            if from.read_buf(&mut (&mut buffer).limit(size)).await? == 0 {
                return to.shutdown().await;
            }
            to.write_all(&buffer[start..]).await?;
            to.flush().await?;
        }
        size *= 2;
    }
}

/// `stream`, as it was before `taken` was read from it.
pub(crate) fn put_back(taken: Vec<u8>, stream: Stream) -> Stream {
    let (reader, writer) = split(stream);
    Box::new(tokio::io::join(io::Cursor::new(taken).chain(reader), writer))
}

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::time::timeout(limit, work).await.map_err(|_| io::ErrorKind::TimedOut)?
}
