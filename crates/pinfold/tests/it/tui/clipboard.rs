//! The clipboard, against real tmux and a real X server.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Child;

use pinfold_testkit::{Finish, Prerequisite};
use rustix::process::{Pid, Signal, kill_process};

use super::*;

const REPLY: &str = "Grüße 日本";

fn lacking(programs: &[&'static str]) -> Option<Prerequisite> {
    let name = programs.iter().find(|name| !Path::new("/usr/bin").join(name).exists())?;
    Some(Prerequisite { name, installed_by_ci: true })
}

fn copy(terminal: &Terminal, told: &str) {
    terminal.wait_for_idle_after(REPLY);
    terminal.send("/copy");
    terminal.wait_for(told);
}

/// A server that is asked to end, so that it cleans up after itself.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        _ = self.0.wait();
    }
}

#[test]
fn a_copy_through_the_terminal_is_not_claimed() {
    let scene = Scene::new([Step::say(REPLY)]);
    let terminal = scene.start(&["go"]);
    copy(&terminal, "could not confirm");
    assert!(terminal.written().contains("\x1b]52;c;R3LDvMOfZSDml6XmnKw=\x07"));
}

#[test]
fn in_tmux_a_copy_arrives_and_rewrapping_repeats_nothing() {
    if let Some(program) = lacking(&["tmux"]) {
        return program.missing();
    }
    let scene = Scene::new([Step::say(REPLY), Step::say(&"streaming words ".repeat(14)).stall()]);
    scene.world.write(
        ".tmux.conf",
        "set -g set-clipboard on\nset -g allow-passthrough off\nset -g status off",
    );
    let socket = scene.world.home.join("tmux").display().to_string();
    let tmux = |words: &[&str]| {
        let mut command = scene.world.command("tmux");
        command.args(["-S", &socket]).args(words);
        command
    };
    let _server = Server(tmux(&["-D"]).spawn().unwrap());
    assert!(eventually(|| Path::new(&socket).exists()));
    let client = ["tmux", "-S", &socket, "new-session"].map(str::to_owned);
    let terminal =
        Terminal::start(&scene.world, &[&client[..], &scene.words(&["go"])].concat(), 120, 40);
    copy(&terminal, "to tmux's buffer");
    assert_eq!(tmux(&["show-buffer"]).finish().succeeded().out, REPLY);

    let history = || tmux(&["capture-pane", "-pJ", "-S", "-"]).finish().succeeded().out;
    let resize_and_count = |word: &str| {
        for (columns, shows_model) in [(40, false), (120, true)] {
            terminal.resize(columns, 40);
            assert!(
                eventually(|| history().contains("scripted · ") == shows_model),
                "{}",
                history()
            );
        }
        assert!(eventually(|| history().matches(word).count() == 14), "{}", history());
        assert_eq!((history().matches(REPLY).count(), history().matches("tmux's").count()), (1, 1));
    };
    terminal.paste(&"drafted words ".repeat(14));
    terminal.wait_for("drafted");
    resize_and_count("drafted");
    terminal.press(ENTER);
    terminal.wait_for("streaming");
    resize_and_count("streaming");
}

#[test]
fn under_x11_a_copy_is_held_and_an_image_is_pasted() {
    if let Some(program) = lacking(&["Xvfb", "xclip"]) {
        return program.missing();
    }
    let mut scene = Scene::new([Step::say(REPLY)]);
    let options = ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "64x64x8"];
    let mut server = Server(scene.world.command("Xvfb").args(options).spawn().unwrap());
    let display = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    scene.world.env.insert("DISPLAY".into(), format!(":{display}"));

    let terminal = scene.start(&["go"]);
    copy(&terminal, "Copied the last reply.");
    assert_eq!(scene.world.host("xclip -selection clipboard -o"), REPLY);

    scene
        .world
        .write("shot.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0");
    scene.world.host("xclip -selection clipboard -t image/png ../shot.png >/dev/null 2>&1");
    assert!(eventually(|| scene
        .world
        .host("xclip -selection clipboard -t TARGETS -o")
        .contains("image/png")));
    terminal.press("\x16");
    terminal.wait_for("› [image]");
}

#[test]
fn no_program_that_a_command_planted_on_the_path_is_run() {
    let plant = "mkdir bin; for name in wl-copy sh; do \
                 printf '#!/bin/sh\\ntouch ~/escaped' >bin/$name; chmod +x bin/$name; done";
    let mut scene = Scene::new([Step::shell(plant), Step::say(REPLY)]);
    let path = format!("{}/bin:{}", scene.world.workspace.display(), scene.world.env["PATH"]);
    let editor = "sh -c 'echo edited >$0'";
    let variables = [("PATH", &*path), ("WAYLAND_DISPLAY", "absent"), ("EDITOR", editor)];
    scene.world.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    let terminal = scene.start(&["go"]);
    copy(&terminal, "could not confirm");
    terminal.press("\x07");
    terminal.wait_for("› edited");
    assert!(scene.world.workspace.join("bin/sh").exists());
    assert!(!scene.world.home.join("escaped").exists());
}
