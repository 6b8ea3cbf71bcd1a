//! Changes to files: the model's patches, and what a turn did.

use pinfold_undo::{Body, ChangeKind, Diff, FileDiff, Line, name_from};
use ratatui_core::style::Style;
use ratatui_core::text::Span;

use super::{MARGIN, remark};
use crate::markdown::Look;
use crate::text::{self, Row, counted, span};

/// How much of each file's patch goes into the history.
const PATCH_LINES: usize = 40;

struct File<'a> {
    verb: &'static str,
    name: String,
    /// Each line's sign, number and text. The sign `@` parts two hunks.
    lines: Vec<(char, Option<usize>, &'a str)>,
}

pub fn applied(patch: &str, look: Look) -> Vec<Row> {
    let files = of_patch(patch, ["Added", "Deleted", "Edited"]);
    let each = files.iter().map(|file| file.rows(PATCH_LINES, look.narrower(MARGIN)));
    let each: Vec<_> = each.map(|rows| text::marked(span("✓ ", look.theme.good()), rows)).collect();
    each.join(&Row::default())
}

/// All of a patch, for the user to judge.
pub fn proposed(patch: &str, look: Look) -> Vec<Row> {
    let files = of_patch(patch, ["Add", "Delete", "Edit"]);
    files.iter().flat_map(|file| file.rows(usize::MAX, look)).collect()
}

pub fn of_turn(diff: &Diff, look: Look) -> Vec<Row> {
    let heading =
        format!("{} changed by {:?}", counted(diff.files.total(), "file"), diff.turn.label);
    let mut parts = vec![remark(&heading, look)];
    for file in &diff.files.items {
        let file = of_file(file, name_from(&diff.base, &file.path));
        parts.push(text::indent(file.rows(usize::MAX, look.narrower(MARGIN)), MARGIN));
    }
    let gaps = diff.uncovered.items.iter().take(PATCH_LINES);
    let mut notes: Vec<_> = gaps
        .map(|gap| format!("Not covered: {}: {}", name_from(&diff.base, &gap.path), gap.why))
        .collect();
    let more = diff.files.more.saturating_add(diff.uncovered.total() - notes.len());
    notes.extend((more > 0).then(|| format!("and {more} more")));
    parts.extend((!notes.is_empty()).then(|| remark(&notes.join("\n"), look)));
    parts.join(&Row::default())
}

fn of_patch<'a>(patch: &'a str, [add, delete, edit]: [&'static str; 3]) -> Vec<File<'a>> {
    let headers =
        [("*** Add File:", add), ("*** Delete File:", delete), ("*** Update File:", edit)];
    let mut files = Vec::<File>::new();
    for line in patch.lines() {
        let after = |start| Some(line.trim_start().strip_prefix(start)?.trim());
        if let Some((verb, name)) =
            headers.into_iter().find_map(|(start, verb)| Some((verb, after(start)?)))
        {
            files.push(File { verb, name: name.to_owned(), lines: Vec::new() });
        } else if let Some(file) = files.last_mut() {
            match (line.chars().next(), after("*** Move to:")) {
                (_, Some(moved)) => file.name += &format!(" → {moved}"),
                (Some(sign @ ('+' | '-' | ' ')), _) => file.lines.push((sign, None, &line[1..])),
                (Some('@'), _) if !file.lines.is_empty() || line.len() > 3 => {
                    file.lines.push(('@', None, line.trim_start_matches(['@', ' '])));
                }
                (Some('@' | '*'), _) => {}
                _ => file.lines.push((' ', None, line)),
            }
        }
    }
    files
}

fn of_file(diff: &FileDiff, name: String) -> File<'_> {
    let verb = match diff.kind {
        ChangeKind::Added => "Added",
        ChangeKind::Deleted => "Deleted",
        ChangeKind::Modified => "Edited",
    };
    let mut file = File { verb, name, lines: Vec::new() };
    if let Some((old, new)) = diff.old_mode.zip(diff.new_mode).filter(|(old, new)| old != new) {
        file.name += &format!(" (mode {:o} → {:o})", old & 0o777, new & 0o777);
    }
    let hunks = match &diff.body {
        Body::Hunks(hunks) => hunks,
        Body::Binary => return File { name: file.name + " (binary)", ..file },
        Body::TooLarge => return File { name: file.name + " (too large to show)", ..file },
    };
    for hunk in hunks {
        file.lines.extend((!file.lines.is_empty()).then_some(('@', None, "")));
        let (mut old, mut new) = (hunk.old_start, hunk.new_start);
        for line in &hunk.lines {
            let (sign, number, words) = match line {
                Line::Context(words) => (' ', new, words),
                Line::Removed(words) => ('-', old, words),
                Line::Added(words) => ('+', new, words),
            };
            file.lines.push((sign, Some(number), words.trim_end_matches(['\r', '\n'])));
            old = old.saturating_add((sign != '+').into());
            new = new.saturating_add((sign != '-').into());
        }
    }
    file
}

impl File<'_> {
    fn rows(&self, most: usize, look: Look) -> Vec<Row> {
        let theme = look.theme;
        let mut heading =
            vec![Span::raw(format!("{} ", self.verb)), span(&self.name, Style::new().bold())];
        for (sign, style) in [('+', theme.good()), ('-', theme.bad())] {
            let count = self.lines.iter().filter(|line| line.0 == sign).count();
            heading.extend((count > 0).then(|| span(format!(" {sign}{count}"), style)));
        }
        let mut rows = text::wrap(&heading, look.width);
        let highest = self.lines.iter().filter_map(|line| line.1).max();
        let digits = highest.map_or(0, |number| number.to_string().len() + 1);
        for &(sign, number, words) in self.lines.iter().take(most) {
            let (sign, style) = match sign {
                '+' => ('+', theme.good()),
                '-' => ('-', theme.bad()),
                '@' => ('⋮', theme.quiet()),
                _ => (' ', theme.quiet()),
            };
            let number = number.map(|number| format!("{number} ")).unwrap_or_default();
            let body = text::fold(&[Span::styled(words, style)], look.narrower(digits + 2).width);
            let signed = text::marked(span(format!("{sign} "), style), body);
            rows.extend(text::marked(span(format!("{number:>digits$}"), theme.quiet()), signed));
        }
        if let Some(more) = self.lines.len().checked_sub(most).filter(|more| *more > 0) {
            rows.push(
                span(format!("… {} (/diff)", counted(more, "more line")), theme.quiet()).into(),
            );
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::tests::plain;
    use crate::theme::Theme;

    const LOOK: Look = Look { theme: Theme::Dark, width: 40 };

    #[test]
    fn a_patch_shows_each_file_and_colours_its_lines() {
        let patch = "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: b\r\n@@\r\n x\r\n\
                     -old\r\n+new\r\n*** Delete File: c\r\n*** End Patch\r\n";
        let rows = proposed(patch, LOOK);
        assert_eq!(plain(&rows), ["Edit a → b +1 -1", "  x", "- old", "+ new", "Delete c"]);
        assert_eq!(rows[3].spans.last().unwrap().style, Theme::Dark.good());
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(128))]

        #[test]
        fn no_added_line_is_kept_from_the_user(lines in prop::collection::vec("[-+ @*é]{0,4}", 0..20)) {
            let rows = proposed(&format!("*** Update File: a\n{}", lines.join("\n")), LOOK);
            let added = |lines: &[String]| lines.iter().filter(|line| line.starts_with('+')).count();
            prop_assert_eq!(added(&plain(&rows)), added(&lines));
        }
    }
}
