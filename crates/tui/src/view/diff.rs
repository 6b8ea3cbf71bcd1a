//! Changes to files: the model's patches, and what a turn did.

use pinfold_agent::Findings;
use pinfold_patch::{Edit, intended_edits};
use pinfold_paths::PathUri;
use pinfold_undo::{Body, ChangeKind, Diff, FileDiff, name_from};
use ratatui_core::style::Style;
use ratatui_core::text::Span;

use super::{MARGIN, remark};
use crate::markdown::Look;
use crate::text::{self, Row, counted, exact, span};

/// How much of each file's patch goes into the history.
const PATCH_LINES: usize = 40;

struct File<'a> {
    verb: &'static str,
    name: String,
    /// Each line's sign, number and text. The sign `@` parts two hunks.
    lines: Vec<(char, Option<usize>, &'a str)>,
}

pub fn applied(patch: &str, findings: &Findings, folder: &PathUri, look: Look) -> Vec<Row> {
    let edits = intended_edits(patch, findings, folder).unwrap_or_default();
    let rows = |edit| {
        let file = of_edit(edit, folder, ["Added", "Deleted", "Edited"]);
        text::marked(span("✓ ", look.theme.good()), file.rows(PATCH_LINES, look.narrower(MARGIN)))
    };
    Vec::from_iter(edits.iter().map(rows)).join(&Row::default())
}

/// All of a patch, for the user to judge. It is read by the parser that will apply it.
pub fn proposed(patch: &str, findings: &Findings, folder: &PathUri, look: Look) -> Vec<Row> {
    let edits = intended_edits(patch, findings, folder).unwrap_or_default();
    let files = edits.iter().map(|edit| of_edit(edit, folder, ["Add", "Delete", "Edit"]));
    files.flat_map(|file| file.rows(usize::MAX, look)).collect()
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

fn of_edit<'a>(edit: &'a Edit, folder: &PathUri, verbs: [&'static str; 3]) -> File<'a> {
    let ([add, delete, update], change) = (verbs, &edit.change);
    let verb = match change.kind {
        pinfold_patch::ChangeKind::Add => add,
        pinfold_patch::ChangeKind::Delete => delete,
        pinfold_patch::ChangeKind::Update => update,
    };
    let names = [&change.path].into_iter().chain(&change.moved_to);
    let name = Vec::from_iter(names.map(|path| name_from(folder, path))).join(" → ");
    let mut file = File { verb, name, lines: Vec::new() };
    for hunk in &edit.hunks {
        let lines = hunk.lines.iter().map(|(sign, words)| (sign.mark(), words.as_str()));
        file.add_hunk(&hunk.heading, hunk.starts, lines);
    }
    file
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
        let lines = hunk.lines.iter().map(|line| {
            let (sign, words) = line.signed();
            (sign, words.trim_end_matches(['\r', '\n']))
        });
        file.add_hunk("", Some((hunk.old_start, hunk.new_start)), lines);
    }
    file
}

impl<'a> File<'a> {
    fn add_hunk(
        &mut self,
        heading: &'a str,
        mut next: Option<(usize, usize)>,
        lines: impl Iterator<Item = (char, &'a str)>,
    ) {
        if !self.lines.is_empty() || !heading.is_empty() {
            self.lines.push(('@', None, heading));
        }
        for (sign, words) in lines {
            let number = next.map(|(old, new)| if sign == '-' { old } else { new });
            self.lines.push((sign, number, words));
            next = next.map(|(old, new)| {
                (old.saturating_add((sign != '+').into()), new.saturating_add((sign != '-').into()))
            });
        }
    }

    fn rows(&self, most: usize, look: Look) -> Vec<Row> {
        let theme = look.theme;
        let mut heading = vec![
            Span::raw(format!("{} ", self.verb)),
            span(exact(&self.name), Style::new().bold()),
        ];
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
            let body = text::fold(&[span(exact(words), style)], look.narrower(digits + 2).width);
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

    fn shown(patch: &str) -> Vec<Row> {
        proposed(patch, &Findings::default(), &"file:///p".parse().unwrap(), LOOK)
    }

    #[test]
    fn a_patch_shows_each_file_and_colours_its_lines_whatever_its_line_ends() {
        let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n x\n\
            -old\n+new\n*** Delete File: c\n*** End Patch\n";
        for end in ["\n", "\r\n", "\r"] {
            let rows = shown(&patch.replace('\n', end));
            assert_eq!(plain(&rows), ["Edit a → b +1 -1", "  x", "- old", "+ new", "Delete c"]);
            assert_eq!(rows[3].spans.last().unwrap().style, Theme::Dark.good());
        }
    }

    #[test]
    fn a_line_of_context_cannot_name_another_file_and_no_character_hides() {
        let patch = "*** Begin Patch\n*** Update File: a\u{200b}\n *** Update File: b\n\
            +x\u{e0041}\n*** End Patch";
        let wanted = ["Edit a<U+200B> +1", "  *** Update File: b", "+ x<U+E0041>"];
        assert_eq!(plain(&shown(patch)), wanted);
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(128))]

        #[test]
        fn no_added_line_is_kept_from_the_user(
            lines in prop::collection::vec("(@@\n)?[-+ ][-+ @*é]{0,4}", 1..20),
        ) {
            let body = lines.join("\n");
            let rows = shown(&format!("*** Begin Patch\n*** Update File: a\n{body}\n*** End Patch"));
            let added = |text: &str| text.lines().filter(|line| line.starts_with('+')).count();
            prop_assert_eq!(added(&plain(&rows).join("\n")), added(&body));
        }
    }
}
