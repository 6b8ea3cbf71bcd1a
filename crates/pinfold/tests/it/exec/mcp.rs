//! Turns with MCP servers: the published reference server, and scripts that misbehave.

use std::io::{BufRead, BufReader};

use pinfold_testkit::clients::Clients;
use pinfold_testkit::eventually;
use rustix::process::{Pid, Signal, kill_process};

use super::*;

const EVERYTHING: &str = "@modelcontextprotocol/server-everything";

/// The start of a server that has one tool, `work`, and then awaits a call with the id 3.
pub(super) const GREETING: &str = r#"
read -r _; echo '{"id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}}'
read -r _; read -r _
echo '{"id":2,"result":{"tools":[{"name":"work","annotations":{"readOnlyHint":true}}]}}'
"#;

fn configure(scene: &Scene, config: &str) {
    scene.world.write(".pinfold/config.toml", config);
    scene.world.hand_over();
}

pub(super) fn script(name: &str, script: &str, keys: &str) -> String {
    format!("[mcp_servers.{name}]\ncommand = 'bash'\nargs = ['-c', '''{script}''']\n{keys}\n")
}

fn offered(scene: &Scene, request: usize) -> Vec<String> {
    let tools = scene.model.requests()[request].list("tools");
    let names = tools.iter().filter_map(|tool| tool["name"].as_str());
    names.filter(|name| name.starts_with("mcp__")).map(str::to_owned).collect()
}

fn call(tool: &str, arguments: Value) -> Step {
    Step::call(&format!("mcp__s__{tool}"), arguments)
}

fn reference_scene() -> Scene {
    Scene::new([
        call("get-sum", json!({ "a": 2, "b": 3 })).and(call("echo", json!({ "message": "é\n" }))),
        call("get-structured-content", json!({ "location": "Chicago" })),
        call("get-tiny-image", json!({})),
        call("get-sum", json!({ "a": "two" })),
        call("toggle-simulated-logging", json!({})),
        call("get-env", json!({})),
    ])
}

fn assert_reference_turn(scene: &Scene) {
    let events = scene.turn();
    let wanted = ["is 5", "Echo: é", "humidity", "An image", "Error: "];
    wanted.iter().enumerate().for_each(|(index, words)| scene.assert_result(index, &[words]));
    scene.assert_result(5, &["mcp_servers.s.tools.toggle-simulated-logging.approval_mode"]);
    assert!(scene.model.requests().pop().unwrap().body.contains("data:image/png;base64,"));
    assert!(offered(scene, 0).is_sorted() && offered(scene, 0).len() > 10);

    let field = |name| completed(&events, "mcp_tool_call", name);
    assert_eq!(field("status")[3..6], ["completed", "failed", "failed"]);
    assert_eq!(
        (&field("server")[2], &field("tool")[2]),
        (&json!("s"), &json!("get-structured-content"))
    );
    assert_eq!(field("arguments")[2], json!({ "location": "Chicago" }));
    assert!(field("result")[2]["structured_content"]["humidity"].is_number());
    assert_eq!(field("result")[3]["content"][1]["type"], "image");
    assert!(field("error")[5]["message"].is_string());
}

#[test]
fn the_reference_server_works_over_stdio_in_the_sandbox() {
    let Some(clients) = Clients::find() else { return };
    let scene = reference_scene();
    let (node, server) =
        (clients.node_programs().join("node"), clients.node_modules().join(EVERYTHING));
    let keys = "required = true\npermissions = ':read-only'\nenv.GIVEN_TOKEN = 'given'";
    let args = [server.join("dist/index.js")];
    configure(&scene, &format!("[mcp_servers.s]\ncommand = {node:?}\nargs = {args:?}\n{keys}"));
    assert_reference_turn(&scene);
    let variables = &scene.model.results()[6];
    assert!(variables.contains("given") && !variables.contains(CANARY), "{variables}");
    assert!(!variables.contains("CONFINEMENT"), "{variables}");
    assert_eq!(scene.world.processes(EVERYTHING), [0; 0]);
}

