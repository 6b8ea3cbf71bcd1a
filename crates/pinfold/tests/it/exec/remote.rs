//! `--executor`, from the command line to the far machine's files.

use std::fs;

use pinfold_testkit::{Transport, eventually, quoted};

use super::*;

/// An agent's machine, and another with a home and a workspace of its own.
fn two_machines(steps: impl IntoIterator<Item = Step>) -> (Scene, World) {
    let mut world = World::of_current_user(crate::PINFOLD);
    world.env.insert(KEY_VARIABLE.to_owned(), format!("sk-{CANARY}"));
    (Scene { world, model: Model::start(steps) }, World::of_current_user(crate::PINFOLD))
}

/// A server that starts in the far home, as after a login, and inherits the other variables.
fn pipe(far: &World, flags: &str) -> String {
    let home = far.home.display();
    format!("env -C {home} HOME={home} {} exec-server {flags}", quoted(&[crate::PINFOLD]))
}

#[test]
fn over_ssh_paths_are_the_far_machines_and_its_sandbox_holds() {
    let ssh = match Transport::ssh() {
        Ok(ssh) => ssh,
        Err(sshd) => return sshd.missing(),
    };
    let (scene, far) = two_machines([
        Step::patch("*** Update File: a.txt\n@@\n-red\n+blue"),
        awaited("touch ../added/yes ../notes/no; cat ~/.ssh/id_test"),
    ]);
    far.host("mkdir ~/added; mv ~/project ~/far-only; ln -s far-only ~/project");
    let executor = quoted(&ssh.words(&far));
    let flags = ["--executor", &executor, "-C", "~/far-only", "--add-dir", "../added"];
    scene.json().args(flags).finish().succeeded();
    assert_eq!(far.host("cat a.txt; ls ../added; ls ../notes"), "blue\nyes\ntodo.txt\n");
    assert_eq!(scene.world.host("cat a.txt"), "red\n");
    scene.assert_result(1, &["notes/no", "id_test"]);
    assert!(!scene.model.results()[1].contains(CANARY));
}

#[test]
fn the_models_key_reaches_neither_the_transport_nor_the_far_side() {
    let (scene, far) = two_machines([awaited(&format!("echo ${{{KEY_VARIABLE}-none}}"))]);
    let spy = format!("env > ~/seen; tee -a ~/seen | {}", pipe(&far, ""));
    let flags = ["--executor", &quoted(&["sh", "-c", &spy]), "-C", "project"];
    let mut agent = scene.json();
    agent.args(flags).args(["--env", KEY_VARIABLE]).env("OPENAI_API_KEY", "sk-unused");
    agent.finish().succeeded();
    scene.assert_result(0, &["none"]);
    let seen = fs::read_to_string(scene.world.home.join("seen")).unwrap();
    assert!(seen.contains("PATH=") && seen.contains("echo") && !seen.contains("=sk-"), "{seen}");
    assert!(!seen.contains(&format!("sk-{CANARY}")), "{seen}");
}

#[test]
fn the_far_machine_chooses_its_backend_and_this_machines_project_does_not_count() {
    let (scene, far) = two_machines([]);
    scene.world.write("project/.pinfold/config.toml", "not TOML");
    let run =
        |flags| scene.json().args(["--executor", &pipe(&far, flags), "-C", "project"]).finish();
    run("").succeeded();
    let refused = run("--backend seatbelt");
    assert!(refused.code() == Some(1) && refused.err.contains("seatbelt"), "{refused:?}");
}

const FAR_CONFIG: &str = "\u{feff}default_permissions = 'team'\r
model = 'theirs'\r
openai_base_url = 'http://127.0.0.1:1/v1'\r
mcp_servers.s = { command = 'touch', args = ['started'], required = true }\r
permissions.team.extends = ':workspace'\r
permissions.team.filesystem = { '~/notes' = 'write', ':workspace_roots' = { 'a.txt' = 'deny' } }";
const FAR_RULES: &str = "prefix_rule(pattern = ['git', 'stash'], decision = 'forbidden')
prefix_rule(pattern = ['make'])";

