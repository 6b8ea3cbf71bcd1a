//! The page, in headless Chromium. Each test's clicks and checks are in a script beside this file.

use std::path::Path;
use std::time::Duration;

use pinfold_testkit::clients::Clients;
use pinfold_testkit::model::Step;
use pinfold_testkit::{Finish, Prerequisite, World};
use serde_json::json;

use super::{App, Scene, awaited};

const CHROMIUM: &str = "/usr/bin/chromium";

/// Whether there was a browser to run the script in.
fn browse(world: &World, app: &App, script: &str) -> bool {
    let Some(clients) = Clients::find() else { return false };
    if !Path::new(CHROMIUM).exists() {
        Prerequisite { name: "Chromium", installed_by_ci: true }.missing();
        return false;
    }
    world.write(world.scratch().join("page.mjs"), include_str!("page.mjs"));
    let mut node = clients.node(world, script);
    node.env("CHROMIUM", CHROMIUM).env("LINK", &app.link);
    node.envs(std::env::var("PINFOLD_TEST_SCREENSHOTS").map(|folder| ("SCREENSHOTS", folder)));
    let run = node.finish();
    assert!(run.status.success(), "{}{}", run.out, run.err);
    print!("{}", run.out);
    true
}

const ANSWER: &str = "## What changed\n\nThe colour is now **green**, as `a.txt` shows.\n\n\
    | file | lines |\n| --- | ---: |\n| a.txt | 1 |\n| src/paint.rs | 3 |\n\n\
    ```rust\n// Paints it.\nfn paint() -> Colour {\n    Colour::named(\"green\")\n}\n```\n\n\
    1. Run the tests\n2. Read [the guide](https://example.test/guide)\n";

#[test]
fn a_user_prompts_approves_reads_the_diff_and_undoes_it() {
    let plan = json!({ "plan": [
        { "step": "Find the colour", "status": "completed" },
        { "step": "Change it", "status": "in_progress" },
        { "step": "Leave a note", "status": "pending" },
    ] });
    let patch = "*** Update File: a.txt\n@@\n-red\n+green\n\
        *** Update File: src/paint.rs\n@@\n fn paint() -> Colour {\n-    Colour::named(\"red\")\n\
        +    Colour::named(\"green\")\n }";
    let secret =
        json!({ "cmd": "ls ~/.ssh", "grants": ["--read ~/.ssh"], "justification": "keys" });
    let steps = [
        Step::reason("**Finding the colour**\n\nIt is in two files.")
            .and(Step::call("update_plan", plan)),
        Step::patch(patch),
        awaited("echo painted > made.txt; touch ../notes/new"),
        Step::call("exec_command", secret),
        awaited("touch ../refused"),
        Step::say(ANSWER),
    ];
    let Scene { app, world, .. } = &Scene::new(steps, &[]);
    world.host(
        r#"mkdir src; printf 'fn paint() -> Colour {\n    Colour::named("red")\n}\n' >src/paint.rs"#,
    );
    if browse(world, app, include_str!("work.mjs")) {
        assert_eq!(world.host("ls ../notes | xargs; cat a.txt"), "new todo.txt\ngreen\n");
    }
}

#[test]
fn a_user_changes_the_model_and_the_sandbox_and_finds_a_file() {
    let Scene { app, world, model } = &Scene::new([awaited("touch made")], &[]);
    world.host("mkdir -p src/deep; touch 'src/deep/my parser.rs'");
    if browse(world, app, include_str!("settings.mjs")) {
        assert!(model.requests().pop().unwrap().body.contains(r#""model":"other""#));
        assert!(!world.workspace.join("made").exists());
    }
}

#[test]
fn a_reload_mid_turn_loses_nothing() {
    let steps = [
        awaited("echo before; until [ -e go ]; do sleep 0.05; done; echo after"),
        awaited("touch ../notes/new"),
        Step::raw(200, "text/event-stream", half_a_reply("Half **a reply**")).stall(),
    ];
    let Scene { app, world, model } = &Scene::new(steps, &[]);
    if browse(world, app, include_str!("reload.mjs")) {
        assert!(model.requests()[1].user_texts().contains(&"be brief".to_owned()));
    }
}

/// The last event is the one that a stall holds back.
fn half_a_reply(text: &str) -> String {
    let delta = json!({
        "type": "response.output_text.delta", "item_id": "m", "output_index": 0,
        "content_index": 0, "delta": text,
    });
    format!("data: {delta}\n\n").repeat(2)
}

#[test]
fn markup_stays_text_and_nothing_is_loaded() {
    let markup =
        "<img src=x onerror=\"document.title='hit'\"><script>document.title='hit'</script>";
    let reply = format!(
        "{markup}\n\nInline <b>bold</b> [one](javascript:alert(1)) [two](JAVASCRIPT:alert(1)) \
         [three](data:text/html,x) [four](/call) ![five](http://127.0.0.1:1/leak.png)\n\n\
         | {markup} |\n| - |\n| <i>x</i> |\n\n```<u>\n{markup}\n```"
    );
    let steps = [
        Step::patch(&format!("*** Add File: <b>.html\n+{markup}")),
        awaited("cat ./*.html; printf '\\033]0;hit\\a'; touch ../notes/x # \u{202e}efas\u{200b}"),
        Step::say(&(">".repeat(5000) + " deep")).and(Step::say(&reply)),
    ];
    let Scene { app, world, .. } = &Scene::new(steps, &[]);
    browse(world, app, include_str!("markup.mjs"));
}

#[test]
fn a_long_reply_and_a_long_thread_are_all_there() {
    let lines = |form: fn(usize) -> String| (1..=2500).map(form).collect::<String>();
    let reply = format!(
        "{}\n```rust\n{}```\n\n{}",
        lines(|n| format!("- item **{n}**\n")),
        lines(|n| format!("let line = {n};\n")),
        lines(|n| format!("Paragraph `{n}`.\n\n")),
    );
    let many =
        (1..400).fold(Step::say("remark 0"), |all, n| all.and(Step::say(&format!("remark {n}"))));
    let steps = [Step::say(&reply).slow(Duration::from_millis(30)), many];
    let Scene { app, world, .. } = &Scene::new(steps, &[]);
    browse(world, app, include_str!("long.mjs"));
}

#[test]
fn with_no_model_it_says_how_to_get_going() {
    let world = World::new(crate::PINFOLD);
    let app = App::of(world.pinfold().args(["app", "--no-open"]).spawn().unwrap());
    browse(&world, &app, include_str!("first_run.mjs"));
}
