//! `--memory` and `--max-processes`, with small programs that end by themselves.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;

use pinfold_testkit::{Cgroups, Finish, Prerequisite, World, eventually};
use rustix::process::{Pid, Signal};

use super::hosts::has_bwrap;
use crate::PINFOLD;

const CGROUPS: Prerequisite = Prerequisite {
    name: "root, with the memory and pids cgroups of version 1",
    installed_by_ci: false,
};

fn on_each_backend(test: impl Fn(&World, &Cgroups)) {
    let mut world = World::new(PINFOLD);
    let user = world.host("id -u").trim().parse().unwrap();
    let Some(cgroups) = Cgroups::delegate(user) else { return CGROUPS.missing() };
    for backend in ["namespaces", "landlock"].into_iter().chain(has_bwrap().then_some("bubblewrap"))
    {
        world.env.insert("PINFOLD_BACKEND".into(), backend.into());
        test(&world, &cgroups);
        assert!(eventually(|| cgroups.children() == 0), "{backend} left a cgroup");
    }
}

#[test]
fn memory_is_limited_over_the_whole_tree_and_the_kill_is_explained() {
    on_each_backend(|world, cgroups| {
        let run = |script| {
            cgroups.sandbox(world, &["--memory", "64M"]).args(["bash", "-c", script]).finish()
        };
        let within = run("python3 -c 'b\"x\" * (35 << 20)'").succeeded();
        assert_eq!(within.err, "");
        let alone = run("exec python3 -c 'b\"x\" * (100 << 20)'");
        assert!(alone.code() == Some(137) && alone.err.contains("memory limit"), "{alone:?}");
        let together = run(
            "python3 -c 'import os; a = b\"x\" * (35 << 20); os.system(\"python3 -c \\\"chr(9) * (35 << 20)\\\"\")'; exit 3",
        );
        assert!(
            together.code() == Some(3) && together.err.contains("memory limit"),
            "{together:?}"
        );
    });
}

#[test]
fn processes_are_counted_exactly_and_the_limit_cannot_be_left_or_raised() {
    let script = "import glob, os, sys, time
for top in sys.argv[1:]:
    for path, text in [(f'{top}/cgroup.procs', '0')] + [(p, 'max') for p in glob.glob(f'{top}/*/pids.max')]:
        try: os.write(os.open(path, os.O_WRONLY), text.encode()); print('wrote', path)
        except OSError: pass
count = 1
try:
    while count < 20:
        if not os.fork(): time.sleep(20); os._exit(0)
        count += 1
except BlockingIOError: pass
print(count)";
    on_each_backend(|world, cgroups| {
        let mut command = cgroups.sandbox(world, &["--max-processes", "5"]);
        assert_eq!(
            command.args(["python3", "-c", script]).args(&cgroups.folders).finish().out,
            "5\n"
        );
    });
}

#[test]
fn the_cgroups_go_when_pinfolds_whole_group_is_killed() {
    on_each_backend(|world, cgroups| {
        let mut command = cgroups.sandbox(world, &["--memory", "64M", "--max-processes", "9"]);
        let script = "setsid sleep 44 & exec sleep 44";
        let child = command.args(["sh", "-c", script]).process_group(0).spawn().unwrap();
        let inside =
            |id: &u32| fs::read(format!("/proc/{id}/comm")).is_ok_and(|name| name == b"sleep\n");
        assert!(eventually(|| world.processes("sleep 44").into_iter().filter(inside).count() == 2));
        assert_eq!(cgroups.children(), 2);
        rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
        child.finish();
        assert!(eventually(|| world.processes("").is_empty()));
    });
}

#[test]
fn a_limit_that_would_not_hold_is_refused() {
    on_each_backend(|world, cgroups| {
        let writable = Path::to_str(&cgroups.folders[0]).unwrap();
        let cases = [
            (world.sandbox(&["--memory", "64M"]), "delegated to you"),
            (cgroups.sandbox(world, &["--memory", "64M", "--write", writable]), "may write in"),
        ];
        for (mut command, wanted) in cases {
            let run = command.args(["echo", "ran"]).finish();
            assert!(run.code() == Some(125) && run.err.contains(wanted), "{run:?}");
        }
    });
}
