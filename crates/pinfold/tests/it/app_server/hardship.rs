//! Clients that misbehave or go away.

use std::time::Duration;

use pinfold_testkit::eventually;
use pinfold_testkit::model::Step;
use pinfold_testkit::rpc::Client;
use serde_json::json;

use super::{Scene, awaited};

#[test]
fn bad_messages_get_protocol_errors_and_the_server_goes_on() {
    let mut scene = Scene::new([]);
    let huge = format!(r#"{{"id":1,"method":"{}"}}"#, "x".repeat(17 << 20));
    for (line, code) in [("hello", -32700), ("[]", -32600), (&huge, -32600)] {
        scene.client.send(line);
        assert_eq!(scene.client.until(|_| true)["error"]["code"], code);
    }
    for (method, params, code, wanted) in [
        ("fs/readFile", json!({}), -32601, "fs/readFile"),
        ("initialize", json!({}), -32600, "already"),
        ("turn/start", json!({ "threadId": "x", "input": 7 }), -32602, "input"),
        ("turn/start", json!({ "threadId": "x", "input": [] }), -32600, "not loaded"),
        ("thread/start", json!({ "cwd": "/nowhere" }), -32600, "/nowhere"),
        ("thread/start", json!({ "config": { "modle": "x" } }), -32600, "modle"),
        ("thread/resume", json!({ "threadId": "../x" }), -32600, "no thread"),
    ] {
        let error = scene.client.try_call(method, params)["error"].take();
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(wanted),
            "{error}"
        );
    }
    let thread = scene.thread(json!({}));
    scene.say(&thread, "go");
    assert_eq!(scene.ending(), "completed");

    let mut rude = Client::start(scene.world.pinfold().arg("app-server"));
    assert_eq!(rude.try_call("thread/list", json!({}))["error"]["code"], -32600);
}

#[test]
fn a_client_that_vanishes_leaves_no_process_and_its_question_is_denied() {
    let server = Step::call("exec_command", json!({ "cmd": "sleep 607", "yield_time_ms": 10 }));
    let mut scene = Scene::new([server, awaited("touch ../notes/new")]);
    let thread = scene.thread(json!({}));
    scene.say(&thread, "go");
    scene.client.next("item/commandExecution/requestApproval");
    drop(scene.client.server.stdin.take());
    assert!(eventually(|| scene.client.server.try_wait().unwrap().is_some_and(|it| it.success())));
    assert!(eventually(|| scene.world.processes("").is_empty()));
    assert!(!scene.world.outside.join("new").exists());
}

#[test]
fn a_client_that_stops_reading_holds_the_turn_up_and_loses_nothing() {
    let step =
        |_| Step::say(&"word ".repeat(2_000)).and(Step::call("update_plan", r#"{"plan":[]}"#));
    let mut scene = Scene::new((0..100).map(step));
    let thread = scene.thread(json!({}));
    scene.say(&thread, "go");
    std::thread::sleep(Duration::from_secs(1));
    assert!(scene.model.requests().len() < 50);
    assert_eq!(scene.ending(), "completed");
    let completed = scene.client.heard.iter().filter(|it| it["method"] == "item/completed");
    assert_eq!(completed.count(), 102);
}
