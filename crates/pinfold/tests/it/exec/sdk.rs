//! The published `@openai/codex-sdk`, with pinfold in place of Codex CLI.

use pinfold_testkit::clients::Clients;
use pinfold_testkit::model::Step;
use pinfold_testkit::{Finish, eventually};
use serde_json::{Value, json};

use super::context::PIXEL;
use super::{Scene, assert_mentions, awaited};

/// Runs the body of a function that has `codex`, and returns its value.
fn drive(clients: &Clients, scene: &Scene, body: &str) -> Value {
    let options = json!({ "codexPathOverride": scene.world.program, "baseUrl": scene.model.url(), "apiKey": "sk-from-sdk" });
    let module = format!(
        "import {{ Codex }} from '@openai/codex-sdk';
         import fs from 'node:fs';
         const codex = new Codex({options});
         console.log(JSON.stringify(await (async () => {{ {body} }})()));"
    );
    serde_json::from_str(&clients.node(&scene.world, &module).finish().succeeded().out).unwrap()
}

#[test]
fn a_run_a_streamed_run_and_a_resumed_thread() {
    let Some(clients) = Clients::find() else { return };
    let scene = Scene::new([Step::say("one"), awaited("cat a.txt"), Step::say("two")]);
    let seen = drive(
        &clients,
        &scene,
        "const thread = codex.startThread();
         const first = await thread.run('heron');
         const events = [];
         for await (const event of (await thread.runStreamed('stork')).events) events.push(event);
         const third = await codex.resumeThread(thread.id).run('crane');
         return { first, third, types: events.map(it => it.type), command: events[3].item };",
    );
    assert_eq!(seen["first"]["finalResponse"], "one");
    assert_eq!(seen["third"]["finalResponse"], "done");
    let types =
        "thread.started turn.started item.started item.completed item.completed turn.completed";
    assert_eq!(seen["types"], Value::from_iter(types.split(' ')));
    assert_eq!(seen["command"]["aggregated_output"], "red\n");
    assert_mentions(&scene.last_request(), &["heron", "stork", "crane"]);
    assert_eq!(scene.model.requests()[0].header("authorization"), Some("Bearer sk-from-sdk"));
}

#[test]
fn an_image_and_an_output_schema() {
    let Some(clients) = Clients::find() else { return };
    let scene = Scene::new([Step::say("one"), Step::say(r#"{"n":1}"#)]);
    scene.world.write("project/dot.gif", PIXEL);
    let answer = drive(
        &clients,
        &scene,
        "const thread = codex.startThread();
         await thread.run('first');
         const input = [{ type: 'text', text: 'count' }, { type: 'local_image', path: 'dot.gif' }];
         const outputSchema = { type: 'object', properties: { n: { type: 'integer' } } };
         const turn = await thread.run(input, { outputSchema, cyberAccessProgram: 'standard' });
         return JSON.parse(turn.finalResponse);",
    );
    assert_eq!(answer, json!({ "n": 1 }));
    assert_mentions(&scene.last_request(), &["data:image/gif", r#""n":{"type":"integer"}"#]);
}

#[test]
fn an_abort_ends_the_command_and_the_thread_goes_on() {
    let Some(clients) = Clients::find() else { return };
    let scene = Scene::new([awaited("touch up; sleep 604")]);
    let seen = drive(
        &clients,
        &scene,
        "const thread = codex.startThread({ sandboxMode: 'workspace-write' });
         const abort = new AbortController();
         const watch = setInterval(() => fs.existsSync('up') && abort.abort(), 10);
         const error = await thread.run('wait', { signal: abort.signal }).catch(it => it.name);
         clearInterval(watch);
         return [error, (await thread.run('again')).finalResponse];",
    );
    assert_eq!(seen, json!(["AbortError", "done"]));
    scene.assert_result(0, &["interrupted"]);
    assert!(eventually(|| scene.world.processes("sleep 604").is_empty()));
}

#[test]
fn every_thread_option_is_taken() {
    let Some(clients) = Clients::find() else { return };
    let scene = Scene::new([awaited("touch new ../project/new")]);
    let last = drive(
        &clients,
        &scene,
        "await codex.startThread({
             model: 'chosen', threadSource: 'script', sandboxMode: 'workspace-write',
             workingDirectory: '../notes', skipGitRepoCheck: true, modelReasoningEffort: 'high',
             networkAccessEnabled: true, webSearchMode: 'live', approvalPolicy: 'on-request',
             additionalDirectories: [process.cwd()],
         }).run('go');
         const values = {
             sandboxMode: ['read-only', 'danger-full-access'],
             modelReasoningEffort: ['minimal', 'low', 'medium', 'xhigh'],
             networkAccessEnabled: [false],
             webSearchMode: ['disabled', 'cached'],
             webSearchEnabled: [true, false],
             approvalPolicy: ['never', 'on-failure', 'untrusted'],
         };
         let turn;
         for (const [key, all] of Object.entries(values))
             for (const value of all) turn = await codex.startThread({ [key]: value }).run('go');
         return turn.finalResponse;",
    );
    assert_eq!(last, "done");
    assert!(scene.world.outside.join("new").exists() && scene.world.workspace.join("new").exists());
    let first = scene.model.requests()[0].json();
    assert_eq!(
        (&first["model"], &first["reasoning"]["effort"]),
        (&json!("chosen"), &json!("high"))
    );
    assert_mentions(&first.to_string(), &["The network is open"]);
}
