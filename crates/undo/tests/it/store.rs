//! Limits, damage, and several writers.

use std::path::PathBuf;
use std::{fs, thread};

use pinfold_undo::{Direction, Error};

use crate::Place;

fn file_in_store(place: &Place, name: &str) -> PathBuf {
    let mut paths = place.world.tree(&place.stores()).into_keys();
    paths.find(|path| path.ends_with(name)).unwrap()
}

#[test]
fn an_unchanged_file_is_stored_once() {
    let place = Place::new();
    place.write("big", vec![7; 100_000]);
    (0..5).for_each(|round| place.turn(|| place.write("a.txt", round.to_string())));
    assert!(place.stored().len() < 110_000);
}

#[test]
fn old_turns_give_way_to_the_size_limit_and_the_rest_stay_whole() {
    let mut place = Place::new();
    place.limits.store_bytes = 100_000;
    let content = |round: u8| vec![round; 10_000];
    for round in 0..30 {
        place.turn(|| place.write("big", content(round)));
        assert!(place.stored().len() < 105_000);
    }
    let mut round = 29;
    while !place.has_none(Direction::Undo) {
        round -= 1;
        assert_eq!(fs::read(place.path("big")).unwrap(), content(round));
    }
    assert!((18..26).contains(&round), "{round}");
}

#[test]
fn only_so_many_turns_are_kept() {
    let mut place = Place::new();
    place.limits.turns = 2;
    (1..=4).for_each(|round| place.turn(|| place.write("a.txt", round.to_string())));
    while !place.has_none(Direction::Undo) {}
    assert_eq!(place.read("a.txt"), "2");
}

#[test]
fn an_idle_workspace_gives_way_to_one_in_use() {
    let mut place = Place::new();
    place.limits.store_bytes = 100_000;
    for name in ["first", "second"] {
        place.world.workspace = place.world.home.join(name);
        place.write("big", vec![1; 60_000]);
        place.turn(|| place.write("a.txt", name));
    }
    assert!(place.stored().len() < 100_000);
    assert_eq!(place.undo(), "removed  a.txt");
}

#[test]
fn a_root_past_a_limit_is_named_once_and_none_of_it_is_copied() {
    for (entries, bytes, words) in [(3, 1 << 20, "more than 3 files"), (100, 1 << 20, "1 MiB")] {
        let mut place = Place::new();
        (place.limits.entries, place.limits.snapshot_bytes) = (entries, bytes);
        (0..4).for_each(|index| place.write(&format!("{index}"), vec![index; 300_000]));
        let (mut history, policy) = (place.history(), place.policy());
        let (turn, left_out) = history.begin(&policy, "thread", "go").unwrap();
        assert!(left_out[0].to_string().contains(words), "{left_out:?}");
        history.end(&policy, turn).unwrap();
        assert!(history.begin(&policy, "thread", "go").unwrap().1.is_empty());
        assert!(place.stored().len() < 1000);
    }
}

#[test]
fn large_files_are_named_and_do_not_cost_the_edits_their_undo() {
    let mut place = Place::new();
    (place.limits.file_bytes, place.limits.snapshot_bytes) = (20_000, 10_000);
    place.write("untouched", vec![0; 30_000]);
    place.turn(|| {
        place.write("0-download", vec![0; 15_000]);
        place.write("huge", vec![0; 30_000]);
        place.write("a.txt", "blue\n");
    });
    assert_eq!(
        place.undo(),
        "restored a.txt\nNot covered:\n0-download: the snapshot had no room left\n\
         huge: it is too large for a snapshot"
    );
}

#[test]
fn damage_never_reaches_the_workspace_and_the_next_turn_works() {
    type Harm = fn(&mut Vec<u8>);
    let harms: [(&str, Harm); 5] = [
        ("pack-0", |bytes| bytes[0] ^= 1),
        ("pack-0", |bytes| bytes.fill(0)),
        ("pack-0", |bytes| bytes.truncate(5)),
        ("journal", |bytes| *bytes.last_mut().unwrap() ^= 1),
        ("journal", Vec::clear),
    ];
    for (name, harm) in harms {
        let place = Place::new();
        place.turn(|| place.write("a.txt", "blue\n"));
        let file = file_in_store(&place, name);
        let mut bytes = fs::read(&file).unwrap();
        harm(&mut bytes);
        fs::write(file, bytes).unwrap();
        let said = place.restore(Direction::Undo).map(|report| report.unwrap().to_string());
        assert!(said.unwrap_or_else(|error| error.to_string()).contains("damaged"));
        assert_eq!(place.read("a.txt"), "blue\n");
        place.turn(|| place.write("a.txt", "green\n"));
        assert_eq!(place.undo(), "restored a.txt");
    }
}

#[test]
fn a_newer_format_is_left_as_it_is() {
    let place = Place::new();
    place.turn(|| place.write("a.txt", "blue\n"));
    fs::write(file_in_store(&place, "journal"), b"pinfold undo \x7f...").unwrap();
    let stored = place.stored();
    assert!(matches!(place.history().begin(&place.policy(), "", ""), Err(Error::Newer(_))));
    assert_eq!(place.stored(), stored);
}

#[test]
fn turns_side_by_side_all_come_undone() {
    let place = Place::new();
    let before = place.files();
    thread::scope(|scope| {
        for writer in 0..4 {
            let place = &place;
            let write = move |round| {
                // Whole, since a turn that begins meanwhile would otherwise see half of it.
                let name = format!("{writer}-{round}");
                place.world.write(&name, "new");
                fs::rename(place.world.home.join(&name), place.path(&name)).unwrap();
            };
            scope.spawn(move || (0..4).for_each(|round| place.turn(|| write(round))));
        }
    });
    while !place.has_none(Direction::Undo) {}
    assert_eq!(place.files(), before);
}
