//! Questions, and what a client's answers open.

use pinfold_testkit::model::Step;
use serde_json::json;

use super::{Scene, awaited};

const COMMAND: &str = "item/commandExecution/requestApproval";

#[test]
fn an_accepted_grant_opens_that_path_and_any_other_answer_nothing() {
    let touch = |name| awaited(&format!("touch ../notes/{name}"));
    let patch = Step::patch("*** Add File: ../notes/patched\n+x");
    // A grant that was declined is not asked about again, so the third is for another.
    let steps =
        [touch("once"), touch("no"), touch("todo.txt"), patch, touch("kept"), touch("free")];
    let mut scene = Scene::new(steps);
    let thread = scene.thread(json!({}));
    scene.say(&thread, "go");
    for (method, decision) in [
        (COMMAND, json!("accept")),
        (COMMAND, json!("decline")),
        (COMMAND, json!({ "surely": "accept" })),
        ("item/fileChange/requestApproval", json!("accept")),
        (COMMAND, json!("acceptForSession")),
    ] {
        let request = scene.client.next(method);
        assert!(request["params"]["reason"].as_str().unwrap().contains("/notes"), "{request}");
        let is_its_item =
            |it: &&serde_json::Value| it["params"]["item"]["id"] == request["params"]["itemId"];
        assert_eq!(scene.client.heard.iter().rfind(is_its_item).unwrap()["method"], "item/started");
        scene.client.send(json!({ "id": request["id"], "result": { "decision": decision } }));
        assert_eq!(
            scene.client.next("serverRequest/resolved")["params"]["requestId"],
            request["id"]
        );
    }
    assert_eq!(scene.ending(), "completed");
    assert_eq!(scene.world.host("ls ../notes | xargs"), "free kept once patched todo.txt\n");
    scene.assert_valid();
}

#[test]
fn cancel_denies_and_ends_the_turn() {
    let mut scene = Scene::new([awaited("touch ../notes/new")]);
    let thread = scene.thread(json!({}));
    scene.say(&thread, "go");
    let id = scene.client.next(COMMAND)["id"].take();
    scene.client.send(json!({ "id": id, "result": { "decision": "cancel" } }));
    assert_eq!(scene.ending(), "interrupted");
    assert!(!scene.world.outside.join("new").exists());
}

#[test]
fn a_patch_is_asked_about_with_its_line_numbers_and_a_broken_one_not_at_all() {
    let mut scene =
        Scene::new([Step::patch("nonsense"), Step::patch("*** Update File: n\n-40\n+x")]);
    scene.world.host("seq 50 > n");
    let thread = scene.thread(json!({ "approvalPolicy": "untrusted" }));
    scene.say(&thread, "go");
    let request = scene.client.next("item/fileChange/requestApproval");
    let started = scene.client.heard.iter().rfind(|it| it["method"] == "item/started").unwrap();
    assert_eq!(started["params"]["item"]["id"], request["params"]["itemId"]);
    assert_eq!(started["params"]["item"]["changes"][0]["diff"], "@@ -40,1 +40,1 @@\n-40\n+x\n");
}

#[test]
fn a_deleted_files_diff_is_its_content_unless_it_is_hidden_and_is_stored() {
    let mut scene = Scene::new([
        Step::patch("*** Delete File: .env"),
        Step::patch("*** Delete File: a.txt\n*** Update File: n\n-2"),
    ]);
    scene.world.host("seq 2 > n; echo KEY=1 > .env");
    let thread = scene.thread(json!({ "approvalPolicy": "never" }));
    scene.say(&thread, "go");
    assert_eq!(scene.ending(), "completed");
    let read =
        scene.client.call("thread/read", json!({ "threadId": thread, "includeTurns": true }));
    let diff = |item: usize, file: usize| {
        &read["thread"]["turns"][0]["items"][item]["changes"][file]["diff"]
    };
    assert_eq!([diff(1, 0), diff(2, 0), diff(2, 1)], ["", "red\n", "@@ -2,1 +1,0 @@\n-2\n"]);
}
