//! Random patches against simple models of what they should do.

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

proptest! {
    #![proptest_config(pinfold_testkit::seeded(256))]

    #[test]
    fn only_the_patched_lines_change(
        lines in vec((prop::sample::select(&[' ', '-', '+'][..]), r"[a \t’@*+-]{0,4}", any::<bool>()), 1..20),
        mark in "\u{feff}?",
        end in "\r?\n",
        has_final_newline: bool,
    ) {
        let (mut old, mut new, mut hunks) = (vec!["first".to_owned()], vec!["first".to_owned()], "@@\n first".to_owned());
        for (number, (sign, text, starts_hunk)) in lines.into_iter().enumerate() {
            let line = format!("{text}{number}{text}");
            hunks += &format!("\n{}{sign}{line}", if starts_hunk && sign != '+' { "@@\n" } else { "" });
            old.extend((sign != '+').then(|| line.clone()));
            new.extend((sign != '-').then_some(line));
        }
        let has_final_newline = has_final_newline || old.len() == 1;
        let file = |lines: &[String]| format!("{mark}{}{}", lines.join(&end), if has_final_newline { &end } else { "" });
        prop_assert_eq!(String::from_utf8(edited(file(&old), &hunks)?)?, file(&new));
    }

    #[test]
    fn a_hunk_lands_on_its_first_match(file in "[ab]{0,14}", run in "[ab]{1,5}") {
        let lines = |text: &str, sign: &str| text.chars().map(|line| format!("{sign}{line}\n")).collect::<String>();
        let expected = file.contains(&run).then(|| lines(&file.replacen(&run, "X", 1), "").into_bytes());
        prop_assert_eq!(edited(lines(&file, ""), &format!("{}+X", lines(&run, "-"))).ok(), expected);
    }

    #[test]
    fn sections_apply_in_turn_or_not_at_all(steps in vec((0..4, "[abc]", "[abc]"), 1..5)) {
        let folder = Folder::with(&[("a", "a\n"), ("b", "b\n")]);
        let (before, mut model, mut possible) = (folder.tree(), folder.tree(), true);
        let mut sections = String::new();
        for (number, (kind, name, other)) in steps.into_iter().enumerate() {
            let content = model.remove(&name);
            possible &= content.is_some() == (kind != 0);
            let longer = format!("{}{number}\n", content.unwrap_or_default());
            let (section, place) = match kind {
                0 => (format!("Add File: {name}\n+{number}"), Some(name)),
                1 => (format!("Delete File: {name}"), None),
                2 => (format!("Update File: ./{name}\n+{number}"), Some(name)),
                _ => (format!("Update File: {name}\n*** Move to: {other}\n+{number}"), Some(other)),
            };
            possible &= place.is_none_or(|place| model.insert(place, longer).is_none());
            sections += &format!("*** {section}\n");
        }
        prop_assert_eq!(folder.apply(&sections).is_ok(), possible);
        prop_assert_eq!(folder.tree(), if possible { model } else { before });
    }

    #[test]
    fn any_text_gives_a_result_or_an_error_that_changes_nothing(
        content in "[ab \r\n]{0,8}",
        lines in vec(
            prop_oneof![
                12 => "(@@ ?|[ +-]|)[ab é\r]?",
                1 => r"\*\*\* (End of File|End Patch|(Move to|Add File|Update File|Delete File): ?[fg]?)",
            ],
            0..8,
        ),
    ) {
        let folder = Folder::with(&[("f", &content)]);
        if folder.apply(&format!("*** Update File: f\n{}", lines.join("\n"))).is_err() {
            prop_assert_eq!(folder.tree(), tree(&[("f", &content)]));
        }
    }
}
