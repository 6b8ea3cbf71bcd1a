//! Which turn an undo takes, and what it leaves alone.

use std::fs;

use pinfold_policy::{BuiltIn, Profile};
use pinfold_undo::{Direction, Error};

use crate::Place;

#[test]
fn what_the_user_changed_after_the_turn_is_left_alone_and_named() {
    let place = Place::new();
    place.write("gone.txt", "old\n");
    place.turn(|| {
        ["a.txt", "new/one", "new/two"].iter().for_each(|name| place.write(name, "turn\n"));
        fs::remove_file(place.path("gone.txt")).unwrap();
    });
    ["a.txt", "gone.txt", "new/two"].iter().for_each(|name| place.write(name, "user\n"));
    let changed = "it was changed after the turn";
    assert_eq!(
        place.undo(),
        format!(
            "removed  new/one\nLeft alone:\na.txt: {changed}\ngone.txt: {changed}\n\
             new: it holds other files\nnew/two: {changed}"
        )
    );
    assert_eq!(["a.txt", "gone.txt", "new/two"].map(|name| place.read(name)), ["user\n"; 3]);
}

#[test]
fn a_new_turn_ends_redo_unless_it_changes_nothing() {
    let place = Place::new();
    assert!(place.has_none(Direction::Undo) && !place.stores().exists());
    place.turn(|| place.write("a.txt", "one\n"));
    place.turn(|| place.write("a.txt", "two\n"));
    place.undo();
    place.turn(|| place.write("a.txt", "one\n"));
    place.redo();
    assert_eq!(place.read("a.txt"), "two\n");
    place.undo();
    place.turn(|| place.write("a.txt", "six\n"));
    assert!(place.has_none(Direction::Redo));
    for content in ["one\n", "red\n"] {
        place.undo();
        assert_eq!(place.read("a.txt"), content);
    }
}

#[test]
fn a_killed_turn_can_be_undone_and_a_running_one_cannot() {
    let place = Place::new();
    let turn = place.begin("paint it\nblue");
    place.write("a.txt", "blue\n");
    assert!(matches!(place.restore(Direction::Undo), Err(Error::TurnRunning)));
    assert_eq!(place.history().diff(&place.policy()).unwrap().unwrap().files.total(), 1);
    drop(turn);
    place.turn(|| place.write("b.txt", "later\n"));
    assert_eq!(place.undo(), "removed  b.txt");
    let report = place.restore(Direction::Undo).unwrap().unwrap();
    assert!(report.turn.was_cut_short && report.turn.label == "paint it", "{report}");
    assert_eq!(place.read("a.txt"), "red\n");
}

#[test]
fn a_profile_that_cannot_write_is_refused_and_the_turn_is_kept() {
    let mut place = Place::new();
    place.world.write("notes/todo.txt", "keep\n");
    let with_notes = Profile { extra_roots: vec!["../notes".into()], ..place.profile.clone() };
    let usual = std::mem::replace(&mut place.profile, with_notes.clone());
    place.turn(|| ["a.txt", "../notes/todo.txt"].map(|name| place.write(name, "turn\n")));
    let read_only = Profile { base: Some(BuiltIn::ReadOnly), ..usual.clone() };
    for (profile, advice) in [(usual, "--add-dir"), (read_only, "does not allow writing")] {
        place.profile = profile;
        let error = place.restore(Direction::Undo).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
        assert_eq!(place.read("a.txt"), "turn\n");
    }
    place.profile = with_notes;
    place.undo();
    assert_eq!(place.read("a.txt") + &place.read("../notes/todo.txt"), "red\nkeep\n");
}

#[test]
fn a_thread_hears_once_of_each_undo_of_its_turns() {
    let place = Place::new();
    place.turn(|| place.write("a.txt", "blue\n"));
    place.undo();
    let take = |thread| place.history().take_reports(&place.policy(), thread).unwrap();
    assert!(take("another").is_empty());
    assert_eq!(take("thread"), ["Undid the turn \"go\"\n  restored a.txt"]);
    assert!(take("thread").is_empty());
}
