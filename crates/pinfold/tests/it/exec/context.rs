//! What goes to the model: compaction, over-long prompts, images, schemas and reviews.

use std::fs;

use pinfold_testkit::Finish;
use pinfold_testkit::model::Step;
use serde_json::json;

use super::{Scene, assert_mentions, assert_stopped, awaited};

pub(super) const PIXEL: &[u8] = b"GIF89a\x01\0\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

fn too_long() -> Step {
    let error = json!({ "error": { "code": "context_length_exceeded", "message": "too long" } });
    Step::raw(400, "application/json", error)
}

#[test]
fn when_the_provider_says_that_the_context_is_passed_old_turns_become_notes() {
    let scene = Scene::new([awaited("seq 3000"), Step::say("counted")]);
    let id = scene.say(&["heron"]);
    // The notes are asked for twice, since the first request for them is too long as well.
    scene.model.restart([too_long(), too_long(), Step::say("NOTES")]);
    scene.say(&["resume", &id, "stork"]);
    let requests = scene.model.requests();
    assert!(
        requests[1].list("tools").is_empty() && requests[2].body.len() < requests[1].body.len()
    );
    assert_mentions(&requests[2].body, &["heron"]);

    scene.say(&["resume", &id, "crane"]);
    for request in [&*requests[3].body, &scene.last_request()] {
        assert_mentions(request, &["NOTES", "counted", "stork"]);
        assert!(!request.contains("2999"), "{request}");
    }
}

#[test]
fn near_the_limit_it_compacts_within_a_turn_and_keeps_the_request() {
    let steps = [awaited("seq 5000"), Step::say("NOTES"), awaited("seq 5000"), Step::say("MORE")];
    let scene = Scene::new(steps);
    scene.say(&["-c", "model_auto_compact_token_limit=4000", "find the heron"]);
    let request = scene.last_request();
    assert_mentions(&request, &["MORE", "find the heron"]);
    assert!(!request.contains("4999") && !request.contains("NOTES"), "{request}");
}

#[test]
fn a_hundred_compactions_add_only_their_notes_to_the_file() {
    let history = "h".repeat(1 << 20);
    let scene = Scene::new([Step::say(&history)]);
    let id = scene.say(&["heron"]);
    let before = scene.file(&id).metadata().unwrap().len();
    let round = |n| [too_long(), Step::say(&format!("notes {n}")), Step::shell("cat a.txt")];
    scene.model.restart((1..=100).flat_map(round));
    scene.say(&["resume", &id, "stork"]);
    assert!(scene.file(&id).metadata().unwrap().len() - before < 200_000);
    scene.say(&["resume", &id, "crane"]);
    assert_mentions(&scene.last_request(), &["notes 100", "stork"]);
    assert!(scene.last_request().len() < 20_000);
}

#[test]
fn a_prompt_that_cannot_fit_is_named_and_the_thread_goes_on() {
    let scene = Scene::new([]);
    let id = scene.say(&["heron"]);
    scene.model.restart([too_long()]);
    let long = "wall ".repeat(20_000);
    let run = scene.exec(&["-c", "model_context_window=8000", "resume", &id, &long]).finish();
    assert_stopped(&run, 1, &["does not fit", "Save the long part as a file"]);
    assert!(fs::read_to_string(scene.file(&id)).unwrap().contains(&long));
    scene.say(&["resume", &id, "stork"]);
    assert!(scene.last_request().contains("heron") && !scene.last_request().contains("wall wall"));
}

#[test]
fn an_image_is_attached_and_one_that_is_refused_does_not_spoil_the_thread() {
    let scene = Scene::new([Step::say("a dot"), Step::status(400)]);
    scene.world.write("project/dot.gif", PIXEL);
    let id = scene.say(&["-i", "dot.gif", "what is it?"]);
    let run = scene.exec(&["resume", &id, "-i", "dot.gif", "and this?"]).finish();
    assert_stopped(&run, 1, &["scripted 400", "left out"]);
    scene.say(&["resume", &id, "go on"]);
    assert_eq!(scene.last_request().matches("data:image/gif;base64,").count(), 1);
    assert_stopped(&scene.exec(&["-i", "a.txt", "go"]).finish(), 2, &["a.txt", "PNG"]);
    assert_stopped(&scene.exec(&["-i", "/dev/zero", "go"]).finish(), 2, &["MiB"]);
}

#[test]
fn an_output_schema_is_sent_however_it_was_saved() {
    let scene = Scene::new([]);
    scene.world.write("project/s.json", "\u{feff}{\r\n\"type\": \"object\"\r\n}\r\n");
    scene.say(&["--output-schema", "s.json", "go"]);
    let format = scene.model.requests()[0].json()["text"]["format"].take();
    assert_eq!(format["schema"], json!({ "type": "object" }));
    let run = scene.exec(&["--output-schema", "a.txt", "go"]).finish();
    assert_stopped(&run, 2, &["a.txt", "not a JSON object"]);
}

#[test]
fn a_review_reads_the_change_and_can_write_nothing() {
    let scene = Scene::new([awaited("git diff --merge-base main; touch new"), Step::say("fine")]);
    scene.world.host("git switch -qc topic; echo blue > a.txt; git commit -qam blue");
    let review = |words: &[&str]| {
        scene.world.pinfold().arg("review").args(scene.model.flags()).args(words).finish()
    };
    assert_eq!(review(&["-s", "workspace-write", "--base", "main"]).succeeded().out, "fine\n");
    assert_mentions(&scene.last_request(), &["git diff --merge-base main", "+blue"]);
    assert!(!scene.world.workspace.join("new").exists());

    scene.world.write("shot.gif", b"GIF89a\x01\0\x01\0\0\0\0;");
    review(&["--base", "main", "-i", "../shot.gif", "like this?"]).succeeded();
    assert_mentions(&scene.last_request(), &["like this?", "data:image/gif"]);

    let asked = scene.model.requests().len();
    assert_stopped(&review(&["-i", "a.txt"]), 2, &["a.txt"]);
    assert_stopped(&review(&["--base", "main; id"]), 1, &["not a plain name"]);
    assert_stopped(&review(&["--base", "mian"]), 1, &["mian", "git cannot show"]);
    assert_stopped(&review(&[]), 1, &["nothing to review"]);
    assert_eq!(scene.model.requests().len(), asked);
}

#[test]
fn notes_that_are_cut_short_replace_nothing_and_are_not_asked_for_at_every_step() {
    let steps = [
        awaited("seq 5000").usage(100, 0),
        Step::say("HALF").incomplete(),
        awaited("true").usage(6_000, 0),
        awaited("true").usage(6_010, 0),
    ];
    let scene = Scene::new(steps);
    let run = scene.exec(&["-c", "model_auto_compact_token_limit=4000", "heron"]).finish();
    assert_eq!(run.succeeded().err.matches("cut the summary short").count(), 1);
    assert_eq!(scene.model.requests().len(), 5);
    assert!(scene.last_request().contains("4999") && !scene.last_request().contains("HALF"));
}
