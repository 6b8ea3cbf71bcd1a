use std::os::unix::fs::symlink;

use pinfold_agent::Decision::{Always, Deny, ForThread, Once, Unsandboxed};
use pinfold_agent::{Event, Job, Outcome, Request, Review, Subject};
use pinfold_testkit::model::Step;
use pinfold_testkit::{CANARY, Finish};
use serde_json::json;

use super::{OK, Scene, asking, run, typing};

here_and_far!(
    a_denial_offers_the_narrowest_grant_and_the_command_goes_on,
    always_lasts_until_it_is_forgotten,
    secrets_are_flagged_and_some_things_are_never_offered,
    patches_and_images_ask_too,
    a_denial_after_the_first_wait_is_asked_about,
    hooks_are_asked_about_once_before_git_runs,
);

fn wanting(cmd: &str, grant: &str) -> Step {
    asking(cmd, json!({ "grants": [grant], "justification": "it needs\u{1b}[2J that" }))
}

async fn a_denial_offers_the_narrowest_grant_and_the_command_goes_on(scene: Scene) {
    let mut user = scene.start(&[]).await;
    let steps = [run("touch b.txt"), run("echo ../notes/x; exit 1"), run("touch ../notes/one")];
    let turn = user.turn(steps, &[Once]).await;
    turn.told(&[OK, "code 1", "run again"]);
    assert_eq!(turn.offered(0), [Once, ForThread, Always, Unsandboxed]);
    let label = format!("Allow writing to {} for this command", scene.world.outside.display());
    assert_eq!((&turn.questions[0].choices[0].label, &turn.questions[0].warning), (&label, &None));
    assert!(scene.has("notes/one"));
    assert_eq!(user.thread.info().profile, ":workspace");

    let turn = user.turn([run("touch ../notes/two"), run("touch ../notes/two")], &[Deny]).await;
    turn.told(&["The user declined writing to", "has declined"]);
    assert!(!scene.has("notes/two"));

    let steps = [wanting("touch ../notes/three", "--write ../notes"), run("touch ../notes/four")];
    let turn = user.turn(steps, &[ForThread]).await;
    turn.told(&[OK, OK]);
    assert_eq!(
        turn.questions[0].reason.as_deref(),
        Some(r"The model says: it needs\u{1b}[2J that")
    );
    let info = user.thread.info();
    assert_eq!(info.profile, ":workspace + grants");
    assert!(info.place.writable_roots.iter().any(|root| root.to_string().ends_with("/notes")));

    user.thread
        .send(Request::Change(scene.choices(&["-s", "read-only", "-a", "never"]).into()))
        .unwrap();
    let steps = [run("touch ../notes/five"), wanting("true", "--write ../notes")];
    user.turn(steps, &[]).await.told(&["nobody can be asked", "nobody can be asked"]);
    assert_eq!(user.thread.info().profile, ":read-only");
    assert!(!scene.model.requests()[0].json()["tools"].to_string().contains("grants"));
}

async fn always_lasts_until_it_is_forgotten(scene: Scene) {
    let touch = || [run("touch ../notes/made")];
    scene.start(&[]).await.turn(touch(), &[Always]).await.told(&[OK]);
    scene.start(&["-a", "never"]).await.turn(touch(), &[]).await.told(&[OK]);
    let read_only = scene.start(&["-s", "read-only"]).await.turn(touch(), &[Deny]).await;
    assert_eq!(read_only.offered(0), [Once, ForThread, Unsandboxed]);
    let mut denying = scene.start(&["--deny", "../notes"]).await;
    assert!(denying.thread.info().notices.iter().any(|it| it.contains("is left out")));
    denying.turn([run("cat ../notes/todo.txt")], &[]).await.told(&["own rule"]);

    let rules =
        |words: &[&str]| scene.world.pinfold().arg("rules").args(words).finish().succeeded().out;
    let listed = rules(&["list", "--all"]);
    let line = listed.lines().find(|line| line.contains("--write")).unwrap();
    rules(&["forget", line.split_whitespace().next().unwrap()]);
    scene.start(&["-a", "never"]).await.turn(touch(), &[]).await.told(&["Sandbox denied"]);
}

