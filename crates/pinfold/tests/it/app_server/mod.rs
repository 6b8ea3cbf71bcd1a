//! `pinfold app-server`, against a scripted model.

mod approvals;
mod clients;
mod hardship;
mod threads;

use std::fs::{self, File};

use pinfold_testkit::clients::Clients;
use pinfold_testkit::model::{KEY_VARIABLE, Model, Step};
use pinfold_testkit::rpc::Client;
use pinfold_testkit::{Finish, World};
use serde_json::{Value, json};

struct Scene {
    client: Client,
    world: World,
    model: Model,
}

impl Scene {
    fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let (mut world, model) = (World::new(crate::PINFOLD), Model::start(steps));
        world.env.insert(KEY_VARIABLE.to_owned(), "scripted".to_owned());
        Self { client: connect(&world, &model), world, model }
    }

    #[track_caller]
    fn thread(&mut self, params: Value) -> Value {
        self.client.call("thread/start", params)["thread"]["id"].take()
    }

    /// Starts a turn, and returns its id.
    #[track_caller]
    fn say(&mut self, thread: &Value, text: &str) -> Value {
        self.client.call("turn/start", prompt(thread, text))["turn"]["id"].take()
    }

    /// The status that the next turn to end has.
    #[track_caller]
    fn ending(&mut self) -> Value {
        self.client.next("turn/completed")["params"]["turn"]["status"].take()
    }

    /// Every message so far fits the schema that Codex CLI prints.
    #[track_caller]
    fn assert_valid(&self) {
        let Some(clients) = Clients::find() else { return };
        let (schemas, messages) = (self.world.home.join("schemas"), self.world.home.join("heard"));
        let mut codex = self.world.command(clients.node_programs().join("node"));
        codex.arg(clients.node_modules().join("@openai/codex/bin/codex.js"));
        codex
            .args(["app-server", "generate-json-schema", "--out"])
            .arg(&schemas)
            .finish()
            .succeeded();
        fs::write(&messages, json!(self.client.heard).to_string()).unwrap();
        let mut validate = clients.python(&self.world, include_str!("validate.py"));
        validate.arg(schemas).stdin(File::open(messages).unwrap()).finish().succeeded();
    }
}

fn connect(world: &World, model: &Model) -> Client {
    let mut client = Client::start(world.pinfold().arg("app-server").args(model.flags()));
    client.call("initialize", json!({ "clientInfo": { "name": "test", "version": "1" } }));
    client.send(json!({ "method": "initialized" }));
    client
}

fn prompt(thread: &Value, text: &str) -> Value {
    json!({ "threadId": thread, "input": [{ "type": "text", "text": text }] })
}

pub(crate) fn awaited(cmd: &str) -> Step {
    Step::call("exec_command", json!({ "cmd": cmd, "yield_time_ms": 600_000 }))
}
