//! What the page can ask for. `page/src/protocol.ts` declares the same shapes.

use std::sync::Arc;

use pinfold_agent::{
    ApprovalId, Input, Job, Origin, Rejected, Request, Review, SessionId, StartError,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::choices::Change;
use super::threads::Loaded;
use super::watch::Seen;
use super::{Answer, Refusal, Server, diffs, lock, shapes};
use crate::image;

const MOST_FILES: usize = 12;

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub(super) enum Call {
    Watch(Seen),
    /// Loads a stored thread or a copy of it, or with no id a new one.
    Open {
        id: Option<String>,
        #[serde(default)]
        fork: bool,
    },
    Thread {
        id: String,
        action: Action,
    },
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub(super) enum Action {
    /// Starts a turn, or steers the one that runs. The images are Base64.
    Say {
        text: String,
        images: Vec<String>,
    },
    Run {
        line: String,
    },
    Compact,
    /// With what followed `/review`.
    Review {
        #[serde(default)]
        words: String,
    },
    Undo,
    Redo,
    Interrupt,
    /// Questions are numbered afresh each time that a thread is loaded.
    Answer {
        load: u64,
        question: u64,
        decision: String,
    },
    Diff,
    KeepDraft {
        text: String,
    },
    Commands,
    Stop {
        session: SessionId,
    },
    Close,
    Offers,
    Models,
    Change {
        change: Change,
    },
    Files {
        query: String,
    },
}

impl Server {
    pub(super) async fn answer(self: Arc<Self>, call: Call) -> Answer {
        match call {
            Call::Watch(seen) => self.watch(seen).await,
            // As tasks, so that a page which goes away leaves nothing half done.
            Call::Open { id, fork } => tokio::spawn(self.open(id, fork)).await?,
            Call::Thread { id, action } => tokio::spawn(self.act(id, action)).await?,
        }
    }

    async fn open(self: Arc<Self>, id: Option<String>, fork: bool) -> Answer {
        let origin = id.map_or(Origin::New, if fork { Origin::Fork } else { Origin::Resume });
        match self.load(origin).await {
            Ok(loaded) => {
                Ok(json!({ "id": loaded.id, "draft": self.threads.draft(&loaded).await? }))
            }
            Err(why) => match why.downcast_ref() {
                Some(StartError::Config(error)) if error.is_no_provider() => {
                    Ok(json!({ "setUp": error.to_string() }))
                }
                _ => Err(why),
            },
        }
    }

    async fn act(self: Arc<Self>, id: String, action: Action) -> Answer {
        let loaded = self.threads.get(&id).ok_or("the thread is closed; open it again")?;
        let thread = &loaded.thread;
        match action {
            Action::Say { text, images } => self.say(&loaded, input(text, &images)?).await?,
            Action::Run { line } => self.start(&loaded, Job::Command(line)).await?,
            Action::Compact => self.start(&loaded, Job::Compact).await?,
            Action::Review { words } => {
                self.start(&loaded, Job::Review(Review::from_words(&words)?)).await?
            }
            Action::Undo => self.start(&loaded, Job::Undo).await?,
            Action::Redo => self.start(&loaded, Job::Redo).await?,
            Action::Interrupt => _ = thread.send(Request::Interrupt)?,
            Action::Answer { load, question, decision } => {
                let decision = shapes::decision_named(&decision).filter(|_| load == loaded.load);
                let decision = decision.ok_or(Rejected::NotAsked)?;
                thread.send(Request::Answer { approval: ApprovalId(question), decision })?;
            }
            Action::Diff => return Ok(thread.diff().await?.as_ref().map(diffs::of_turn).into()),
            Action::KeepDraft { text } => self.threads.keep_draft(&loaded, text).await?,
            Action::Commands => {
                return Ok(thread
                    .background_commands()
                    .await?
                    .iter()
                    .map(shapes::command)
                    .collect());
            }
            Action::Stop { session } => thread.stop_command(session).await?,
            Action::Offers => return Ok(self.threads.menu.offers()),
            Action::Models => return self.threads.menu.models(&loaded).await,
            Action::Change { change } => self.threads.menu.change(&loaded, change).await?,
            Action::Files { query } => {
                return Ok(thread.find_files(&query, MOST_FILES).await?.into());
            }
            Action::Close => self.threads.close(loaded).await,
        }
        Ok(Value::Null)
    }

    async fn say(&self, loaded: &Loaded, mut input: Input) -> Result<(), Refusal> {
        let waiting = std::mem::take(&mut *lock(&self.images));
        input.images.splice(..0, waiting.clone());
        self.send(loaded, input).await.inspect_err(|_| lock(&self.images).extend(waiting))
    }

    async fn send(&self, loaded: &Loaded, input: Input) -> Result<(), Refusal> {
        match loaded.thread.send(Request::Steer(input.clone())) {
            Ok(_) => lock(&loaded.transcript).note_steering(input.text),
            Err(Rejected::NothingToSteer) => {
                self.start(loaded, Job::Prompt { input, output_schema: None }).await?;
            }
            Err(why) => return Err(why.into()),
        }
        self.threads.announce(false);
        Ok(())
    }

    async fn start(&self, loaded: &Loaded, job: Job) -> Result<(), Refusal> {
        let takes_draft = !matches!(job, Job::Undo | Job::Redo);
        loaded.thread.send(Request::Start(job))?;
        self.threads.note_use(loaded, takes_draft).await;
        Ok(())
    }
}

fn input(text: String, images: &[String]) -> Result<Input, Refusal> {
    let images = images.iter().map(|it| image::from_base64(it));
    Ok(Input { text, images: images.collect::<Result<_, _>>()? })
}
