//! Starting: the first run, earlier threads, and what goes wrong.

use pinfold_testkit::Finish;

use super::*;

#[test]
fn the_first_run_takes_a_key_without_showing_it() {
    let mut scene = Scene::new([Step::say("hello there")]);
    scene.world.env.insert("OPENAI_BASE_URL".into(), scene.model.url());
    let mut terminal =
        Terminal::start(&scene.world, &[scene.world.program.to_str().unwrap(), "hi"], 120, 40);
    terminal.enter_after("› OpenAI");
    terminal.wait_for("Your API key for OpenAI");
    terminal.send("sk-first-run");
    terminal.wait_for_idle_after("hello there");
    terminal.quit();
    assert!(!terminal.written().contains("sk-first-run"));
    assert_eq!(scene.model.requests()[0].header("authorization"), Some("Bearer sk-first-run"));
}

#[test]
fn a_project_counts_only_once_it_is_trusted() {
    let scene = Scene::new([]);
    scene.world.write("project/.pinfold/config.toml", "sandbox_mode = 'danger-full-access'");
    let mut terminal = scene.spawn(&[]);
    terminal.enter_after("Trust this project?");
    terminal.wait_until("the sandbox", |screen| {
        screen.contains(READY) && screen.contains("is not trusted")
    });
    terminal.quit();

    let mut terminal = scene.spawn(&[]);
    terminal.wait_for("Trust this project?");
    terminal.press(DOWN);
    terminal.enter_after("› Trust it");
    terminal.wait_for("NO SANDBOX: full access");
    terminal.quit();
    scene.spawn(&[]).wait_for("NO SANDBOX: full access");
}

#[test]
fn a_far_project_is_offered_for_trust_over_the_threads_own_connection() {
    let scene = Scene::new([]);
    scene.world.write("project/.pinfold/config.toml", "sandbox_mode = 'danger-full-access'");
    let far =
        format!("sh -c 'echo >> ~/calls; exec {} exec-server'", scene.world.program.display());
    let mut terminal = scene.spawn(&["--executor", &far]);
    terminal.enter_after("on the far machine. Read them first");
    terminal.wait_for(READY);
    terminal.quit();

    let mut terminal = scene.spawn(&["--executor", &far]);
    terminal.wait_for("Trust this project?");
    terminal.press(DOWN);
    terminal.enter_after("› Trust it");
    terminal.wait_for("NO SANDBOX: full access");
    terminal.quit();
    assert_eq!(scene.world.host("cat ~/calls"), "\n\n");
    scene.spawn(&["--executor", &far]).wait_for("NO SANDBOX: full access");
    scene.spawn(&[]).wait_for("Trust this project?");
}

#[test]
fn a_thread_is_resumed_by_last_and_forked_from_a_list() {
    let scene = Scene::new([Step::say("first answer"), Step::say("second answer")]);
    let mut terminal = scene.start(&["first question"]);
    terminal.wait_for_idle_after("first answer");
    terminal.quit();
    terminal.wait_for("pinfold resume ");

    let mut terminal = scene.spawn(&["-m", "other", "resume", "--last", "second question"]);
    terminal.wait_for_idle_after("second answer");
    assert!(
        terminal.screen().contains("› first question\n\n● first answer"),
        "{}",
        terminal.screen()
    );
    assert!(
        scene.last_request().contains("first answer") && scene.last_request().contains("\"other\"")
    );
    terminal.send("/new");
    terminal.wait_for("To go back to the thread above");
    terminal.quit();

    let mut terminal = scene.spawn(&["fork"]);
    terminal.enter_after("› first question");
    terminal.wait_for_idle_after("second answer");
    terminal.quit();
    let listed = scene.world.pinfold().arg("threads").finish().succeeded().out;
    assert_eq!(listed.matches("first question").count(), 2, "{listed}");
}

#[test]
fn a_start_that_fails_keeps_the_prompt() {
    let scene = Scene::new([]);
    scene.world.write("notes/far", "#!/bin/sh\nexit 3\n");
    let mut terminal = scene.spawn(&[
        "--executor",
        "sh ../notes/far",
        "-C",
        scene.world.workspace.to_str().unwrap(),
        "precious words",
    ]);
    assert_eq!(terminal.wait_for_exit().code(), Some(1));
    terminal.wait_for("Your draft is kept");
    scene.start(&[]).wait_for("› precious words");
}

#[test]
fn a_start_that_fails_at_once_leaves_no_answer_for_the_shell() {
    let scene = Scene::new([]);
    let mut terminal = scene.spawn(&["resume"]);
    terminal.wait_for("no thread has been stored");
    assert_eq!(terminal.wait_for_exit().code(), Some(1));
    assert!(!terminal.screen().contains("rgb:"), "{}", terminal.screen());
}

#[test]
fn another_machine_and_an_image_work() {
    let scene = Scene::new([Step::shell("echo far-$((1+1))")]);
    scene.world.write("shot.gif", b"GIF89a\x01\0\x01\0\0\0\0;");
    let far = format!("{} exec-server", scene.world.program.display());
    let terminal = scene.start(&["--executor", &far, "-i", "../shot.gif", "look"]);
    terminal.wait_for_idle_after("│ far-2");
    assert!(terminal.screen().contains("[1 image]") && scene.last_request().contains("image/gif"));
}

#[test]
fn no_terminal_and_a_dumb_one_get_a_way_out() {
    let mut scene = Scene::new([]);
    let run = scene.world.pinfold().finish();
    assert!(run.code() == Some(1) && run.err.contains("use `pinfold exec`"), "{run:?}");

    scene.world.env.insert("TERM".into(), "dumb".into());
    let terminal = scene.spawn(&[]);
    terminal.wait_for("TERM is \"dumb\"");
    assert!(!terminal.written().contains('\x1b'));
}

#[test]
fn options_before_a_command_are_that_commands() {
    let scene = Scene::new([Step::say("answer")]);
    let run = scene
        .world
        .pinfold()
        .args(scene.model.flags())
        .args(["exec", "--ephemeral", "hi"])
        .finish();
    assert_eq!(run.succeeded().out, "answer\n");
}
