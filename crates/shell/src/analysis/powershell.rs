//! The simple commands in a line for PowerShell.
//!
//! The grammar was made for editors, and accepts more than it understands. So it only shows where
//! commands and their arguments lie. A line is plain if every character is then accounted for.

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::Structure::{Compound, Unreadable};
use super::{MAX_LINE_BYTES, Redirect, Script, SimpleCommand, Value, Word};

/// The parser reports after each hundred steps, and recovery from errors can take very many.
const MAX_REPORTS: usize = 2000;
/// A nested command is copied once more for each command around it.
const MAX_COPIED_BYTES: usize = 8 * MAX_LINE_BYTES;

pub(super) fn parse(line: &str) -> Script {
    // PowerShell takes these for quotes and line ends, and the grammar does not.
    if line.contains(|c| ('\u{2018}'..='\u{201e}').contains(&c)) {
        return Script::unreadable("it has typographic quotes");
    }
    if line.split('\r').skip(1).any(|after| !after.starts_with('\n')) {
        return Script::unreadable("it has a carriage return inside a line");
    }
    let Some(tree) = tree(line) else { return Script::unreadable("it is too complex") };
    let mut script = Script::default();
    if tree.root_node().has_error() {
        script.note(Unreadable("its syntax is not understood"));
    }
    // The grammar lets this run on into the following lines, and PowerShell does not.
    if descendants(&tree).any(|node| node.kind() == "verbatim_command_argument") {
        script.note(Unreadable("it is not clear where its `--%` ends"));
    }
    let (mut end, mut copied) = (0, 0);
    for node in descendants(&tree).filter(|node| node.kind() == "command") {
        copied += node.byte_range().len();
        if copied > MAX_COPIED_BYTES {
            return Script::unreadable("it is nested too deeply");
        }
        let between = line.get(end..node.start_byte());
        if !between.is_some_and(|text| is_separator(text, script.commands.is_empty())) {
            script.note(Compound("an expression, a block or a comment"));
        }
        if overruns_its_line(node, line) {
            script.note(Unreadable("it is not clear where a command ends"));
        }
        let mut command = command(node, line, &mut script);
        let before = line[..node.start_byte()].trim_end();
        command.piped = before.ends_with('|') && !before.ends_with("||");
        script.commands.push(command);
        end = end.max(node.start_byte() + line[node.byte_range()].trim_end_matches(BLANKS).len());
    }
    if !line[end..].chars().all(|c| " \t\r\n;".contains(c)) {
        script.note(Compound("an expression, a block or a comment"));
    }
    script
}

const BLANKS: [char; 2] = [' ', '\t'];

fn tree(line: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_powershell::LANGUAGE.into()).ok()?;
    let mut reports = 0;
    let mut progress = |_: &_| {
        reports += 1;
        if reports > MAX_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut read = |offset: usize, _| line.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
}

