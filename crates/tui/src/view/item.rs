//! The things that happen in a turn.

use pinfold_agent::{CommandRun, CommandStatus, Detail, PlanStep, StepStatus, ToolRun, ToolStatus};
use pinfold_paths::PathUri;
use ratatui_core::style::Style;
use ratatui_core::text::Span;

use super::{MARGIN, banded, diff, failure, question, remark, success};
use crate::markdown::{Look, Stream};
use crate::text::{self, Row, counted, exact, first_bytes, span};

const USER_ROWS: usize = 40;
const COMMAND_ROWS: usize = 6;
const LONGEST_REASON: usize = 600;
/// How many lines of output show at the start and at the end.
const HEAD: usize = 2;
const TAIL: usize = 4;

/// Nothing, for an item that leaves no trace in the history.
pub fn finished(detail: &Detail, folder: &PathUri, look: Look) -> Vec<Row> {
    let refused =
        |what: &str, why| failure(&format!("{what}: {}", first_bytes(why, LONGEST_REASON)), look);
    match detail {
        Detail::User { text, images } => user(text, *images, look),
        Detail::Message(source) => {
            let (mut stream, inner) = (Stream::default(), look.narrower(MARGIN));
            message([stream.push(source, inner), stream.finish(inner)].concat(), true, look)
        }
        Detail::Reasoning(_) => Vec::new(),
        Detail::Command(run) => command(run, look),
        Detail::Patch(run) => match &run.result {
            Ok(_) => diff::applied(&run.text, &run.findings, folder, look),
            Err(why) => refused("The edit changed nothing", why),
        },
        Detail::Plan(steps) => plan(steps, look),
        Detail::ToolCall(run) => tool(run, look),
        Detail::Restored(report) => success(&report.to_string(), look),
        Detail::ImageViewed(path) => remark(&format!("Looked at {path}"), look),
        Detail::WebSearch(query) => remark(&format!("Searched the web for {query}"), look),
        Detail::Compaction => remark("Summarised the earlier turns to make room", look),
        Detail::BadCall { tool, reason } => refused(&format!("`{tool}`"), reason),
    }
}

/// An item that has begun. A command shows the last lines that it has printed.
pub fn running(detail: &Detail, look: Look) -> Vec<Row> {
    let (marker, inner) = (span("◦ ", look.theme.accent()), look.narrower(2 * MARGIN));
    match detail {
        Detail::Command(run) => {
            let line = Span::raw(first_bytes(&run.line, 4 * look.width).replace('\n', " "));
            let heading = text::clip(&[marker, span("$ ", look.theme.quiet()), line], look.width);
            let last = run.output.trim_end().lines().rev().take(TAIL);
            let mut output: Vec<_> = last.map(|line| output_line(line, inner)).collect();
            output.reverse();
            [vec![heading], gutter(output, look)].concat()
        }
        Detail::ToolCall(run) => tool(run, look),
        _ => Vec::new(),
    }
}

/// Rows of the model's words. `opens` says that they are the message's first.
pub fn message(rows: Vec<Row>, opens: bool, look: Look) -> Vec<Row> {
    text::marked(if opens { span("● ", look.theme.accent()) } else { Span::raw("  ") }, rows)
}

fn user(words: &str, images: usize, look: Look) -> Vec<Row> {
    let width = look.narrower(MARGIN).width;
    let start = first_bytes(words, USER_ROWS * width * 4);
    let mut rows = text::paragraph(start, Style::new().bold(), width);
    if rows.len() > USER_ROWS || start.len() < words.len() {
        rows.truncate(USER_ROWS / 4);
        let whole = format!("… {} in all", counted(words.lines().count(), "line"));
        rows.push(span(whole, look.theme.quiet()).into());
    }
    if images > 0 {
        rows.push(span(format!("[{}]", counted(images, "image")), look.theme.accent()).into());
    }
    banded(text::marked(span("› ", look.theme.accent().bold()), rows), look)
}

fn command(run: &CommandRun, look: Look) -> Vec<Row> {
    let (theme, inner) = (look.theme, look.narrower(2 * MARGIN));
    let (marker, style, ending) = match &run.status {
        CommandStatus::Exited(0) => ("✓ ", theme.good(), String::new()),
        CommandStatus::Exited(code) => ("✗ ", theme.bad(), format!("exit code {code}")),
        CommandStatus::Failed(why) => ("✗ ", theme.bad(), first_bytes(why, LONGEST_REASON).into()),
        CommandStatus::Running => ("◦ ", theme.accent(), "still running (/ps)".into()),
    };
    let start = first_bytes(&run.line, 4 * COMMAND_ROWS * inner.width);
    let mut line = text::paragraph(&exact(start), Style::new(), inner.width);
    if line.len() > COMMAND_ROWS || start.len() < run.line.len() {
        line.truncate(COMMAND_ROWS - 1);
        line.push(span("… (ctrl+o)", theme.quiet()).into());
    }
    let heading = text::marked(span(marker, style), text::marked(span("$ ", theme.quiet()), line));

    let mut rows = folded(&run.output, " (ctrl+o)", inner);
    rows.extend(run.denials.iter().take(TAIL).flat_map(|denial| question::denial(denial, inner)));
    rows.extend(text::paragraph(&ending, style, inner.width));
    [heading, gutter(rows, look)].concat()
}

