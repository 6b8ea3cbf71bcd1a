//! What the user and the model hear of a command besides its output.

use super::*;

#[test]
fn a_denial_reaches_the_model_the_events_and_the_plain_output() {
    let steps = || [awaited("touch ../notes/x"), awaited("echo demo/sandbox/a.txt; exit 1")];
    let scene = Scene::new(steps());
    let denials = completed(&scene.turn(), "command_execution", "denials");
    let notes = scene.world.home.join("notes").display().to_string();
    let line = format!(
        "Sandbox denied write to {notes}/x (outside the writable folders). To allow: --write {notes}"
    );
    scene.assert_result(0, &["touch: ", &format!("\n{line}")]);
    assert!(!scene.model.results()[1].contains("Sandbox denied"));
    assert_eq!(
        [&denials[0][0]["target"], &denials[1]],
        [&json!(format!("{notes}/x")), &Value::Null]
    );
    let plain = Scene::new(steps()).exec(&["go"]).finish().succeeded();
    assert_eq!(plain.err.matches("\nSandbox denied write to ").count(), 1, "{plain:?}");
}

#[test]
fn the_plain_output_keeps_a_slow_line_in_one_piece() {
    let scene =
        Scene::new([awaited("printf sl; sleep 0.1; printf 'ow\\nla'; sleep 0.1; printf st")]);
    assert_mentions(&scene.exec(&["go"]).finish().succeeded().err, &["\n  slow\n  last\n"]);
}

#[test]
fn a_background_command_completes_once_when_it_ends_and_the_model_can_still_ask() {
    let scene = Scene::new([
        background("until [ -e go ]; do sleep 0.01; done; echo bye; echo $$ > pid; exit 3"),
        awaited(
            "touch go; until [ -s pid ] && ! kill -0 $(cat pid); do sleep 0.01; done; sleep 0.3",
        ),
        Step::call("write_stdin", json!({ "session_id": 1 })),
    ]);
    let events = scene.turn();
    assert_eq!(completed(&events, "command_execution", "exit_code"), [3, 0]);
    assert_eq!(completed(&events, "command_execution", "aggregated_output")[0], "bye\r\n");
    scene.assert_result(2, &["exited with code 3", "bye"]);
}

/// The terminal UI ends at any panic that it hears of.
#[test]
fn a_panic_in_the_shell_parser_is_not_reported() {
    let scene = Scene::new([awaited("git $(<<E\n)a=(\nE\n")]);
    let run = scene.exec(&["go"]).finish().succeeded();
    assert!(!run.err.contains("panicked"), "{run:?}");
}

#[test]
fn an_error_does_not_repeat_a_huge_path() {
    let scene = Scene::new([Step::call("view_image", json!({ "path": "a".repeat(100_000) }))]);
    scene.turn();
    scene.assert_result(0, &["Error: cannot read ", "a...a"]);
    assert!(scene.model.results()[0].len() < 1000);
}
