//! What one line of Markdown begins or ends.

#[derive(Clone, Copy)]
pub struct Fence {
    mark: char,
    length: usize,
    pub indentation: usize,
}

impl Fence {
    /// The fence, and the language that it names.
    pub fn opened_by(line: &str) -> Option<(Self, &str)> {
        let (indentation, content) = indentation(line);
        let mark = content.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let info = content.trim_start_matches(mark);
        let length = content.len() - info.len();
        let language = info.trim().split([' ', ',', '{', ':']).next().unwrap_or_default();
        (length >= 3 && !info.contains('`'))
            .then_some((Self { mark, length, indentation }, language))
    }

    pub fn is_closed_by(self, line: &str) -> bool {
        let (indentation, content) = indentation(line.trim_end());
        let all_marks = content.chars().all(|mark| mark == self.mark);
        all_marks && content.len() >= self.length && indentation < self.indentation + 4
    }
}

/// How far a line is indented, and what follows.
pub fn indentation(line: &str) -> (usize, &str) {
    let content = line.trim_start_matches([' ', '\t']);
    let blanks = line[..line.len() - content.len()].bytes();
    (blanks.map(|blank| if blank == b'\t' { 4 } else { 1 }).sum(), content)
}

pub fn unindent(mut line: &str, mut columns: usize) -> &str {
    while let Some(rest) = line.strip_prefix([' ', '\t']).filter(|_| columns > 0) {
        columns = columns.saturating_sub(if line.starts_with('\t') { 4 } else { 1 });
        line = rest;
    }
    line
}

/// The item's number, if it has one, and its text.
pub fn list_item(content: &str) -> Option<(Option<u64>, &str)> {
    let (marker, rest) = content.split_once(' ')?;
    if matches!(marker, "-" | "*" | "+") {
        return Some((None, rest));
    }
    let digits = marker.strip_suffix(['.', ')']).filter(|digits| digits.len() < 9)?;
    Some((Some(digits.parse().ok().filter(|_| !digits.starts_with('+'))?), rest))
}

/// The line without the markers of the quotes and the item that it is in.
pub fn unmarked(line: &str) -> &str {
    let content = line.trim_start_matches([' ', '\t', '>']);
    list_item(content).map_or(content, |(_, rest)| rest)
}

pub fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

pub fn is_table_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|mark| "|-: ".contains(mark))
}
