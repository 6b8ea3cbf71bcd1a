//! Replaces the old part of the history with notes on it.
//!
//! The old part goes to the model as plain text with long results cut. That is a fraction of the
//! context that it filled, it can be cut further until it fits, and no tool can be called.

use std::fmt::Write;

use pinfold_model::{Content, Conversation, Entry, Preamble, Reply, Update};

use crate::history::{self, BYTES_PER_TOKEN};
use crate::turn::Turn;
use crate::worker::Worker;
use crate::{Detail, Event, Item, Outcome};

const MAX_CALL_BYTES: usize = 2_000;
const MAX_QUOTED_PROMPT_BYTES: usize = 16_000;
const MAX_TRANSCRIPT_BYTES: usize = 1 << 20;
const MIN_TRANSCRIPT_BYTES: usize = 2_000;
const NOTES_FOLLOW: &str =
    "The start of this conversation was replaced by these notes. Go on from them.";
const PROMPT_FOLLOWS: &str = "\n\nMy latest request, as I wrote it:\n";

impl Worker {
    pub async fn compact_on_request(&mut self, turn: &mut Turn) -> Outcome {
        match self.compact(turn).await {
            Ok(true) => Outcome::Completed { answer: None },
            Ok(false) => Outcome::Failed("there is nothing to compact yet".to_owned()),
            Err(outcome) => outcome,
        }
    }

    /// Says whether there was anything to compact. On a failure the history stays as it was.
    pub async fn compact(&mut self, turn: &mut Turn) -> Result<bool, Outcome> {
        let (old, recent) = self.history.split();
        if old.is_empty() {
            return Ok(false);
        }
        let item = Item { id: self.link.new_id(), detail: Detail::Compaction };
        self.link.emit(Event::ItemStarted(item.clone())).await;
        let notes = tokio::select! {
            biased;
            () = self.link.interrupted() => return Err(Outcome::Interrupted),
            notes = self.take_notes(old, turn) => notes.map_err(Outcome::Failed)?,
        };
        let mut summary = format!("{NOTES_FOLLOW}\n\n{notes}");
        if latest_prompt(recent).is_none()
            && let Some(prompt) = latest_prompt(old)
        {
            summary = summary + PROMPT_FOLLOWS + &clip(&prompt, MAX_QUOTED_PROMPT_BYTES);
        }
        self.history.replace_start(old.len(), summary);
        self.link.emit(Event::ItemCompleted(item)).await;
        self.report_context(turn).await;
        Ok(true)
    }

    async fn take_notes(&self, old: &[Entry], turn: &mut Turn) -> Result<String, String> {
        let (transcript, client) = (transcript(old), self.history.client());
        let half_window = client.context_window().map(|tokens| tokens * BYTES_PER_TOKEN / 2);
        let room = half_window.map_or(MAX_TRANSCRIPT_BYTES, |bytes| bytes as usize);
        let mut room = room.min(transcript.len());
        let instructions = include_str!("compaction.md").to_owned();
        let preamble =
            Preamble { instructions, cache_key: "compaction".into(), ..Preamble::default() };
        loop {
            let mut conversation = Conversation::new(client.clone(), &preamble);
            let text = format!("<conversation>\n{}</conversation>", clip(&transcript, room));
            conversation.push(Entry::user(text));
            match self.whole_answer(&mut conversation, turn).await {
                Err(error) if error.is_context_overflow() && room > MIN_TRANSCRIPT_BYTES => {
                    room /= 2
                }
                Err(error) => return Err(error.to_string()),
                Ok(reply) => return notes_in(reply),
            }
        }
    }

    async fn whole_answer(
        &self,
        conversation: &mut Conversation,
        turn: &mut Turn,
    ) -> Result<Reply, pinfold_model::Error> {
        let mut stream = conversation.ask();
        loop {
            match stream.next().await? {
                Update::Retry(retry) => self.link.emit(Event::Retrying(retry)).await,
                Update::Done(reply) => {
                    turn.usage += reply.usage;
                    return Ok(reply);
                }
                _ => {}
            }
        }
    }
}

/// Notes that lack their end also lack what is left to do, so they replace nothing.
fn notes_in(reply: Reply) -> Result<String, String> {
    if let Some(reason) = reply.cut_short {
        return Err(format!(
            "the provider cut the summary short ({reason}). Raise the model's output limit"
        ));
    }
    let texts = reply.parts.into_iter().filter_map(|part| match part.content {
        Content::Text(text) => Some(text),
        _ => None,
    });
    let notes = Some(texts.collect::<String>()).filter(|notes| !notes.trim().is_empty());
    notes.ok_or_else(|| "the model wrote no summary of the conversation".to_owned())
}

pub(crate) fn is_summary(text: &str) -> bool {
    text.starts_with(NOTES_FOLLOW)
}

/// The user's last words among these entries, which earlier notes may hold.
fn latest_prompt(entries: &[Entry]) -> Option<String> {
    let text = entries.iter().rev().find_map(history::input_of)?.text;
    match text.strip_prefix(NOTES_FOLLOW) {
        Some(notes) => notes.split_once(PROMPT_FOLLOWS).map(|(_, prompt)| prompt.to_owned()),
        None => Some(text),
    }
}

fn transcript(entries: &[Entry]) -> String {
    let mut text = String::new();
    let mut add = |label: &str, words: &str| _ = writeln!(text, "[{label}]\n{words}\n");
    for entry in entries {
        match entry {
            Entry::User(_) => add("user", &history::input_of(entry).unwrap_or_default().text),
            Entry::Reply(parts) => parts.iter().for_each(|part| match &part.content {
                Content::Text(words) => add("agent", words),
                Content::Call(call) => add(&call.name, &clip(&call.input, MAX_CALL_BYTES)),
                _ => {}
            }),
            // Indented, so that a result cannot pass for the user's words.
            Entry::Results(results) => results.iter().for_each(|result| {
                let indented = clip(&result.text, MAX_CALL_BYTES).replace('\n', "\n  ");
                add("result", &format!("  {indented}"));
            }),
        }
    }
    text
}

/// The start and the end of a text, if it is over `max_bytes`.
fn clip(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(max_bytes / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - max_bytes / 2)..];
    format!("{head}\n[... cut ...]\n{tail}")
}
