//! Makes anybody's text safe for a terminal, and fits it to a width.

use std::borrow::Cow;
use std::fmt::Write;

use ratatui_core::style::Style;
use ratatui_core::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// One line of the screen.
pub type Row = Line<'static>;

/// Whether a terminal would act on it, or it could hide or reorder the text around it.
fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// One line of text, with a picture in place of each character that a terminal would obey.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => shown.push_str("    "),
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + u32::from(character))),
            '\x7f' => shown.push('␡'),
            _ if is_active(character) => spell(character, &mut shown),
            _ => shown.push(character),
        }
    }
    shown.into()
}

/// Whether it shows as nothing, or as a space that a shell does not take for one.
fn is_unseen(character: char) -> bool {
    let is_ignorable = matches!(
        u32::from(character),
        0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f
            | 0x200b..=0x200f | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0
            | 0xfff0..=0xfffb | 0x1_bca0..=0x1_bca3 | 0x1_d173..=0x1_d17a | 0xe_0000..=0xe_0fff
    );
    // The ideographic space is twice as wide, so it shows.
    is_ignorable || character.is_whitespace() && !character.is_ascii() && character != '\u{3000}'
}

/// For what the user judges: commands, paths and diffs. Prose keeps such characters, since emoji
/// and many scripts need them.
pub fn exact(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unseen(character) {
            true => spell(character, &mut shown),
            false => shown.push(character),
        }
    }
    shown
}

fn spell(character: char, out: &mut String) {
    _ = write!(out, "<U+{:04X}>", u32::from(character));
}

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

/// The end of `text`, at most `bytes` long.
pub fn last_bytes(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The start of `text`, at most `bytes` long.
pub fn first_bytes(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// "1 file", "2 files".
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Breaks a line between words.
pub fn wrap(spans: &[Span<'_>], width: usize) -> Vec<Row> {
    split(spans, width, true)
}

/// Breaks a line at the edge and keeps every space, as code needs.
pub fn fold(spans: &[Span<'_>], width: usize) -> Vec<Row> {
    split(spans, width, false)
}

/// Wraps each line of a plain text.
pub fn paragraph(text: &str, style: Style, width: usize) -> Vec<Row> {
    text.lines().flat_map(|line| wrap(&[Span::styled(line, style)], width)).collect()
}

/// As much of a line as fits, with an ellipsis for the rest.
pub fn clip(spans: &[Span<'_>], width: usize) -> Row {
    // Spares the work on a very long line, of which only the start can show.
    let starts: Vec<_> = spans
        .iter()
        .map(|span| Span::styled(first_bytes(&span.content, 16 * (width + 1)), span.style))
        .collect();
    let mut rows = fold(&starts, width);
    if rows.len() == 1 {
        return rows.remove(0);
    }
    let mut row = fold(&rows[0].spans, width.saturating_sub(1)).swap_remove(0);
    let style = row.spans.last().map(|span| span.style).unwrap_or_default();
    row.spans.push(span("…", style));
    row
}

/// Puts `first` before the first row, and `rest` before the others.
pub fn hang(mut rows: Vec<Row>, first: Span<'static>, rest: Span<'static>) -> Vec<Row> {
    for (number, row) in rows.iter_mut().enumerate() {
        row.spans.insert(0, if number == 0 { first.clone() } else { rest.clone() });
    }
    rows
}

/// Puts a marker before the rows, and lines them up after it.
pub fn marked(marker: Span<'static>, rows: Vec<Row>) -> Vec<Row> {
    let gap = Span::raw(" ".repeat(marker.width()));
    hang(rows, marker, gap)
}

pub fn indent(rows: Vec<Row>, columns: usize) -> Vec<Row> {
    marked(Span::raw(" ".repeat(columns)), rows)
}

struct Cell<'a> {
    text: &'a str,
    style: Style,
    width: usize,
}

fn split(spans: &[Span<'_>], width: usize, between_words: bool) -> Vec<Row> {
    let texts: Vec<_> = spans.iter().map(|span| (visible(&span.content), span.style)).collect();
    if texts.iter().map(|(text, _)| text.width()).sum::<usize>() <= width {
        return vec![texts.into_iter().map(|(text, style)| span(text, style)).collect()];
    }
    let cells = texts.iter().flat_map(|(text, style)| {
        text.graphemes(true).map(|text| Cell { text, style: *style, width: text.width() })
    });
    let (mut rows, mut row, mut used) = (Vec::new(), Vec::<Cell>::new(), 0);
    for cell in cells {
        let is_gap = between_words && cell.text == " ";
        while used + cell.width > width && !row.is_empty() {
            // Scripts with wide characters have no spaces, and may break anywhere.
            let after_gap = row.iter().rposition(|cell| cell.text == " " || cell.width > 1);
            let keeps_word = between_words && !is_gap && cell.width < 2;
            let end = after_gap.filter(|_| keeps_word).map_or(row.len(), |gap| gap + 1);
            let carried = row.split_off(end);
            rows.push(join(&row));
            row = carried;
            used = row.iter().map(|cell| cell.width).sum();
        }
        if !(is_gap && row.is_empty() && !rows.is_empty()) {
            used += cell.width;
            row.push(cell);
        }
    }
    if !row.is_empty() || rows.is_empty() {
        rows.push(join(&row));
    }
    rows
}

fn join(cells: &[Cell]) -> Row {
    let runs = cells.chunk_by(|left, right| left.style == right.style);
    runs.map(|run| span(run.iter().map(|cell| cell.text).collect::<String>(), run[0].style))
        .collect()
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;

    use super::*;

    pub fn plain(rows: &[Row]) -> Vec<String> {
        rows.iter().map(|row| row.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn escape_sequences_become_pictures() {
        assert_eq!(visible("\x1b]52;c;x\x07\r\x7f"), "␛]52;c;x␇␍␡");
        assert_eq!(visible("\u{9b}2J \u{202e}txt"), "<U+009B>2J <U+202E>txt");
    }

    #[test]
    fn words_stay_whole_and_wide_characters_count_twice() {
        let wrapped = |text| plain(&wrap(&[Span::raw(text)], 7));
        assert_eq!(wrapped("one two three"), ["one two", "three"]);
        assert_eq!(wrapped("日本語の文章"), ["日本語", "の文章"]);
        assert_eq!(wrapped("a 👩‍👩‍👧👩‍👩‍👧👩‍👩‍👧"), ["a 👩‍👩‍👧👩‍👩‍👧", "👩‍👩‍👧"]);
        assert_eq!(clip(&[Span::raw("日本語の")], 6).to_string(), "日本…");
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(128))]

        #[test]
        fn rows_fit_and_lose_only_spaces(text in "[a-c 日é\\x00-\\x1f\u{9b}]{0,80}", width in 2..30usize) {
            let rows = wrap(&[Span::raw(&text)], width);
            prop_assert!(rows.iter().all(|row| row.width() <= width));
            let shown = plain(&rows).concat();
            prop_assert!(!shown.contains(is_active));
            prop_assert_eq!(shown.replace(' ', ""), visible(&text).replace(' ', ""));
        }
    }
}
