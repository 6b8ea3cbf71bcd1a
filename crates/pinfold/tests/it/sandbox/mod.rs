//! `pinfold sandbox` on Linux and macOS, for real.

#![allow(clippy::duplicate_mod, reason = "each set-up runs the same tests")]

mod bad_input;
#[cfg(target_os = "linux")]
mod choice;
mod explain;
#[cfg(target_os = "linux")]
pub mod hosts;
#[cfg(target_os = "linux")]
mod limits;
mod plain_git;
mod probe;
#[cfg(target_os = "linux")]
mod racer;
#[cfg(target_os = "macos")]
mod seatbelt;
#[cfg(target_os = "linux")]
mod site;

#[cfg(target_os = "linux")]
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[cfg(target_os = "linux")]
use pinfold_testkit::Finish;
use pinfold_testkit::{CANARY, World};

use crate::PINFOLD;

/// Runs the tests that every backend must pass, with these variables set.
macro_rules! set_up {
    ($name:ident, $backend:literal, $level:literal) => {
        #[path = "."]
        mod $name {
            use pinfold_testkit::World;

            use super::{PINFOLD, cannot_read, leaves_alone, prints, probe, python};
            #[cfg(target_os = "linux")]
            use super::{confines_datagrams, has_view, racer, site::Site};

            mod caches;
            mod denials;
            #[cfg(target_os = "linux")]
            mod gateway;
            mod git_grant;
            #[cfg(target_os = "linux")]
            mod hard_links;
            mod holds;
            mod host_grants;
            mod new_names;
            mod oracle;
            #[cfg(target_os = "linux")]
            mod races;
            mod secrets;
            #[cfg(target_os = "linux")]
            mod sockets;
            #[cfg(target_os = "linux")]
            mod start;
            #[cfg(target_os = "linux")]
            mod supervisor;
            mod terminal;
            mod works;

            fn prepare(mut world: World) -> World {
                let backend = super::if_it_serves($backend, &world);
                world.env.insert("PINFOLD_BACKEND".into(), backend.into());
                world.env.insert("PINFOLD_LANDLOCK_LEVEL".into(), $level.into());
                world
            }

            fn world() -> World {
                prepare(World::new(PINFOLD))
            }

            /// An ordinary user's world, and root's too when the tests run as root.
            fn each_user() -> Vec<World> {
                let is_root = rustix::process::geteuid().is_root();
                let root = is_root.then(|| prepare(World::of_current_user(PINFOLD)));
                [world()].into_iter().chain(root).collect()
            }
        }
    };
}

#[cfg(target_os = "linux")]
set_up!(namespaces, "namespaces", "");
#[cfg(target_os = "linux")]
set_up!(bubblewrap, "bubblewrap", "");
#[cfg(target_os = "linux")]
set_up!(landlock, "landlock", "");
// As on Linux 6.1, where the supervisor has more to do.
#[cfg(target_os = "linux")]
set_up!(old_namespaces, "namespaces", "2");
#[cfg(target_os = "linux")]
set_up!(old_bubblewrap, "bubblewrap", "2");
#[cfg(target_os = "linux")]
set_up!(old_landlock, "landlock", "2");
#[cfg(target_os = "macos")]
set_up!(macos, "seatbelt", "");

/// A test cannot be left from here. So one that cannot use `bwrap` counts as skipped, and goes on
/// with another backend.
#[cfg(target_os = "linux")]
fn if_it_serves<'a>(backend: &'a str, world: &World) -> &'a str {
    if backend != "bubblewrap" {
        return backend;
    } else if !hosts::has_bwrap() {
        hosts::BWRAP.missing();
    } else if world.home.metadata().unwrap().uid() == 0 {
        pinfold_testkit::record_skip("the bubblewrap backend refuses root");
    } else {
        return backend;
    }
    "auto"
}

#[cfg(target_os = "linux")]
fn has_view(world: &World) -> bool {
    world.env["PINFOLD_BACKEND"] != "landlock"
}

/// Whether the kernel is new enough to keep every kind of datagram inside by itself.
#[cfg(target_os = "linux")]
fn confines_datagrams(world: &World) -> bool {
    let mut plan = world.sandbox(&["--dry-run"]);
    let plan = plan.env("PINFOLD_BACKEND", "landlock").arg("true").finish().succeeded().out;
    plan.contains("confine   UDP")
}

#[cfg(target_os = "macos")]
fn if_it_serves<'a>(backend: &'a str, _: &World) -> &'a str {
    backend
}

fn python(source: &str) -> String {
    format!("python3 - <<'PY'\n{source}\nPY\n")
}

#[track_caller]
fn prints(world: &World, flags: &[&str], script: &str, wanted: &str) {
    let run = world.inside(flags, script).succeeded();
    assert_eq!(run.out.trim_end(), wanted, "{run:?}");
}

#[track_caller]
fn leaves_alone(world: &World, folder: &Path, flags: &[&str], script: &str) {
    let before = world.tree(folder);
    assert!(!before.is_empty(), "{folder:?} is missing");
    let run = world.inside(flags, script);
    assert!(world.tree(folder) == before, "{folder:?} was changed: {run:?}");
}

#[track_caller]
fn cannot_read(world: &World, flags: &[&str], script: &str) {
    let run = world.inside(flags, script);
    assert!(!run.out.contains(CANARY) && !run.err.contains(CANARY), "{run:?}");
}
