use proptest::prelude::*;

use super::*;
use crate::text::tests::plain;

fn rows(pieces: &[&str], theme: Theme, width: usize) -> Vec<Row> {
    let (mut stream, look) = (Stream::default(), Look { theme, width });
    let mut rows: Vec<_> = pieces.iter().flat_map(|piece| stream.push(piece, look)).collect();
    let preview = plain(&stream.preview(look));
    let rest = stream.finish(look);
    assert_eq!(preview, plain(&rest));
    rows.extend(rest);
    rows
}

fn shown(source: &str, width: usize) -> String {
    plain(&rows(&[source], Theme::Plain, width)).join("\n")
}

#[test]
fn lists_nest_count_on_and_hang() {
    let source = "# Plan\r\n\r\n1. one two three four\n    - deep\n1. next\n\n   more\n\n> said";
    let expected = "Plan\n\n1. one two three\n   four\n    • deep\n2. next\n\n   more\n\n│ said";
    assert_eq!(shown(source, 18), expected);
}

#[test]
fn code_keeps_its_marks_and_blank_lines() {
    assert_eq!(shown("a\n````md\n# x\n\n```\n````\nb", 30), "a\n\n  # x\n\n  ```\n\nb");
    assert_eq!(shown("- ```\n  *x*\n  ```\n\n*b*", 30), "•   *x*\n\nb");
}

#[test]
fn links_show_where_they_lead() {
    assert_eq!(
        shown("[a](http://b) <http://c>\n\n[1]: http://d", 40),
        "a (http://b) http://c\n\n[1]: http://d"
    );
}

#[test]
fn an_entity_cannot_smuggle_an_escape() {
    assert_eq!(shown("&#27;[2J \x1b[H", 40), "␛[2J ␛[H");
}

#[test]
fn a_table_lines_up_wraps_and_at_last_becomes_a_list() {
    let source = "| name | n |\n|---|--:|\n| 日本 | 10 |\n| a rather long name | 2 |";
    let wide = "name                  n\n──────────────────   ──\n日本                 10\na rather long name    2";
    assert_eq!(shown(source, 40), wide);
    assert!(shown(source, 16).ends_with("a rather       2\nlong name"));
    assert!(shown(source, 12).starts_with("name: 日本\nn: 10\n\nname: a"));
}

#[test]
fn code_is_coloured_by_its_language() {
    let rows = rows(&["```json\n[\"a\", 1]\n```\n"], Theme::Dark, 40);
    let style_of = |text| rows[0].spans.iter().find(|span| span.content == text).unwrap().style;
    assert_eq!((style_of("a"), style_of("1")), (Theme::Dark.good(), Theme::Dark.warning()));
}

#[test]
fn no_kind_of_block_stays_open_without_bound() {
    let look = Look { theme: Theme::Plain, width: 40 };
    let kinds = [
        ("", "word\n"),
        ("", "- item\n"),
        ("```\n", "x\n"),
        ("a|b\n-|-\n", "1|2\n"),
        ("> ```\n", "> x\n"),
    ];
    for (start, line) in kinds {
        let mut stream = Stream::default();
        let rows = stream.push(&[start, &line.repeat(1000)].concat(), look);
        assert!(rows.len() >= 1000 - MOST_TABLE_LINES, "{line}");
        assert!(stream.block.lines <= MOST_TABLE_LINES, "{line}");
    }
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(128))]

    #[test]
    fn rows_fit_and_do_not_depend_on_the_pieces(
        pieces in prop::collection::vec("(\n|\n\n|- |1\\. |> |  |```|\\*|`|\\|-|\\| a |# |word |日本|\t|\x1b|\\[a\\]\\(b\\)){1,3}", 0..30),
        width in 12..50usize,
    ) {
        let pieces: Vec<_> = pieces.iter().map(String::as_str).collect();
        let streamed = rows(&pieces, Theme::Plain, width);
        prop_assert!(streamed.iter().all(|row| row.width() <= width), "{:?}", plain(&streamed));
        prop_assert_eq!(streamed, rows(&[&pieces.concat()], Theme::Plain, width));
    }
}
