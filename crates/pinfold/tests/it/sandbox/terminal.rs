//! The sandbox on a real terminal, under an interactive shell.

use pinfold_testkit::eventually;
use rustix::termios::{self, LocalModes, Winsize};

use super::world;
use crate::shell_session::Session;

#[test]
fn an_interactive_shell_has_interrupt_suspend_and_resize() {
    let world = world();
    let mut session = Session::start(&world);
    session.exchange("$P sandbox -- env PS1=in$((1+1)) bash --norc -i\n", "in2");
    session.exchange("tty\n", "/dev/");
    session.exchange("sh -c 'echo up$((1+1)); exec sleep 50'\n", "up2");
    session.exchange("\x03", "in2");
    session.exchange("sh -c 'echo up$((1+1)); read x; echo got-$x'\n", "up2");
    session.exchange("\x1a", "Stopped");
    session.exchange("fg\n", "read x");
    session.exchange("it\n", "got-it");

    session.exchange(
        "sh -c 'trap \"stty size; exit\" WINCH; echo up$((1+1)); while :; do sleep 0.05; done'\n",
        "up2",
    );
    termios::tcsetwinsize(
        &session.terminal,
        Winsize { ws_row: 31, ws_col: 97, ws_xpixel: 0, ws_ypixel: 0 },
    )
    .unwrap();
    assert!(eventually(|| session.screen.lock().unwrap().contains("31 97")));

    session.exchange("exit 5\n", "exit");
    session.exchange("echo code$?; touch ../notes/x && echo outside$((1+1))\n", "outside2");
    assert!(session.screen.lock().unwrap().contains("code5"));
}

#[test]
fn the_callers_shell_can_suspend_continue_and_interrupt_a_command() {
    let world = world();
    let mut session = Session::start(&world);
    session.exchange("$P sandbox -- sh -c 'echo up$((1+1)); read x; echo got-$x; kill -TSTP 0; echo back$((1+1)); exec sleep 50'\n", "up2");
    session.exchange("\x1a", "Stopped");
    session.exchange("fg\n", "read x");
    // An editor suspends itself like this.
    session.exchange("it\n", "Stopped");
    session.exchange("fg\n", "back2");
    session.exchange("\x03", "^C");
    session.exchange("echo code$?\n", "code130");
}

#[test]
fn a_command_cannot_type_into_the_terminal() {
    let world = world();
    let mut session = Session::start(&world);
    let attempt = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")";
    session.exchange(&format!("$P sandbox -- python3 -c '{attempt}'\n"), "PermissionError");
}

#[test]
fn a_command_that_is_killed_leaves_the_terminal_as_it_was() {
    let world = world();
    let mut session = Session::start(&world);
    // Under `sh -c`, since an interactive shell would mend the terminal itself.
    session.exchange("sh -c '$P sandbox --timeout 1s -- sh -c \"stty raw -echo; sleep 50\"; echo over$((1+1)); sleep 50'\n", "over2");
    assert!(
        termios::tcgetattr(&session.terminal)
            .unwrap()
            .local_modes
            .contains(LocalModes::ECHO | LocalModes::ICANON)
    );
}

#[test]
fn a_command_that_suspends_itself_right_after_fg_stays_suspended() {
    use std::fs::read_to_string;
    use std::os::unix::process::CommandExt;

    use rustix::process::{self, Pid, Signal, WaitOptions};

    let world = world();
    let mut command = world.sandbox(&[]);
    command.args(["sh", "-c", "for n in 1 2 3; do echo $n > round; kill -TSTP $$; done"]);
    let mut child = command.process_group(0).spawn().unwrap();
    let job = Pid::from_child(&child);
    let job_stops =
        || process::waitpid(Some(job), WaitOptions::UNTRACED).unwrap().unwrap().1.stopped();
    assert!(job_stops());
    let is_stopped_shell = |id: &u32| {
        let status = world.host(&format!("ps -o stat= -o comm= -p {id} || :"));
        status.trim_start().starts_with('T') && status.trim_end().ends_with("sh")
    };
    let shell = world.processes("round").into_iter().find(is_stopped_shell).unwrap();
    let is_stopped_in = |round: &str| {
        read_to_string(world.workspace.join("round")).unwrap().trim() == round
            && is_stopped_shell(&shell)
    };

    // `fg` continues the whole group, and the command may run well before pinfold does.
    process::kill_process(Pid::from_raw(shell as i32).unwrap(), Signal::CONT).unwrap();
    assert!(eventually(|| is_stopped_in("2")));
    for round in ["2", "3"] {
        process::kill_process(job, Signal::CONT).unwrap();
        assert!(job_stops() && is_stopped_in(round), "{round}");
    }
    process::kill_process_group(job, Signal::CONT).unwrap();
    assert!(child.wait().unwrap().success());
}
