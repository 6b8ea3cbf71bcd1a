use pinfold_agent::Input;
use proptest::prelude::*;
use ratatui_core::style::Style;

use super::*;
use crate::text::tests::plain;

/// `^x` is Ctrl+X, and `~x` is Alt+X.
fn press(composer: &mut Composer, keys: &str) {
    let mut keys = keys.chars();
    while let Some(key) = keys.next() {
        let (character, modifiers) = match key {
            '^' => (keys.next().unwrap(), KeyModifiers::CONTROL),
            '~' => (keys.next().unwrap(), KeyModifiers::ALT),
            _ => (key, KeyModifiers::NONE),
        };
        composer.key(KeyEvent::new(KeyCode::Char(character), modifiers), 10);
    }
}

fn after(keys: &str) -> Composer {
    let mut composer = Composer::new(History::new(None));
    press(&mut composer, keys);
    composer
}

#[test]
fn the_keys_of_readline_work() {
    let cases = [
        ("one two^aX^eY", "Xone twoY"),
        ("one two~b^k^a^y", "twoone "),
        ("a src/b.rs^w", "a "),
        ("one two^a~d~f!", " two!"),
        ("one^jtwo^u^u!", "one!"),
        ("one^jtwo^p!^n?", "one!\ntwo?"),
        ("one two^u^7", "one two"),
        ("ae\u{301}👩‍👩‍👧^h^b^d", "a"),
    ];
    for (keys, expected) in cases {
        assert_eq!(after(keys).draft.text(), expected, "{keys}");
    }
}

#[test]
fn wide_characters_keep_their_columns() {
    let composer = after("ab 日本語🙂x^b");
    let (rows, caret) = Layout::new(&composer.draft, 10).window(9, Style::new());
    assert_eq!((plain(&rows), caret), (vec!["ab 日本語".to_owned(), "🙂x".to_owned()], (1, 2)));
}

#[test]
fn a_large_paste_is_one_piece_that_can_be_cut_and_sent() {
    let (mut composer, large) = (after("a"), "line\n".repeat(50));
    composer.paste(&large);
    assert_eq!(composer.draft.summary(), "a[pasted 50 lines]");
    press(&mut composer, "^b^k^a^y");
    assert_eq!(composer.take().input().text, large + "a");
}

#[test]
fn history_outlasts_a_run_and_gives_the_draft_back() {
    let home = tempfile::tempdir().unwrap();
    let mut composer = Composer::new(History::new(Some(home.path())));
    for prompt in ["old", "new", "new"] {
        press(&mut composer, prompt);
        composer.take();
    }
    let mut composer = Composer::new(History::new(Some(home.path())));
    press(&mut composer, "mine^p^p");
    assert_eq!(composer.draft.text(), "old");
    press(&mut composer, "^p^n^n^n");
    assert_eq!(composer.draft.text(), "mine");
}

#[test]
fn each_of_two_runs_keeps_its_own_draft() {
    let home = tempfile::tempdir().unwrap();
    let open = || Keeper::open(home.path(), Path::new("work"), |error| panic!("{error}")).unwrap();
    let draft = |text| Draft::from(Input::from(text));
    let (first, second) = (open().0, open().0);
    second.keep(vec![draft("queued"), draft("typed")]);
    drop((first, second));
    let (keeper, left) = open();
    assert_eq!((left.text(), open().1.text()), ("queued\ntyped", ""));
    keeper.keep(Vec::new());
    drop(keeper);
    assert!(open().1.is_empty());
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(128))]

    #[test]
    fn whatever_is_pasted_is_what_is_sent(
        pastes in prop::collection::vec("[a\n\t\x1b日\u{100000}\u{301}]{0,40}", 0..4),
    ) {
        let mut composer = after("");
        pastes.iter().for_each(|paste| composer.paste(paste));
        prop_assert_eq!(composer.draft.input().text, pastes.concat());
    }

    #[test]
    fn the_caret_stays_inside_the_rows(keys in "([ab 日\u{301}]|\\^[abdefhjknpuwy7]|~[bdf]){0,60}") {
        let composer = after(&keys);
        let (rows, (row, column)) = Layout::new(&composer.draft, 10).window(3, Style::new());
        prop_assert!(column <= 10 && row < rows.len());
    }
}
