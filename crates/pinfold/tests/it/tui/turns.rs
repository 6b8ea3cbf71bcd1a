//! Turns, and the slash commands around them.

use std::fs;

use super::*;

#[test]
fn a_reply_shows_while_it_streams_and_esc_ends_it() {
    let reply = "## Plan\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n- **bold** \x1b]52;c;aGk=\x07 end";
    let scene = Scene::new([Step::say(reply).stall()]);
    let terminal = scene.start(&["go"]);
    terminal.wait_until("the reply", |screen| {
        screen.contains("• bold ␛]52;c;aGk=␇ end") && screen.contains(WORKING)
    });
    terminal.paste("unsent words");
    terminal.press(ESCAPE);
    terminal.wait_until("the end", |screen| {
        screen.contains("Interrupted.") && !screen.contains(WORKING)
    });
    let screen = terminal.screen();
    assert!(
        screen.contains("● Plan")
            && screen.contains("  1   2")
            && screen.contains("› unsent words"),
        "{screen}"
    );
    assert_eq!(screen.matches("bold").count(), 1);
    assert!(!terminal.written().contains("\x1b]52"));
}

#[test]
fn a_long_reply_reaches_the_scrollback_whole() {
    let reply: String = (1..=600).map(|number| format!("row {number};\n")).collect();
    let scene = Scene::new([Step::say(&reply)]);
    let terminal = scene.start(&["go"]);
    terminal.wait_for_idle_after("row 600;");
    let history = terminal.history();
    let rows: Vec<_> =
        history.lines().filter_map(|line| line.split_once("row ")).map(|it| it.1).collect();
    assert_eq!(rows, (1..=600).map(|number| format!("{number};")).collect::<Vec<_>>());
}

#[test]
fn output_is_live_and_typing_steers_the_turn() {
    let waiting = "echo live-$((1+1)); until [ -e go ]; do sleep 0.02; done";
    let scene = Scene::new([Step::shell(waiting), Step::say("steered")]);
    let terminal = scene.start(&["go"]);
    terminal.wait_for("│ live-2");
    terminal.send("use tabs");
    terminal.wait_for("↳ use tabs");
    scene.world.write("project/go", "");
    terminal.wait_for_idle_after("steered");
    assert!(scene.last_request().contains("use tabs") && scene.model.requests().len() == 2);
    assert_eq!(terminal.screen().matches("use tabs").count(), 1);
}

#[test]
fn an_interrupt_ends_the_command_and_gives_the_steering_back() {
    let scene = Scene::new([Step::shell("echo live-$((1+1)); sleep 4321")]);
    let terminal = scene.start(&["go"]);
    terminal.wait_for("│ live-2");
    terminal.send("never seen");
    terminal.wait_for("↳ never seen");
    terminal.press("\x03");
    terminal.wait_until("the draft", |screen| {
        screen.contains("Interrupted.") && screen.contains("› never seen")
    });
    assert!(eventually(|| scene.world.processes("sleep 4321").is_empty()));
}

#[test]
fn undo_takes_back_a_patch_and_a_command() {
    let patch = Step::patch("*** Update File: a.txt\n@@\n-red\n+blue");
    let scene = Scene::new([patch, Step::shell("echo made > new.txt")]);
    let (terminal, workspace) = (scene.start(&["go"]), &scene.world.workspace);
    terminal.wait_for_idle_after("● done");
    assert!(
        terminal.screen().contains("✓ Edited a.txt +1 -1\n  1 - red\n  1 + blue"),
        "{}",
        terminal.screen()
    );
    terminal.send("/diff");
    terminal.wait_for("1 + made");
    terminal.send("/undo");
    terminal.wait_for_idle_after("Undid the turn");
    assert_eq!(fs::read_to_string(workspace.join("a.txt")).unwrap(), "red\n");
    assert!(!workspace.join("new.txt").exists());
    terminal.send("/redo");
    terminal.wait_for_idle_after("Redid the turn");
    assert!(workspace.join("new.txt").exists());
}

#[test]
fn binary_output_changes_no_mode() {
    let scene = Scene::new([]);
    let terminal = scene.start(&[]);
    terminal.send(r"!head -c 99999 /bin/ls; printf '\n\033[?1049h\033c\016end\n'");
    terminal.wait_for_idle_after("│ ␛[?1049h␛c␎end");
    assert!(terminal.inspect(|screen| !screen.alternate_screen() && screen.bracketed_paste()));
    assert!(scene.model.requests().is_empty());
}

#[test]
fn the_status_line_follows_the_model_and_the_permissions() {
    let scene = Scene::new([Step::shell("touch made")]);
    let terminal = scene.start(&["-a", "never", "--allow-host", "example.test"]);
    terminal.wait_for("1 host");
    terminal.send("/model other high");
    terminal.wait_for("  other high · ");
    terminal.send("/permissions");
    terminal.wait_for("› Workspace ✓");
    terminal.press("\x1b[A");
    terminal.enter_after("› Read only");
    terminal.wait_for("· read-only ·");
    terminal.send("go");
    terminal.wait_for_idle_after("● done");
    assert!(
        !scene.world.workspace.join("made").exists() && scene.last_request().contains("\"other\"")
    );
}

#[test]
fn a_command_that_outlives_its_turn_can_be_stopped() {
    let background = serde_json::json!({ "cmd": "sleep 4322", "yield_time_ms": 250 });
    let scene = Scene::new([Step::call("exec_command", background)]);
    let terminal = scene.start(&["go"]);
    terminal.wait_for_idle_after("1 running");
    terminal.send("/ps");
    terminal.wait_for("Stop sleep 4322");
    terminal.press(DOWN);
    terminal.enter_after("› Stop");
    terminal.wait_for("✗ $ sleep 4322");
    assert!(eventually(|| scene.world.processes("sleep 4322").is_empty()));
}

#[test]
fn the_other_commands_answer() {
    let scene = Scene::new([Step::say("wrote it"), Step::say("no findings"), Step::say("summary")]);
    scene.world.write("project/a.txt", "changed\n");
    let mut terminal = scene.start(&[]);
    let answers = [
        ("/help", "Write in $EDITOR"),
        ("/status", "enforced by"),
        ("/mcp", "No MCP server"),
        ("/init", "wrote it"),
        ("/review", "no findings"),
        ("/compact", "Summarised"),
        ("/fork", "To go back"),
    ];
    for (command, answer) in answers {
        terminal.send(command);
        terminal.wait_for_idle_after(answer);
    }
    terminal.send("/nothing");
    terminal.wait_for("No such command");
    terminal.press("\x15/qu");
    terminal.enter_after("› /quit");
    assert!(terminal.wait_for_exit().success());
}

#[test]
fn a_user_who_looks_elsewhere_is_notified() {
    let mut scene = Scene::new([Step::say("seen"), Step::say("unseen")]);
    scene.world.env.insert("TERM_PROGRAM".into(), "WezTerm".into());
    let terminal = scene.start(&[]);
    for (focus, answer) in [("\x1b[I", "● seen"), ("\x1b[O", "● unseen")] {
        terminal.press(focus);
        terminal.send("go");
        terminal.wait_for_idle_after(answer);
    }
    assert_eq!(terminal.written().matches("\x1b]9;").count(), 1);
    assert!(terminal.written().contains("\x1b]9;pinfold: unseen\x07"));
}
