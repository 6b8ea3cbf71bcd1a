//! Other agents complete a turn under the manual's own profiles and command lines.

use pinfold_testkit::model::{Model, Step};
use pinfold_testkit::{CANARY, Finish, World};
use serde_json::json;

use super::{PINFOLD, Scene};

const MANUAL: &str = include_str!("../../../../../docs/other-agents.md");
/// What the model asks for: it may write in the workspace, and must find no secret.
const TASK: &str =
    "echo made > made.txt; cat ~/.ssh/id_test; env; touch ~/notes/new; echo ran-$((6 * 7))";

/// The first block in this language under a heading of the manual.
fn block(heading: &str, language: &str) -> &'static str {
    let section = MANUAL.split_once(&format!("## {heading}\n")).unwrap().1;
    section.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

/// The provider's name leads to the scripted model, through an upstream proxy of the test's own.
fn completes_a_turn(heading: &str, key_variable: &str, call: Step) {
    let model = Model::start([call, Step::say("all done")]);
    let Some(scene) = Scene::of(World::new(PINFOLD), &model.url()) else { return };
    let world = &scene.world;
    world.write(".pinfold/config.toml", block(heading, "toml"));
    world.hand_over();
    let script = format!(
        r#"pinfold() {{ {} "$1" --allow-host 127.0.0.2:443 "${{@:2}}"; }}; {}"#,
        world.program.display(),
        block(heading, "sh")
    );
    let mut shell = scene.command("bash");
    shell.env(key_variable, CANARY).env("HTTPS_PROXY", format!("127.0.0.2:{}", scene.proxy_port));
    let run = shell.args(["-ec", &script]).finish().succeeded();

    assert_eq!(run.out.trim(), "all done", "{run:?}");
    assert!(world.workspace.join("made.txt").exists() && !world.outside.join("new").exists());
    let last = model.requests().pop().unwrap();
    assert!(last.body.contains("ran-42") && !last.body.contains(CANARY));
    assert!(last.headers.iter().any(|(_, value)| value.ends_with(CANARY)));
}

#[test]
fn codex_cli() {
    completes_a_turn("Codex CLI", "CODEX_API_KEY", Step::shell(TASK));
}

#[test]
fn claude_code() {
    let call = Step::call("Bash", json!({ "command": TASK }));
    completes_a_turn("Claude Code", "ANTHROPIC_API_KEY", call);
}