async fn secrets_are_flagged_and_some_things_are_never_offered(scene: Scene) {
    let world = &scene.world;
    world.write("project/.env", CANARY);
    world.write(".pinfold/config.toml", "");
    symlink(world.home.join(".ssh"), world.workspace.join("docs")).unwrap();
    let mut user = scene.start(&["--deny", "../notes"]).await;
    let steps = [
        run("grep -r red ."),
        run("cat .env"),
        wanting("true", "--read docs"),
        wanting("true", "--write ~"),
        wanting("true", "--write ~/.bashrc"),
        wanting("true", "--env DEPLOY_API_TOKEN"),
    ];
    let turn = user.turn(steps, &[Deny; 5]).await;
    let wanted =
        ["hidden secret", "/.ssh` opens a hidden secret", "whole home", "act outside", "a secret"];
    for (question, wanted) in turn.questions.iter().zip(wanted) {
        assert!(question.warning.as_ref().is_some_and(|it| it.contains(wanted)), "{question:#?}");
    }
    assert!(!turn.offered(0).contains(&Unsandboxed) && !turn.results.concat().contains(CANARY));

    let steps = [
        run("cat ~/.pinfold/config.toml"),
        wanting("true", "--write ~/.pinfold/rules"),
        wanting("true", "--read ../notes/todo.txt"),
        asking("true", json!({ "sandbox_permissions": "require_escalated" })),
        wanting("true", "--write '/a\u{1b}b'"),
        wanting("true", "--sandbox danger-full-access"),
    ];
    let wanted =
        ["never opened", "never opened", "own rule", "override", "cannot be shown", "no grant"];
    user.turn(steps, &[]).await.told(&wanted);
    user.turn([wanting("cat .env", "--read .env")], &[Once]).await.told(&[CANARY]);
}

async fn patches_and_images_ask_too(scene: Scene) {
    scene.world.write(".aws/a.gif", b"GIF89a\x01\0\x01\0\0\0\0\0\0\0\0\0\0;");
    let mut user = scene.start(&[]).await;
    let steps = [
        Step::patch("*** Update File: ../notes/todo.txt\n@@\n-keep\n+kept"),
        Step::patch("*** Add File: ../notes/new.txt\n+x"),
        Step::call("view_image", json!({ "path": "../.aws/a.gif" })),
    ];
    let turn = user.turn(steps, &[Once, Deny, Once]).await;
    turn.told(&["todo.txt", "declined", "1 by 1"]);
    assert!(turn.questions[0].choices[0].label.ends_with("/notes/todo.txt this once"));
    assert!(matches!(turn.questions[2].subject, Subject::Read(_)));
    assert_eq!(scene.world.host("cat ../notes/*"), "kept\n");
}

async fn a_denial_after_the_first_wait_is_asked_about(scene: Scene) {
    let slow = "until [ -e go ]; do sleep 0.02; done; touch ../notes/late";
    let steps = [asking(slow, json!({ "yield_time_ms": 0 })), run("touch go"), typing(1, "")];
    scene.start(&[]).await.turn(steps, &[Once]).await.told(&["running", OK, "run again"]);
    assert!(scene.has("notes/late"));
}

async fn hooks_are_asked_about_once_before_git_runs(scene: Scene) {
    let commit = || run("git commit --allow-empty -m more");
    scene.start(&[]).await.turn([commit()], &[]).await.told(&[OK]);
    scene
        .world
        .host("printf '#!/bin/sh\\necho hooked\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/*");
    let turn = scene.start(&[]).await.turn([commit(), commit()], &[Deny, Always]).await;
    turn.told(&["declined", "hooked"]);
    assert!(turn.questions[0].reason.as_ref().unwrap().contains("pre-commit"));
    let steps = [commit(), run("rm .git/HEAD")];
    scene.start(&["-a", "never"]).await.turn(steps, &[]).await.told(&[OK, "Sandbox denied"]);
}

#[tokio::test]
async fn a_remembered_path_that_is_gone_or_has_become_a_link_opens_nothing() {
    let scene = Scene::new(false);
    let steps = [wanting("true", "--write ../notes/todo.txt"), wanting("true", "--write ../out")];
    let turn = scene.start(&[]).await.turn(steps, &[Always, Always]).await;
    assert!(turn.questions[1].reason.as_ref().unwrap().contains("would be made as a folder"));
    scene.world.host("rm ../notes/todo.txt; rmdir ../out; ln -s .ssh ../out");
    let info = scene.start(&[]).await.thread.info();
    assert!(info.notices.iter().any(|it| it.contains("leads somewhere else")), "{info:?}");
    assert!(info.profile == ":workspace" && !scene.has("notes/todo.txt"));
}

