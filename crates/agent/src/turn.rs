//! The loop: ask the model, carry out its calls, and repeat until it makes none.

use std::borrow::Cow;
use std::ops::ControlFlow::{self, Break, Continue};

use pinfold_model::{Content, Entry, Reply, ToolCall, ToolResult, Update, Usage};
use serde_json::Value;

use crate::threads::Record;
use crate::worker::Worker;
use crate::{Detail, Event, Input, Item, ItemId, Outcome};

/// What a turn adds up while it runs.
#[derive(Default)]
pub(crate) struct Turn {
    pub usage: Usage,
    pub unsent: Vec<Input>,
    pub hit_output_limit: bool,
}

/// The ids under which a reply's text and reasoning were previewed.
#[derive(Default)]
struct Previews {
    text: Option<ItemId>,
    reasoning: Option<ItemId>,
}

impl Worker {
    pub async fn converse(
        &mut self,
        input: Input,
        output_schema: Option<Value>,
        turn: &mut Turn,
    ) -> Outcome {
        self.hear(input).await;
        self.work(output_schema, turn).await
    }

    /// However this ends, each call in the history has its result.
    pub async fn work(&mut self, output_schema: Option<Value>, turn: &mut Turn) -> Outcome {
        if let Err(why) = self.tools.mcp.prepare(&self.link).await {
            return Outcome::Failed(why);
        }
        self.history.set_preamble(self.preamble(output_schema.clone()));
        loop {
            if let Break(outcome) = self.step(turn).await {
                return outcome;
            }
            if self.tools.mcp.refresh() {
                self.history.set_preamble(self.preamble(output_schema.clone()));
            }
        }
    }

    async fn step(&mut self, turn: &mut Turn) -> ControlFlow<Outcome> {
        if self.link.is_interrupted() {
            return Break(Outcome::Interrupted);
        }
        for input in self.link.take_steering() {
            self.hear(input).await;
        }
        let (reply, previews) = self.next_reply(turn).await?;
        turn.usage += reply.usage;
        turn.hit_output_limit = reply.hit_output_limit();
        let cut_short = reply.cut_short.clone();
        let (calls, answer) = self.show(reply, previews).await;
        self.report_context(turn).await;
        if let Some(reason) = cut_short {
            return Break(Outcome::Failed(format!(
                "the provider cut the model's reply short ({reason}). Ask for less at a time, or \
                 raise the model's output limit"
            )));
        }
        if calls.is_empty() {
            return match self.link.has_steering_or_closes() {
                true => Continue(()),
                false => Break(Outcome::Completed { answer }),
            };
        }

        let record = |result: &ToolResult| {
            let entry = Entry::Results(vec![result.clone()]);
            self.link.recorder.append(&Record::Entry(Cow::Owned(entry)));
        };
        let (results, refusal) = self.tools.carry_out(&calls, record).await;
        self.history.push_recorded(Entry::Results(results));
        // Ctrl-C at a terminal also ends a remote executor's command, such as `ssh`.
        match refusal.filter(|_| !self.link.is_interrupted()) {
            Some(refusal) => Break(Outcome::Failed(refusal)),
            None => Continue(()),
        }
    }

    async fn hear(&mut self, input: Input) {
        let shown = Detail::User { text: input.text.clone(), images: input.images.len() };
        self.history.push(input.into());
        self.link.complete(shown).await;
    }

    /// Compacts first if the context is nearly full, or else once the provider says that it is.
    async fn next_reply(&mut self, turn: &mut Turn) -> ControlFlow<Outcome, (Reply, Previews)> {
        let limit = self.choices.settings.model.auto_compact_token_limit;
        if self.history.wants_compaction(limit) {
            match self.compact(turn).await {
                Err(Outcome::Failed(why)) => {
                    // The history may fit all the same.
                    self.history.postpone_compaction();
                    self.link.emit(Event::Notice(format!("Not compacted: {why}"))).await;
                    self.report_context(turn).await;
                }
                Err(outcome) => return Break(outcome),
                Ok(_) => {}
            }
        }
        let mut may_compact = !self.history.last_input_cannot_fit();
        loop {
            let link = self.link.clone();
            let error = tokio::select! {
                biased;
                () = link.interrupted() => return Break(Outcome::Interrupted),
                reply = self.ask() => match reply {
                    Ok(reply) => return Continue(reply),
                    Err(error) => error,
                },
            };
            if error.is_context_overflow() && std::mem::take(&mut may_compact) {
                match self.compact(turn).await {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(outcome) => return Break(outcome),
                }
            }
            return Break(Outcome::Failed(self.give_up(&error, turn)));
        }
    }

    /// Takes back an input that the provider may refuse for ever, so that the thread can go on.
    fn give_up(&mut self, error: &pinfold_model::Error, turn: &mut Turn) -> String {
        let too_long = error.is_context_overflow();
        let retracted = self.history.retract_if(|input| too_long || !input.images.is_empty());
        let advice = match (too_long, &retracted) {
            (true, Some(_)) => {
                ". The prompt does not fit in the model's context, so it was left out of the \
                 thread. Save the long part as a file, and name that in the prompt"
            }
            (true, None) => ". Even a summary does not fit: choose a model with a larger context",
            (false, Some(_)) => ". The prompt and its images were left out of the thread",
            (false, None) => "",
        };
        turn.unsent.extend(retracted);
        format!("{}{advice}", error.to_string().trim_end_matches('.'))
    }

    async fn ask(&mut self) -> Result<(Reply, Previews), pinfold_model::Error> {
        let (link, mut previews) = (&self.link, Previews::default());
        let mut stream = self.history.ask();
        let reply = loop {
            let id = |known: &mut Option<ItemId>| *known.get_or_insert_with(|| link.new_id());
            let event = match stream.next().await? {
                Update::Text(text) => Event::TextPreview { item: id(&mut previews.text), text },
                Update::Reasoning(text) => {
                    Event::ReasoningPreview { item: id(&mut previews.reasoning), text }
                }
                Update::Retry(retry) => {
                    previews = Previews::default();
                    Event::Retrying(retry)
                }
                Update::Done(reply) => break reply,
            };
            link.emit(event).await;
        };
        drop(stream);
        self.history.note_reply(&reply);
        Ok((reply, previews))
    }

    /// Reports a reply's items. Returns its calls and its last words.
    async fn show(&self, reply: Reply, mut previews: Previews) -> (Vec<ToolCall>, Option<String>) {
        let (mut calls, mut answer) = (Vec::new(), None);
        for part in reply.parts {
            let (previewed, detail) = match part.content {
                Content::Text(text) | Content::Reasoning(text) if text.trim().is_empty() => {
                    continue;
                }
                Content::Text(text) => {
                    answer = Some(text.clone());
                    (previews.text.take(), Detail::Message(text))
                }
                Content::Reasoning(text) => (previews.reasoning.take(), Detail::Reasoning(text)),
                Content::WebSearch { query } => (None, Detail::WebSearch(query)),
                Content::Sealed => continue,
                Content::Call(call) => {
                    calls.push(call);
                    continue;
                }
            };
            let id = previewed.unwrap_or_else(|| self.link.new_id());
            self.link.emit(Event::ItemCompleted(Item { id, detail })).await;
        }
        (calls, answer)
    }
}