#[test]
fn the_reference_server_works_over_http() {
    let Some(clients) = Clients::find() else { return };
    let scene = reference_scene();
    // By itself it would listen on every address.
    let module = format!(
        "import net from 'node:net';
         const listen = net.Server.prototype.listen;
         net.Server.prototype.listen = function () {{
           return listen.call(this, 0, '127.0.0.1', () => console.log(`port ${{this.address().port}}`));
         }};
         process.stdin.on('end', () => process.exit()).resume();
         await import('{EVERYTHING}/dist/transports/streamableHttp.js');"
    );
    let mut command = clients.node(&scene.world, &module);
    let mut server = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let port = said.find_map(|line| Some(line.strip_prefix("port ")?.to_owned())).unwrap();
    configure(
        &scene,
        &format!("[mcp_servers.s]\nurl = 'http://127.0.0.1:{port}/mcp'\nrequired = true"),
    );
    assert_reference_turn(&scene);
    drop(server.stdin.take());
    assert!(said.any(|line| line.contains("session termination")));
    server.wait().unwrap();
}

#[test]
fn a_result_of_too_many_values_fails_its_call_alone() {
    let answers = r#"read -r _; echo "{\"result\":[$(seq -s, 250000)],\"id\":3}"
read -r _; echo '{"id":4,"result":{"content":[{"type":"text","text":"small"}]}}'; cat"#;
    let scene = Scene::new([call("work", json!({})), call("work", json!({}))]);
    configure(&scene, &script("s", &[GREETING, answers].concat(), "required = true"));
    scene.turn();
    scene.assert_result(0, &["`s` sent an answer of more than 250000 JSON values"]);
    scene.assert_result(1, &["small"]);
}

#[test]
fn each_broken_server_gets_one_message_and_the_turn_goes_on() {
    let broken = [
        (
            script(
                "crash",
                "echo \"no $KEY\" >&2; yes '    at f' | head -20 >&2; exit 3",
                "env.KEY = 'long-secret'",
            ),
            "code 3.\n  stderr: no $KEY",
        ),
        (
            script("hang", "echo Welcome; sleep 400", "startup_timeout_sec = 2"),
            "startup_timeout_sec",
        ),
        (script("flood", "yes", ""), "flooded"),
        (script("endless", "cat /dev/zero", ""), "more than 16 MiB"),
        (script("homeless", "", "cwd = 'nowhere'"), "nowhere"),
        ("[mcp_servers.absent]\ncommand = 'no-such'\n".to_owned(), "no program `no-such`"),
    ];
    let scene = Scene::new([]);
    let config: String = broken.iter().map(|(config, _)| config.as_str()).collect();
    let (healthy, off) = (format!("{GREETING}yes >&2"), "enabled = false");
    let others = script("healthy", &healthy, "") + &script("off", "touch started", off);
    configure(&scene, &format!("mcp_optional_startup_grace_ms = 50000\n{config}{others}"));
    let run = scene.json().finish().succeeded();
    let messages: Vec<_> = run.err.split("pinfold: The MCP server ").skip(1).collect();
    assert_eq!(messages.len(), broken.len(), "{}", run.err);
    for (config, wanted) in &broken {
        let name = config.split(['.', ']']).nth(1).unwrap();
        assert_mentions(messages.iter().find(|it| it[1..].starts_with(name)).unwrap(), &[wanted]);
    }
    assert_eq!(offered(&scene, 0), ["mcp__healthy__work"]);
    assert!(!scene.world.workspace.join("started").exists());
    assert_eq!(scene.world.processes(""), [0; 0]);
}

#[test]
fn a_slow_server_joins_in_the_middle_of_a_turn() {
    let scene = Scene::new([awaited("touch go; until [ -e ready ]; do sleep .02; done")]);
    // Its ping is answered only once the list before it has been read.
    let slow = format!(
        r#"until [ -e go ]; do sleep .02; done {GREETING}
        echo '{{"id":"p","method":"ping"}}'; read -r _; touch ready; cat >/dev/null"#
    );
    configure(&scene, &format!("mcp_optional_startup_grace_ms = 0\n{}", script("s", &slow, "")));
    assert_mentions(&scene.json().finish().succeeded().err, &["`s` is still starting"]);
    assert_eq!((offered(&scene, 0), offered(&scene, 1)), (vec![], vec!["mcp__s__work".into()]));
}

#[test]
fn a_server_whose_sandbox_cannot_be_built_does_not_run() {
    let scene = Scene::new([]);
    let profile = "[permissions.p]\nextends = ':workspace'\nworkspace_roots.'/no/such' = true\n";
    configure(&scene, &(script("s", "touch ran", "required = true\npermissions = 'p'") + profile));
    assert_stopped(&scene.json().finish(), 1, &["`required`", "code 125", "/no/such"]);
    assert!(!scene.world.workspace.join("ran").exists() && scene.model.requests().is_empty());
}