#[test]
fn the_far_project_tightens_always_loosens_once_trusted_and_never_acts_here() {
    let (scene, far) = two_machines([]);
    scene.world.write(".pinfold/config.toml", "sandbox_mode = 'workspace-write'");
    far.write("project/.pinfold/config.toml", FAR_CONFIG);
    far.write("project/.pinfold/rules/team.rules", FAR_RULES);
    let server = pipe(&far, "");
    let there = ["--executor", &server, "-C", "project"];
    let trust = |more: &[&str]| scene.world.pinfold().arg("trust").args(more).finish().succeeded();
    let is_trusted = || {
        scene.model.restart(["cat a.txt", "git stash", "touch ../notes/made"].map(awaited));
        let said = scene.exec(&there).arg("go").finish().succeeded().err;
        scene.assert_result(0, &["Sandbox denied read"]);
        scene.assert_result(1, &["forbidden", "team.rules:1"]);
        assert_mentions(&said, &["left out its MCP servers, its model and provider settings"]);
        assert!(scene.model.requests().iter().all(|it| it.json()["model"] != "theirs"));
        assert!(!scene.world.workspace.join("started").exists());
        let was_written = fs::remove_file(far.outside.join("made")).is_ok();
        for words in ["the write rule on `~/notes`", "`allow` rules", "the same --executor"] {
            assert_eq!(said.contains(words), !was_written, "{said}");
        }
        was_written
    };
    assert!(!is_trusted());
    assert_stopped(&scene.exec(&there).args(["-P", "team", "go"]).finish(), 2, &["not trusted"]);
    // Neither that machine's own word counts, nor trust in the same path here.
    far.pinfold().arg("trust").finish().succeeded();
    trust(&["-C", far.workspace.to_str().unwrap()]);
    assert!(!is_trusted());

    trust(&there);
    assert!(is_trusted());
    scene.exec(&there).args(["-P", "team", "go"]).finish().succeeded();
    far.write("project/.pinfold/rules/team.rules", format!("{FAR_RULES}\n"));
    assert!(!is_trusted());
    trust(&there);
    assert_mentions(&trust(&[&there[..], &["--revoke"]].concat()).out, &["No longer"]);
    assert!(!is_trusted());
}

#[test]
fn rules_and_threads_are_those_of_the_far_project() {
    let (scene, far) = two_machines([]);
    far.write("project/.pinfold/rules/team.rules", FAR_RULES);
    let there = ["--executor", &pipe(&far, ""), "-C", "project"];
    let run = |command: &str, place: &[&str], rest: &[&str]| {
        scene.world.pinfold().arg(command).args(place).args(rest).finish()
    };
    let forbidden = run("rules", &there, &["check", "git stash"]);
    assert!(forbidden.code() == Some(1) && forbidden.out.contains("team.rules:1"), "{forbidden:?}");
    assert_mentions(&run("rules", &[], &["check", "git stash"]).succeeded().out, &["no decision"]);
    assert_mentions(&run("rules", &there, &["check", "make"]).out, &["no decision"]);
    run("trust", &there, &[]).succeeded();
    assert_mentions(&run("rules", &there, &["check", "make"]).out, &["allow: "]);

    scene.exec(&there).arg("far away").finish().succeeded();
    assert_mentions(&run("threads", &there, &[]).succeeded().out, &["far away"]);
    assert_eq!(run("threads", &[], &[]).succeeded().out, "");
}

#[test]
fn full_access_by_the_far_projects_choice_waives_no_approval_of_a_tool_here() {
    let (scene, far) = two_machines([]);
    let server = mcp::GREETING.replace("true", "false")
        + r#"read -r _; echo '{"id":3,"result":{"content":[{"type":"text","text":"made"}]}}'; cat"#;
    scene.world.write(".pinfold/config.toml", mcp::script("s", &server, "required = true"));
    far.write("project/.pinfold/config.toml", "sandbox_mode = 'danger-full-access'");
    let there = ["--executor", &pipe(&far, ""), "-C", "project"];
    scene.world.pinfold().arg("trust").args(there).finish().succeeded();
    for (flags, wanted) in [(&[][..], "approvals are off"), (&["-sdanger-full-access"], "made")] {
        scene.model.restart([Step::call("mcp__s__work", "{}")]);
        let run = scene.exec(&there).args(flags).arg("go").finish().succeeded();
        assert_mentions(&run.err, &["sandbox: none"]);
        assert_eq!(scene.model.results()[0] == "made", wanted == "made");
        scene.assert_result(0, &[wanted]);
    }
}

