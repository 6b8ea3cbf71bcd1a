//! Reads a patch's text into sections and hunks.

use crate::error::quoted;
use crate::{Error, MAX_PATCH_BYTES};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";
/// Each costs about a hundred bytes, however short it is.
const MAX_LINES: usize = 1_000_000;
const MAX_SECTIONS: usize = 10_000;
/// Planning looks at each folder of a path, so a longer one would only fail slowly.
const MAX_PATH_BYTES: usize = 4096;

/// A piece of the patch, and the number of the line that it is on.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
}

impl Line<'_> {
    pub fn error(self, problem: impl Into<String>) -> Error {
        Error::Syntax { line: self.number, problem: problem.into() }
    }

    fn unexpected(self, expected: &str) -> Error {
        self.error(format!("expected {expected}, but found `{}`.", quoted(self.text)))
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// What follows a marker on this line.
    fn after(self, marker: &str) -> Option<Self> {
        Some(Line { text: self.text.trim().strip_prefix(marker)?.trim_start(), ..self })
    }
}

pub(crate) struct Section<'a> {
    pub path: Line<'a>,
    pub body: Body<'a>,
}

pub(crate) enum Body<'a> {
    Add(Vec<u8>),
    Delete,
    Update { move_to: Option<Line<'a>>, hunks: Vec<Hunk<'a>> },
}

#[derive(Default)]
pub(crate) struct Hunk<'a> {
    /// The text of each `@@` line: lines that lead to the hunk, outermost first.
    pub anchors: Vec<Line<'a>>,
    pub lines: Vec<(Sign, Line<'a>)>,
    pub at_end_of_file: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Keep,
    Remove,
    Add,
}

impl<'a> Hunk<'a> {
    /// The lines that the file must hold.
    pub fn old_lines(&self) -> impl Iterator<Item = Line<'a>> {
        self.lines.iter().filter(|(sign, _)| *sign != Sign::Add).map(|&(_, line)| line)
    }
}

pub(crate) fn parse(patch: &str) -> Result<Vec<Section<'_>>, Error> {
    if patch.len() > MAX_PATCH_BYTES {
        return Err(Error::text_too_long());
    }
    let terminator = if patch.contains('\n') { '\n' } else { '\r' };
    if memchr::memchr_iter(terminator as u8, patch.as_bytes()).nth(MAX_LINES).is_some() {
        return Err(Error::TooLarge(format!("it has over {MAX_LINES} lines. Split it up")));
    }
    let texts = patch.trim_start_matches('\u{feff}').split(terminator);
    let lines: Vec<Line> = texts.zip(1..).map(|(text, number)| Line { number, text }).collect();
    let (begin, inside) = envelope(unwrapped(trimmed(&lines)))?;
    let saved_with_crlf = begin.text.ends_with('\r');

    let mut sections = Vec::new();
    for group in trimmed_start(inside).chunk_by(|_, next| !starts_section(next)) {
        if sections.len() == MAX_SECTIONS {
            return Err(Error::TooLarge(format!(
                "it has over {MAX_SECTIONS} sections. Split it up"
            )));
        }
        sections.push(section(group[0], &group[1..], saved_with_crlf)?);
    }
    if sections.is_empty() {
        return Err(begin.error(format!(
            "the patch is empty. Follow this line with `{ADD}`, `{DELETE}` or `{UPDATE}`."
        )));
    }
    Ok(sections)
}

type Lines<'l, 'a> = &'l [Line<'a>];

fn trimmed_start<'l, 'a>(lines: Lines<'l, 'a>) -> Lines<'l, 'a> {
    &lines[lines.iter().take_while(|line| line.is_blank()).count()..]
}

fn trimmed<'l, 'a>(lines: Lines<'l, 'a>) -> Lines<'l, 'a> {
    trimmed_start(without_final(lines, Line::is_blank))
}

fn without_final<'l, 'a>(
    lines: Lines<'l, 'a>,
    unwanted: impl Fn(&Line<'a>) -> bool,
) -> Lines<'l, 'a> {
    &lines[..lines.iter().rposition(|line| !unwanted(line)).map_or(0, |last| last + 1)]
}

/// Takes off the here-document or the code fence that a model may put around a patch.
fn unwrapped<'l, 'a>(lines: Lines<'l, 'a>) -> Lines<'l, 'a> {
    let [first, inside @ .., last] = lines else { return lines };
    let closer = match first.text.trim().split_once("<<") {
        Some((command, tag)) if matches!(command.trim(), "" | "apply_patch" | "applypatch") => {
            tag.trim_matches(['-', ' ', '\'', '"', '\\'])
        }
        _ if first.text.starts_with("```") => "```",
        _ => return lines,
    };
    if last.text.trim() == closer { trimmed(inside) } else { lines }
}

/// The opening line, and what lies between it and the closing one.
fn envelope<'l, 'a>(lines: Lines<'l, 'a>) -> Result<(Line<'a>, Lines<'l, 'a>), Error> {
    let Some((&begin, rest)) = lines.split_first() else {
        return Err(Error::Syntax {
            line: 1,
            problem: format!("there is no text. Start with `{BEGIN}`."),
        });
    };
    if begin.text.trim() != BEGIN {
        return Err(begin.unexpected(&format!("`{BEGIN}`")));
    }
    let end = rest.iter().position(|line| line.text.trim_end() == END);
    let last = rest.last().unwrap_or(&begin);
    let end = end.or_else(|| (last.text.trim() == END).then(|| rest.len() - 1));
    let end = end
        .ok_or_else(|| last.error(format!("the patch stops without `{END}`. Was it cut short?")))?;
    match trimmed_start(&rest[end + 1..]).first() {
        Some(extra) => Err(extra.unexpected(&format!("nothing after `{END}`"))),
        None => Ok((begin, &rest[..end])),
    }
}

fn starts_section(line: &Line) -> bool {
    [ADD, DELETE, UPDATE].iter().any(|marker| line.text.starts_with(marker))
}

fn section<'a>(
    header: Line<'a>,
    lines: Lines<'_, 'a>,
    saved_with_crlf: bool,
) -> Result<Section<'a>, Error> {
    let (path, body) = if let Some(path) = header.after(ADD) {
        (path, Body::Add(new_content(trimmed(lines), saved_with_crlf)?))
    } else if let Some(path) = header.after(DELETE) {
        if let Some(extra) = trimmed(lines).first() {
            return Err(extra.unexpected(&format!("no lines under `{DELETE}`")));
        }
        (path, Body::Delete)
    } else if let Some(path) = header.after(UPDATE) {
        (path, update(header, lines)?)
    } else {
        return Err(header.unexpected(&format!("`{ADD}`, `{DELETE}` or `{UPDATE}` and a path")));
    };
    Ok(Section { path: checked_path(path)?, body })
}

