//! `session/prompt`, which stays open until its turn ends, and the slash commands.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pinfold_agent::{Input, Job, Outcome, Rejected, Request, Review};
use pinfold_rpc::{Error, parameters};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore, mpsc};

use super::content::{self, Block};
use super::sessions::Session;
use super::{Answer, Server, markdown, refused};

const INTERNAL_ERROR: i64 = -32603;
/// The one that runs, and those that wait behind it.
const MAX_OPEN_PROMPTS: usize = 4;

const COMMANDS: [(&str, &str); 5] = [
    ("diff", "Show what the last turn changed"),
    ("undo", "Take back the last turn's changes"),
    ("redo", "Bring back what was undone"),
    ("review", "Review the changes, with nothing writable"),
    ("compact", "Summarise earlier turns to make room"),
];

/// A session's prompts take their turns in the order in which they came.
pub(super) struct Turns {
    room: Semaphore,
    /// Held by the prompt whose turn it is. An answer comes after its turn's last update.
    endings: Mutex<mpsc::Receiver<Answer>>,
    /// A prompt is cancelled if this has moved since it came.
    cancels: AtomicU64,
}

impl Turns {
    pub fn new(endings: mpsc::Receiver<Answer>) -> Self {
        Self { room: Semaphore::new(MAX_OPEN_PROMPTS), endings: endings.into(), cancels: 0.into() }
    }

    pub async fn all_answered(&self) {
        drop(self.endings.lock().await);
    }
}

impl Session {
    pub fn cancel(&self) {
        self.turns.cancels.fetch_add(1, Relaxed);
        _ = self.thread.send(Request::Interrupt);
    }
}

enum Wish {
    Turn(Job),
    Diff,
}

impl Server {
    pub(super) async fn prompt(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            session_id: String,
            prompt: Vec<Block>,
        }
        let Params { session_id, prompt } = parameters(params)?;
        let (session, wish) = (self.sessions.get(&session_id)?, wish(prompt)?);
        let Turns { room, endings, cancels } = &session.turns;
        let _place = room.try_acquire().map_err(|_| refused(Rejected::Busy))?;
        let cancels_before = cancels.load(Relaxed);
        let is_cancelled = || cancels.load(Relaxed) != cancels_before;

        let mut endings = endings.lock().await;
        drop(session.modes.lock().await);
        let answer = match wish {
            _ if is_cancelled() => stopped("cancelled"),
            Wish::Diff => self.show_diff(&session_id, &session).await,
            Wish::Turn(job) => {
                session.thread.send(Request::Start(job)).map_err(refused)?;
                endings.recv().await.ok_or_else(|| refused(Rejected::Ended))?
            }
        };
        // The protocol wants `cancelled` after a cancel, however the turn then ended.
        if is_cancelled() { stopped("cancelled") } else { answer }
    }

    async fn show_diff(&self, id: &str, session: &Session) -> Answer {
        let text = match session.thread.diff().await {
            Err(error) => return Err(Error::new(INTERNAL_ERROR, error.to_string())),
            Ok(None) => "No turn has changed anything here.".to_owned(),
            Ok(Some(diff)) => {
                let lines = diff.unified().into_iter().map(|(_, line)| line + "\n");
                let uncovered = diff.uncovered.items.iter();
                let remarks =
                    uncovered.map(|it| format!("# Not covered: {}: {}\n", it.path, it.why));
                markdown::fenced("diff", &String::from_iter(lines.chain(remarks)))
            }
        };
        self.update(id, "agent_message_chunk", json!({ "content": content::text(&text) })).await;
        stopped("end_turn")
    }
}

pub(super) fn ending(outcome: Outcome, hit_output_limit: bool) -> Answer {
    match outcome {
        Outcome::Completed { .. } => stopped("end_turn"),
        Outcome::Interrupted => stopped("cancelled"),
        Outcome::Failed(_) if hit_output_limit => stopped("max_tokens"),
        Outcome::Failed(why) => Err(Error::new(INTERNAL_ERROR, why)),
    }
}

fn stopped(reason: &str) -> Answer {
    Ok(json!({ "stopReason": reason }))
}

pub(super) fn commands() -> Value {
    let commands = COMMANDS.map(|(name, description)| {
        let input = (name == "review").then(|| json!({ "hint": Review::SYNTAX }));
        json!({ "name": name, "description": description, "input": input })
    });
    json!({ "availableCommands": commands })
}

/// Any other word after a slash, such as a path, begins a prompt.
fn wish(blocks: Vec<Block>) -> Result<Wish, Error> {
    // An editor may attach the open file to every prompt, so only the first block counts.
    let first = if let Some(Block::Text { text }) = blocks.first() { text.as_str() } else { "" };
    let (word, rest) = first.split_once(char::is_whitespace).unwrap_or((first, ""));
    let is_named =
        |name: &&str| word.strip_prefix('/').is_some_and(|it| it.eq_ignore_ascii_case(name));
    let (name, length) = (COMMANDS.map(|(name, _)| name).into_iter().find(is_named), word.len());
    Ok(Wish::Turn(match name {
        None => Job::Prompt { input: content::join(blocks)?, output_schema: None },
        Some("review") => {
            let Input { text, images } = content::join(blocks)?;
            Job::Review(Review { images, ..Review::from_words(&text[length..]).map_err(refused)? })
        }
        Some(name) if !rest.trim().is_empty() => {
            let why = format!("/{name} takes no words. To send it as text, leave out the slash");
            return Err(refused(why));
        }
        Some("undo") => Job::Undo,
        Some("redo") => Job::Redo,
        Some("compact") => Job::Compact,
        Some(_) => return Ok(Wish::Diff),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_review_keeps_its_words_and_its_images() {
        let text = Block::Text { text: "/review like this?".into() };
        let image = Block::Image { data: "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=".into() };
        let Ok(Wish::Turn(Job::Review(review))) = wish(vec![text, image]) else {
            panic!("no review")
        };
        assert_eq!((review.focus.as_deref(), review.images.len()), (Some("like this?"), 1));
    }
}
