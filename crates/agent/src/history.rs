//! What the model remembers. Each change goes to the next request and to the thread's file.

use std::borrow::Cow;
use std::sync::Arc;

use pinfold_model::{Client, Content, Conversation, Entry, Preamble, Reply, ReplyStream};

use crate::link::Link;
use crate::threads::Record;
use crate::{ContextUse, Input, Usage};

pub(crate) const BYTES_PER_TOKEN: u64 = 4;
const TOKENS_PER_IMAGE: u64 = 1_500;
const MAX_KEPT_TOKENS: u64 = 20_000;
/// The rest is for the next reply, and for the estimate's error.
const COMPACT_AT_PERCENT: u64 = 85;

pub(crate) struct History {
    conversation: Conversation,
    /// The same in no provider's format, for compaction and for a change of model.
    entries: Vec<Entry>,
    preamble: Preamble,
    link: Arc<Link>,
    tokens: u64,
    /// The provider's first count after the last try at compacting, once it has given one.
    floor: Option<u64>,
    last: Usage,
}

impl History {
    pub fn new(client: Client, entries: Vec<Entry>, link: Arc<Link>) -> Self {
        let (preamble, last) = Default::default();
        let conversation = Conversation::new(client, &preamble);
        let mut history =
            Self { conversation, entries, preamble, link, tokens: 0, floor: Some(0), last };
        history.rebuild();
        history
    }

    pub fn client(&self) -> &Client {
        self.conversation.client()
    }

    pub fn set_client(&mut self, client: Client) {
        self.conversation = Conversation::new(client, &self.preamble);
        self.rebuild();
    }

    pub fn set_preamble(&mut self, preamble: Preamble) {
        if preamble != self.preamble {
            self.conversation.set_preamble(&preamble);
            self.preamble = preamble;
        }
    }

    pub fn push(&mut self, entry: Entry) {
        self.link.recorder.append(&Record::Entry(Cow::Borrowed(&entry)));
        self.push_recorded(entry);
    }

    /// Adds an entry that is in the thread's file already.
    pub fn push_recorded(&mut self, entry: Entry) {
        self.tokens = self.tokens.saturating_add(estimate(&entry));
        self.conversation.push(entry.clone());
        self.entries.push(entry);
    }

