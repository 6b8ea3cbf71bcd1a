//! Messages that are safe to print, whoever wrote the text in them.

use std::fmt::Display;

/// The most characters of someone else's text, and the most items of a list, in one message.
const LONGEST_QUOTE: usize = 200;
const LONGEST_LIST: usize = 12;

/// Why the configuration cannot be used, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    no_provider: bool,
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: printable(message), no_provider: false }
    }

    pub(crate) fn no_provider(message: impl Display) -> Self {
        Self { no_provider: true, ..Self::new(message) }
    }

    /// Whether all that is missing is the choice of a provider, or its key.
    pub fn is_no_provider(&self) -> bool {
        self.no_provider
    }

    /// A problem at `place`: a file and line, or a flag.
    pub(crate) fn at(place: impl Display, problem: impl Display) -> Self {
        Self::new(format_args!("{place}: {problem}"))
    }

    pub(crate) fn without_place(self) -> Self {
        Self::new(self.message.split_once(": ").map_or(&*self.message, |(_, problem)| problem))
    }

    pub(crate) fn with_line(self, line: impl Display) -> Self {
        Self { message: format!("{}\n{}", self.message, printable(line)), ..self }
    }
}

/// Spells out every character that a terminal would obey or hide. This is for names.
pub fn printable(text: impl Display) -> String {
    spelt_out(&text.to_string(), |character| !matches!(character, '"' | '\'' | '\\'))
}

/// Spells out only those that it would obey, apart from line ends and tabs. This is for prose,
/// where many scripts need their joiners and combining marks.
pub fn printable_lines(text: &str) -> String {
    spelt_out(text, |character| character.is_control() && !matches!(character, '\n' | '\t'))
}

fn spelt_out(text: &str, is_suspect: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_suspect(character) {
            true => shown.extend(character.escape_debug()),
            false => shown.push(character),
        }
    }
    shown
}

/// Cuts the middle out of a line that is too long to read. A message says what failed at its start
/// and why at its end, and only quoted input makes it this long.
pub fn abridged(message: impl Display) -> String {
    /// Leaves room for two of the longest paths that Linux takes.
    const LONGEST_LINE: usize = 10 << 10;
    let abridge = |line: &str| match line.len() {
        ..=LONGEST_LINE => line.to_owned(),
        length => {
            let start = &line[..line.floor_char_boundary(2 * LONGEST_QUOTE)];
            format!("{start}...{}", &line[line.ceil_char_boundary(length - 2 * LONGEST_QUOTE)..])
        }
    };
    message.to_string().split_inclusive('\n').map(abridge).collect()
}

pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

pub(crate) fn listed(items: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = items.iter().take(LONGEST_LIST).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.chars().take(LONGEST_QUOTE).collect::<String>().to_lowercase();
    known.into_iter().min_by_key(|candidate| strsim::osa_distance(&word, candidate))
}

/// Says that `name` is no `kind`, and which ones there are.
pub(crate) fn no_such<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.map(quoted).collect();
    let choices = match known.as_slice() {
        [] => "none is defined".to_owned(),
        known => format!("choose one of {}", listed(known)),
    };
    format!("there is no {kind} {}; {choices}", quoted(name))
}