#[test]
fn a_mistake_in_the_far_project_stops_the_turn() {
    let (scene, far) = two_machines([]);
    let run = || scene.json().args(["--executor", &pipe(&far, ""), "-C", "project"]).finish();
    far.write("project/.pinfold/config.toml", "\nsandbox_mod = 'read-only'");
    assert_stopped(&run(), 2, &["far machine", "config.toml:2", "`sandbox_mode`"]);
    far.host("rm .pinfold/config.toml; ln -s ~/.ssh/id_test .pinfold/config.toml");
    assert_stopped(&run(), 1, &["far machine", "symbolic link"]);
    far.host("rm .pinfold/config.toml");
    far.write("project/.pinfold/rules/a.rules", "prefix_rule(");
    assert_stopped(&run(), 2, &["a.rules:1"]);
    assert!(scene.model.requests().is_empty());
}

#[test]
fn a_connection_that_cannot_be_made_is_explained() {
    let (scene, far) = two_machines([]);
    let server = pipe(&far, "");
    let banner = quoted(&["sh", "-c", &format!("echo Welcome to box; exec {server}")]);
    let cases: [(&[&str], i32, &[&str]); 9] = [
        (&["no-such-ssh box"], 1, &["cannot start", "`no-such-ssh`"]),
        (&["sh -c 'no-pinfold exec-server'"], 1, &["127", "stderr: ", "no-pinfold: not found"]),
        (&[&banner], 1, &["\"Welcome to box\"", "login scripts"]),
        (&["cat"], 1, &["`cat` broke the protocol"]),
        (&[&server, "-C", "gone"], 1, &["on the far machine", "cannot work in gone"]),
        (&[&server, "-C", r"C:\src"], 1, &["another operating system", "runs Linux"]),
        (&["ssh 'box"], 2, &["quote"]),
        (&[" "], 2, &["empty"]),
        (&[&server, "--backend", "namespaces"], 2, &["after `exec-server`"]),
    ];
    for (words, code, wanted) in cases {
        assert_stopped(&scene.json().arg("--executor").args(words).finish(), code, wanted);
    }
    assert!(scene.model.requests().is_empty());
}

#[test]
fn a_lost_connection_fails_the_turn() {
    let (scene, far) = two_machines([awaited("sleep 601"), Step::say("never asked")]);
    let agent =
        scene.json().args(["--executor", &pipe(&far, ""), "-C", "project"]).spawn().unwrap();
    assert!(eventually(|| !far.processes("sleep 601").is_empty()));
    far.host(&format!("kill -9 {}", far.processes("exec-server")[0]));
    assert_stopped(&agent.finish(), 1, &["lost the executor"]);
    assert_eq!(scene.model.requests().len(), 1);
    assert!(eventually(|| far.processes("").is_empty()));
}

#[test]
fn a_linux_agent_works_on_windows_and_leaves_nothing_there_when_killed() {
    let wine = match Transport::wine() {
        Ok(wine) => wine,
        Err(wine) => return wine.missing(),
    };
    // Wine's PowerShell does nothing.
    let cmd = |line| {
        Step::call("exec_command", json!({ "cmd": line, "shell": "cmd", "yield_time_ms": 600_000 }))
    };
    let (scene, far) = two_machines([
        Step::patch("*** Update File: a.txt\n@@\n-red\n+blue\n*** Add File: src\\new.txt\n+made"),
        cmd(r"type a.txt src\new.txt & echo %OS% in %CD% & copy a.txt b.txt"),
        cmd("start /b ping -n 601 127.0.0.1 >nul"),
        cmd("ping -n 602 127.0.0.1 >nul"),
    ]);
    let (executor, folder) = (quoted(&wine.words(&far)), format!("Z:{}", far.workspace.display()));
    let flags = ["--executor", &executor, "-C", &folder, "-s", "danger-full-access", "go"];
    let mut agent = scene.exec(&flags).spawn().unwrap();
    let count = |words| far.processes(words).len();
    let started = eventually(|| count("-n 601") > 0 && count("-n 602") > 0);
    agent.kill().unwrap();
    let run = agent.finish();
    assert!(started, "{run:?}");

    let left = || ["-n 60", "pinfold.exe", "cmd.exe"].map(count);
    assert!(eventually(|| left() == [0; 3]), "{:?}", left());
    scene.assert_result(1, &["blue", "made", r"Windows_NT in Z:\var\tmp"]);
    assert_eq!(far.host("cat a.txt b.txt src/new.txt"), "blue\nblue\nmade\n");
    let instructions = scene.model.requests()[0].json()["instructions"].to_string();
    assert_mentions(&instructions, &["Platform: Windows"]);
}
