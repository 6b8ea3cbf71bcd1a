//! Random turns over a few names, so that files, links and folders keep taking each other's place.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use pinfold_testkit::seeded;
use pinfold_undo::{Direction, Error, apply};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::Place;

#[derive(Clone, Debug)]
enum Edit {
    Write(Vec<u8>),
    Folder,
    Remove,
    Move(PathBuf),
    #[cfg(unix)]
    Link(&'static str),
    #[cfg(unix)]
    Mode(u32),
}

fn path() -> impl Strategy<Value = PathBuf> {
    vec(select(&["a", "b c", "é"][..]), 1..4).prop_map(PathBuf::from_iter)
}

fn edits() -> impl Strategy<Value = Vec<(PathBuf, Edit)>> {
    let lines = vec(select(&["one\n", "two\r\n", "\n", "3\r", "-- x\n", "end"][..]), 0..14);
    let edit = prop_oneof![
        5 => lines.prop_map(|lines| Edit::Write(lines.concat().into())),
        1 => Just(Edit::Folder),
        2 => Just(Edit::Remove),
        2 => path().prop_map(Edit::Move),
    ];
    #[cfg(unix)]
    let edit = prop_oneof![
        5 => edit,
        1 => select(&["a", "..", "../../notes", "/nowhere"][..]).prop_map(Edit::Link),
        1 => select(&[0o700, 0o755, 0o750, 0o1777][..]).prop_map(Edit::Mode),
    ];
    vec((path(), edit), 1..10)
}

/// Clears away whatever is in an edit's way, and follows no link.
fn make(place: &Place, edits: &[(PathBuf, Edit)]) {
    let remove = |path: &Path| _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    let reach = |name: &Path| {
        let folders: Vec<_> = name.ancestors().skip(1).map(|it| place.path(it)).collect();
        for folder in folders.iter().rev().filter(|it| !it.is_dir() || it.is_symlink()) {
            remove(folder);
            fs::create_dir(folder).unwrap();
        }
        place.path(name)
    };
    for (name, edit) in edits {
        let path = reach(name);
        match edit {
            Edit::Write(content) => {
                if !path.symlink_metadata().is_ok_and(|it| it.is_file()) {
                    remove(&path);
                }
                fs::write(path, content).unwrap();
            }
            Edit::Folder => {
                remove(&path);
                fs::create_dir(path).unwrap();
            }
            Edit::Remove => remove(&path),
            Edit::Move(to) => _ = fs::rename(path, reach(to)),
            #[cfg(unix)]
            Edit::Link(target) => {
                remove(&path);
                std::os::unix::fs::symlink(target, path).unwrap();
            }
            #[cfg(unix)]
            Edit::Mode(mode) if !path.is_symlink() => {
                _ = fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(*mode));
            }
            #[cfg(unix)]
            Edit::Mode(_) => {}
        }
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn undo_and_redo_walk_through_exactly_the_states_that_were(
        start in edits(),
        turns in vec(edits(), 1..4),
    ) {
        let place = Place::new();
        make(&place, &start);
        let mut states = vec![place.files()];
        for edits in &turns {
            place.turn(|| make(&place, edits));
            states.push(place.files());
        }
        states.dedup();
        for state in states.iter().rev().skip(1) {
            let report = place.undo();
            prop_assert!(!report.contains(':'), "{}", report);
            prop_assert_eq!(&place.files(), state);
        }
        prop_assert!(place.has_none(Direction::Undo));
        for state in &states[1..] {
            place.redo();
            prop_assert_eq!(&place.files(), state);
        }
        prop_assert!(place.has_none(Direction::Redo));
    }

    #[test]
    fn an_undo_that_stopped_at_any_step_can_be_finished_or_taken_back(
        start in edits(),
        edits in edits(),
        steps_taken in 0..6_usize,
        finishes: bool,
    ) {
        let place = Place::new();
        make(&place, &start);
        let before = place.files();
        place.turn(|| {
            make(&place, &edits);
            place.write("a.txt", "blue\n");
        });
        let after = place.files();
        let was_asked = Cell::new(false);
        let stopped = place.history().restore(&place.policy(), Direction::Undo, |steps| {
            was_asked.set(true);
            apply(&steps[..steps_taken.min(steps.len())]);
            place.write(".pinfold-abc123.tmp", "about to be renamed");
            Err("killed".to_owned())
        });
        prop_assert!(was_asked.get() && matches!(stopped, Err(Error::Stopped(_))));
        let direction = if finishes { Direction::Undo } else { Direction::Redo };
        let report = place.restore(direction).unwrap().unwrap();
        prop_assert!(report.left_alone.is_empty(), "{}", report);
        prop_assert_eq!(place.files(), if finishes { before } else { after });
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn git_applies_the_diff_and_gets_the_same_files(start in edits(), edits in edits()) {
        let place = Place::new();
        make(&place, &start);
        place.turn(|| {
            make(&place, &edits);
            place.write("a.txt", "blue");
        });
        let listing = r"find . -type l -printf '%p -> %l\n' -o -type f -perm -u+x -print | sort
                        find . -type f -print0 | sort -z | xargs -0 cksum";
        let after = place.world.host(listing);
        place.world.write("turn.diff", crate::diffs::unified(&place));
        place.undo();
        // It would take an empty folder for something in a new file's way.
        place.world.host("find . -type d -empty -delete; git apply ~/turn.diff");
        prop_assert_eq!(place.world.host(listing), after);
    }
}
