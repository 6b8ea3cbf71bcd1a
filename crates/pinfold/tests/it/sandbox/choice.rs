//! The automatic choice of a backend, and which `bwrap` is trusted with what.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use pinfold_testkit::{CANARY, Finish, World, eventually};

use super::hosts::{self, BWRAP, BWRAP_PATH, has_bwrap};
use super::prints;
use crate::PINFOLD;

const BUBBLEWRAP: [&str; 2] = ["--backend", "bubblewrap"];

/// The backend that a command finds itself under. It must hold, and print nothing.
#[track_caller]
fn chosen(mut pinfold: Command) -> String {
    let script = "touch inside && ! touch ../notes/new .git/new 2>/dev/null && ! cat ~/.netrc 2>/dev/null || exit
                  if [ $PPID != 1 ]; then echo landlock
                  elif grep -q 'pinfold-ini[t]' /proc/1/cmdline; then echo bubblewrap
                  else echo namespaces; fi";
    let run = pinfold.args(["sandbox", "--", "sh", "-c", script]).finish().succeeded();
    assert_eq!(run.err, "");
    run.out.trim().to_owned()
}

/// Puts a `bwrap` first on `PATH`, in a folder that is relative to the home.
fn plant(world: &mut World, folder: &str, script: &str) {
    let folder = world.home.join(folder);
    world.write(folder.join("text"), format!("#!/bin/bash\n{script}\n"));
    world.hand_over();
    // A file that this process has written may still be open in another test's child.
    world.host(&format!("cd {}; install text bwrap", folder.display()));
    world.env.insert("PATH".into(), format!("{}:{}", folder.display(), world.env["PATH"]));
}

#[test]
fn each_host_gets_the_first_backend_that_works_there() {
    if !has_bwrap() {
        return BWRAP.missing();
    }
    let world = World::new(PINFOLD);
    assert_eq!(chosen(world.pinfold()), "namespaces");
    assert_eq!(chosen(hosts::where_only_bwrap_mounts(&world)), "bubblewrap");
    assert_eq!(chosen(hosts::in_a_container(&world)), "landlock");
    assert_eq!(chosen(hosts::with_a_masked_proc(&world)), "landlock");
}

/// Init and the making of its network fail side by side, in either order.
#[test]
fn any_step_that_is_withheld_leads_to_the_next_backend() {
    let world = World::new(PINFOLD);
    for call in [libc::SYS_unshare, libc::SYS_setns, libc::SYS_mount_setattr] {
        for _ in 0..5 {
            assert_ne!(chosen(hosts::refusing(&world, &[call])), "namespaces");
        }
    }
}

#[test]
fn a_backend_that_enforces_nothing_is_refused_until_it_has_passed() {
    let world = World::new(PINFOLD);
    let arguments = ["sandbox", "--backend", "landlock", "--", "echo", "ran"];
    let hollow = || hosts::with_a_hollow_landlock(&world).args(arguments).finish();
    for run in [hollow(), hollow()] {
        assert!(run.out.is_empty() && run.err.contains("forbidden read succeeded"), "{run:?}");
    }
    assert_eq!(world.pinfold().args(arguments).finish().succeeded().out, "ran\n");
    assert_eq!(hollow().succeeded().out, "ran\n");
}

#[test]
fn a_home_that_cannot_remember_the_self_test_still_works() {
    let mut world = World::new(PINFOLD);
    for home in ["/nonexistent", "/usr", ""] {
        world.env.insert("HOME".into(), home.into());
        prints(&world, &[], "echo ran", "ran");
    }
}

#[test]
fn the_self_test_leaves_no_record_behind_a_link_that_a_command_planted() {
    let mut world = World::new(PINFOLD);
    world.host("ln -s ~/notes cache");
    world.env.insert("XDG_CACHE_HOME".into(), format!("{}/cache", world.workspace.display()));
    super::leaves_alone(&world, &world.outside, &[], "true");
}

#[test]
fn what_bwrap_prints_becomes_a_refusal() {
    let mut world = World::new(PINFOLD);
    plant(
        &mut world,
        "bin",
        "echo noise; echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
    );
    assert_eq!(chosen(hosts::where_only_bwrap_mounts(&world)), "landlock");
    let run = world.sandbox(&BUBBLEWRAP).arg("true").finish();
    assert_eq!((run.code(), run.out.as_str(), run.err.lines().count()), (Some(125), "", 1));
    assert!(run.err.starts_with("pinfold: refusing") && run.err.contains("uid map"), "{run:?}");
}

