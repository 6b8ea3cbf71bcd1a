//! Version 1 of the Agent Client Protocol on stdio, for editors. A session is a thread.
//!
//! Each request runs as a task of its own, and so does each session's `relay::Relay`. The client's
//! terminal and file calls are never used, since they would lead round the sandbox.

mod content;
mod markdown;
mod modes;
mod permissions;
mod prompt;
mod relay;
mod sessions;
mod stream;
mod tool_calls;
mod transcript;

use std::io;
use std::sync::{Arc, OnceLock};

use pinfold_agent::{Choices, Launch};
use pinfold_rpc::{Error, Outgoing, parameters};
use serde::Deserialize;
use serde_json::{Value, json};

use self::permissions::Questions;
use self::sessions::Session;
use crate::connection::{self, Answer, Protocol, refused};
use crate::threads::{Table, blocking};

const VERSION: u16 = 1;
const AUTHENTICATION_REQUIRED: i64 = -32000;
const STORED_KEY: &str = "stored-key";

struct Server {
    /// The flags that the server was started with.
    launch: Launch,
    outgoing: Outgoing,
    /// Set by `initialize`.
    shows_notices: OnceLock<bool>,
    sessions: Table<Session>,
    questions: Questions,
}

/// Returns when the client has gone, and every thread has ended.
pub async fn serve(launch: Launch) -> io::Result<()> {
    let ((shows_notices, questions), sessions) = (Default::default(), Table::new());
    connection::serve(|outgoing| Server { launch, outgoing, shows_notices, sessions, questions })
        .await
}

impl Protocol for Server {
    async fn answer(self: Arc<Self>, id: Value, method: String, params: Value) {
        let answer = match method.as_str() {
            "initialize" => self.initialize(params),
            _ if self.shows_notices.get().is_none() => Err(refused("send `initialize` first")),
            "authenticate" => self.authenticate(params).await,
            "session/new" | "session/load" | "session/resume" => {
                return self.open_session(id, &method, params).await;
            }
            "session/list" => self.list_sessions(params).await,
            "session/close" => self.close_session(params).await,
            "session/set_mode" => self.set_mode(params).await,
            "session/prompt" => self.prompt(params).await,
            _ => Err(Error::no_method(&method)),
        };
        self.outgoing.answer(id, answer).await;
    }

    fn take_response(&self, id: &Value, result: Option<Value>) {
        self.take_decision(id, &result.unwrap_or_default());
    }

    fn take_notification(&self, method: &str, params: Value) {
        if let ("session/cancel", Some(id)) = (method, params["sessionId"].as_str())
            && let Ok(session) = self.sessions.get(id)
        {
            session.cancel();
        }
    }

    fn hang_up(&self) {
        self.sessions.all().iter().for_each(|session| session.cancel());
    }

    async fn close(&self) {
        self.sessions.close_all().await;
    }
}

impl Server {
    /// Whichever version is asked for, the answer names ours, and the client takes it or leaves.
    fn initialize(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        struct Params {
            #[serde(rename = "protocolVersion")]
            _version: u16,
            #[serde(rename = "clientCapabilities", default)]
            client: Value,
        }
        let Params { client, .. } = parameters(params)?;
        // A client that asked for another version may ask again.
        self.shows_notices.get_or_init(|| client["session"]["notices"].is_object());
        let login = (client["auth"]["terminal"] == true).then(|| {
            json!({
                "type": "terminal", "id": "login", "args": ["--login"], "name": "Enter an API key",
                "description": "For OpenAI, Anthropic, OpenRouter, Gemini or your own provider",
            })
        });
        let stored = json!({
            "id": STORED_KEY, "name": "Use a stored API key",
            "description": "Run `pinfold login` in a terminal first",
        });
        Ok(json!({
            "protocolVersion": VERSION,
            "agentInfo": pinfold_rpc::identity(),
            "authMethods": Value::from_iter(login.into_iter().chain([stored])),
            "agentCapabilities": {
                "loadSession": true,
                "promptCapabilities": { "image": true, "embeddedContext": true },
                "mcpCapabilities": { "http": true },
                "sessionCapabilities": {
                    "list": {}, "resume": {}, "close": {}, "additionalDirectories": {},
                },
            },
        }))
    }

    /// No key passes through the editor, so this only looks again.
    async fn authenticate(&self, params: Value) -> Answer {
        if params["methodId"] != STORED_KEY {
            return Err(refused(format_args!("the only `methodId` is {STORED_KEY}")));
        }
        choices(self.launch.clone()).await.map(|_| json!({}))
    }

    async fn update(&self, session: &str, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let mut params = json!({ "sessionId": session });
        params["update"] = update;
        self.outgoing.notify("session/update", params).await;
    }
}

/// Reads the config. With no provider set up, the error has the editor offer its ways to log in.
async fn choices(launch: Launch) -> Result<Choices, Error> {
    blocking(move || Ok(launch.choices())).await?.map_err(|error| match error.is_no_provider() {
        true => Error::new(AUTHENTICATION_REQUIRED, error.to_string()),
        false => refused(error),
    })
}
