//! `pinfold mcp`, and pinfold as an MCP server.

#[cfg(target_os = "linux")]
mod server;

use pinfold_testkit::model::{KEY_VARIABLE, Model, Step};
use pinfold_testkit::{Finish, World};
use serde_json::{Value, json};

#[test]
fn servers_are_added_shown_without_their_secrets_and_removed() {
    let world = World::new(crate::PINFOLD);
    let mcp = |line: &str| world.pinfold().arg("mcp").args(line.split(' ')).finish();
    mcp("add docs --env KEY=hush --env LANG -P :read-only -- npx -y docs --url x").succeeded();
    mcp("add web --url https://me:hush@example.test/mcp?key=hush --bearer-token-env-var T")
        .succeeded();
    for (line, wanted) in [("add bad -P none -- x", "no permission profile"), ("get bad", "no MCP")]
    {
        let run = mcp(line);
        assert!(run.code() == Some(1) && run.err.contains(wanted), "{run:?}");
    }

    let rows = "docs  enabled   npx -y docs --url x (:read-only)\n\
                web   enabled   https://example.test/mcp\n";
    assert_eq!(mcp("list").succeeded().out, rows);
    let all = mcp("list --json").succeeded().out;
    assert!(!all.contains("hush") && !mcp("get docs").succeeded().out.contains("hush"), "{all}");
    let all: Value = serde_json::from_str(&all).unwrap();
    assert_eq!(all[0]["transport"]["env_vars"], json!(["LANG"]));
    assert_eq!(all[1]["transport"]["bearer_token_env_var"], "T");

    mcp("remove docs").succeeded();
    assert!(mcp("remove docs").err.contains("choose one of `web`"));
}

#[test]
fn one_pinfold_calls_the_tools_of_another() {
    let mut world = World::new(crate::PINFOLD);
    world.env.insert(KEY_VARIABLE.to_owned(), "key".to_owned());
    let mut add = world.pinfold();
    add.args(["mcp", "add", "other", "--"]).arg(std::path::absolute(&world.program).unwrap());
    add.args(["mcp-server", "-s", "danger-full-access"]).finish().succeeded();
    let patch = "*** Begin Patch\n*** Add File: b.txt\n+blue\n*** End Patch\n";
    let model = Model::start([Step::call("mcp__other__apply_patch", json!({ "input": patch }))]);
    let keys = "mcp_servers.other={ required = true, default_tools_approval_mode = 'approve' }";
    let mut exec = world.pinfold();
    let run = exec.arg("exec").args(model.flags()).args(["-c", keys, "go"]).finish().succeeded();
    assert!(run.err.contains("other.apply_patch {"), "{run:?}");
    assert!(model.results()[0].contains("b.txt") && world.workspace.join("b.txt").exists());
}
