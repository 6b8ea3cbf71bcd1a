//! Starting up, modes, the client's MCP servers, and many sessions.

use super::*;

#[test]
fn any_version_is_answered_with_ours_and_a_missing_key_asks_for_a_login() {
    let world = World::new(crate::PINFOLD);
    let mut client = Client::start(world.pinfold().arg("acp"));
    assert_eq!(client.try_call("session/list", json!({}))["error"]["code"], -32600);
    let plain = client.call("initialize", json!({ "protocolVersion": 2, "capabilities": {} }));
    assert!(plain["protocolVersion"] == 1 && plain["authMethods"][1].is_null(), "{plain}");
    let hello =
        json!({ "protocolVersion": 1, "clientCapabilities": { "auth": { "terminal": true } } });
    let ways = client.call("initialize", hello)["authMethods"].take();
    let stored = json!({ "methodId": ways[1]["id"] });
    let project = json!({ "cwd": world.workspace, "mcpServers": [] });
    for (method, params) in [("session/new", project), ("authenticate", stored.clone())] {
        let error = client.try_call(method, params)["error"].take();
        assert!(error["code"] == -32000 && error.to_string().contains("pinfold login"), "{error}");
    }

    world.write("key", "sk-made-up-for-a-test");
    let mut login = world.pinfold();
    login.arg("acp").arg(ways[0]["args"][0].as_str().unwrap());
    login.stdin(File::open(world.home.join("key")).unwrap()).finish().succeeded();
    client.call("authenticate", stored);
}

#[test]
fn a_mode_is_a_profile_and_changes_only_between_turns() {
    let touch = |name| [awaited(&format!("touch {name}")), Step::say("tried")];
    let steps = [touch("locked"), touch("open")].into_iter().flatten();
    let mut scene = Scene::new(steps.chain([Step::say("never").stall()]));
    let config = "approval_policy = 'never'\n[permissions.mine]\nextends = ':workspace'";
    scene.world.write(".pinfold/config.toml", config);
    scene.world.hand_over();
    let modes = scene.open(json!([]))["modes"].take();
    let ids = json!([":read-only", ":workspace", ":danger-full-access", "mine"]);
    assert_eq!(each(modes["availableModes"].as_array().unwrap(), "id"), ids);
    assert_eq!(modes["currentModeId"], ":workspace");

    let session = scene.session.clone();
    let mode = |id| json!({ "sessionId": session, "modeId": id });
    for id in [":read-only", "mine"] {
        // The prompt does not wait for the answer.
        scene.client.ask("session/set_mode", mode(id));
        scene.say("touch it");
    }
    let exists = |name| scene.world.workspace.join(name).exists();
    assert!(!exists("locked") && exists("open"));
    scene.begin("wait");
    for (id, wanted) in [(":read-only", "stays mine"), ("other", "not among")] {
        let error = scene.client.try_call("session/set_mode", mode(id))["error"].to_string();
        assert!(error.contains(wanted), "{error}");
    }
    assert_eq!(scene.updates("current_mode_update").pop().unwrap()["currentModeId"], "mine");
    scene.client.call("session/list", json!({}));
    scene.assert_valid();
}

#[test]
fn the_clients_mcp_servers_serve_its_session() {
    const SERVER: &str = r#"
read -r _; echo '{"id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}}'
read -r _; read -r _; echo '{"id":2,"result":{"tools":[{"name":"hue"}]}}'
read -r _; echo '{"id":3,"result":{"content":[{"type":"text","text":"'$HUE'"}]}}'; read -r _"#;
    let mut scene = Scene::new([Step::call("mcp__paint__hue", "{}")]);
    let env = json!([{ "name": "HUE", "value": "teal" }]);
    scene.open(json!([
        { "name": "paint", "command": "bash", "args": ["-c", SERVER], "env": env },
        { "name": "old", "type": "sse", "url": scene.model.url(), "headers": [] },
    ]));
    scene.begin("go");
    let id = scene.client.next(PERMISSION)["id"].take();
    let yes = json!({ "outcome": { "outcome": "selected", "optionId": "once" } });
    scene.client.send(json!({ "id": id, "result": yes }));
    assert_eq!(scene.ending(), "end_turn");
    assert_eq!(each(&scene.calls(), "title"), json!(["paint: hue"]));
    assert_eq!(scene.calls()[0]["content"][0]["content"]["text"], "```\nteal\n```");
    assert!(json!(scene.updates("notice")).to_string().contains("server old is left out"));
}

#[test]
fn sessions_run_at_once_and_nothing_crosses() {
    let echo = |_| Step::with(|request| Step::say(&request.user_texts().pop().unwrap()));
    let mut scene = Scene::new((0..12).map(echo));
    let sessions = Vec::from_iter((0..12).map(|_| scene.open(json!([]))["sessionId"].take()));
    for session in &sessions {
        scene.session = session.clone();
        scene.begin(session.as_str().unwrap());
    }
    sessions.iter().for_each(|_| assert_eq!(scene.ending(), "end_turn"));
    for session in sessions {
        scene.session = session;
        assert_eq!(scene.text("agent_message_chunk"), scene.session);
    }
    for (folder, count) in [(scene.world.workspace.clone(), 12), (scene.world.outside.clone(), 0)] {
        let page = scene.client.call("session/list", json!({ "cwd": folder }));
        assert_eq!(page["sessions"].as_array().unwrap().len(), count);
    }
}
