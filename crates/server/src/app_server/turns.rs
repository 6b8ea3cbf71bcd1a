//! `turn/*`: what a client asks of a loaded thread.

use std::path::PathBuf;
use std::sync::MutexGuard;

use pinfold_agent::{Input, Job, Rejected, Request};
use pinfold_rpc::{Error, parameters};
use serde::Deserialize;
use serde_json::{Value, json};

use super::events::Status;
use super::overrides::Overrides;
use super::threads::{Loaded, Named};
use super::{Answer, Server, items, refused};
use crate::image;
use crate::threads::blocking;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Piece {
    Text { text: String },
    Image { url: String },
    LocalImage { path: PathBuf },
    Skill { name: String, path: String },
    Mention { name: String, path: String },
}

impl Server {
    /// While a turn runs, the input steers it.
    pub(super) async fn start_turn(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            thread_id: String,
            input: Vec<Piece>,
            output_schema: Option<Value>,
            #[serde(flatten)]
            overrides: Overrides,
        }
        let Params { thread_id, input, output_schema, overrides } = parameters(params)?;
        let (loaded, input) = (self.loaded.get(&thread_id)?, join(input)?);
        loaded.adjust(overrides).await?;
        let job = Job::Prompt { input: input.clone(), output_schema };
        let turn = match loaded.thread.send(Request::Start(job)) {
            Err(Rejected::Busy) => {
                loaded.thread.send(Request::Steer(input)).or(Err(Rejected::Busy))
            }
            other => other,
        };
        Ok(json!({ "turn": items::turn(turn.map_err(refused)?, None, Vec::new()) }))
    }

    pub(super) fn steer(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            thread_id: String,
            expected_turn_id: String,
            input: Vec<Piece>,
        }
        let Params { thread_id, expected_turn_id, input } = parameters(params)?;
        self.send_to_turn(&thread_id, &expected_turn_id, Request::Steer(join(input)?))?;
        Ok(json!({ "turnId": expected_turn_id }))
    }

    pub(super) fn interrupt(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            thread_id: String,
            turn_id: String,
        }
        let Params { thread_id, turn_id } = parameters(params)?;
        self.send_to_turn(&thread_id, &turn_id, Request::Interrupt).map(|()| json!({}))
    }

    pub(super) fn compact(&self, params: Value) -> Answer {
        let Named { thread_id } = parameters(params)?;
        let sent = self.loaded.get(&thread_id)?.thread.send(Request::Start(Job::Compact));
        sent.map(|_| json!({})).map_err(refused)
    }

    /// A request that comes late must not reach the next turn.
    fn send_to_turn(&self, thread: &str, turn: &str, request: Request) -> Result<(), Error> {
        let thread = &self.loaded.get(thread)?.thread;
        if thread.turn().to_string() != turn {
            return Err(refused(format_args!("{turn:.64} is not the thread's current turn")));
        }
        thread.send(request).map(drop).map_err(refused)
    }
}

impl Loaded {
    pub fn status(&self) -> MutexGuard<'_, Status> {
        pinfold_process::lock(&self.status)
    }

    /// Returns once the overrides hold. If they cannot, nothing has changed.
    pub async fn adjust(&self, overrides: Overrides) -> Result<(), Error> {
        if overrides == Overrides::default() {
            return Ok(());
        }
        let mut current = self.settings.lock().await;
        let mut wishes = current.0.clone();
        overrides.apply(&mut wishes).map_err(refused)?;
        if wishes.launch.flags != current.0.launch.flags {
            let launch = wishes.launch.clone();
            let choices = blocking(move || Ok(launch.choices()?)).await?;
            self.thread.change(choices.clone()).await.map_err(refused)?;
            current.1 = choices;
        }
        self.status().has_user = wishes.has_user;
        current.0 = wishes;
        Ok(())
    }
}

fn join(pieces: Vec<Piece>) -> Result<Input, Error> {
    let (mut input, mut texts) = (Input::default(), Vec::new());
    for piece in pieces {
        match piece {
            Piece::Text { text } => texts.push(text),
            Piece::Skill { name, path } => texts.push(format!("Use the skill {name}: {path}")),
            Piece::Mention { name, path } => texts.push(format!("{name}: {path}")),
            // Opening a pipe could hold every thread up.
            Piece::LocalImage { path } if path.metadata().is_ok_and(|it| !it.is_file()) => {
                return Err(refused(format_args!("{} is not a regular file", path.display())));
            }
            Piece::LocalImage { path } => input.attach(&path).map_err(refused)?,
            Piece::Image { url } => {
                let data = url.strip_prefix("data:").and_then(|it| it.split_once(";base64,"));
                let (_, encoded) =
                    data.ok_or_else(|| refused("send an image as a Base64 `data:` URL"))?;
                input.images.push(image::from_base64(encoded)?);
            }
        }
    }
    Ok(Input { text: texts.join("\n"), ..input })
}
