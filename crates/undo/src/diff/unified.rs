//! A diff in the form that `git apply` reads.

use std::fmt::Write;

use crate::{Body, Diff, FileDiff, Hunk, Line};

/// What a line of a unified diff is, for a front end that colours them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Names a file or its modes.
    Header,
    /// An `@@` line.
    Range,
    Context,
    Removed,
    Added,
    /// Tells of a change that has no lines. `git apply` passes over it.
    Remark,
}

impl Line {
    pub fn text(&self) -> &str {
        self.signed().1
    }

    /// What it begins with in a unified diff, and its text.
    pub fn signed(&self) -> (char, &str) {
        match self {
            Self::Context(text) => (' ', text),
            Self::Removed(text) => ('-', text),
            Self::Added(text) => ('+', text),
        }
    }
}

impl Diff {
    /// Its lines, each without the `\n` that ends it. They hold the files' own control characters.
    pub fn unified(&self) -> Vec<(Part, String)> {
        let mut lines = Vec::new();
        for file in &self.files.items {
            let names = file.path.segments_below(&self.base).map(Iterator::collect::<Vec<_>>);
            let name =
                names.map_or_else(|| file.path.to_string().into_bytes(), |it| it.join(&b'/'));
            let remark = match &file.body {
                Body::Hunks(hunks) if !hunks.is_empty() || file.old_mode != file.new_mode => {
                    lines.extend(
                        headers(file, &name, hunks).into_iter().map(|it| (Part::Header, it)),
                    );
                    hunks.iter().for_each(|hunk| add_hunk(hunk, &mut lines));
                    continue;
                }
                Body::Hunks(_) => "only its permissions changed",
                Body::Binary => "binary",
                Body::TooLarge => "too large to show",
            };
            let kind = format!("{:?}", file.kind);
            lines.push((Part::Remark, format!("# {kind} {} ({remark})", quoted("", &name))));
        }
        if self.files.more > 0 {
            lines.push((Part::Remark, format!("# And {} more files", self.files.more)));
        }
        lines
    }
}

fn headers(file: &FileDiff, name: &[u8], hunks: &[Hunk]) -> Vec<String> {
    let (old, new) = (quoted("a/", name), quoted("b/", name));
    let mut lines = vec![format!("diff --git {old} {new}")];
    match (file.old_mode, file.new_mode) {
        (None, Some(mode)) => lines.push(format!("new file mode {mode:o}")),
        (Some(mode), None) => lines.push(format!("deleted file mode {mode:o}")),
        (Some(old), Some(new)) if old != new => {
            lines.extend([format!("old mode {old:o}"), format!("new mode {new:o}")]);
        }
        _ => {}
    }
    if !hunks.is_empty() {
        // A tab shows where a name with spaces ends.
        let end = if name.contains(&b' ') { "\t" } else { "" };
        let side = |mode: Option<u32>, name| mode.map_or("/dev/null".to_owned(), |_| name + end);
        lines.push(format!("--- {}", side(file.old_mode, old)));
        lines.push(format!("+++ {}", side(file.new_mode, new)));
    }
    lines
}

fn add_hunk(hunk: &Hunk, lines: &mut Vec<(Part, String)>) {
    let Hunk { old_start, old_lines, new_start, new_lines, .. } = hunk;
    lines.push((Part::Range, format!("@@ -{old_start},{old_lines} +{new_start},{new_lines} @@")));
    for line in &hunk.lines {
        let (part, sign) = match line {
            Line::Context(_) => (Part::Context, ' '),
            Line::Removed(_) => (Part::Removed, '-'),
            Line::Added(_) => (Part::Added, '+'),
        };
        let whole = line.text().strip_suffix('\n');
        lines.push((part, format!("{sign}{}", whole.unwrap_or(line.text()))));
        if whole.is_none() {
            lines.push((Part::Context, r"\ No newline at end of file".to_owned()));
        }
    }
}

/// A name as git writes it: in quotes with octal escapes, if it holds anything odd.
fn quoted(prefix: &str, name: &[u8]) -> String {
    let is_odd = |character: char| character.is_control() || matches!(character, '"' | '\\');
    if let Some(plain) = str::from_utf8(name).ok().filter(|name| !name.contains(is_odd)) {
        return format!("{prefix}{plain}");
    }
    let mut text = format!("\"{prefix}");
    for &byte in name {
        _ = match byte.is_ascii() && !is_odd(byte.into()) {
            true => text.write_char(byte.into()),
            false => write!(text, "\\{byte:03o}"),
        };
    }
    text + "\""
}
