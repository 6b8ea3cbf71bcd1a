//! What a prompt carries, and what the editor is shown of its turn.

use super::*;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwA\
                     DhgGAWjR9awAAAABJRU5ErkJggg==";

#[test]
fn a_turn_shows_thoughts_calls_diffs_the_plan_and_usage_and_a_load_shows_them_again() {
    let plan = json!({ "plan": [{ "step": "paint", "status": "in_progress" }] });
    let mut scene = Scene::new([
        Step::reason("hmm").and(Step::call("update_plan", plan)),
        Step::patch("*** Add File: hue\n+red"),
        Step::patch("*** Update File: hue\n@@\n-red\n+blue"),
        Step::patch("*** Delete File: hue"),
        awaited("echo oops; exit 3"),
        Step::call("nothing", "{}"),
        Step::say("It is blue."),
    ]);
    assert_eq!(scene.say("paint"), "It is blue.");
    scene.client.call("session/close", json!({ "sessionId": scene.session }));
    assert_eq!(scene.updates("usage_update")[0]["size"], 100_000);
    scene.assert_valid();
    let (live, hue) = (scene.calls(), scene.world.workspace.join("hue"));
    assert_eq!(each(&live, "kind"), json!(["edit", "edit", "delete", "execute", "other"]));
    assert_eq!(live[0]["content"][0]["oldText"], Value::Null);
    let diff = json!([{ "type": "diff", "path": hue, "oldText": "red\n", "newText": "blue\n" }]);
    assert_eq!(
        (&live[1]["content"], &live[1]["locations"]),
        (&diff, &json!([{ "path": hue, "line": 1 }]))
    );
    assert_eq!(live[3]["content"][0]["content"]["text"], "```\noops\n```");
    assert!(live[3]["status"] == "failed" && live[3]["rawOutput"]["exitCode"] == 3);

    for is_replay in [false, true] {
        if is_replay {
            scene.client.heard.clear();
            let params = json!({ "sessionId": scene.session, "cwd": scene.world.workspace });
            scene.client.call("session/load", params);
        }
        assert_eq!(scene.text("user_message_chunk"), if is_replay { "paint" } else { "" });
        assert_eq!(scene.text("agent_thought_chunk"), "hmm");
        assert_eq!(scene.text("agent_message_chunk"), "It is blue.");
        assert_eq!(scene.updates("plan")[0]["entries"][0]["status"], "in_progress");
        assert_eq!(each(&scene.calls(), "content"), each(&live, "content"));
    }
}

#[test]
fn the_model_gets_mentions_in_place_then_embedded_text_and_images() {
    let mut scene = Scene::new([]);
    let prompt = json!([
        { "type": "text", "text": "compare " },
        { "type": "resource_link", "name": "a b", "uri": "file:///p/a%20b.rs" },
        { "type": "text", "text": "with" },
        { "type": "resource", "resource": { "uri": "file:///p/c.md#L1:2", "text": "```\nx\n" } },
        { "type": "image", "mimeType": "image/png", "data": PIXEL },
    ]);
    scene.client.call("session/prompt", json!({ "sessionId": scene.session, "prompt": prompt }));
    let request = scene.model.requests().pop().unwrap();
    let wanted = "compare /p/a b.rs with /p/c.md#L1:2\n\n/p/c.md#L1:2:\n````\n```\nx\n````";
    assert!(request.body.contains(&json!(wanted).to_string()), "{:?}", request.user_texts());
    assert!(request.body.contains(PIXEL));
}

#[test]
fn a_retry_repeats_no_text_and_marks_text_that_it_replaces() {
    let cut = |text| Step::say(text).cut();
    let steps = [cut("One two"), Step::say("One two three"), cut("Left"), Step::say("Right")];
    let mut scene = Scene::of_client(json!({}), steps);
    let first = scene.say("count");
    assert!(first.ends_with("One two three") && first.matches("One").count() == 1, "{first}");
    assert_eq!(scene.say("turn"), "Left\n\n*The reply broke off, and starts again.*\n\nRight");
    assert!(scene.updates("notice").is_empty());
}

#[test]
fn the_slash_commands_do_their_jobs() {
    let mut scene = Scene::new([Step::patch("*** Add File: hue\n+red")]);
    let hue = scene.world.workspace.join("hue");
    assert_eq!(scene.say("/diff"), "No turn has changed anything here.");
    let offered = &scene.updates("available_commands_update")[0]["availableCommands"];
    let names = json!(["diff", "undo", "redo", "review", "compact"]);
    assert_eq!(each(offered.as_array().unwrap(), "name"), names);
    scene.say("/etc/hosts is a path");
    assert!(scene.say("/diff").contains("\n+red\n"));
    scene.begin("/undo only the colour");
    assert!(scene.ending().contains("takes no words") && hue.exists());
    assert!(scene.say("/undo ").contains("hue") && !hue.exists());
    assert!(scene.say("/Redo").contains("hue") && hue.exists());

    scene.say("/review  the colours");
    assert!(scene.model.requests().pop().unwrap().body.contains("?? hue"));
    assert!(scene.model.requests().pop().unwrap().body.contains("the colours"));
    for (words, wanted) in [("--base", "Write /review"), ("--base  absent", "against absent")] {
        scene.begin(&format!("/review {words}"));
        assert!(scene.ending().contains(wanted));
    }
    scene.say("/compact");
    let summary = scene.calls().pop().unwrap();
    assert!(summary["kind"] == "think" && summary["status"] == "completed", "{summary}");
    scene.assert_valid();
}

#[test]
fn a_cancel_right_behind_its_prompt_ends_that_one_and_not_the_next() {
    let reply = |request: &pinfold_testkit::model::Request| match request.body.contains("second") {
        true => Step::say("here"),
        false => Step::say("never").stall(),
    };
    let mut scene = Scene::new([Step::with(reply), Step::with(reply)]);
    scene.begin("first");
    scene.cancel();
    scene.begin("second");
    assert_eq!([scene.ending(), scene.ending()], ["cancelled", "end_turn"]);
}

#[test]
fn a_failed_turn_is_an_error_that_says_why() {
    let mut scene = Scene::new([Step::refuse("no such model")]);
    scene.begin("go");
    assert!(scene.ending().contains("no such model"));
    assert_eq!(scene.say("again"), "done");
}

#[test]
fn a_reply_that_reaches_its_limit_says_so() {
    let mut scene = Scene::new([Step::say("half a").incomplete()]);
    scene.begin("go");
    assert_eq!(scene.ending(), "max_tokens");
    assert_eq!(scene.say("go on"), "done");
}