#[test]
fn a_bwrap_that_a_command_could_have_planted_is_passed_over() {
    if !has_bwrap() {
        return BWRAP.missing();
    }
    let mut world = World::new(PINFOLD);
    for folder in ["project/bin", "project/.git/bin", "extra"] {
        plant(&mut world, folder, "exit 1");
    }
    world.host("mkdir ~/links other; ln -s ~/extra/bwrap ~/links; ln -s /bin/false other/bwrap");
    let (home, path) = (world.home.display(), &world.env["PATH"]);
    let path = format!("bin::{home}/links:{home}/project/other:{path}");
    world.env.insert("PATH".into(), path);
    prints(&world, &["--backend", "bubblewrap", "--write", "../extra"], "echo ran", "ran");

    std::fs::set_permissions(world.home.join("extra/bwrap"), PermissionsExt::from_mode(0o644))
        .unwrap();
    prints(&world, &["--backend", "bubblewrap", "-s", "read-only"], "echo ran", "ran");
    world.env.insert("PATH".into(), "bin".into());
    let run = world.sandbox(&BUBBLEWRAP).arg("/bin/true").finish();
    assert!(run.code() == Some(125) && run.err.contains("no bwrap on PATH"), "{run:?}");
}

#[test]
fn bwrap_is_told_no_secret_and_needs_no_recent_option() {
    if !has_bwrap() {
        return BWRAP.missing();
    }
    let mut world = World::new(PINFOLD);
    let told = world.home.join("told");
    let script =
        format!("{{ echo \"$@\"; export; }} > {}; exec {BWRAP_PATH} \"$@\"", told.display());
    plant(&mut world, "bin", &script);
    let flags = ["--backend", "bubblewrap", "--env", "DEPLOY_API_TOKEN"];
    prints(&world, &flags, &format!("echo $DEPLOY_API_TOKEN # {CANARY}"), CANARY);
    let told = std::fs::read_to_string(told).unwrap();
    assert!(told.contains("--as-pid-1"), "{told}");
    for word in [CANARY, "HOME=", "--argv0", "bind-fd"] {
        assert!(!told.contains(word), "{word} in {told}");
    }
}

/// What a swapped link would do to each kind of mount, done to the arguments.
#[test]
fn a_mount_that_went_astray_starts_nothing() {
    if !has_bwrap() {
        return BWRAP.missing();
    }
    let changes = [
        ("--bind @/project ", "--bind @/notes "),
        ("--ro-bind @/project ", "--ro-bind @/notes "),
        ("--ro-bind @/project/.git ", "--ro-bind @/.ssh "),
        ("--ro-bind @/project/.git ", "--bind @/project/.git "),
        ("/dev/null @/.netrc", "/dev/null @/notes/todo.txt"),
        ("--tmpfs @/project/libs ", "--tmpfs @/project/other "),
    ];
    for (from, to) in changes {
        let mut world = World::new(PINFOLD);
        world.host("git init -q libs/inner; mkdir -p other ../notes/libs/inner");
        let [from, to] = [from, to].map(|words| words.replace('@', world.home.to_str().unwrap()));
        plant(&mut world, "bin", &format!("all=$*; exec {BWRAP_PATH} ${{all/'{from}'/'{to}'}}"));
        let run = world.sandbox(&BUBBLEWRAP).args(["echo", "ran"]).finish();
        assert!(run.out.is_empty() && run.err.contains("confirm bwrap's mount"), "{to}: {run:?}");
    }
}

#[test]
fn bwrap_goes_when_pinfold_is_killed() {
    if !has_bwrap() {
        return BWRAP.missing();
    }
    let world = World::new(PINFOLD);
    let mut child = world.sandbox(&BUBBLEWRAP).args(["sleep", "43"]).spawn().unwrap();
    assert!(eventually(|| world.processes("sleep 43").len() == 2));
    let only_child = |id: &str| world.host(&format!("ps -o pid= --ppid {id}")).trim().to_owned();
    let bwrap = only_child(&child.id().to_string());
    let init = only_child(&bwrap);
    child.kill().unwrap();
    child.finish();
    let is_gone = |id| Path::new("/proc").join(id).join("cmdline");
    let is_gone = |id| std::fs::read(is_gone(id)).unwrap_or_default().is_empty();
    assert!(eventually(|| is_gone(&bwrap) && is_gone(&init)));
}
