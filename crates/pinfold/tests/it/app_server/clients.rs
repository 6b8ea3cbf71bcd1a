//! OpenAI's published Python SDK, with pinfold in place of Codex CLI.

use pinfold_testkit::Finish;
use pinfold_testkit::clients::Clients;
use pinfold_testkit::model::Step;

use super::{Scene, awaited};

const PROGRAM: &str = "
import sys
from openai_codex import Codex, CodexConfig, Sandbox

config = CodexConfig(codex_bin=sys.argv[1], config_overrides=tuple(sys.argv[3::2]))
with Codex(config) as codex:
    thread = codex.thread_start(sandbox=Sandbox.workspace_write)
    result = thread.run('paint it')
    print(result.final_response, result.usage.total.output_tokens > 0)
    print(codex.thread_list().data[0].preview, codex.models().data[0].id)
with Codex(config) as codex:
    resumed = codex.thread_resume(thread.id)
    print(resumed.run('again', sandbox=Sandbox.read_only).final_response)
    print(len(resumed.read(include_turns=True).thread.turns))
";

/// The SDK accepts every request that it is sent, because it expects a model to review them first.
#[test]
fn the_python_sdk_runs_turns_and_its_defaults_open_nothing() {
    let Some(clients) = Clients::find() else { return };
    let scene = Scene::new([awaited("echo blue > a.txt; touch ../notes/new"), Step::say("blue")]);
    let mut python = clients.python(&scene.world, PROGRAM);
    let run = python.arg(&scene.world.program).args(scene.model.flags()).finish().succeeded();
    assert_eq!(run.out, "blue True\npaint it scripted\ndone\n2\n");
    assert_eq!(scene.world.host("cat a.txt; ls ../notes"), "blue\ntodo.txt\n");
}
