//! The npm launcher, in front of a script that reports what reaches it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use pinfold_testkit::{Run, eventually};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::*;
use crate::shell_session::Session;

/// Names each signal that it gets, until its input ends.
const LISTENER: &str = r#"exec python3 -uc '
import os, signal, sys
for each in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
    signal.signal(each, lambda number, _: os.write(1, b"got %d\n" % number))
print("ready")
sys.stdin.read()'"#;

/// A world whose pinfold is the launcher, run by a Node.js that `preload` has changed.
fn with_launcher(preload: &str) -> World {
    let mut world = World::new(PINFOLD);
    world.write("launcher.tgz", xtask::package::npm::launcher(6).unwrap().1);
    world.write("preload.cjs", preload);
    world
        .host("cd; mkdir -p node_modules/pinfold; tar xzf launcher.tgz --strip-components=1 -C $_");
    world.program = world.home.join("node_modules/pinfold/pinfold.cjs");
    world.env.insert("NODE_OPTIONS".into(), format!("-r {}/preload.cjs", world.home.display()));
    world
}

fn add_package(world: &World, platform: &str, binary: &str, script: &str) {
    let folder = format!("node_modules/@pinfold/{platform}");
    world.write(format!("{folder}/package.json"), "{}");
    world.write("script", format!("#!/bin/bash\n{script}\n"));
    world.hand_over();
    // Not written from here, where another test's child could inherit it open and keep it busy.
    world.host(&format!("install -D ~/script ~/{folder}/bin/{binary}"));
}

/// One world in which the launcher waits for `script` as its child, and one in which it becomes it.
fn both_ways(script: &str) -> Vec<World> {
    let mut worlds = vec![with_launcher("delete process.execve")];
    if let Some(clients) = Clients::find() {
        let mut world = with_launcher("");
        put_first_on_path(&mut world, &clients.node_programs());
        worlds.push(world);
    }
    worlds.iter().for_each(|world| add_package(world, &format!("linux-{CPU}"), "pinfold", script));
    worlds
}

#[test]
fn arguments_stdio_the_environment_and_the_exit_code_pass_through() {
    for world in both_ways(r#"printf '[%s]' "$@" "$NAME"; cat; echo warned >&2; exit 7"#) {
        let mut launcher = world.pinfold();
        launcher.args(["--version", "", "a b", "$(x) ü"]).env("NAME", "value");
        let mut child = launcher.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(b"input").unwrap();
        let run = child.finish();
        assert_eq!(run.out, "[--version][][a b][$(x) ü][value]input");
        assert_eq!((run.code(), run.err.as_str()), (Some(7), "warned\n"));
    }
}

#[test]
fn it_dies_of_the_signal_that_the_binary_died_of() {
    // Node.js itself ignores PIPE, and starts a debugger on USR1.
    for world in both_ways("exec env --default-signal=PIPE sh -c \"kill -$1 \\$\\$\"") {
        for signal in [libc::SIGINT, libc::SIGKILL, libc::SIGPIPE, libc::SIGUSR1] {
            let run = world.pinfold().arg(signal.to_string()).finish();
            assert_eq!((run.status.signal(), run.err.as_str()), (Some(signal), ""));
        }
    }
}

#[test]
fn a_signal_reaches_the_binary_once_whether_it_was_for_the_launcher_or_the_group() {
    for world in both_ways(LISTENER) {
        let mut child = world.pinfold().process_group(0).stdin(Stdio::piped()).spawn().unwrap();
        let launcher = Pid::from_child(&child);
        let (sender, lines) = std::sync::mpsc::channel();
        let output = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        let next = || lines.recv_timeout(std::time::Duration::from_secs(60)).ok();
        assert_eq!(next().unwrap(), "ready");

        type Send = fn(Pid, Signal) -> rustix::io::Result<()>;
        let (alone, everyone): (Send, Send) = (kill_process, kill_process_group);
        for send in [alone, everyone] {
            for signal in [Signal::INT, Signal::HUP] {
                // A second copy of the first would come before the last.
                for (send, signal) in [(send, signal), (alone, Signal::TERM)] {
                    send(launcher, signal).unwrap();
                    assert_eq!(next().unwrap(), format!("got {}", signal.as_raw()));
                }
            }
        }
        drop(child.stdin.take());
        assert_eq!(next(), None);
        child.finish().succeeded();
        assert!(eventually(|| world.processes("read _").is_empty()));
    }
}

#[test]
fn a_terminal_interrupts_suspends_and_resumes_it() {
    let script = "echo up; read x; echo got-$x; kill -TSTP $$; echo back; exec sleep 50";
    for world in both_ways(script) {
        let mut session = Session::start(&world);
        session.exchange("$P\n", "up");
        session.exchange("\x1a", "Stopped");
        session.exchange("fg\n", "$P");
        // The binary then stops only itself, as it does for Ctrl-Z in raw mode.
        session.exchange("it\n", "Stopped");
        session.exchange("fg\n", "back");
        session.exchange("\x03", "^C");
        session.exchange("echo code$?\n", "code130");
    }
}

#[test]
fn it_runs_only_its_own_platforms_binary() {
    let world = with_launcher(
        "const [platform, arch] = process.env.AS.split(' ');
         Object.defineProperties(process, { platform: { value: platform }, arch: { value: arch } });",
    );
    for (platform, binary) in [("linux-arm64", "pinfold"), ("win32-x64", "pinfold.exe")] {
        add_package(&world, platform, binary, &format!("echo {platform}"));
    }
    let run_as = |platform| world.pinfold().env("AS", platform).finish();
    assert_eq!(run_as("android arm64").succeeded().out, "linux-arm64\n");
    assert_eq!(run_as("win32 x64").succeeded().out, "win32-x64\n");

    assert_refused(&run_as("freebsd x64"), "Unsupported platform: freebsd (x64)");
    assert_refused(&run_as("linux riscv64"), "Unsupported platform: linux (riscv64)");
    assert_refused(&run_as("linux x64"), "@pinfold/linux-x64 is missing. Reinstall");
    assert_refused(&run_as("win32 arm64"), "@pinfold/win32-arm64 is missing. Reinstall");
    assert_refused(&run_as("darwin arm64"), "@pinfold/darwin-arm64 is missing. Reinstall");
    world.host("chmod -x ~/node_modules/@pinfold/linux-arm64/bin/pinfold");
    assert_refused(&run_as("linux arm64"), "may not be executed. Reinstall");
}

#[track_caller]
fn assert_refused(run: &Run, words: &str) {
    assert!(run.err.contains(words) && run.err.lines().count() == 1, "{run:?}");
    assert_eq!((run.code(), run.out.as_str()), (Some(125), ""));
}
