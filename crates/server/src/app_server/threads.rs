//! `thread/*`: loading, listing and reading threads.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pinfold_agent::threads::Summary;
use pinfold_agent::{Choices, Launch, Origin, Setup, StartError, Thread};
use pinfold_rpc::{Error, parameters};
use serde::Deserialize;
use serde_json::{Value, json};

use super::events::{self, Relay};
use super::overrides::{self, Overrides, Wishes};
use super::{Answer, Server, items, refused};
use crate::threads::{MAX_TURNS, blocking, close, skipped, store};

const DEFAULT_PAGE: usize = 25;
const MAX_PAGE: usize = 1000;

pub(super) struct Loaded {
    pub thread: Thread,
    /// Locked while it changes, so that two changes do not cross.
    pub settings: tokio::sync::Mutex<(Wishes, Choices)>,
    pub status: Arc<Mutex<events::Status>>,
    /// Stands in until the first turn has made the thread's file.
    fresh: Summary,
    ephemeral: bool,
}

impl From<Loaded> for Thread {
    fn from(loaded: Loaded) -> Self {
        loaded.thread
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Named {
    pub thread_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opening {
    thread_id: Option<String>,
    ephemeral: Option<bool>,
    exclude_turns: Option<bool>,
    last_turn_id: Option<String>,
    before_turn_id: Option<String>,
    base_instructions: Option<String>,
    developer_instructions: Option<String>,
    #[serde(flatten)]
    overrides: Overrides,
}

impl Server {
    /// Answers before the thread's first notification goes out.
    pub(super) async fn open_thread(self: Arc<Self>, id: Value, method: &str, params: Value) {
        let (answer, relay) = match self.load(method, params).await {
            Ok(loaded) => loaded,
            Err(error) => return self.outgoing.answer(id, Err(error)).await,
        };
        let mut thread = answer["thread"].as_object().cloned().unwrap_or_default();
        self.outgoing.answer(id, Ok(answer)).await;
        if let Some(relay) = relay {
            thread.insert("turns".to_owned(), json!([]));
            self.notify("thread/started", json!({ "thread": thread })).await;
            tokio::spawn(relay.run(self));
        }
    }

    async fn load(&self, method: &str, params: Value) -> Result<(Value, Option<Relay>), Error> {
        let mut opening: Opening = parameters(params)?;
        let origin = match (method, opening.thread_id.take()) {
            ("thread/start", _) => Origin::New,
            (_, None) => return Err(refused("name the thread in `threadId`")),
            ("thread/resume", Some(id)) => Origin::Resume(id),
            (_, Some(_)) if opening.last_turn_id.is_some() || opening.before_turn_id.is_some() => {
                let why = "pinfold forks whole threads; leave out `lastTurnId` and `beforeTurnId`";
                return Err(refused(why));
            }
            (_, Some(id)) => Origin::Fork(id),
        };
        let with_turns = origin != Origin::New && opening.exclude_turns != Some(true);
        if let Origin::Resume(id) = &origin
            && let Ok(loaded) = self.loaded.get(id)
        {
            loaded.adjust(opening.overrides).await?;
            return Ok((self.opened(&loaded, with_turns).await?, None));
        }
        self.loaded.check_room()?;

        let wishes = Wishes::new(self.launch.clone());
        let (wishes, setup) = blocking(move || prepare(wishes, origin, opening)).await?;
        let (choices, ephemeral) = (setup.choices.clone(), setup.ephemeral);
        let (thread, events) = Thread::start(setup).await.map_err(refused)?;
        let info = thread.info();
        let (status, warnings) = (events::Status::new(wishes.has_user), &choices.settings.warnings);
        let status = Arc::new(Mutex::new(status));
        let relay = Relay::new(&info, events, Arc::clone(&status), warnings.clone());
        let fresh = Summary::of_new(&info, &choices.provider);
        let settings = (wishes, choices).into();
        let loaded = Arc::new(Loaded { thread, settings, status, fresh, ephemeral });
        let answer = self.opened(&loaded, with_turns).await?;
        self.loaded.insert(info.id, loaded);
        Ok((answer, Some(relay)))
    }

    async fn opened(&self, loaded: &Loaded, with_turns: bool) -> Answer {
        let info = loaded.thread.info();
        let thread = describe(&info.id, Some(loaded), with_turns && !loaded.ephemeral).await?;
        let (wishes, choices) = &*loaded.settings.lock().await;
        Ok(json!({
            "thread": thread,
            "cwd": info.place.workspace.to_string(),
            "model": info.model,
            "modelProvider": choices.provider.id,
            "reasoningEffort": info.reasoning_effort,
            "approvalPolicy": info.approval_policy.name(),
            "approvalsReviewer": if wishes.has_user { "user" } else { "auto_review" },
            "sandbox": overrides::sandbox_policy(&loaded.thread.profile(), &info.place),
        }))
    }

    pub(super) async fn read_thread(&self, params: Value) -> Answer {
        let with_turns = params["includeTurns"] == true;
        let Named { thread_id } = parameters(params)?;
        let loaded = self.loaded.get(&thread_id).ok();
        if with_turns && loaded.as_ref().is_some_and(|loaded| loaded.ephemeral) {
            return Err(refused("an ephemeral thread keeps no turns; leave out `includeTurns`"));
        }
        Ok(json!({ "thread": describe(&thread_id, loaded.as_deref(), with_turns).await? }))
    }

    pub(super) async fn list_threads(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            cursor: Option<String>,
            limit: Option<usize>,
            cwd: Option<Folders>,
            archived: Option<bool>,
            search_term: Option<String>,
        }
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Folders {
            One(PathBuf),
            Many(Vec<PathBuf>),
        }
        let Params { cursor, limit, cwd, archived, search_term } = parameters(params)?;
        let skipped = skipped(cursor)?;
        let limit = limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE);
        let folders = cwd.map(|folders| match folders {
            Folders::One(folder) => vec![folder],
            Folders::Many(folders) => folders,
        });
        // Nothing is ever archived.
        let folders = if archived == Some(true) { Some(Vec::new()) } else { folders };
        let launch = self.launch.clone();
        let (page, left) = blocking(move || {
            let places =
                folders.map(|all| Vec::from_iter(all.iter().map(|it| launch.place_of(it))));
            let threads = store()?.list(places.as_deref())?;
            let (total, mut threads) = (threads.len(), threads.skip(skipped));
            let term = search_term.unwrap_or_default().to_lowercase();
            let found = threads.by_ref().filter(|it| it.preview.to_lowercase().contains(&term));
            let page = Vec::from_iter(found.take(limit));
            Ok((page, (threads.len() > 0).then(|| total - threads.len())))
        })
        .await?;
        let data =
            page.iter().map(|it| shape(it, self.loaded.get(&it.id).ok().as_deref(), Vec::new()));
        Ok(json!({ "data": data.collect::<Value>(), "nextCursor": left.map(|it| it.to_string()) }))
    }

    /// There is only one client, so a thread that it leaves is closed.
    pub(super) async fn unload_thread(&self, params: Value) -> Answer {
        let Named { thread_id } = parameters(params)?;
        let Some(loaded) = self.loaded.remove(&thread_id) else {
            return Ok(json!({ "status": "notLoaded" }));
        };
        close(loaded).await;
        Ok(json!({ "status": "unsubscribed" }))
    }
}

/// A stored thread goes on in its own folder, unless the client names another.
fn prepare(
    mut wishes: Wishes,
    origin: Origin,
    mut opening: Opening,
) -> Result<(Wishes, Setup), StartError> {
    if let (Origin::Resume(id) | Origin::Fork(id), None) = (&origin, &opening.overrides.cwd) {
        opening.overrides.cwd = store()?.summary(id)?.folder.map(|it| it.to_string().into());
    }
    opening.overrides.apply(&mut wishes)?;
    let instructions = opening.base_instructions.into_iter().chain(opening.developer_instructions);
    let (instructions, ephemeral) = (instructions.collect(), opening.ephemeral == Some(true));
    let setup = Setup { origin, ephemeral, instructions, ..Launch::setup(&wishes.launch)? };
    Ok((wishes, setup))
}

async fn describe(id: &str, loaded: Option<&Loaded>, with_turns: bool) -> Answer {
    let (id, count) = (id.to_owned(), if with_turns { MAX_TURNS } else { 0 });
    let stored = blocking(move || Ok(store()?.read(&id, count)?)).await;
    let (summary, turns) =
        stored.or_else(|error| Ok((loaded.ok_or(error)?.fresh.clone(), Vec::new())))?;
    let running = loaded.and_then(|loaded| loaded.status().turn);
    let shaped =
        turns.iter().map(|turn| items::stored_turn(turn, summary.folder.as_ref(), running));
    Ok(shape(&summary, loaded, shaped.collect()))
}

fn shape(summary: &Summary, loaded: Option<&Loaded>, turns: Vec<Value>) -> Value {
    let status = loaded.map_or(json!({ "type": "notLoaded" }), |loaded| loaded.status().shape());
    json!({
        "id": summary.id, "sessionId": summary.id, "forkedFromId": summary.forked_from,
        "createdAt": summary.created, "updatedAt": summary.updated,
        "cwd": summary.folder.as_ref().map(ToString::to_string).unwrap_or_default(),
        "model": summary.model, "modelProvider": summary.provider, "preview": summary.preview,
        "ephemeral": loaded.is_some_and(|loaded| loaded.ephemeral),
        "cliVersion": env!("CARGO_PKG_VERSION"), "source": "unknown", "projectId": null,
        "status": status, "turns": turns,
    })
}
