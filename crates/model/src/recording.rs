//! A conversation with no provider, for the fuzzers.

use bytes::Bytes;
use futures_util::stream;

use crate::events::Events;
use crate::wire::Decoded;
use crate::{Conversation, Update};

#[doc(hidden)]
impl Conversation {
    /// Takes these pieces for the body of a response. The last update is a reply or a failure.
    pub async fn hear(&mut self, chunks: Vec<Vec<u8>>) -> Vec<Result<Update, String>> {
        let chunks = stream::iter(chunks.into_iter().map(|chunk| Ok(chunk.into())));
        let patience = self.client.endpoint.provider.stream_idle_timeout;
        let mut events = Events::new(chunks, self.client.wire.decoder(), patience);
        let mut updates = Vec::new();
        while !matches!(updates.last(), Some(Ok(Update::Done(_)) | Err(_))) {
            let update = events.next().await.and_then(|decoded| match decoded {
                Decoded::Text(text) => Ok(Update::Text(text)),
                Decoded::Reasoning(text) => Ok(Update::Reasoning(text)),
                Decoded::Done(response) => self.accept(response).map(Update::Done),
            });
            updates.push(update.map_err(|failure| failure.what));
        }
        updates
    }

    /// What the next request would send.
    pub fn request_body(&self) -> Bytes {
        self.request(&[]).unwrap_or_default()
    }
}
