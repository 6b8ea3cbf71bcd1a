//! One reply, over as many attempts as it takes.

use std::time::Duration;
use std::{io, mem};

use futures_util::stream::try_unfold;
use pinfold_json::Tally;

use crate::error::{Error, Failure};
use crate::events::Events;
use crate::retry::{Attempts, Retry};
use crate::wire::{Decoded, Ending, Piece, Response};
use crate::{Conversation, Reply};

const MAX_PAUSES: u32 = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Update {
    /// More text, as a preview.
    Text(String),
    /// More reasoning, as a preview.
    Reasoning(String),
    Retry(Retry),
    /// The whole reply. It is now part of the conversation.
    Done(Reply),
}

/// Dropping it abandons the reply, and leaves the conversation as it was.
pub struct ReplyStream<'a> {
    conversation: &'a mut Conversation,
    attempts: Attempts,
    wait: Option<Duration>,
    events: Option<Events>,
    /// The responses so far as one. There are several if the provider pauses its reply.
    whole: Response,
    pauses: u32,
}

impl<'a> ReplyStream<'a> {
    pub(crate) fn new(conversation: &'a mut Conversation) -> Self {
        let (attempts, whole) = Default::default();
        Self { conversation, attempts, wait: None, events: None, whole, pauses: 0 }
    }

    /// The next update. The last is [`Update::Done`] or an error.
    pub async fn next(&mut self) -> Result<Update, Error> {
        match self.advance().await {
            Ok(update) => Ok(update),
            Err(failure) => {
                if let Some(ballast) = failure.blames
                    && self.conversation.drop_ballast(ballast)
                {
                    let said = self.conversation.client.endpoint.describe(&failure);
                    let cause = format!("{said}. Leaving out the {}", ballast.name());
                    return Ok(Update::Retry(self.attempts.after_repair(cause)));
                }
                let retry = self.attempts.judge(failure, &self.conversation.client.endpoint)?;
                self.wait = Some(retry.wait);
                Ok(Update::Retry(retry))
            }
        }
    }

    async fn advance(&mut self) -> Result<Update, Failure> {
        loop {
            let mut events = match self.events.take() {
                Some(events) => events,
                None => self.attempt().await?,
            };
            let preview = match events.next().await? {
                Decoded::Text(text) => Update::Text(text),
                Decoded::Reasoning(text) => Update::Reasoning(text),
                Decoded::Done(response) => {
                    events.finish();
                    match self.add(response)? {
                        Some(reply) => return Ok(Update::Done(reply)),
                        None => continue,
                    }
                }
            };
            self.events = Some(events);
            return Ok(preview);
        }
    }

    /// The reply, unless there is more of it to ask for.
    fn add(&mut self, response: Response) -> Result<Option<Reply>, Failure> {
        let Response { pieces, usage, ending, context_tokens } = response;
        self.whole.pieces.extend(pieces);
        Tally::default().add(self.whole.pieces.iter().map(Piece::values).sum())?;
        self.whole.usage += usage;
        self.whole.ending = match ending {
            Ending::Paused if self.pauses < MAX_PAUSES => {
                self.pauses += 1;
                return Ok(None);
            }
            Ending::Paused => Ending::CutShort(format!("paused {MAX_PAUSES} times")),
            ending => ending,
        };
        self.whole.context_tokens = context_tokens.or(usage.input.checked_add(usage.output));
        self.conversation.accept(mem::take(&mut self.whole)).map(Some)
    }

    async fn attempt(&mut self) -> Result<Events, Failure> {
        if let Some(wait) = self.wait.take() {
            tokio::time::sleep(wait).await;
        }
        let request = self.conversation.request(&self.whole.pieces)?;
        let client = &self.conversation.client;
        let response = client.endpoint.post(request).await?;
        let chunks = try_unfold(response, |mut response| async move {
            let chunk = response.chunk().await.map_err(io::Error::other)?;
            Ok(chunk.map(|chunk| (chunk, response)))
        });
        let patience = client.endpoint.provider.stream_idle_timeout;
        Ok(Events::new(chunks, client.wire.decoder(), patience))
    }
}