fn checked_path(path: Line) -> Result<Line, Error> {
    if path.text.is_empty() || path.text.ends_with('/') || path.text.contains(char::is_control) {
        return Err(path.unexpected("the path of a file after the colon"));
    }
    if path.text.len() > MAX_PATH_BYTES {
        return Err(path.unexpected(&format!("a path of at most {MAX_PATH_BYTES} bytes")));
    }
    Ok(path)
}

/// In a patch whose own lines end in LF, a CR is meant for the new file.
fn new_content(lines: Lines, saved_with_crlf: bool) -> Result<Vec<u8>, Error> {
    let mut content = Vec::new();
    for &line in lines {
        let line = if saved_with_crlf { without_cr(line) } else { line };
        let text = line.text.strip_prefix('+');
        content.extend(
            text.ok_or_else(|| {
                line.unexpected("`+` before each line of a new file, empty ones too")
            })?
            .bytes(),
        );
        content.push(b'\n');
    }
    Ok(content)
}

fn update<'a>(header: Line<'a>, mut lines: Lines<'_, 'a>) -> Result<Body<'a>, Error> {
    let mut move_to = None;
    if let Some((first, rest)) = trimmed_start(lines).split_first()
        && first.text.starts_with(MOVE)
    {
        move_to = first.after(MOVE).map(checked_path).transpose()?;
        lines = rest;
    }
    let mut hunks = Vec::new();
    let is_anchor = |line: &Line| line.text.starts_with("@@");
    for group in lines.chunk_by(|previous, next| is_anchor(previous) || !is_anchor(next)) {
        // Empty lines at the end only space the patch out.
        let group = without_final(group, |&line| without_cr(line).text.is_empty());
        if !group.is_empty() {
            let (anchors, lines) =
                group.split_at(group.iter().take_while(|line| is_anchor(line)).count());
            hunks.push(hunk(anchors, lines)?);
        }
    }
    if hunks.is_empty() && move_to.is_none() {
        return Err(header.error(format!(
            "the update is empty. Follow this line with `@@` and a hunk, or `{MOVE}`."
        )));
    }
    Ok(Body::Update { move_to, hunks })
}

fn hunk<'a>(anchors: Lines<'_, 'a>, lines: Lines<'_, 'a>) -> Result<Hunk<'a>, Error> {
    let mut hunk = Hunk::default();
    for &line in anchors {
        let text = &without_cr(line).text["@@".len()..];
        let text = text.strip_prefix(' ').unwrap_or(text);
        if matches!(text.as_bytes(), [b'-', b'0'..=b'9', ..]) && text.contains(" @@") {
            return Err(line.unexpected("`@@` alone or with a line of the file, not line numbers"));
        }
        hunk.anchors.extend(Some(Line { text, ..line }).filter(|anchor| !anchor.is_blank()));
    }
    for line in lines.iter().copied().map(without_cr) {
        let sign = match line.text.bytes().next() {
            _ if hunk.at_end_of_file => {
                return Err(line.unexpected(&format!("a new section after `{END_OF_FILE}`")));
            }
            None | Some(b' ') => Sign::Keep,
            Some(b'-') => Sign::Remove,
            Some(b'+') => Sign::Add,
            _ if line.text.trim_end() == END_OF_FILE && !hunk.lines.is_empty() => {
                hunk.at_end_of_file = true;
                continue;
            }
            _ if line.text.starts_with(MOVE) => {
                return Err(line.error(format!("put `{MOVE}` right after `{UPDATE}`.")));
            }
            _ => return Err(line.unexpected("a space, `-` or `+` before each line of a hunk")),
        };
        hunk.lines.push((sign, Line { text: line.text.get(1..).unwrap_or_default(), ..line }));
    }
    match anchors.last() {
        Some(anchor) if lines.is_empty() => {
            Err(anchor.error("the hunk is empty. Add its lines, or remove this one."))
        }
        _ => Ok(hunk),
    }
}

fn without_cr(line: Line) -> Line {
    Line { text: line.text.strip_suffix('\r').unwrap_or(line.text), ..line }
}
