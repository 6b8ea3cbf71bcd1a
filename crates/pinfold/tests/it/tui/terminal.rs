//! The terminal's modes and size.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;

use super::*;

#[track_caller]
fn assert_restored(terminal: &Terminal) {
    let restored = || {
        let written = terminal.written();
        let switches = [("\x1b[>1u", "\x1b[<u"), ("?1004h", "?1004l"), ("?2004h", "?2004l")];
        switches.iter().all(|(on, off)| written.matches(on).count() == written.matches(off).count())
            && terminal.inspect(|screen| !screen.hide_cursor())
            && terminal.is_cooked()
    };
    assert!(eventually(restored), "{:?}", terminal.written());
}

#[test]
fn quitting_restores_the_modes_and_no_key_release_was_asked_for() {
    let scene = Scene::new([]);
    let mut terminal = scene.start(&[]);
    assert!(!terminal.is_cooked());
    terminal.press("\x1b[100;5u");
    assert!(terminal.wait_for_exit().success());
    assert_restored(&terminal);
    assert_eq!(
        terminal.written().matches("\x1b[>").count(),
        terminal.written().matches("\x1b[>1u").count()
    );
    assert!(!terminal.screen().contains(READY));
}

#[test]
fn a_signal_restores_the_modes_keeps_the_draft_and_ends_the_commands() {
    let scene = Scene::new([Step::shell("echo live-$((1+1)); sleep 4323")]);
    let idle = [Signal::HUP, Signal::INT, Signal::USR1].map(|signal| (signal, &[][..]));
    for (signal, arguments) in [(Signal::TERM, &["go"][..])].into_iter().chain(idle) {
        let mut terminal = scene.start(arguments);
        terminal.wait_for(if arguments.is_empty() { "› word" } else { "│ live-2" });
        terminal.paste(&format!("word{};", signal.as_raw()));
        terminal.wait_for(&format!("word{};", signal.as_raw()));
        terminal.signal(signal);
        assert_eq!(terminal.wait_for_exit().signal(), Some(signal.as_raw()));
        assert_restored(&terminal);
    }
    scene.wait_for_kept("word15;word1;word2;");
    assert!(eventually(|| scene.world.processes("sleep 4323").is_empty()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_restores_the_modes_too() {
    let scene = Scene::new([]);
    // The shell outlives the UI, so the terminal is not hung up, and it restores nothing itself.
    let script = format!("{}; echo ended-$?; exec sleep 60", scene.words(&[]).join(" "));
    let terminal = Terminal::start(&scene.world, &["sh", "-c", &script], 120, 40);
    kill_once_there_is_an_heir(&scene, &terminal, "");
    assert_restored(&terminal);
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_of_the_whole_job_restores_them_even_while_the_start_hangs() {
    let scene = Scene::new([]);
    // Unlike bash, dash leaves the modes as a killed job had them.
    let ui = scene.words(&["--executor", "'sleep 60'"]).join(" ");
    let script = format!("set -m; {ui}; echo ended-$?; exec sleep 60");
    let terminal = Terminal::start(&scene.world, &["dash", "-c", &script], 120, 40);
    kill_once_there_is_an_heir(&scene, &terminal, "-");
    assert_restored(&terminal);
}

/// With the `sign` `-`, the UI's whole group.
#[cfg(target_os = "linux")]
fn kill_once_there_is_an_heir(scene: &Scene, terminal: &Terminal, sign: &str) {
    terminal.wait_for("Ask for anything");
    let ui = scene.world.host(&format!("ps -o pid= --ppid {}", terminal.pid()));
    let children = || scene.world.host(&format!("ps -o args= --ppid {} || true", ui.trim()));
    assert!(eventually(|| children().contains("terminal-heir")));
    scene.world.host(&format!("kill -KILL {sign}{}", ui.trim()));
    terminal.wait_for("ended-137");
}

#[test]
fn suspending_lends_the_terminal_to_the_shell() {
    let mut scene = Scene::new([]);
    scene.world.env.insert("PS1".into(), "shell> ".into());
    let terminal = Terminal::start(&scene.world, &["bash", "--norc", "--noediting", "-i"], 120, 40);
    terminal.press(&format!("{}\r", scene.words(&[]).join(" ")));
    terminal.wait_for(READY);
    terminal.paste("still here");
    terminal.press("\x1a");
    terminal.wait_for("Stopped");
    assert_restored(&terminal);
    terminal.press("fg\r");
    terminal.wait_for("› still here");
    terminal.press("\x01!");
    terminal.wait_for("!still here");
    assert_eq!(terminal.history().matches("still here").count(), 1);
}

#[test]
fn resizing_repeats_nothing() {
    let reply = format!("unique-reply {}", "and more words ".repeat(20));
    let scene = Scene::new([Step::say(&reply)]);
    let terminal = scene.start(&["unique-question"]);
    terminal.wait_for_idle_after("unique-reply");
    for (columns, shows_context) in [(40, false), (120, true)].repeat(5) {
        let before = terminal.written().len();
        terminal.resize(columns, 40);
        assert!(eventually(|| terminal.written().len() > before));
        terminal.wait_until("a frame", |screen| {
            screen.contains(READY) && screen.contains("scripted · ") == shows_context
        });
    }
    for once in ["pinfold 0", "unique-question", "unique-reply", "Ask for anything", READY] {
        assert_eq!(terminal.history().matches(once).count(), 1, "{}", terminal.history());
    }
}

#[test]
fn a_tiny_window_stays_usable() {
    let scene = Scene::new([Step::say("| a | b |\n|-|-|\n| 1 | 2 |\n\nok")]);
    let mut terminal = Terminal::start(&scene.world, &scene.words(&["hi"]), 12, 3);
    assert!(eventually(|| terminal.history().contains("  ok")));
    for (columns, lines) in [(2, 1), (5, 2), (80, 24)] {
        let before = terminal.written().len();
        terminal.resize(columns, lines);
        terminal.press("/\x12\x03\x7f");
        assert!(eventually(|| terminal.written().len() > before));
    }
    terminal.wait_for(READY);
    terminal.quit();
}

#[test]
fn an_idle_screen_is_left_alone_and_no_color_is_obeyed() {
    let mut scene = Scene::new([Step::say("`code`\n```json\n[1]\n```")]);
    scene.world.env.insert("NO_COLOR".into(), "1".into());
    let terminal = scene.start(&["go"]);
    terminal.wait_for_idle_after("[1]");
    let wakings = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", terminal.pid())).unwrap();
        status.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
    };
    assert!(eventually(|| {
        let before = wakings();
        std::thread::sleep(std::time::Duration::from_millis(300));
        wakings() == before
    }));
    let written = terminal.written();
    let styles =
        written.split("\x1b[").filter_map(|part| part.split_once('m')).map(|(codes, _)| codes);
    let mut codes =
        styles.filter(|codes| codes.starts_with("0;")).flat_map(|codes| codes.split(';'));
    assert!(codes.all(|code| code.len() == 1), "{written:?}");
    assert!(terminal.screen().contains("`code`"));
}