/// In the order of the text, without recursion.
fn descendants(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = tree.walk();
    std::iter::from_fn(move || {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

fn is_separator(text: &str, at_start: bool) -> bool {
    match text.trim_start_matches(BLANKS).trim_end_matches([' ', '\t', '\r', '\n']) {
        "|" | "&&" | "||" => !at_start,
        _ => {
            text.chars().all(|c| " \t\r\n;".contains(c)) && (at_start || text.contains([';', '\n']))
        }
    }
}

fn command(node: Node, line: &str, script: &mut Script) -> SimpleCommand {
    let mut command = SimpleCommand::default();
    let mut parts = spans(node, line, script).into_iter().map(|span| &line[span]);
    while let Some(part) = parts.next() {
        let operator = part.strip_prefix(['*', '1', '2', '3', '4', '5', '6']).unwrap_or(part);
        if command.words.is_empty() && matches!(part, "&" | ".") {
            script.note(Compound("a call operator"));
        } else if let Some(target) = operator.strip_prefix(">>").or(operator.strip_prefix('>')) {
            let target = if target.is_empty() { parts.next().unwrap_or_default() } else { target };
            command.redirects.push(match target {
                "&1" if part.ends_with(target) => Redirect::Join,
                _ if target.eq_ignore_ascii_case("$null") => Redirect::Discard,
                _ => Redirect::Write(word(target)),
            });
        } else {
            command.words.push(word(part));
        }
    }
    command
}

/// The command's name and arguments. Nodes that touch, or that a comma joins, are one argument.
fn spans(node: Node, line: &str, script: &mut Script) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if matches!(
            node.kind(),
            "command" | "command_elements" | "redirection" | "redirected_file_name"
        ) {
            let children: Vec<_> = node.children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev());
            continue;
        }
        let text = line[node.byte_range()].trim_start_matches(BLANKS);
        let start = node.end_byte() - text.len();
        let span = start..start + text.trim_end_matches(BLANKS).len();
        match spans.last_mut() {
            _ if span.is_empty() => {}
            Some(last) if last.end == span.start => last.end = span.end,
            Some(last) if !line[last.end..span.start].trim_matches(BLANKS).is_empty() => {
                script.note(Compound("a continued line or unusual spacing"));
                spans.push(span);
            }
            Some(last) if line[..last.end].ends_with(',') || text.starts_with(',') => {
                last.end = span.end;
            }
            _ => spans.push(span),
        }
    }
    let end = spans.last().map_or(node.start_byte(), |last| last.end);
    if !line[end..node.end_byte()].trim_matches(BLANKS).is_empty() {
        script.note(Compound("a continued line or unusual spacing"));
    }
    spans
}

/// Whether it goes on past a line end that is in no string or brackets, and that no backtick
/// continues. The grammar may take that for a space, and so the next command for arguments.
fn overruns_its_line(command: Node, line: &str) -> bool {
    #[rustfmt::skip]
    const ENCLOSED: &[&str] = &[
        "argument_list", "array_expression", "hash_literal_expression", "parenthesized_expression",
        "script_block_expression", "string_literal", "sub_expression",
    ];
    let ends_a_line = |gap: &str| {
        gap.match_indices('\n').any(|(at, _)| !gap[..at].trim_end_matches('\r').ends_with('`'))
    };
    let (mut pending, mut end) = (vec![command], command.start_byte());
    while let Some(node) = pending.pop() {
        if node.child_count() > 0 && !ENCLOSED.contains(&node.kind()) {
            let children: Vec<_> = node.children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev());
        } else if line.get(end..node.start_byte()).is_some_and(ends_a_line) {
            return true;
        } else {
            end = node.end_byte();
        }
    }
    false
}

fn word(source: &str) -> Word {
    let items = || source.split(',').map(|item| item.trim_matches(BLANKS));
    let value = match quoted(source) {
        Some(text) => Value::Literal(text),
        None if is_bare(source) => Value::Literal(source.to_owned()),
        None if items().all(|item| is_bare(item) && item.starts_with(char::is_alphabetic)) => {
            Value::List(items().map(str::to_owned).collect())
        }
        None => Value::Computed,
    };
    Word::new(source, value)
}

/// The text of one whole string in which nothing is expanded.
fn quoted(source: &str) -> Option<String> {
    let (quote, doubled) = if source.starts_with('"') { ("\"", "\"\"") } else { ("'", "''") };
    let inside = source.strip_prefix(quote)?.strip_suffix(quote)?;
    let expands = quote == "\"" && inside.contains(['$', '`']);
    (!expands && !inside.replace(doubled, "").contains(quote))
        .then(|| inside.replace(doubled, quote))
}

/// Whether every version of PowerShell passes it on as it is. Typographic dashes are left out with
/// all other punctuation, since they start a parameter too.
fn is_bare(source: &str) -> bool {
    let is_ordinary = |c: char| c.is_alphanumeric() || r"-_./\:*?=+~^%!".contains(c);
    // `-a.b` and `-a:b` fall in two.
    let splits =
        source.starts_with('-') && !source.starts_with("--") && source.contains(['.', ':']);
    let is_special = source.is_empty() || source.starts_with('~') || source.starts_with("--%");
    source.chars().all(is_ordinary) && !splits && !is_special
}
