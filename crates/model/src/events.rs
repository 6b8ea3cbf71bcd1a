//! Turns the bytes of one response into updates, within bounds.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use sse_stream::SseByteStream;
use tokio::time::timeout;

use crate::error::{Failure, Kind, root_cause};
use crate::wire::{Decoded, Decoder};

const MAX_EVENT_MIB: usize = 16;
/// Each token comes in an event of a few hundred bytes.
const MAX_STREAM_MIB: usize = 256;

pub(crate) struct Events {
    source: SseByteStream<BoxStream<'static, io::Result<Bytes>>>,
    decoder: Box<dyn Decoder>,
    /// What the last event brought that has not been handed on, in reverse.
    found: Vec<Decoded>,
    /// The bytes that have arrived since the last event, all of which the parser may be holding.
    pending_bytes: Arc<AtomicUsize>,
    patience: Duration,
}

impl Events {
    pub fn new(
        chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
        decoder: Box<dyn Decoder>,
        patience: Duration,
    ) -> Self {
        let pending_bytes = Arc::new(AtomicUsize::new(0));
        let (pending, mut total) = (Arc::clone(&pending_bytes), 0);
        let bounded = chunks.map(move |chunk| {
            let chunk = chunk?;
            total += chunk.len();
            let event = pending.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len();
            if event > MAX_EVENT_MIB << 20 || total > MAX_STREAM_MIB << 20 {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            Ok(chunk)
        });
        let source = SseByteStream::new(bounded.fuse().boxed());
        Self { source, decoder, found: Vec::new(), pending_bytes, patience }
    }

    pub async fn next(&mut self) -> Result<Decoded, Failure> {
        loop {
            if let Some(decoded) = self.found.pop() {
                return Ok(decoded);
            }
            let stalled = |_| format!("went silent for {:?}", self.patience);
            let event = timeout(self.patience, self.source.next())
                .await
                .map_err(|elapsed| Failure::new(Kind::Stream, stalled(elapsed)))?;
            let Some(event) = event.transpose().map_err(broken)? else {
                let early = || Failure::new(Kind::Stream, "ended its stream before the reply");
                return self.decoder.at_end().map(Decoded::Done).ok_or_else(early);
            };
            self.pending_bytes.store(0, Ordering::Relaxed);
            if let Some(data) = event.data.filter(|data| !data.trim().is_empty()) {
                self.decoder.decode(&data, &mut self.found)?;
                self.found.reverse();
            }
        }
    }

    /// Reads what follows the reply in the background, which frees the connection for reuse.
    pub fn finish(mut self) {
        let rest = async move { while self.source.next().await.is_some() {} };
        tokio::spawn(timeout(Duration::from_secs(2), rest));
    }
}

fn broken(error: sse_stream::Error) -> Failure {
    let sse_stream::Error::Body(cause) = &error else {
        return Failure::wrong_format(format!("sent an unreadable stream: {error}"));
    };
    if cause.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::FileTooLarge) {
        let limits = format!("{MAX_EVENT_MIB} MiB in one event, or {MAX_STREAM_MIB} MiB in all");
        return Failure::new(Kind::Final, format!("sent more than {limits}"));
    }
    Failure::new(Kind::Stream, format!("broke off its reply: {}", root_cause(&error)))
}
