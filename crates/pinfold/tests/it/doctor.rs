//! `pinfold doctor`.

use std::process::Command;

use pinfold_testkit::{Finish, Setting, World};
use serde_json::Value;

use crate::PINFOLD;

fn world() -> World {
    let world = World::empty(PINFOLD);
    world.write("project/a.txt", "");
    world.hand_over();
    world
}

/// The report, and whether the exit code says that all is well.
#[track_caller]
fn examine(mut pinfold: Command, flags: &[&str]) -> (Value, bool) {
    let run = pinfold.args(["doctor", "--json"]).args(flags).finish();
    assert!(run.err.is_empty() && matches!(run.code(), Some(0 | 1)), "{run:?}");
    (serde_json::from_str(&run.out).unwrap(), run.code() == Some(0))
}

#[test]
fn it_agrees_with_the_sandbox_and_has_a_fix_for_each_backend_that_fails() {
    let world = world();
    let before = world.tree(&world.workspace);
    let (report, is_well) = examine(world.pinfold(), &[]);
    assert!(world.tree(&world.workspace) == before);
    let run = world.sandbox(&[]).arg(&world.program).arg("--version").finish();
    assert_eq!(is_well, run.code() == Some(0), "{report} {run:?}");
    assert_eq!(is_well, report["sandbox"]["backend"].is_string());

    let text = world.pinfold().arg("doctor").finish().out;
    for backend in report["backends"].as_array().unwrap() {
        assert!(text.contains(backend["name"].as_str().unwrap()), "{text}");
        assert!(!(Setting::here().wine && backend["works"] == true), "{backend}");
        if backend["works"] == false {
            assert!(text.contains(backend["refusal"]["fix"].as_str().unwrap()), "{text}");
        }
    }
}

#[test]
fn a_broken_config_is_reported_along_with_the_rest() {
    let world = world();
    world.write(".pinfold/config.toml", "sandbox_mod = \"\\u001b\"\n");
    world.hand_over();
    for flags in [&[][..], &["-C", "missing\u{9b}"]] {
        let (report, is_well) = examine(world.pinfold(), flags);
        let error = report["config"]["error"].as_str().unwrap();
        assert!(
            !is_well && (error.contains("sandbox_mode") || error.contains("missing")),
            "{error}"
        );
        assert!(report["backends"][0]["capabilities"][0]["name"].is_string(), "{report}");
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use crate::sandbox::hosts::{self, BWRAP, has_bwrap};

    #[test]
    fn each_host_is_told_its_backends_and_why_not_the_others() {
        if !has_bwrap() {
            return BWRAP.missing();
        }
        let world = world();
        let hosts = [
            (world.pinfold(), "namespaces", "namespaces", [true, true, true]),
            (
                hosts::where_only_bwrap_mounts(&world),
                "bubblewrap",
                "bubblewrap",
                [false, true, true],
            ),
            (
                hosts::refusing(&world, &[libc::SYS_fsopen, libc::SYS_setns]),
                "bubblewrap",
                "landlock",
                [false, true, true],
            ),
            (hosts::in_a_container(&world), "landlock", "landlock", [false, false, true]),
        ];
        for (pinfold, sandbox, agent, works) in hosts {
            let (report, is_well) = examine(pinfold, &[]);
            let chosen = [&report["sandbox"]["backend"], &report["agent"]["backend"]];
            assert!(is_well && chosen == [sandbox, agent], "{report}");
            assert_eq!([0, 1, 2].map(|index| report["backends"][index]["works"] == true), works);
            assert!(report["supervisor"]["works"] == true && report["landlock"].as_u64() > Some(0));
        }
    }

    #[test]
    fn landlock_is_found_without_securityfs() {
        if !has_bwrap() {
            return BWRAP.missing();
        }
        let world = world();
        let mut without = world.command(hosts::BWRAP_PATH);
        without.args(["--dev-bind", "/", "/", "--tmpfs", "/sys"]).arg(&world.program);
        let (report, is_well) = examine(without, &[]);
        let level = &examine(world.pinfold(), &[]).0["landlock"];
        assert!(is_well && report["landlock"] == *level && level.as_u64() > Some(0), "{report}");
    }

    #[test]
    fn shared_memory_serves_the_trials_when_it_is_the_temporary_folder_or_there_is_none() {
        let mut world = world();
        let works = |world: &World| {
            let report = examine(world.pinfold(), &[]).0;
            [0, 1, 2].map(|index| report["backends"][index]["works"] == true)
        };
        let usual = works(&world);
        assert!(usual.contains(&true));
        for folder in ["/dev/shm", "/missing"] {
            world.env.insert("TMPDIR".into(), folder.into());
            assert_eq!(works(&world), usual, "{folder}");
        }
    }

    #[test]
    fn a_kernel_without_landlock_is_named() {
        let mut world = world();
        world.env.insert("PINFOLD_LANDLOCK_LEVEL".into(), "0".into());
        let (report, is_well) = examine(world.pinfold(), &[]);
        let fix = report["sandbox"]["refusal"]["fix"].as_str().unwrap();
        assert!(!is_well && report["landlock"] == 0 && fix.contains("lsm="), "{report}");
    }

    #[test]
    fn it_runs_no_bwrap_from_the_workspace() {
        let mut world = world();
        world.host("printf '#!/bin/sh\\ntouch %s/ran\\n' $PWD > bwrap; chmod +x bwrap");
        world.env.insert("PATH".into(), format!("{}:/usr/bin", world.workspace.display()));
        for flags in [&[][..], &["-s", "danger-full-access"], &["-c", "broken"]] {
            examine(world.pinfold(), flags);
            assert!(!world.workspace.join("ran").exists(), "{flags:?}");
        }
    }
}
