//! Opening, listing and closing sessions.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pinfold_agent::threads::{self, Summary};
use pinfold_agent::{Launch, Origin, Setup, Thread};
use pinfold_config::{McpEndpoint, McpProgram, McpServer, McpTransport, Secret};
use pinfold_rpc::{Error, parameters};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use super::modes::Modes;
use super::prompt::{self, Turns};
use super::relay::{Relay, Source};
use super::{Answer, Server, choices, refused};
use crate::threads::{MAX_TURNS, blocking, close, skipped, store};

const PAGE: usize = 100;
/// The end of the year 9999, past which RFC 3339 has no form.
const LAST_SECOND: u64 = 253_402_300_799;

pub(super) struct Session {
    pub thread: Thread,
    pub turns: Turns,
    /// Locked while the mode changes, so that no prompt overtakes the change.
    pub modes: Mutex<Modes>,
}

impl From<Session> for Thread {
    fn from(session: Session) -> Self {
        session.thread
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opening {
    session_id: Option<String>,
    cwd: PathBuf,
    #[serde(default)]
    additional_directories: Vec<String>,
    #[serde(default)]
    mcp_servers: Vec<ClientsServer>,
}

#[derive(Deserialize)]
struct ClientsServer {
    name: String,
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    url: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: Vec<Pair>,
    #[serde(default)]
    headers: Vec<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    name: String,
    value: String,
}

impl Server {
    /// The history goes out before the answer, and everything else after it.
    pub(super) async fn open_session(self: Arc<Self>, id: Value, method: &str, params: Value) {
        let (session, source) = match self.load(method, params).await {
            Ok(loaded) => loaded,
            Err(error) => return self.outgoing.answer(id, Err(error)).await,
        };
        let (info, modes) = (session.thread.info(), session.modes.lock().await.shape());
        drop(session);
        let mut relay = Relay::new(Arc::clone(&self), &info);
        let mut answer = json!({ "modes": modes });
        match method {
            "session/new" => answer["sessionId"] = info.id.as_str().into(),
            "session/load" => relay.replay(history(info.id.clone()).await).await,
            _ => {}
        }
        self.outgoing.answer(id, Ok(answer)).await;
        self.update(&info.id, "available_commands_update", prompt::commands()).await;
        if let Some(source) = source {
            tokio::spawn(relay.run(source));
        }
    }

    /// A session that is open already stays as it is, and has its relay.
    async fn load(
        &self,
        method: &str,
        params: Value,
    ) -> Result<(Arc<Session>, Option<Source>), Error> {
        let Opening { session_id, cwd, additional_directories, mcp_servers } = parameters(params)?;
        let origin = match session_id {
            _ if method == "session/new" => Origin::New,
            None => return Err(refused("name the session in `sessionId`")),
            Some(id) => match self.sessions.get(&id) {
                Ok(session) => return Ok((session, None)),
                Err(_) => Origin::Resume(id),
            },
        };
        self.sessions.check_room()?;
        let mut launch = self.in_folder(cwd)?;
        launch.flags.add_dir.extend(additional_directories);
        let choices = choices(launch.clone()).await?;
        let mut notices = choices.settings.warnings.clone();
        let servers = mcp_servers.into_iter().map(ClientsServer::into_ours);
        let mcp_servers =
            servers.filter_map(|it| it.map_err(|why| notices.push(why)).ok()).collect();
        let asked = launch.clone();
        let setup = blocking(move || asked.setup_with(choices)).await?;
        let started = Thread::start(Setup { origin, mcp_servers, ..setup }).await;
        let (thread, events) = started.map_err(refused)?;
        let modes = Modes::new(launch, thread.first_settings()).into();
        let (ended, endings) = mpsc::channel(1);
        let session = Arc::new(Session { thread, turns: Turns::new(endings), modes });
        self.sessions.insert(session.thread.info().id, Arc::clone(&session));
        Ok((session, Some(Source { events, ended, notices })))
    }

    /// With `--executor`, `-C` says where the editor's project is on the far machine.
    fn in_folder(&self, cwd: PathBuf) -> Result<Launch, Error> {
        let mut launch = self.launch.clone();
        match launch.executor {
            Some(_) => _ = launch.flags.cd.get_or_insert(cwd),
            None if cwd.is_absolute() => launch.flags.cd = Some(cwd),
            None => return Err(refused(format_args!("`cwd` must be absolute, not {cwd:?}"))),
        }
        Ok(launch)
    }

    pub(super) async fn list_sessions(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        struct Params {
            cwd: Option<PathBuf>,
            cursor: Option<String>,
        }
        let Params { cwd, cursor } = parameters(params)?;
        let (skipped, launch) = (skipped(cursor)?, cwd.map(|it| self.in_folder(it)).transpose()?);
        blocking(move || {
            let place = launch.and_then(|it| Some([it.place_of(it.flags.cd.as_ref()?)]));
            let mut threads = store()?.list(place.as_ref().map(|it| &it[..]))?.skip(skipped);
            let page = Value::from_iter(threads.by_ref().take(PAGE).filter_map(listed));
            let next = (threads.len() > 0).then(|| (skipped + PAGE).to_string());
            Ok(json!({ "sessions": page, "nextCursor": next }))
        })
        .await
    }

    pub(super) async fn close_session(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            session_id: String,
        }
        let Params { session_id } = parameters(params)?;
        if let Some(session) = self.sessions.remove(&session_id) {
            session.cancel();
            session.turns.all_answered().await;
            close(session).await;
        }
        Ok(json!({}))
    }
}

/// A thread has no file before its first turn.
async fn history(id: String) -> Result<Vec<threads::Turn>, Error> {
    blocking(move || match store()?.turns(&id, MAX_TURNS) {
        Err(threads::Error::NoSuchThread(_)) => Ok(Vec::new()),
        turns => Ok(turns?),
    })
    .await
}

fn listed(thread: Summary) -> Option<Value> {
    let updated = SystemTime::UNIX_EPOCH + Duration::from_secs(thread.updated.min(LAST_SECOND));
    Some(json!({
        "sessionId": thread.id, "cwd": thread.folder?.to_string(),
        "title": Some(thread.preview).filter(|title| !title.is_empty()),
        "updatedAt": humantime::format_rfc3339_seconds(updated).to_string(),
    }))
}

impl ClientsServer {
    /// The session opens without a server that pinfold cannot reach, so the error is a notice.
    fn into_ours(self) -> Result<(String, McpServer), String> {
        let Self { name, transport, command, url, args, env, headers } = self;
        let transport = match (transport.as_deref(), command, url) {
            (None | Some("stdio"), Some(command), _) => {
                let env = secrets(env);
                McpTransport::Stdio(McpProgram { command, args, env, ..McpProgram::default() })
            }
            (Some("http"), _, Some(url)) => McpTransport::Http(McpEndpoint {
                headers: secrets(headers),
                ..McpEndpoint::new(url)
            }),
            _ => {
                return Err(format!(
                    "The editor's MCP server {name:.100} is left out: it needs a command, or a URL \
                     that speaks streamable HTTP."
                ));
            }
        };
        Ok((name, transport.into()))
    }
}

fn secrets(pairs: Vec<Pair>) -> BTreeMap<String, Secret> {
    pairs.into_iter().map(|Pair { name, value }| (name, Secret::new(value))).collect()
}
