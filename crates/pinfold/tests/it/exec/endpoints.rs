//! Endpoints that are strict, flaky or absent.

use std::time::Duration;

use pinfold_testkit::model::{Format, KEY_VARIABLE, Model, Request, Step};
use pinfold_testkit::{CANARY, Finish};
use serde_json::{Value, json};

use super::{Scene, assert_mentions, assert_stopped, awaited, completed, events};

/// The scripted model refuses an invalid history in each of them.
fn in_every_format(steps: impl Fn() -> Vec<Step>, check: impl Fn(&Scene)) {
    for format in Format::ALL {
        let scene = Scene { model: Model::start(steps()).speaking(format), ..Scene::new([]) };
        scene.turn();
        check(&scene);
    }
}

#[test]
fn a_call_that_arrives_in_pieces_runs_once() {
    let steps = || vec![awaited("echo x >> count; echo 'long enough for several events'")];
    in_every_format(steps, |scene| assert_eq!(scene.world.host("cat count"), "x\n"));
}

#[test]
fn an_endpoint_that_takes_only_function_tools_can_edit() {
    let strict = |request: &Request| {
        let is_function = |tool: &Value| tool.get("type").is_none_or(|kind| kind == "function");
        match request.list("tools").iter().all(is_function) {
            true => Step::patch("*** Add File: b\n+new"),
            false => Step::status(400),
        }
    };
    let steps = || vec![Step::with(strict)];
    in_every_format(steps, |scene| assert_eq!(scene.world.host("cat b"), "new\n"));
}

#[test]
fn broken_arguments_do_not_poison_the_thread() {
    let steps = || vec![Step::call("view_image", r#"{"path": "a"#), awaited("echo on")];
    in_every_format(steps, |scene| {
        scene.assert_result(0, &["not a valid JSON object"]);
        scene.assert_result(1, &["Output:\non\n"]);
    });
}

#[test]
fn a_rate_limit_and_a_cut_stream_are_retried_and_nothing_repeats() {
    let reply = || Step::say("counting").and(awaited("echo x >> count"));
    let scene = Scene::new([Step::status(429).retry_after(2), reply().cut(), reply()]);
    let events = scene.turn();
    let requests = scene.model.requests();
    assert!(requests[1].time - requests[0].time >= Duration::from_secs(2));
    assert_eq!(scene.world.host("cat count"), "x\n");
    assert_eq!(completed(&events, "agent_message", "text"), ["counting", "done"]);
    let [first, second] = &completed(&events, "error", "message")[..] else { panic!("{events:?}") };
    assert_mentions(first.as_str().unwrap(), &["scripted 429", "Attempt 1 failed", "2.0 s"]);
    assert_mentions(second.as_str().unwrap(), &["broke off", "Attempt 2 failed"]);
}

#[test]
fn a_rejected_key_fails_the_turn_and_is_not_shown() {
    let body = json!({ "error": { "message": format!("wrong key: sk-{CANARY}") } });
    let scene = Scene::new([Step::raw(401, "application/json", body)]);
    let run = scene.json().finish();
    assert_stopped(&run, 1, &["wrong key", KEY_VARIABLE]);
    let events = events(&run);
    let [.., error, last] = &events[..] else { panic!("{run:?}") };
    assert_eq!(*error, json!({ "type": "error", "message": last["error"]["message"] }));
    assert_eq!(last["type"], "turn.failed");
    assert_mentions(last["error"]["message"].as_str().unwrap(), &["wrong key"]);
    assert!(!run.out.contains(CANARY) && !run.err.contains(CANARY));
}

#[test]
fn a_reply_cut_short_is_no_answer() {
    let scene = Scene::new([Step::say("half").and(awaited("touch b")).incomplete()]);
    let run = scene.exec(&["-s", "workspace-write", "go"]).finish();
    assert_stopped(&run, 1, &["half", "max_output_tokens"]);
    assert!(run.out.is_empty() && !scene.world.workspace.join("b").exists());
}

#[test]
fn a_dead_endpoint_gets_one_message() {
    // Bound but not listening, so no other test can come to own the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/v1", socket.local_addr().unwrap());
    let setting = format!("model_providers.scripted.base_url={url:?}");
    let run = Scene::new([]).exec(&["-c", &setting, "go"]).finish();
    assert_stopped(&run, 1, &[&url, "cannot be reached", "Start the model server"]);
    assert!(!run.err.contains("trying again"), "{run:?}");
}

#[test]
fn a_missing_key_gets_one_message() {
    let scene = Scene::new([]);
    assert_stopped(&scene.exec(&["go"]).env_remove(KEY_VARIABLE).finish(), 2, &[KEY_VARIABLE]);
    let unconfigured = scene.world.pinfold().args(["exec", "go"]).finish();
    assert_stopped(&unconfigured, 2, &["OPENAI_API_KEY", "--oss"]);
    assert!(scene.model.requests().is_empty());
}

#[test]
fn a_local_endpoint_needs_no_proxy_and_no_certificates() {
    let (scene, proxy) = (Scene::new([]), Model::start([]));
    let mut command = scene.exec(&["go"]);
    command.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.url())));
    command.envs(["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| (name, "/nowhere")));
    command.finish().succeeded();
    assert_eq!((scene.model.requests().len(), proxy.requests().len()), (1, 0));
}
