//! Questions, and what the user's answers open.

use super::*;

fn selected(option: &str) -> Value {
    json!({ "outcome": { "outcome": "selected", "optionId": option } })
}

#[test]
fn a_chosen_grant_opens_that_path_and_any_other_answer_nothing() {
    let touch = |name| awaited(&format!("touch ../notes/{name}"));
    let patch = |name| Step::patch(&format!("*** Add File: ../notes/{name}\n+x"));
    let steps = [touch("once"), touch("no"), touch("odd"), touch("shut"), patch("unoffered")];
    let last = [patch("patched"), touch("kept")];
    let turns = steps.into_iter().chain(last).flat_map(|step| [step, Step::say("tried")]);
    let mut scene = Scene::new(turns);
    let mut statuses = Vec::new();
    for answer in [
        selected("once"),
        selected("deny"),
        json!("once"),
        json!({ "outcome": { "outcome": "cancelled", "optionId": "once" } }),
        selected("unsandboxed"),
        selected("once"),
        selected("thread"),
    ] {
        // A thread does not ask again about a grant that was declined.
        scene.open(json!([]));
        scene.begin("go");
        let request = scene.client.next(PERMISSION);
        let Value::Array(options) = &request["params"]["options"] else { panic!("{request}") };
        let label = options[0]["name"].as_str().unwrap();
        assert!(label.starts_with("Allow writing") && label.contains("/notes"), "{label}");
        assert_eq!(options.last().unwrap()["kind"], "reject_once");
        let call = &request["params"]["toolCall"];
        assert_eq!(scene.calls().pop().unwrap()["toolCallId"], call["toolCallId"]);
        assert!(call["content"].to_string().contains("/notes"), "{call}");
        scene.client.send(json!({ "id": request["id"], "result": answer }));
        assert_eq!(scene.ending(), "end_turn");
        statuses.extend(scene.calls().iter().map(|call| call["status"].clone()));
    }
    scene.model.restart([touch("free")]);
    scene.say("go");
    assert_eq!(scene.world.host("ls ../notes | xargs"), "free kept once patched todo.txt\n");
    let (yes, no) = ("completed", "failed");
    assert_eq!(statuses, [yes, no, no, no, no, yes, yes]);
    scene.assert_valid();
}

#[test]
fn a_cancel_withdraws_the_question_and_a_late_yes_opens_nothing() {
    let mut scene = Scene::new([awaited("touch ../notes/new"), awaited("touch ../notes/new")]);
    scene.begin("go");
    let first = scene.client.next(PERMISSION)["id"].take();
    scene.cancel();
    assert_eq!(scene.client.next("$/cancel_request")["params"]["requestId"], first);
    assert_eq!(scene.ending(), "cancelled");
    scene.begin("again");
    let second = scene.client.next(PERMISSION)["id"].take();
    scene.client.send(json!({ "id": first, "result": selected("once") }));
    scene.client.send(json!({ "id": second, "error": { "code": -32603, "message": "broken" } }));
    assert_eq!(scene.ending(), "end_turn");
    assert!(!scene.world.outside.join("new").exists());
    scene.assert_valid();
}
