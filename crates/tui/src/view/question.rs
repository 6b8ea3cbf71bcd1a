//! What the user is asked to allow.

use pinfold_agent::{Decision, Denial, Question, Subject};
use pinfold_paths::PathUri;
use pinfold_policy::Attempt;
use ratatui_core::style::Style;

use super::{MARGIN, diff, item, sentence};
use crate::markdown::Look;
use crate::text::{self, Row, exact, span};

pub fn key_for(decision: Decision) -> char {
    match decision {
        Decision::Once => 'y',
        Decision::ForThread => 't',
        Decision::Always => 'a',
        Decision::Unsandboxed => 'u',
        Decision::Deny => 'n',
    }
}

pub fn title(question: &Question) -> String {
    exact(&match &question.subject {
        Subject::Command { .. } if question.denials.is_empty() => "Run this command?".into(),
        Subject::Command { .. } => "The sandbox stopped this command. Allow it?".into(),
        Subject::Patch(..) => "Make this edit?".into(),
        Subject::Read(path) => format!("Let the model see {path}?"),
        Subject::Connection(target) => format!("Let a command connect to {target}?"),
        Subject::Tool { server, tool, .. } => format!("Call {tool} on {server}?"),
    })
}

/// All that the user should read before answering, with nothing left out.
pub fn details(question: &Question, workspace: &PathUri, look: Look) -> Vec<Row> {
    let look = look.narrower(MARGIN);
    let quiet = |words: &str| text::paragraph(&exact(words), look.theme.quiet(), look.width);
    let mut rows = match &question.subject {
        Subject::Command { line, folder } if folder == workspace => item::command_line(line, look),
        Subject::Command { line, folder } => {
            [item::command_line(line, look), quiet(&format!("  in {folder}"))].concat()
        }
        Subject::Patch(patch, findings) => diff::proposed(patch, findings, workspace, look),
        Subject::Connection(_) => {
            let rules: String =
                question.denials.iter().map(|it| format!(" ({})", it.rule)).collect();
            return quiet(&format!("The connection waits for your answer{rules}."));
        }
        Subject::Read(_) => Vec::new(),
        Subject::Tool { arguments, .. } => {
            text::paragraph(&exact(&format!("{arguments:#}")), Style::new(), look.width)
        }
    };
    rows.extend(question.denials.iter().flat_map(|it| denial(it, look)));
    rows.extend(question.reason.iter().flat_map(|reason| quiet(&sentence(reason))));
    rows
}

pub fn denial(denial: &Denial, look: Look) -> Vec<Row> {
    let attempt = match denial.access {
        Attempt::Read => "reading",
        Attempt::Write => "writing",
        Attempt::Connect => "connecting to",
    };
    let what = span(exact(&format!("Denied {attempt} {}", denial.target)), look.theme.warning());
    text::wrap(&[what, span(format!(" ({})", denial.rule), look.theme.quiet())], look.width)
}

/// The answers, after any warning about them. Those that are not `lit` are dim.
pub fn answers(question: &Question, lit: impl Fn(Decision) -> bool, look: Look) -> Vec<Row> {
    let look = look.narrower(MARGIN);
    let warning = sentence(question.warning.as_deref().unwrap_or_default());
    let mut rows = text::paragraph(&warning, look.theme.bad().bold(), look.width);
    let offered = question.choices.iter().map(|choice| (choice.decision, choice.label.as_str()));
    for (decision, words) in offered.chain([(Decision::Deny, "Deny")]) {
        let (key, label) = match lit(decision) {
            true => (look.theme.accent().bold(), Style::new()),
            false => (look.theme.quiet(), look.theme.quiet()),
        };
        let words = text::wrap(&[span(exact(words), label)], look.narrower(3).width);
        rows.extend(text::marked(span(format!("{}  ", key_for(decision)), key), words));
    }
    rows
}

/// Sets rows apart as a question.
pub fn barred(rows: Vec<Row>, look: Look) -> Vec<Row> {
    text::hang(rows, span("┃ ", look.theme.warning()), span("┃ ", look.theme.warning()))
}