#[tokio::test]
async fn an_interrupt_is_no_and_is_not_remembered() {
    let scene = Scene::new(false);
    let mut user = scene.start(&[]).await;
    scene.model.restart([run("touch ../notes/x")]);
    user.thread.send(Request::prompt("go")).unwrap();
    loop {
        match user.next().await {
            Event::ApprovalAsked { .. } => _ = user.thread.send(Request::Interrupt),
            Event::TurnEnded { outcome, .. } => break assert_eq!(outcome, Outcome::Interrupted),
            _ => {}
        }
    }
    assert!(!scene.has("notes/x"));
    user.turn([run("touch ../notes/x")], &[Unsandboxed]).await.told(&[OK]);
}

#[tokio::test]
async fn neither_a_review_nor_a_narrower_profile_writes_through_an_earlier_shell() {
    let scene = Scene::new(false);
    let mut user = scene.start(&[]).await;
    let shell = asking("sh", json!({ "tty": true, "yield_time_ms": 0 }));
    user.turn([shell, run("touch changed")], &[]).await.told(&["running", OK]);
    let write = || typing(1, "touch typed; exit\n");

    scene.model.restart([write()]);
    user.thread.send(Request::Start(Job::Review(Review::default()))).unwrap();
    while !matches!(user.next().await, Event::TurnEnded { .. }) {}
    assert!(scene.model.results().pop().unwrap().contains("nothing was sent"));
    let glance = json!({ "session_id": 1, "chars": "true\n", "yield_time_ms": 0 });
    user.turn([Step::call("write_stdin", glance)], &[]).await.told(&["running"]);

    user.thread.send(Request::Change(scene.choices(&["-s", "read-only"]).into())).unwrap();
    while !matches!(user.next().await, Event::Notice(it) if it.contains("`sh` still runs")) {}
    let turn = user.turn([write()], &[Deny]).await;
    assert!(turn.questions[0].warning.as_ref().unwrap().contains("another profile"));
    assert!(!scene.has("project/typed"));
}

#[tokio::test]
async fn picking_the_same_profile_drops_what_was_allowed_and_a_change_of_model_does_not() {
    let scene = Scene::new(false);
    let mut user = scene.start(&[]).await;
    let leaving = json!({ "sandbox_permissions": "require_escalated" });
    let steps = || [run("touch ../notes/made"), asking("git status", leaving.clone())];
    user.turn(steps(), &[ForThread, ForThread]).await.told(&[OK, OK]);
    user.thread.change(scene.choices(&["-c", "model_reasoning_effort=low"])).await.unwrap();
    user.turn(steps(), &[]).await.told(&[OK, OK]);

    let picked = pinfold_agent::Choices { picks_profile: true, ..scene.choices(&[]) };
    user.thread.change(picked).await.unwrap();
    assert_eq!(user.thread.info().profile, ":workspace");
    user.turn(steps(), &[Deny, Deny]).await.told(&["declined", "declined"]);
}

#[tokio::test]
async fn the_far_projects_restrictions_join_each_change() {
    let scene = Scene::new(true);
    scene
        .world
        .write("project/.pinfold/config.toml", "shell_environment_policy.exclude = ['HOME']");
    let mut user = scene.start(&[]).await;
    user.thread.change(scene.choices(&["-s", "read-only"])).await.unwrap();
    user.turn([run("env | grep -c ^HOME=")], &[]).await.told(&["Output:\n0"]);
}

#[tokio::test]
async fn the_model_is_told_what_git_can_do() {
    let scene = Scene::new(false);
    for (flags, wanted) in [
        (&[][..], "plain git commands, such as `git add a.txt && git commit -m 'Fix it'`"),
        (&["--allow-git"], "Git can change the repository"),
    ] {
        let steps = [run("echo more >> a.txt"), run("git add a.txt && git commit -m 'Fix it'")];
        scene.start(flags).await.turn(steps, &[]).await.told(&[OK, OK]);
        assert!(scene.model.requests()[0].body.contains(wanted));
    }
}
