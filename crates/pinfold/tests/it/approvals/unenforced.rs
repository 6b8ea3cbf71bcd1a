//! A Windows machine that has no sandbox.

use pinfold_agent::Decision::{Always, Deny, ForThread, Unsandboxed};
use serde_json::json;

use super::{OK, Scene, asking, run, typing};

here_and_far!(only_the_user_can_allow_what_is_not_provably_safe);

async fn only_the_user_can_allow_what_is_not_provably_safe(scene: Scene) {
    let cmd = |line: &str| asking(line, json!({ "shell": "cmd", "prefix_rule": ["mkdir"] }));
    let steps = [
        cmd("type a.txt"),
        cmd("mkdir no"),
        cmd("mkdir one"),
        cmd("mkdir two"),
        cmd("mkdir three"),
    ];
    let turn = scene.start(&[]).await.turn(steps, &[Deny, Unsandboxed, ForThread]).await;
    turn.told(&["red", "declined", OK, OK, OK]);
    assert_eq!(turn.offered(0), [Unsandboxed, ForThread, Always]);
    assert!(turn.questions[0].warning.is_some());
    assert!(!scene.has("project/no") && scene.has("project/three"));

    let steps = [run("mkdir four"), typing(9, "x")];
    let turn = scene.start(&["--deny", "a.txt"]).await.turn(steps, &[]).await;
    turn.told(&["nothing would enforce", "no command is running"]);
}