    /// Call [`Self::note_reply`] with the reply that it ends in.
    pub fn ask(&mut self) -> ReplyStream<'_> {
        self.conversation.ask()
    }

    pub fn note_reply(&mut self, reply: &Reply) {
        self.link.recorder.append(&Record::Entry(Cow::Borrowed(&reply.recorded)));
        self.entries.push(reply.recorded.clone());
        self.tokens = match reply.context_tokens {
            0 => self.tokens.saturating_add(estimate(&reply.recorded)),
            counted => counted,
        };
        self.floor.get_or_insert(self.tokens);
        self.last = reply.usage;
    }

    pub fn context_use(&self, total: Usage) -> ContextUse {
        let window = self.client().context_window();
        ContextUse { tokens: self.tokens, window, last: self.last, total }
    }

    /// Where compacting does not get below the limit, it waits until the history has grown again.
    pub fn wants_compaction(&self, limit: Option<u64>) -> bool {
        let near_window = self.client().context_window().map(|it| it / 100 * COMPACT_AT_PERCENT);
        let limit = limit.into_iter().chain(near_window).min().unwrap_or(u64::MAX);
        let has_grown = |floor: u64| self.tokens.saturating_sub(floor) >= floor / 8;
        self.tokens >= limit && self.floor.is_some_and(has_grown) && !self.last_input_cannot_fit()
    }

    /// After a compaction that failed, which would otherwise be tried before every request.
    pub fn postpone_compaction(&mut self) {
        self.floor = Some(self.tokens);
    }

    /// Whether the user's last entry is too long by itself, so that compacting would be in vain.
    pub fn last_input_cannot_fit(&self) -> bool {
        let last = self.entries.last().filter(|entry| matches!(entry, Entry::User(_)));
        last.zip(self.client().context_window()).is_some_and(|(it, window)| estimate(it) > window)
    }

    /// The part to summarise, and the whole moves to keep: at most a fifth of the history, and
    /// always an input that has had no reply.
    pub fn split(&self) -> (&[Entry], &[Entry]) {
        let budget = (self.entries.iter().map(estimate).sum::<u64>() / 5).min(MAX_KEPT_TOKENS);
        let (mut cut, mut spent) = (self.entries.len(), 0);
        for (index, entry) in self.entries.iter().enumerate().rev() {
            spent += estimate(entry);
            let awaits_reply = index + 1 == self.entries.len() && matches!(entry, Entry::User(_));
            if spent > budget && !awaits_reply {
                break;
            }
            if begins_move(entry) {
                cut = index;
            }
        }
        self.entries.split_at(cut)
    }

    pub fn replace_start(&mut self, count: usize, summary: String) {
        let kept = self.entries[count..].iter().filter(|entry| begins_move(entry)).count();
        self.link.recorder.append(&Record::Compacted { summary: summary.as_str().into(), kept });
        self.entries.splice(..count, [Entry::user(summary)]);
        self.floor = None;
        self.rebuild();
    }

    /// Takes back the last entry, if it is such an input. The first may be a summary, which stays.
    pub fn retract_if(&mut self, is_refused: impl FnOnce(&Input) -> bool) -> Option<Input> {
        let input = self.entries.last().and_then(input_of).filter(is_refused)?;
        if self.entries.len() == 1 && crate::compaction::is_summary(&input.text) {
            return None;
        }
        self.link.recorder.append(&Record::Retracted {});
        self.entries.pop();
        self.rebuild();
        Some(input)
    }

    fn rebuild(&mut self) {
        self.conversation.clear();
        self.entries.iter().for_each(|entry| self.conversation.push(entry.clone()));
        self.tokens = self.entries.iter().map(estimate).sum();
    }
}

impl From<Input> for Entry {
    fn from(Input { text, images }: Input) -> Self {
        let images = images.into_iter().map(pinfold_model::Input::Image);
        Self::User(images.chain([pinfold_model::Input::Text(text)]).collect())
    }
}

pub(crate) fn input_of(entry: &Entry) -> Option<Input> {
    let Entry::User(pieces) = entry else { return None };
    let mut input = Input::default();
    for piece in pieces {
        match piece {
            pinfold_model::Input::Text(text) => input.text += text,
            pinfold_model::Input::Image(image) => input.images.push(image.clone()),
        }
    }
    Some(input)
}

/// A move is an entry of the user's, or a reply with its results. None is ever split.
pub(crate) fn begins_move(entry: &Entry) -> bool {
    !matches!(entry, Entry::Results(_))
}

/// In tokens.
fn estimate(entry: &Entry) -> u64 {
    let text = |text: &str| (text.len() as u64).div_ceil(BYTES_PER_TOKEN);
    match entry {
        Entry::User(pieces) => {
            let tokens = pieces.iter().map(|piece| match piece {
                pinfold_model::Input::Text(words) => text(words),
                pinfold_model::Input::Image(_) => TOKENS_PER_IMAGE,
            });
            tokens.sum()
        }
        Entry::Reply(parts) => {
            let tokens = parts.iter().map(|part| match &part.content {
                Content::Text(words) | Content::Reasoning(words) => text(words),
                Content::Call(call) => text(&call.input),
                Content::WebSearch { .. } | Content::Sealed => 0,
            });
            tokens.sum()
        }
        Entry::Results(results) => {
            let images = results.iter().filter(|result| result.image.is_some()).count() as u64;
            results.iter().map(|result| text(&result.text)).sum::<u64>() + images * TOKENS_PER_IMAGE
        }
    }
}
