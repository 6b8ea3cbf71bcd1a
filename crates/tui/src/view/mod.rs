//! How things look: pure functions from what the agent said to rows.

pub mod diff;
pub mod item;
pub mod question;
pub mod status;

use ratatui_core::style::Style;
use ratatui_core::text::Span;

use crate::markdown::Look;
use crate::text::{self, Row, span};

/// Markers stand in this many columns, and text begins after them.
pub const MARGIN: usize = 2;

/// A marker, and a plain text of any length beside it.
pub fn note(marker: Span<'static>, words: &str, style: Style, look: Look) -> Vec<Row> {
    text::marked(marker, text::paragraph(words, style, look.narrower(MARGIN).width))
}

pub fn remark(words: &str, look: Look) -> Vec<Row> {
    note(span("· ", look.theme.quiet()), words, look.theme.quiet(), look)
}

pub fn success(words: &str, look: Look) -> Vec<Row> {
    note(span("✓ ", look.theme.good()), words, Style::new(), look)
}

pub fn warning(words: &str, look: Look) -> Vec<Row> {
    note(span("! ", look.theme.warning().bold()), &sentence(words), look.theme.warning(), look)
}

pub fn failure(words: &str, look: Look) -> Vec<Row> {
    note(span("✗ ", look.theme.bad()), &sentence(words), look.theme.bad(), look)
}

/// Errors begin in lower case, to follow `pinfold:`.
pub fn sentence(words: &str) -> String {
    let first = words.split(' ').next().unwrap_or_default();
    match !matches!(first, "" | "pinfold") && first.bytes().all(|byte| byte.is_ascii_lowercase()) {
        true => words[..1].to_uppercase() + &words[1..],
        false => words.to_owned(),
    }
}

/// A heading, and under it names with their values in a column.
pub fn facts(heading: &str, facts: &[(impl AsRef<str>, impl AsRef<str>)], look: Look) -> Vec<Row> {
    let look = look.narrower(MARGIN);
    let longest = facts.iter().map(|(name, _)| Span::raw(name.as_ref()).width()).max().unwrap_or(0);
    let column = (longest + 2).min(look.width / 2).max(2);
    let mut rows = text::paragraph(heading, Style::new().bold(), look.width);
    for (name, value) in facts {
        let name = text::clip(&[Span::raw(name.as_ref())], column - 1);
        let name = format!("{name}{}", " ".repeat(column.saturating_sub(name.width())));
        let value = text::paragraph(value.as_ref(), Style::new(), look.narrower(column).width);
        rows.extend(text::marked(span(name, look.theme.accent()), value));
    }
    text::indent(rows, MARGIN)
}

/// Puts rows on the background of what the user writes.
pub fn banded(rows: Vec<Row>, look: Look) -> Vec<Row> {
    rows.into_iter().map(|row| row.style(look.theme.band())).collect()
}
