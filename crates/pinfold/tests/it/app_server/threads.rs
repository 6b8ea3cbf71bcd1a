//! Turns and threads, as a client sees them.

use pinfold_testkit::eventually;
use pinfold_testkit::model::Step;
use serde_json::{Value, json};

use super::{Scene, awaited, connect, prompt};

fn types(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["type"].as_str().unwrap()).collect()
}

#[test]
fn a_turn_streams_and_is_read_back_in_the_protocols_shapes() {
    let plan = json!({ "plan": [{ "step": "paint", "status": "in_progress" }] });
    let mut scene = Scene::new([
        Step::say("lost").cut(),
        Step::reason("hm").and(Step::call("update_plan", plan)),
        Step::patch("*** Update File: a.txt\n@@\n-red\n+blue\n*** Add File: b\n+new"),
        awaited("cat a.txt; sleep 0.3; exit 3"),
        Step::say("it is blue"),
        Step::status(400),
    ]);
    let thread = scene.thread(json!({ "developerInstructions": "Rhyme." }));
    scene.say(&thread, "paint it");
    assert_eq!(scene.client.next("error")["params"]["willRetry"], true);
    assert_eq!(scene.client.next("turn/plan/updated")["params"]["plan"][0]["status"], "inProgress");
    let delta = scene.client.next("item/commandExecution/outputDelta");
    assert_eq!(delta["params"]["delta"], "blue\n");
    let delta = scene.client.next("item/agentMessage/delta");
    let message = scene.client.next("item/completed")["params"]["item"].take();
    assert_eq!(
        (&message["id"], &message["text"]),
        (&delta["params"]["itemId"], &json!("it is blue"))
    );
    assert_eq!(scene.ending(), "completed");
    assert!(scene.model.requests()[0].body.contains("Rhyme."));
    scene.say(&thread, "fail");
    assert_eq!(scene.ending(), "failed");

    let ids = |method: &str| {
        let sent = scene.client.heard.iter().filter(|message| message["method"] == method);
        let mut ids = Vec::from_iter(sent.map(|it| it["params"]["item"]["id"].to_string()));
        ids.sort();
        ids
    };
    assert_eq!(ids("item/started"), ids("item/completed"));
    let read =
        scene.client.call("thread/read", json!({ "threadId": thread, "includeTurns": true }));
    let items = &read["thread"]["turns"][0]["items"];
    assert_eq!(
        types(items),
        ["userMessage", "reasoning", "fileChange", "commandExecution", "agentMessage"]
    );
    assert_eq!(items[2]["changes"][0]["diff"], "@@ -1,1 +1,1 @@\n-red\n+blue\n");
    assert_eq!(items[2]["changes"][1]["diff"], "new\n");
    assert_eq!(items[3]["exitCode"], 3);
    assert_eq!(scene.client.call("model/list", json!({}))["data"][0]["id"], "scripted");
    scene.client.call("thread/list", json!({}));
    scene.client.call("thread/fork", json!({ "threadId": thread }));
    scene.client.call("thread/resume", json!({ "threadId": thread }));
    scene.client.call("thread/compact/start", json!({ "threadId": thread }));
    assert_eq!(scene.ending(), "completed");
    scene.client.call("thread/unsubscribe", json!({ "threadId": thread }));
    scene.client.try_call("account/read", json!({}));
    scene.assert_valid();
}

#[test]
fn another_server_lists_resumes_and_forks_a_thread_in_its_own_folder() {
    let mut scene = Scene::new([]);
    let notes = scene.world.outside.to_str().unwrap().to_owned();
    for (cwd, text) in [(json!(notes), "heron"), (Value::Null, "stork"), (Value::Null, "crane")] {
        let thread = scene.thread(json!({ "cwd": cwd }));
        scene.say(&thread, text);
        scene.ending();
    }
    scene.client = connect(&scene.world, &scene.model);
    let page = scene.client.call("thread/list", json!({ "limit": 2 }));
    let rest = scene.client.call("thread/list", json!({ "cursor": page["nextCursor"] }));
    assert_eq!(page["data"][0]["preview"], "crane");
    assert_eq!((&rest["data"][0]["preview"], &rest["nextCursor"]), (&json!("heron"), &Value::Null));
    for filter in [json!({ "cwd": notes }), json!({ "searchTerm": "HER" })] {
        assert_eq!(scene.client.call("thread/list", filter)["data"], rest["data"]);
    }

    let thread = &rest["data"][0]["id"];
    let resumed = scene.client.call("thread/resume", json!({ "threadId": thread }));
    assert_eq!(resumed["cwd"], notes);
    assert_eq!(types(&resumed["thread"]["turns"][0]["items"]), ["userMessage", "agentMessage"]);
    let fork = scene.client.call("thread/fork", json!({ "threadId": thread }))["thread"].take();
    assert_eq!(fork["forkedFromId"], *thread);
    assert_eq!(scene.say(&fork["id"], "and?"), "turn_2");
    scene.ending();
    assert!(scene.model.requests().pop().unwrap().body.contains("heron"));
}