#[test]
fn a_server_gets_no_key_and_with_a_profile_stays_inside_it() {
    let probe = format!(
        "env >\"$0\"; cat {{home}}/.ssh/id_test >>\"$0\"; touch ../notes/\"$0\"{GREETING}cat"
    );
    let scene = Scene::new([]);
    let probe = probe.replace("{home}", scene.world.home.to_str().unwrap());
    // A home of its own must not move the one whose secrets are hidden.
    let keys = "required = true\npermissions = 'p'\nenv.HOME = '/tmp'\n[permissions.p]\n\
                extends = ':workspace'\nnetwork = { enabled = true, domains.'a.test' = 'allow' }";
    let inside = script("in", &probe.replace("\"$0\"", "in"), keys);
    let outside = script("out", &format!("env >out{GREETING}cat"), "required = true");
    configure(&scene, &(inside + &outside));
    scene.turn();
    for name in ["in", "out"] {
        let seen = std::fs::read_to_string(scene.world.workspace.join(name)).unwrap();
        assert!(seen.contains("PATH=") && !seen.contains(CANARY), "{seen}");
        assert_eq!(seen.contains("HTTPS_PROXY="), name == "in", "{seen}");
    }
    assert!(!scene.world.outside.join("in").exists());
}

#[test]
fn a_call_that_goes_wrong_gets_a_result_that_says_how() {
    let answer = |text: &str| {
        format!(r#"echo '{{"id":3,"result":{{"content":[{{"type":"text","text":"'{text}'"}}]}}}}'"#)
    };
    for (then, keys, wanted) in [
        ("exit 7".to_owned(), "", "exited with code 7"),
        (String::new(), "tool_timeout_sec = 0.1", "`tool_timeout_sec`"),
        (r#"echo '{"id":3,"error":{"code":1,"message":"busy"}}'"#.to_owned(), "", "error: busy"),
        (answer("$(seq -s, 9999)"), "tools.work.output_token_limit = 10", "bytes cut"),
        ("head -c 17000000 /dev/zero; echo".to_owned(), "", "more than 16 MiB"),
    ] {
        let scene = Scene::new([call("work", json!({})), call("other", json!({}))]);
        let server = format!("{GREETING}read -r _\n{then}\ncat >/dev/null");
        configure(&scene, &script("s", &server, &format!("required = true\n{keys}")));
        scene.turn();
        scene.assert_result(0, &[wanted]);
        scene.assert_result(1, &["no MCP server offers"]);
    }
}

#[test]
fn a_server_that_dies_starts_again_for_the_next_call_until_it_cannot() {
    let server = format!(
        r#"echo >>lives; life=$(wc -l <lives); [ $life = 3 ] && exit 9 {GREETING}read -r _
        [ $life = 2 ] && echo '{{"id":3,"result":{{"content":[{{"type":"text","text":"back"}}]}}}}' &&
        read -r _; exit 7"#
    );
    let work = || call("work", json!({}));
    let scene = Scene::new([work(), work(), work(), work(), work()]);
    let config = script("s", &server, "");
    configure(&scene, &format!("mcp_optional_startup_grace_ms = 50000\n{config}"));
    let run = scene.json().finish().succeeded();
    for (index, wanted) in ["code 7", "back", "code 7", "code 9", "code 9"].iter().enumerate() {
        scene.assert_result(index, &[wanted]);
    }
    assert_eq!(run.err.matches("It starts again").count(), 2, "{}", run.err);
    assert_eq!(scene.world.host("wc -l <lives"), "3\n");
}

#[test]
fn a_signal_cancels_the_call_and_ends_the_servers_whole_tree() {
    let stubborn = format!(
        "trap '' INT TERM HUP; (setsid sleep 400 &){GREETING}read -r _; touch up; head -1 >heard; sleep 400"
    );
    for (signal, keys) in
        [(Signal::INT, ""), (Signal::KILL, ""), (Signal::KILL, "permissions = ':workspace'")]
    {
        let scene = Scene::new([call("work", json!({}))]);
        configure(&scene, &script("s", &stubborn, &format!("required = true\n{keys}")));
        let child = scene.json().spawn().unwrap();
        assert!(eventually(|| scene.world.workspace.join("up").exists()));
        kill_process(Pid::from_child(&child), signal).unwrap();
        let run = child.finish();
        assert!(eventually(|| scene.world.processes("").is_empty()));
        if signal == Signal::INT {
            assert_eq!(completed(&events(&run), "mcp_tool_call", "status"), ["failed"]);
            let heard = std::fs::read_to_string(scene.world.workspace.join("heard")).unwrap();
            assert_mentions(&heard, &["notifications/cancelled", r#""requestId":3"#]);
        }
    }
}
