//! Regular expressions in Seatbelt's dialect, which has no flags and no escapes for bytes.

use pinfold_paths::PathUri;
use pinfold_policy::{Glob, Policy};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::profile::spelling;
use crate::Refusal;

/// Ends a pattern that also covers everything below what it matches.
pub(super) const AND_BELOW: &str = "(/|$)";
pub(super) const ALONE: &str = "$";

/// Matches the names directly in `folder`.
pub(super) fn entries_of(folder: &str) -> String {
    format!("^{}/[^/]+$", quote(folder))
}

/// Matches the names that start with `stem`, in any case, in each user's temporary folder and in
/// `/tmp`, which stands in for it when the system cannot name that.
pub(super) fn in_temporary_folders(stem: &str) -> String {
    let stem: String = stem.chars().map(any_case).collect();
    format!("^/private/(tmp|var/folders/[^/]+/[^/]+/T)/{stem}")
}

/// Matches `path` from its start, in any case if its volume does.
pub(super) fn of_path(policy: &Policy, path: &PathUri, end: &str) -> Result<String, Refusal> {
    let text = spelling(path)?;
    let text = text.trim_end_matches('/');
    let body = if policy.ignores_case_at(path) {
        text.chars().map(any_case).collect()
    } else {
        quote(text)
    };
    Ok(format!("^{body}{end}"))
}

/// Matches what the glob does and all below that. It is translated from the oracle's own regex.
pub(super) fn of_glob(policy: &Policy, glob: &Glob) -> Result<String, Refusal> {
    let mut parser = ParserBuilder::new().utf8(false).dot_matches_new_line(true).build();
    let parsed = glob.regex().ok().and_then(|regex| parser.parse(&regex).ok());
    let body = parsed.as_ref().and_then(translate).ok_or_else(|| {
        Refusal::new(
            format!("Seatbelt cannot express the pattern {:?}", glob.pattern),
            r"Between `[` and `]`, use only ASCII characters, and none of `[]^\`",
        )
    })?;
    Ok(format!("{}({body}){AND_BELOW}", of_path(policy, &glob.base, "/")?))
}

fn translate(hir: &Hir) -> Option<String> {
    let each = |parts: &[Hir]| parts.iter().map(translate).collect::<Option<Vec<_>>>();
    Some(match hir.kind() {
        // The only look-arounds in a glob are the anchors at its ends.
        HirKind::Empty | HirKind::Look(_) => String::new(),
        HirKind::Literal(literal) => quote(str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Bytes(class)) => {
            bracket(class.iter().flat_map(|range| range.start()..=range.end()).collect())?
        }
        HirKind::Class(Class::Unicode(class)) => {
            let members = class.iter().flat_map(|range| range.start()..=range.end());
            format!("({})", members.map(|c| quote(&c.to_string())).collect::<Vec<_>>().join("|"))
        }
        HirKind::Repetition(repetition) => {
            let times = match (repetition.min, repetition.max) {
                (0, None) => '*',
                (0, Some(1)) => '?',
                _ => return None,
            };
            format!("({}){times}", translate(&repetition.sub)?)
        }
        HirKind::Capture(capture) => translate(&capture.sub)?,
        HirKind::Concat(parts) => each(parts)?.concat(),
        HirKind::Alternation(parts) => {
            let (empty, rest): (Vec<_>, Vec<_>) =
                each(parts)?.into_iter().partition(String::is_empty);
            format!("({}){}", rest.join("|"), if empty.is_empty() { "" } else { "?" })
        }
    })
}

/// A set of bytes. Those that a bracket would read as syntax are refused, as nothing documents how
/// Seatbelt escapes them.
fn bracket(members: Vec<u8>) -> Option<String> {
    let negated = members.len() > 128;
    let mut listed: Vec<u8> =
        (0..=u8::MAX).filter(|byte| members.contains(byte) != negated).collect();
    if listed.is_empty() {
        // A dot might stop at a line end.
        return negated.then(|| "([^/]|/)".to_owned());
    }
    let is_plain = |byte: &u8| (b' '..=b'~').contains(byte) && !br"[]^\".contains(byte);
    // A hyphen is itself in the last place.
    listed.sort_by_key(|byte| *byte == b'-');
    let text = listed.iter().all(is_plain).then(|| String::from_utf8_lossy(&listed))?;
    Some(format!("[{}{text}]", if negated { "^" } else { "" }))
}

fn any_case(character: char) -> String {
    let (lower, upper) = (character.to_lowercase(), character.to_uppercase());
    match (lower.to_string(), upper.to_string()) {
        (lower, upper) if lower == upper => quote(&lower),
        (lower, upper) if character.is_ascii() => format!("[{lower}{upper}]"),
        (lower, upper) => format!("({character}|{lower}|{upper})"),
    }
}

fn quote(text: &str) -> String {
    let escape = |c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}
