//! The loop: ask the model, carry out its calls, and repeat until it makes none.

use std::sync::Arc;

use pinfold_model::{Content, Conversation, Entry, Reply, Update, Usage};

use crate::link::Link;
use crate::tools::Tools;
use crate::{Detail, Event, Outcome};

pub(crate) struct Agent {
    pub conversation: Conversation,
    pub tools: Tools,
    pub link: Arc<Link>,
}

impl Agent {
    pub async fn turn(&mut self, prompt: String) {
        self.link.emit(Event::TurnStarted).await;
        self.conversation.push(Entry::user(prompt));
        let mut usage = Usage::default();
        let outcome = self.work(&mut usage).await;
        self.tools.end_turn().await;
        // First, so that whoever hears of the end can start the next turn at once.
        self.link.become_idle();
        self.link.emit(Event::TurnEnded { outcome, usage }).await;
    }

    /// However this ends, each call in the history has its result.
    async fn work(&mut self, usage: &mut Usage) -> Outcome {
        loop {
            let reply = tokio::select! {
                biased;
                () = self.link.interrupted() => return Outcome::Interrupted,
                reply = ask(&mut self.conversation, &self.link) => match reply {
                    Ok(reply) => reply,
                    Err(error) => return Outcome::Failed(error.to_string()),
                },
            };
            *usage += reply.usage;

            let (mut calls, mut answer) = (Vec::new(), None);
            for part in reply.parts {
                match part.content {
                    Content::Text(text) | Content::Reasoning(text) if text.trim().is_empty() => {}
                    Content::Text(text) => {
                        answer = Some(text.clone());
                        self.link.complete(Detail::Message(text)).await;
                    }
                    Content::Reasoning(text) => self.link.complete(Detail::Reasoning(text)).await,
                    Content::Call(call) => calls.push(call),
                    Content::WebSearch { .. } | Content::Sealed => {}
                }
            }
            if let Some(reason) = reply.cut_short {
                return Outcome::Failed(format!(
                    "the provider cut the model's reply short ({reason}). Ask for less at a time, \
                     or raise the model's output limit"
                ));
            }
            if calls.is_empty() {
                return Outcome::Completed { answer };
            }

            let (results, refusal) = self.tools.carry_out(&calls).await;
            self.conversation.push(Entry::Results(results));
            // Ctrl-C at a terminal also ends a remote executor's command, such as `ssh`.
            if let Some(refusal) = refusal.filter(|_| !self.link.is_interrupted()) {
                return Outcome::Failed(refusal);
            }
        }
    }
}

async fn ask(conversation: &mut Conversation, link: &Link) -> Result<Reply, pinfold_model::Error> {
    let mut stream = conversation.ask();
    loop {
        let event = match stream.next().await? {
            Update::Text(text) => Event::TextPreview(text),
            Update::Reasoning(text) => Event::ReasoningPreview(text),
            Update::Retry(retry) => Event::Retrying(retry),
            Update::Done(reply) => return Ok(reply),
        };
        link.emit(event).await;
    }
}