/// A command with all the output that was kept.
pub fn unfolded(run: &CommandRun, look: Look) -> Vec<Row> {
    let (inner, lines) = (look.narrower(2 * MARGIN), run.output.trim_end().lines());
    let rows = lines.flat_map(|line| text::fold(&[Span::raw(line)], inner.width)).collect();
    [text::indent(command_line(&run.line, look.narrower(MARGIN)), MARGIN), gutter(rows, look)]
        .concat()
}

/// A whole command line behind its prompt, with every space. A mark tells a row that goes on from
/// a new line, which would be another command.
pub fn command_line(line: &str, look: Look) -> Vec<Row> {
    let mark = |mark| span(mark, look.theme.quiet());
    let rows = |(number, line)| {
        let rows = text::fold(&[Span::raw(exact(line))], look.narrower(2).width);
        text::hang(rows, mark(if number == 0 { "$ " } else { "  " }), mark("↪ "))
    };
    line.split('\n').enumerate().flat_map(rows).collect()
}

fn tool(run: &ToolRun, look: Look) -> Vec<Row> {
    let theme = look.theme;
    let (marker, output) = match (&run.status, run.status.error()) {
        (_, Some(why)) => (span("✗ ", theme.bad()), why),
        (ToolStatus::Returned(output), _) => (span("✓ ", theme.good()), output.text.as_str()),
        _ => (span("◦ ", theme.accent()), ""),
    };
    let name = Span::raw(format!("{}.{} ", run.server, run.tool));
    let heading =
        text::clip(&[marker, name, span(run.arguments.to_string(), theme.quiet())], look.width);
    [vec![heading], gutter(folded(output, "", look.narrower(2 * MARGIN)), look)].concat()
}

fn folded(output: &str, hint: &str, look: Look) -> Vec<Row> {
    let all = output.trim_end().lines();
    let hidden = all.clone().count().checked_sub(HEAD + TAIL).filter(|hidden| *hidden > 1);
    let gap = hidden.map(|hidden| format!("… {hidden} more lines{hint}"));
    let shown =
        all.clone().take(HEAD).chain(gap.as_deref()).chain(all.skip(HEAD + hidden.unwrap_or(0)));
    shown.map(|line| output_line(line, look)).collect()
}

/// A progress bar redraws its line after a carriage return, so the last state is what counts.
fn output_line(line: &str, look: Look) -> Row {
    let last = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    text::clip(&[Span::styled(last, look.theme.quiet())], look.width)
}

fn gutter(rows: Vec<Row>, look: Look) -> Vec<Row> {
    text::hang(rows, span("  │ ", look.theme.quiet()), span("  │ ", look.theme.quiet()))
}

pub fn plan(steps: &[PlanStep], look: Look) -> Vec<Row> {
    let theme = look.theme;
    let done = steps.iter().filter(|step| step.status == StepStatus::Completed).count();
    let progress = span(format!("  {done} of {} done", steps.len()), theme.quiet());
    let mut rows = vec![Row::from(vec![span("Plan", Style::new().bold()), progress])];
    for step in steps {
        let (marker, style) = match step.status {
            StepStatus::Completed => (span("✓ ", theme.good()), theme.quiet()),
            StepStatus::InProgress => (span("› ", theme.accent()), theme.accent().bold()),
            StepStatus::Pending => (span("○ ", theme.quiet()), Style::new()),
        };
        rows.extend(super::note(marker, &step.step, style, look.narrower(MARGIN)));
    }
    text::marked(span("≡ ", theme.accent()), rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::plain;
    use crate::theme::Theme;

    #[test]
    fn a_command_shows_where_its_lines_end_and_hides_no_character() {
        let rows = command_line("a\u{a0}# bcdefg\nrm", Look { theme: Theme::Plain, width: 16 });
        assert_eq!(plain(&rows), ["$ a<U+00A0># bcd", "↪ efg", "  rm"]);
    }

    #[test]
    fn long_output_is_folded_and_its_controls_are_shown() {
        let middle: String = (1..=20).map(|number| format!("{number}\r\n")).collect();
        let output = format!("10%\r100%\n\x1b[2J\0\n{middle}");
        let rows = plain(&folded(&output, "", Look { theme: Theme::Plain, width: 40 }));
        assert_eq!(rows, ["100%", "␛[2J␀", "… 16 more lines", "17", "18", "19", "20"]);
    }
}
