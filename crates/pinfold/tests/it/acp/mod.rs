//! `pinfold acp`, against a scripted model.

mod hardship;
mod permissions;
mod sessions;
mod turns;

use std::fs::{self, File};

use pinfold_testkit::clients::Clients;
use pinfold_testkit::model::{KEY_VARIABLE, Model, Step};
use pinfold_testkit::rpc::Client;
use pinfold_testkit::{Finish, World};
use serde_json::{Value, json};

use crate::app_server::awaited;

const PERMISSION: &str = "session/request_permission";

struct Scene {
    client: Client,
    world: World,
    model: Model,
    /// The session that the other methods speak to.
    session: Value,
}

impl Scene {
    fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::of_client(json!({ "session": { "notices": {} } }), steps)
    }

    fn of_client(capabilities: Value, steps: impl IntoIterator<Item = Step>) -> Self {
        let (mut world, model) = (World::new(crate::PINFOLD), Model::start(steps));
        world.env.insert(KEY_VARIABLE.to_owned(), "scripted".to_owned());
        let mut command = world.pinfold();
        command.args(["acp", "-c", "model_context_window=100000"]).args(model.flags());
        let mut client = Client::start(&mut command);
        let hello = json!({ "protocolVersion": 1, "clientCapabilities": capabilities });
        client.call("initialize", hello);
        let mut scene = Self { client, world, model, session: Value::Null };
        scene.open(json!([]));
        scene
    }

    #[track_caller]
    fn open(&mut self, servers: Value) -> Value {
        let params = json!({ "cwd": self.world.workspace, "mcpServers": servers });
        let answer = self.client.call("session/new", params);
        self.session = answer["sessionId"].clone();
        answer
    }

    fn begin(&mut self, text: &str) {
        let prompt = json!([{ "type": "text", "text": text }]);
        self.client.ask("session/prompt", json!({ "sessionId": self.session, "prompt": prompt }));
    }

    /// The stop reason of the next prompt to end, or else its error's message.
    #[track_caller]
    fn ending(&mut self) -> String {
        let answer = self.client.until(|it| it["to"] == "session/prompt");
        let said = answer["result"]["stopReason"].as_str().or(answer["error"]["message"].as_str());
        said.unwrap().to_owned()
    }

    /// Runs a turn that must end well, and returns the text of its messages.
    #[track_caller]
    fn say(&mut self, text: &str) -> String {
        let before = self.text("agent_message_chunk").len();
        self.begin(text);
        assert_eq!(self.ending(), "end_turn");
        self.text("agent_message_chunk").split_off(before)
    }

    fn cancel(&mut self) {
        let params = json!({ "sessionId": self.session });
        self.client.send(json!({ "method": "session/cancel", "params": params }));
    }

    fn updates(&self, kind: &str) -> Vec<&Value> {
        let all = self.client.heard.iter().map(|it| &it["params"]);
        let ours = all.filter(|it| it["sessionId"] == self.session).map(|it| &it["update"]);
        ours.filter(|it| it["sessionUpdate"] == kind).collect()
    }

    fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().map(|it| it["content"]["text"].as_str().unwrap()).collect()
    }

    /// The tool calls as an editor would now show them.
    fn calls(&self) -> Vec<Value> {
        let mut calls = Vec::from_iter(self.updates("tool_call").into_iter().cloned());
        for update in self.updates("tool_call_update") {
            let call = calls.iter_mut().find(|it| it["toolCallId"] == update["toolCallId"]);
            call.unwrap().as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
        }
        calls
    }

    /// Every message so far fits the schema in the official SDK.
    #[track_caller]
    fn assert_valid(&self) {
        let Some(clients) = Clients::find() else { return };
        let messages = self.world.home.join("heard");
        fs::write(&messages, json!(self.client.heard).to_string()).unwrap();
        let mut validate = clients.python(&self.world, include_str!("fit_schema.py"));
        validate.arg(clients.node_modules().join("@agentclientprotocol/sdk/schema/v1/schema.json"));
        validate.stdin(File::open(messages).unwrap()).finish().succeeded();
    }
}

fn each(values: &[Value], key: &str) -> Value {
    values.iter().map(|it| it[key].clone()).collect()
}

#[test]
fn the_official_sdk_answers_a_question_cancels_and_reloads() {
    let Some(clients) = Clients::find() else { return };
    let (note, wait) = ("touch ../notes/new", "echo ready; sleep 611");
    let scene = Scene::new([awaited(note), Step::say("noted"), awaited(wait)]);
    let mut editor = clients.node(&scene.world, include_str!("editor.mjs"));
    editor.arg(&scene.world.program).arg("acp").args(scene.model.flags());
    let run = editor.finish().succeeded();
    let wanted = format!(
        "
execute: {note} (in_progress)
asked: allow_once
agent: noted
stop: end_turn
execute: {wait} (in_progress)
stop: cancelled
exit: 0
listed: take a note
user: take a note
execute: {note} (completed)
agent: noted
user: wait
execute: {wait} (failed)
agent: done
stop: end_turn
exit: 0"
    );
    assert_eq!((run.out, run.err), (wanted, String::new()));
    assert!(scene.world.outside.join("new").exists() && scene.world.processes("611").is_empty());
    assert!(scene.model.requests().pop().unwrap().body.contains("noted"));
}