#[test]
fn a_turn_is_steered_and_interrupted_only_by_its_own_id() {
    let wait = "touch up; until test -e go; do sleep 0.05; done";
    let mut scene = Scene::new([awaited(wait), awaited("touch again; sleep 600")]);
    let thread = scene.thread(json!({}));
    let turn = scene.say(&thread, "go");
    assert!(eventually(|| scene.world.workspace.join("up").exists()));
    let mut steer = prompt(&thread, "use tabs");
    steer["expectedTurnId"] = "turn_9".into();
    assert_eq!(scene.client.try_call("turn/steer", steer.clone())["error"]["code"], -32600);
    steer["expectedTurnId"] = turn.clone();
    scene.client.call("turn/steer", steer);
    assert_eq!(scene.say(&thread, "and spaces"), turn);
    scene.world.write("project/go", "");
    assert!(eventually(|| scene.world.workspace.join("again").exists()));
    let request = scene.model.requests().pop().unwrap();
    assert!(request.body.contains("use tabs") && request.body.contains("and spaces"));
    scene.client.call("turn/interrupt", json!({ "threadId": thread, "turnId": turn }));
    assert_eq!(scene.ending(), "interrupted");
}

#[test]
fn a_turns_overrides_hold_before_it_starts_or_it_does_not() {
    let mut scene = Scene::new([awaited("touch new")]);
    let config = json!({ "shell_environment_policy": { "set": { "A_B": "x\"y" } }, "model": null });
    let started =
        scene.client.call("thread/start", json!({ "approvalPolicy": "never", "config": config }));
    assert_eq!(started["sandbox"]["type"], "workspaceWrite");
    let mut turn = prompt(&started["thread"]["id"], "go");
    for (key, bad) in [("effort", json!("huge")), ("cwd", json!("/")), ("input", json!([]))] {
        let mut turn = turn.clone();
        turn[key] = bad;
        assert_eq!(scene.client.try_call("turn/start", turn)["error"]["code"], -32600, "{key}");
    }
    assert!(scene.model.requests().is_empty());

    (turn["sandboxPolicy"], turn["model"]) = (json!({ "type": "readOnly" }), "other".into());
    scene.client.call("turn/start", turn);
    assert_eq!(scene.ending(), "completed");
    assert!(!scene.world.workspace.join("new").exists());
    assert_eq!(scene.model.requests()[0].json()["model"], "other");
}

#[test]
fn many_threads_run_at_once_and_no_event_crosses() {
    const THREADS: usize = 20;
    let reply = || {
        Step::with(|request| match request.tool_results().pop() {
            Some(result) => Step::say(result.lines().last().unwrap()),
            None => awaited(request.list("input")[0]["content"][0]["text"].as_str().unwrap()),
        })
    };
    let mut scene = Scene::new((0..2 * THREADS).map(|_| reply()));
    let threads = Vec::from_iter((0..THREADS).map(|_| scene.thread(json!({}))));
    for thread in &threads {
        // Each waits until all have started.
        let wait = format!("until [ $(ls up-* | wc -l) = {THREADS} ]; do sleep 0.1; done");
        scene.client.ask(
            "turn/start",
            prompt(thread, &format!("touch up-{thread}; {wait}; echo {thread}")),
        );
    }
    (0..THREADS).for_each(|_| assert_eq!(scene.ending(), "completed"));
    let completed = scene.client.heard.iter().filter(|it| it["method"] == "item/completed");
    let messages =
        completed.map(|it| &it["params"]).filter(|it| it["item"]["type"] == "agentMessage");
    assert_eq!(messages.filter(|it| it["item"]["text"] == it["threadId"]).count(), THREADS);
}

#[test]
fn a_restriction_that_a_client_asks_for_holds_or_is_refused() {
    let mut scene = Scene::new([]);
    let started = scene.client.call("thread/start", json!({ "permissions": ":read-only" }));
    let read_only = json!({ "type": "readOnly", "networkAccess": false });
    assert_eq!(started["sandbox"], read_only);

    let thread = &started["thread"]["id"];
    let mut turn = prompt(thread, "go");
    let roots = [scene.world.outside.clone()];
    turn["sandboxPolicy"] =
        json!({ "type": "workspaceWrite", "networkAccess": true, "writableRoots": roots });
    scene.client.call("turn/start", turn.clone());
    scene.ending();
    let plain = json!({ "threadId": thread, "sandbox": "workspace-write" });
    let plain = scene.client.call("thread/resume", plain)["sandbox"].take();
    assert!(plain["networkAccess"] == false && !plain.to_string().contains("notes"), "{plain}");
    scene.client.call("turn/start", turn);
    scene.ending();
    let again = json!({ "threadId": thread, "sandbox": "read-only" });
    assert_eq!(scene.client.call("thread/resume", again)["sandbox"], read_only);

    scene.world.host("mkfifo pipe");
    let image = json!([{ "type": "localImage", "path": scene.world.workspace.join("pipe") }]);
    for (method, params) in [
        ("thread/start", json!({ "permissions": "absent" })),
        ("thread/start", json!({ "permissions": ":read-only", "sandbox": "workspace-write" })),
        ("thread/start", json!({ "environments": [] })),
        ("thread/fork", json!({ "threadId": thread, "beforeTurnId": "turn_1" })),
        ("turn/start", json!({ "threadId": thread, "input": image })),
    ] {
        assert!(scene.client.try_call(method, params.clone())["error"].is_object(), "{params}");
    }
}
