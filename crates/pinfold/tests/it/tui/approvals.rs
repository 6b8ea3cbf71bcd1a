//! Questions, and the keys that must not answer them.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use super::*;

/// Waits until the answers are no longer dim.
fn wait_until_listening(terminal: &Terminal) {
    terminal.wait_for("┃ n  Deny");
    let is_lit = |screen: &vt100::Screen| {
        let row = screen.rows(0, 20).position(|row| row.starts_with("┃ n  Deny"));
        row.and_then(|row| screen.cell(row as u16, 2)).is_some_and(vt100::Cell::bold)
    };
    assert!(eventually(|| terminal.inspect(is_lit)));
}

#[test]
fn a_denial_becomes_a_grant_with_one_key_and_not_with_one_typed_ahead() {
    let waiting = "until [ -e go ]; do sleep 0.02; done; echo changed > ../notes/todo.txt";
    let scene = Scene::new([Step::shell(waiting)]);
    let (terminal, todo) = (scene.start(&["go"]), scene.world.outside.join("todo.txt"));
    terminal.wait_for("◦ $ until");
    scene.world.write("project/go", "");
    // A user who is in the middle of a word when the question comes.
    let mut typed = String::from("› ");
    let mut type_y = || {
        terminal.press("y");
        typed.push('y');
        terminal.wait_for(&typed);
    };
    while !terminal.screen().contains("┃ n  Deny") {
        type_y();
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    type_y();
    wait_until_listening(&terminal);
    assert!(
        terminal.screen().contains(&format!("Denied writing {}", todo.display())),
        "{}",
        terminal.screen()
    );
    assert_eq!(fs::read_to_string(&todo).unwrap(), "keep\n");

    terminal.press("y");
    terminal.wait_for("● done");
    assert_eq!(fs::read_to_string(&todo).unwrap(), "changed\n");
    assert!(terminal.screen().contains(&typed));
}

#[test]
fn a_command_too_long_for_the_window_is_shown_whole_before_it_is_denied() {
    let lines: String = (1..=60).map(|number| format!("touch file-{number}.\n")).collect();
    let scene = Scene::new([Step::shell(&lines)]);
    let terminal = scene.start(&["-a", "untrusted", "go"]);
    wait_until_listening(&terminal);
    terminal.wait_for("touch file-60.");
    assert!(lines.lines().all(|line| terminal.history().matches(line).count() == 1));
    terminal.press("n");
    terminal.wait_for_idle_after("● done");
    assert!(!scene.world.workspace.join("file-1.").exists());
}

#[test]
fn a_held_connection_goes_on_once_it_is_allowed() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut connection, _) = server.accept().unwrap();
        assert!(connection.read(&mut [0; 1024]).unwrap() > 0);
        connection.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nfetched").unwrap();
    });
    let scene = Scene::new([Step::shell(&format!("curl -sS --noproxy '' http://{address}/"))]);
    let terminal = scene.start(&["go"]);
    terminal.wait_for(&format!("connect to {address}?"));
    wait_until_listening(&terminal);
    terminal.press("t");
    terminal.wait_for_idle_after("│ fetched");
    terminal.wait_for("1 host");
}

#[test]
fn a_word_that_begins_with_an_answers_key_is_text() {
    let scene = Scene::new([Step::shell("touch made")]);
    let terminal = scene.start(&["-a", "untrusted", "go"]);
    wait_until_listening(&terminal);
    terminal.press("a\x1b[200~ctually\x1b[201~");
    terminal.wait_for("› actually");
    wait_until_listening(&terminal);
    assert!(!scene.world.workspace.join("made").exists());

    terminal.press("y");
    terminal.wait_for("● done");
    assert!(scene.world.workspace.join("made").exists());
}

#[test]
fn a_low_window_cuts_no_answer_off() {
    let scene = Scene::new([Step::shell("touch made")]);
    let terminal = Terminal::start(&scene.world, &scene.words(&["-a", "untrusted", "go"]), 120, 6);
    terminal.wait_for("n  Deny");
    let parts = ["Run this command?", "$ touch made", "y  Run it once"];
    assert!(eventually(|| parts.iter().all(|part| terminal.history().contains(part))));
}
