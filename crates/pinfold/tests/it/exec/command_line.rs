//! Flags, and where the prompt comes from.

use std::fs::{self, File};
use std::process::Stdio;

use pinfold_testkit::{Finish, Run};

use super::{Scene, assert_mentions, assert_stopped, awaited};

fn with_input(scene: &Scene, words: &[&str], input: &[u8]) -> Run {
    let path = scene.world.home.join("input");
    fs::write(&path, input).unwrap();
    scene.exec(words).stdin(File::open(path).unwrap()).finish()
}

fn prompt(scene: &Scene) -> String {
    let request = scene.model.requests().pop().unwrap().json();
    request["input"][0]["content"][0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn the_prompt_is_the_argument_or_stdin_or_both() {
    let scene = Scene::new([]);
    for (words, input, wanted) in [
        (&["look"][..], "", "look"),
        (&[], "\u{feff}Grüße\r\n", "Grüße"),
        (&["-"], "piped\n", "piped"),
        (&["look"], "a\nb\n", "look\n\n<stdin>\na\nb\n</stdin>"),
    ] {
        with_input(&scene, words, input.as_bytes()).succeeded();
        assert_eq!(prompt(&scene), wanted);
    }
}

#[test]
fn an_idle_pipe_is_not_awaited() {
    let scene = Scene::new([]);
    let mut child = scene.exec(&["go"]).stdin(Stdio::piped()).spawn().unwrap();
    let _held_open = child.stdin.take();
    assert_mentions(&child.finish().succeeded().err, &["read no input"]);
    assert_eq!(prompt(&scene), "go");
}

#[test]
fn bad_input_is_a_usage_error_and_asks_no_model() {
    let scene = Scene::new([]);
    for (words, input, wanted) in [
        (&[][..], &b" \n"[..], "no prompt"),
        (&[], b"\xff\xfeg\0o\0", "not UTF-8"),
        (&["-C", "nowhere", "go"], b"", "nowhere"),
        (&["-c", "modle=x", "go"], b"", "modle"),
        (&["-o", "nowhere/last", "go"], b"", "nowhere/last"),
        (&["-c", "model_providers.scripted.wire_api=chatt", "go"], b"", "wire_api"),
        (&["-C", "../notes", "go"], b"", "--skip-git-repo-check"),
    ] {
        assert_stopped(&with_input(&scene, words, input), 2, &[wanted]);
    }
    let endless = scene.exec(&["go"]).stdin(File::open("/dev/zero").unwrap()).finish();
    assert_stopped(&endless, 2, &["16 MiB"]);
    assert_eq!(scene.exec(&["--no-such-flag"]).finish().code(), Some(2));
    assert!(scene.model.requests().is_empty());
}

#[test]
fn the_git_check_can_be_skipped() {
    let scene = Scene::new([awaited("cat todo.txt")]);
    scene.exec(&["-C", "../notes", "--skip-git-repo-check", "go"]).finish().succeeded();
    scene.assert_result(0, &["keep\n"]);
}

#[test]
fn the_sandbox_can_be_bypassed_and_both_sides_are_told() {
    let scene = Scene::new([awaited("touch ../notes/new")]);
    let run =
        scene.exec(&["--dangerously-bypass-approvals-and-sandbox", "go"]).finish().succeeded();
    assert!(scene.world.outside.join("new").exists());
    assert_mentions(&run.err, &["sandbox: none"]);
    assert_mentions(&scene.model.requests()[0].body, &["There is no sandbox"]);
}

#[test]
fn codex_clis_review_and_short_forms_are_taken() {
    let scene = Scene::new([]);
    scene.exec(&["--json", "review", "--commit", "HEAD", "mind the heron"]).finish().succeeded();
    assert_mentions(&scene.last_request(), &["git show HEAD", "mind the heron"]);
    assert_stopped(&scene.exec(&["--base", "main", "go"]).finish(), 2, &["go with `review`"]);
    assert_stopped(&scene.exec(&["--disable", "shell_tool", "go"]).finish(), 2, &["shell_tool"]);
    let local = ["--oss", "--local-provider", "scripted", "--enable", "shell_snapshot", "go"];
    scene.exec(&local).finish().succeeded();
    assert_eq!(scene.model.requests().len(), 2);
}
