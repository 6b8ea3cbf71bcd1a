//! The processes that build the walls leave no trace on the command, or on the host.

use std::time::Duration;

use pinfold_testkit::{Finish, eventually};

use super::works::until_up;
use super::{each_user, world};

#[test]
fn the_command_has_its_callers_processors_and_signal_mask() {
    let show = ["-E", "^(Cpus_allowed|SigBlk):", "/proc/self/status"];
    for world in each_user() {
        let outside = world.command("grep").args(show).finish().succeeded().out;
        assert_eq!(outside.lines().count(), 2);
        assert_eq!(world.sandbox(&[]).arg("grep").args(show).finish().succeeded().out, outside);
    }
}

#[test]
fn pinfold_has_one_child_while_the_command_runs() {
    let world = world();
    let mut child =
        world.sandbox(&[]).args(["sh", "-c", "echo up; exec sleep 30"]).spawn().unwrap();
    until_up(&mut child);
    let children = world.host(&format!("ps -o stat= --ppid {}", child.id()));
    child.kill().unwrap();
    child.finish();
    assert_eq!(children.lines().count(), 1, "{children}");
}

#[test]
fn a_kill_at_any_moment_of_the_start_leaves_no_process() {
    let world = world();
    for step in 0..40 {
        let mut child = world.sandbox(&[]).args(["sleep", "30"]).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(250) * step);
        child.kill().unwrap();
        child.wait().unwrap();
    }
    assert!(eventually(|| world.processes("").is_empty()), "{:?}", world.processes(""));
}

#[test]
fn use_profile_runs_the_profile_inside_and_leaves_the_command_as_it_is() {
    let mut world = world();
    world.env.insert("SHELL".into(), "/bin/sh".into());
    let profile = "export SEEN=yes PATH=/new; { true > ~/escaped; } 2>/dev/null";
    world.write(".profile", profile);
    let on = ["-c", "shell_environment_policy.use_profile=true"];
    let script = r#"echo "${SEEN-no} $1 ${PATH##*:}"; exit 7"#;
    let run = |flags| world.sandbox(flags).args(["sh", "-c", script, "sh", "'a  $b'"]).finish();
    assert!(run(&[]).out.starts_with("no 'a  $b' "));
    let with = run(&on);
    assert_eq!((with.code(), with.out.as_str()), (Some(7), "yes 'a  $b' /new\n"), "{with:?}");
    assert!(!world.home.join("escaped").exists());
    assert_eq!(world.sandbox(&on).arg("no-such-program").finish().code(), Some(127));
}
