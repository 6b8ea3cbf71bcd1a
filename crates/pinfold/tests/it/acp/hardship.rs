//! Clients that misbehave or go away.

use std::time::Duration;

use pinfold_testkit::eventually;

use super::*;

#[test]
fn bad_messages_get_protocol_errors_and_the_server_goes_on() {
    let mut scene = Scene::new([]);
    for (line, code) in [("{".to_owned(), -32700), ("x".repeat(17 << 20), -32600)] {
        scene.client.send(line);
        assert_eq!(scene.client.until(|it| it["error"].is_object())["error"]["code"], code);
    }
    let prompt = |block| json!({ "sessionId": scene.session, "prompt": [block] });
    for (method, params, code, wanted) in [
        ("session/delete", json!({}), -32601, "session/delete"),
        ("initialize", json!({ "protocolVersion": "one" }), -32602, "protocolVersion"),
        ("session/new", json!({ "cwd": "here" }), -32600, "absolute"),
        ("session/new", json!({ "cwd": "/nowhere" }), -32600, "/nowhere"),
        (
            "session/load",
            json!({ "cwd": scene.world.workspace, "sessionId": "../x" }),
            -32600,
            "no thread",
        ),
        ("session/list", json!({ "cursor": "x" }), -32600, "cursor"),
        ("session/prompt", json!({ "sessionId": "x", "prompt": [] }), -32600, "not loaded"),
        ("session/prompt", prompt(json!({ "type": "audio", "data": "" })), -32602, "audio"),
        ("session/prompt", prompt(json!({ "type": "image", "data": "?" })), -32600, "Base64"),
        ("session/prompt", prompt(json!({ "type": "text", "text": " " })), -32600, "empty"),
    ] {
        let error = scene.client.try_call(method, params)["error"].take();
        assert!(error["code"] == code && error.to_string().contains(wanted), "{error}");
    }
    assert_eq!(scene.say("go"), "done");
}

#[test]
fn an_editor_that_vanishes_leaves_no_process_and_its_question_is_denied() {
    let server = Step::call("exec_command", json!({ "cmd": "sleep 613", "yield_time_ms": 10 }));
    let mut scene = Scene::new([server, awaited("touch ../notes/new")]);
    scene.begin("go");
    scene.client.next(PERMISSION);
    drop(scene.client.server.stdin.take());
    assert_eq!(scene.ending(), "cancelled");
    assert!(scene.client.server.wait().unwrap().success());
    assert!(eventually(|| scene.world.processes("").is_empty()));
    assert!(!scene.world.outside.join("new").exists());
}

#[test]
fn an_editor_that_stops_reading_holds_the_turn_up_and_loses_nothing() {
    let words = "word ".repeat(2_000);
    let step = |_| Step::say(&words).and(Step::call("update_plan", r#"{"plan":[]}"#));
    let mut scene = Scene::new((0..60).map(step));
    scene.begin("go");
    std::thread::sleep(Duration::from_millis(500));
    assert!(scene.model.requests().len() < 50);
    assert_eq!(scene.ending(), "end_turn");
    assert_eq!(scene.text("agent_message_chunk").matches("word").count(), 60 * 2_000);
}
