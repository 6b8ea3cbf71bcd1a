//! What is printed and written.

use pinfold_testkit::Finish;
use pinfold_testkit::model::Step;
use serde_json::{Value, json};

use super::{Scene, assert_mentions, assert_stopped, awaited, completed, events};

fn whole_turn() -> Scene {
    let plan = |status| {
        Step::call("update_plan", json!({ "plan": [{ "step": "paint", "status": status }] }))
    };
    Scene::new([
        Step::reason("hm").and(Step::say("painting")).and(plan("in_progress")),
        Step::patch("*** Update File: a.txt\n@@\n-red\n+blue"),
        awaited("cat a.txt; exit 3").and(plan("completed")),
        Step::say("it is blue"),
    ])
}

#[test]
fn json_has_the_shapes_of_the_sdk() {
    let scene = whole_turn();
    let mut command = scene.exec(&["--experimental-json", "-s", "workspace-write", "go"]);
    let events = events(&command.finish().succeeded());
    let path = scene.world.workspace.join("a.txt");
    let item = |kind: &str, id: u32, mut item: Value| {
        item["id"] = format!("item_{}", id + 1).into();
        json!({ "type": format!("item.{kind}"), "item": item })
    };
    let plan =
        |done| json!({ "type": "todo_list", "items": [{ "text": "paint", "completed": done }] });
    let changes = json!([{ "path": path, "kind": "update" }]);
    let line = "cat a.txt; exit 3";
    let started = json!({
        "type": "command_execution", "command": line, "aggregated_output": "",
        "status": "in_progress",
    });
    let ended = json!({
        "type": "command_execution", "command": line, "aggregated_output": "blue\n",
        "exit_code": 3, "status": "failed",
    });
    let usage = json!({
        "input_tokens": 40, "cached_input_tokens": 0, "cache_write_input_tokens": 0,
        "output_tokens": 20, "reasoning_output_tokens": 0,
    });
    let id = scene.model.requests()[0].json()["prompt_cache_key"].take();
    let wanted = [
        json!({ "type": "thread.started", "thread_id": id }),
        json!({ "type": "turn.started" }),
        item("completed", 0, json!({ "type": "reasoning", "text": "hm" })),
        item("completed", 1, json!({ "type": "agent_message", "text": "painting" })),
        item("started", 2, plan(false)),
        item(
            "completed",
            3,
            json!({ "type": "file_change", "changes": changes, "status": "completed" }),
        ),
        item("started", 4, started),
        item("completed", 4, ended),
        item("updated", 2, plan(true)),
        item("completed", 5, json!({ "type": "agent_message", "text": "it is blue" })),
        item("completed", 2, plan(true)),
        json!({ "type": "turn.completed", "usage": usage }),
    ];
    assert_eq!(events, wanted);
    scene.assert_result(2, &["Wall time: ", "\nProcess exited with code 3\nOutput:\nblue\n"]);
}

#[test]
fn progress_goes_to_stderr_and_the_last_message_to_stdout_and_the_file() {
    let scene = whole_turn();
    let run = scene.exec(&["-s", "workspace-write", "-o", "last", "go"]).finish().succeeded();
    assert_eq!(run.out, "it is blue\n");
    assert_eq!(scene.world.host("cat last"), "it is blue");
    let progress = ["painting\n[>] paint\nedited ", "$ cat a.txt; exit 3\n  blue\n  [exit 3]\n"];
    assert_mentions(&run.err, &progress);
    assert!(!run.err.contains("it is blue") && !run.err.contains('\x1b'), "{run:?}");
}

#[test]
fn colour_can_be_forced() {
    let run = whole_turn().exec(&["--color", "always", "go"]).finish().succeeded();
    assert!(run.err.contains("\x1b[36m$ cat") && !run.out.contains('\x1b'), "{run:?}");
}

#[test]
fn escape_sequences_are_shown_and_never_obeyed() {
    const TEXT: &str = "\x1b]0;title\x07\u{9b}2J\rover\u{2028}";
    let scene = Scene::new([]);
    let run = |flag| {
        let echo = awaited(&format!("printf %s '{TEXT}'"));
        scene
            .model
            .restart([Step::reason(TEXT).and(echo).and(Step::call(TEXT, "")), Step::say(TEXT)]);
        let run = scene.exec(&[flag, "go"]).finish().succeeded();
        let is_obeyed = |c: char| c.is_control() && c != '\n';
        assert!(!run.out.contains(is_obeyed) && !run.err.contains(is_obeyed), "{run:?}");
        run
    };
    assert_mentions(&run("--ephemeral").out, &["]0;title", "over"]);
    let json = run("--json");
    assert!(!json.out.contains('\u{2028}'));
    assert_eq!(completed(&events(&json), "agent_message", "text"), [TEXT]);
}

#[test]
fn a_command_cannot_redirect_the_answer_file() {
    for (file, trick) in [
        ("last", "ln -s ../notes/todo.txt last"),
        ("last", "ln -s ../notes/new last"),
        ("last", "mkfifo last"),
        ("out/todo.txt", "rmdir out; ln -s ../notes out"),
    ] {
        let scene = Scene::new([awaited(trick)]);
        scene.world.host("mkdir out");
        let before = scene.world.tree(&scene.world.outside);
        let run = scene.exec(&["-s", "workspace-write", "-o", file, "go"]).finish();
        assert_stopped(&run, 1, &["cannot write the last message"]);
        assert_eq!((run.out.as_str(), scene.world.tree(&scene.world.outside)), ("done\n", before));
    }
}
