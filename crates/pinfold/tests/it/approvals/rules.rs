use pinfold_agent::Decision::{Always, Deny, ForThread, Once, Unsandboxed};
use pinfold_testkit::model::{KEY_VARIABLE, Step};
use pinfold_testkit::{CANARY, Finish};
use serde_json::json;

use super::{OK, Scene, asking, run, typing};

here_and_far!(
    a_prefix_allowed_for_good_is_not_asked_about_again,
    untrusted_asks_unless_it_is_proved_safe
);

const RULES: &str = "prefix_rule(['git', 'stash'], 'forbidden', justification = 'commit instead')\n\
                     prefix_rule(['sort'], 'prompt')\n\
                     prefix_rule(['touch'])\n";

fn leaving(cmd: &str) -> Step {
    asking(cmd, json!({ "sandbox_permissions": "require_escalated" }))
}

/// `./make check` writes outside the workspace.
fn add_make(scene: &Scene) {
    scene
        .world
        .write("project/make", "#!/bin/sh\ntouch ../notes/made && echo \"<$DEPLOY_API_TOKEN>\"\n");
    scene.world.host("chmod +x make; ln -s ../notes/todo.txt link");
}

async fn a_prefix_allowed_for_good_is_not_asked_about_again(scene: Scene) {
    add_make(&scene);
    let turn = scene.start(&[]).await.turn([leaving("CI=1 ./make check")], &[Always]).await;
    turn.told(&["<>"]);
    assert_eq!(turn.offered(0), [Once, Unsandboxed, ForThread, Always]);
    assert!(turn.questions[0].choices[3].label.contains("`./make check ...` without a sandbox"));

    let mut user = scene.start(&[]).await;
    let steps = [leaving("CI=1 ./make check T=a"), leaving("CI=1 ./make check > log.txt")];
    user.turn(steps, &[]).await.told(&[OK, OK]);
    let steps = [
        leaving("LD_PRELOAD=x.so ./make check"),
        leaving("./make check > link"),
        leaving("./make check; cat ~/.netrc"),
        leaving("cd .. && ./make check"),
    ];
    let turn = user.turn(steps, &[Deny; 4]).await;
    assert!((0..4).all(|at| turn.offered(at) == [Once, Unsandboxed]), "{turn:#?}");
    let turn = scene
        .start(&["-s", "read-only", "-a", "never"])
        .await
        .turn([leaving("./make check")], &[])
        .await;
    turn.told(&["not run"]);
}

async fn untrusted_asks_unless_it_is_proved_safe(scene: Scene) {
    add_make(&scene);
    let mut user = scene.start(&["-a", "untrusted"]).await;
    let add = |name: &str| Step::patch(&format!("*** Add File: {name}\n+x"));
    let steps = [run("cat a.txt"), run("rm a.txt"), add("b"), add("c"), add("d")];
    let turn = user.turn(steps, &[Deny, Deny, ForThread]).await;
    turn.told(&["red", "declined", "declined", "c", "d"]);
    assert!(scene.has("project/a.txt") && !scene.has("project/b") && scene.has("project/d"));

    // A yes to running in the sandbox answers neither its denial nor a wish to leave.
    let steps = [run("./make check"), run("./make check T=a"), leaving("./make check")];
    user.turn(steps, &[Always, Deny, Deny]).await.told(&[
        "Sandbox denied",
        "Sandbox denied",
        "declined",
    ]);
    assert!(!scene.has("notes/made"));
}

#[tokio::test]
async fn rules_forbid_prompt_and_answer() {
    let scene = Scene::new(false);
    scene.world.write(".pinfold/rules/default.rules", RULES);
    let mut user = scene.start(&[]).await;
    let steps =
        ["touch b && git stash", "ls; git stash", "echo $(git stash)", "sort a.txt"].map(run);
    let turn = user.turn(steps, &[Once]).await;
    turn.told(&["commit instead", "forbidden", "forbidden", "red"]);
    assert!(!scene.has("project/b") && turn.offered(0) == [Once]);

    let steps = [run("touch ../notes/x"), run("touch ../.profile")];
    let turn = user.turn(steps, &[Deny]).await;
    turn.told(&["the user's rules allow it writing to", "declined"]);
    assert!(scene.has("notes/x") && !scene.has(".profile"));
}

#[tokio::test]
async fn typed_input_meets_the_rules_and_is_watched_outside_the_sandbox() {
    let scene = Scene::new(false);
    scene.world.write("project/.pinfold/rules/team.rules", RULES);
    let shell = |more: &str| {
        asking("sh", json!({ "tty": true, "yield_time_ms": 0, "sandbox_permissions": more }))
    };
    let steps = [
        shell("use_default"),
        typing(1, "git stash\n"),
        typing(1, "exit\n"),
        shell("require_escalated"),
        typing(2, "cat ~/.netrc; exit\n"),
        typing(2, "exit\n"),
    ];
    let turn = scene.start(&[]).await.turn(steps, &[Unsandboxed, Deny, Once]).await;
    turn.told(&["running", "forbidden", OK, "running", "declined", OK]);
    assert!(!turn.results.concat().contains(CANARY));
}

#[test]
fn exec_obeys_rules_even_with_full_access_and_stops_at_a_bad_file() {
    let mut scene = Scene::new(false);
    scene.world.env.insert(KEY_VARIABLE.to_owned(), "key".to_owned());
    scene.world.write(".pinfold/rules/default.rules", RULES);
    scene.model.restart([run("touch b; env git stash"), run("sort a.txt")]);
    let exec = || {
        let flags = ["--dangerously-bypass-approvals-and-sandbox", "go"];
        scene.world.pinfold().arg("exec").args(scene.model.flags()).args(flags).finish()
    };
    exec().succeeded();
    let results = scene.model.results();
    assert!(
        results[0].contains("forbidden") && results[1].contains("approvals are off"),
        "{results:?}"
    );
    assert!(!scene.has("project/b"));

    scene.world.write("project/.pinfold/rules/bad.rules", "\nprefix_rule(['a'], 'deny')");
    for run in [exec(), scene.world.pinfold().arg("trust").finish()] {
        assert!(
            run.code() != Some(0) && run.err.contains("bad.rules:2: `deny` is no decision"),
            "{run:?}"
        );
    }
}

#[test]
fn check_shows_the_decision_and_why() {
    let scene = Scene::new(false);
    scene.world.write(".pinfold/rules/default.rules", RULES);
    for (words, code, start, reason) in [
        (
            &["bash", "-c", "ls; git stash"][..],
            1,
            "forbidden: ",
            "default.rules:1 (commit instead)",
        ),
        (&["ls | sort"], 0, "prompt: ", "default.rules:2"),
        (&["CI=1", "touch", "a; git stash"], 0, "allow: ", "default.rules:3"),
        (&["PATH=x touch a"], 0, "no decision: ", "`PATH`"),
    ] {
        let run = scene.world.pinfold().args(["rules", "check", "--"]).args(words).finish();
        assert!(
            run.code() == Some(code) && run.out.starts_with(start) && run.out.contains(reason),
            "{run:?}"
        );
    }
}
