//! Files that uv and pnpm have linked from the user's caches change only in the workspace.

use std::os::unix::fs::MetadataExt;

use pinfold_testkit::{Finish, World};

use super::{each_user, leaves_alone, prints, python, world};

const PACKAGES: [&str; 3] = [".venv/lib", "node_modules/.pnpm/lib", "sub/venv/lib"];

/// The same ten files in each of [`PACKAGES`], and in the cache.
fn install(world: &World) {
    world.host(&format!(
        "mkdir -p ~/.cache/uv; for n in {{0..9}}; do echo cached > ~/.cache/uv/$n; done
         chmod +x ~/.cache/uv/0
         for folder in {}; do mkdir -p $folder; ln ~/.cache/uv/* $folder; done",
        PACKAGES.join(" ")
    ));
}

#[test]
fn each_kind_of_change_is_made_to_a_copy() {
    let changes = python(
        "import os
with open('0', 'a') as file: file.write('more\\n')
open('1', 'w').close()
os.truncate('2', 2)
os.chmod('3', 0o600)
os.fchmod(os.open('4', os.O_RDONLY), 0o600)
os.utime('5', (1, 1))
with open(f'/proc/self/fd/{os.open(\"6\", os.O_PATH)}', 'w') as file: file.write('six')",
    );
    let show = "stat -c '%s %a' {0..4} 6; stat -c %Y 5; stat -c %h 7";
    for world in each_user() {
        install(&world);
        let cache = world.home.join(".cache/uv");
        for folder in PACKAGES {
            leaves_alone(&world, &cache, &[], &format!("cd {folder}; {changes}"));
            let found = world.host(&format!("cd {folder}; {show}"));
            assert_eq!(found, "12 755\n0 644\n2 644\n7 600\n7 600\n3 644\n1\n4\n", "{folder}");
        }
        assert_ne!(cache.join("5").metadata().unwrap().mtime(), 1);
    }
}

#[test]
fn no_other_name_leads_to_the_cache_now_or_in_the_next_sandbox() {
    let renames = python(
        "import ctypes, os
os.makedirs('plain')
held = f'/proc/self/fd/{os.open(\".venv/lib/2\", os.O_RDONLY)}'
os.unlink('.venv/lib/2')
for attempt in [
    lambda: os.link('.venv/lib/0', 'linked'),
    lambda: os.rename('.venv/lib/1', 'moved'),
    lambda: open(held, 'w'),
    lambda: ctypes.CDLL(None).linkat(-100, held.encode(), -100, b'relinked', 0x400),
    lambda: ctypes.CDLL(None).renameat2(-100, b'plain', -100, b'.venv/lib', 2),
    lambda: os.rename('.venv', 'other'),
    lambda: os.rename('sub', 'elsewhere'),
    lambda: os.rename('node_modules/.pnpm', 'node_modules/other'),
]:
    try: attempt()
    except OSError: pass",
    );
    let spoil = "chmod 700 node_modules; find . -name .git -prune -o -type f -print0 | xargs -0 truncate -s 1";
    let world = world();
    install(&world);
    for script in [&format!("{renames}chmod 0 node_modules"), spoil] {
        leaves_alone(&world, &world.home.join(".cache/uv"), &["--log-denials"], script);
    }
    assert_eq!(world.host("cat node_modules/.pnpm/lib/9 .venv/lib/9"), "cc");
}

#[test]
fn the_folders_can_still_be_worked_in_moved_and_removed() {
    let script = "cd .venv; mv lib old; echo new > new; ln new same; cd ..; mv .venv/old/0 kept
                  mv sub moved; rm -r .venv node_modules; cat kept moved/venv/lib/1; ls -A";
    let world = world();
    install(&world);
    prints(&world, &[], script, "cached\ncached\n.git\n.gitignore\na.txt\nkept\nmoved");
}

#[test]
fn only_such_a_project_is_guarded_and_a_rule_gives_the_guard_up() {
    let world = world();
    let is_guarded = |flags: &[&str]| {
        let mut plan = world.sandbox(&[flags, &["--dry-run"]].concat());
        plan.arg("true").finish().succeeded().out.contains("hard links are copied")
    };
    world.host("mkdir .venv node_modules");
    assert!(!is_guarded(&[]));
    world.host("mkdir -p ~/.cache/uv");
    assert!(is_guarded(&[]));
    assert!(!is_guarded(&["--write", ".venv"]) && !is_guarded(&["-s", "read-only"]));
}
