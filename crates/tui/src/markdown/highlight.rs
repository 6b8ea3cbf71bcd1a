//! Colours code, line by line. The syntaxes load when the first block names a language.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::LazyLock;

use ratatui_core::style::Style;
use ratatui_core::text::Span;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::text::span;
use crate::theme::Theme;

/// Past either, the rest of a block stays plain. Some grammars are very slow on long lines.
const LONGEST_LINE: usize = 1000;
const MOST_LINES: usize = 2000;

thread_local! {
    static SYNTAXES: RefCell<Option<Rc<SyntaxSet>>> = const { RefCell::new(None) };
}

pub fn syntaxes_are_loaded() -> bool {
    SYNTAXES.with_borrow(Option::is_some)
}

/// A grammar's compiled patterns take up to 70 MB, which an idle pinfold should not hold.
pub fn unload_syntaxes() {
    if SYNTAXES.take().is_some() {
        pinfold_process::release_free_memory();
    }
}

type Paint = fn(Theme) -> Style;

/// The first that fits the innermost scope counts.
static PAINTS: LazyLock<Vec<(Scope, Paint)>> = LazyLock::new(|| {
    let paints: [(&str, Paint); 15] = [
        ("comment", Theme::quiet),
        ("string", Theme::good),
        ("constant", Theme::warning),
        ("keyword.operator", |_| Style::new()),
        ("keyword", Theme::keyword),
        ("storage", Theme::keyword),
        ("entity.name.function", Theme::accent),
        ("entity.name", Theme::code),
        ("variable.function", Theme::accent),
        ("support.function", Theme::accent),
        ("support", Theme::code),
        ("markup.inserted", Theme::good),
        ("markup.deleted", Theme::bad),
        ("markup.heading", Theme::accent),
        ("meta.diff", Theme::quiet),
    ];
    paints.into_iter().filter_map(|(name, paint)| Some((Scope::new(name).ok()?, paint))).collect()
});

pub struct Highlighter {
    state: Option<(ParseState, ScopeStack, Rc<SyntaxSet>)>,
    lines: usize,
}

impl Highlighter {
    pub fn none() -> Self {
        Self { state: None, lines: 0 }
    }

    pub fn new(language: &str, theme: Theme) -> Self {
        let language = match language {
            _ if theme == Theme::Plain => return Self::none(),
            "" | "text" | "txt" => return Self::none(),
            "shell" | "console" => "sh",
            "csharp" => "cs",
            "golang" => "go",
            "jsx" => "tsx",
            other => other,
        };
        let load = || Rc::new(two_face::syntax::extra_newlines());
        let syntaxes =
            SYNTAXES.with_borrow_mut(|loaded| Rc::clone(loaded.get_or_insert_with(load)));
        let parser = syntaxes.find_syntax_by_token(language).map(ParseState::new);
        Self { state: parser.map(|parser| (parser, ScopeStack::new(), syntaxes)), lines: 0 }
    }

    pub fn line(&mut self, line: &str, theme: Theme) -> Vec<Span<'static>> {
        self.lines += 1;
        self.coloured(line, theme).unwrap_or_else(|| {
            self.state = None;
            vec![span(line, Style::new())]
        })
    }

    fn coloured(&mut self, line: &str, theme: Theme) -> Option<Vec<Span<'static>>> {
        let affordable = line.len() <= LONGEST_LINE && self.lines <= MOST_LINES;
        let (parser, stack, syntaxes) = self.state.as_mut().filter(|_| affordable)?;
        let line = format!("{line}\n");
        let changes = parser.parse_line(&line, syntaxes).ok()?;
        let mut spans = Vec::new();
        for (piece, change) in ScopeRegionIterator::new(&changes, &line) {
            stack.apply(change).ok()?;
            let paint =
                stack.as_slice().iter().rev().find_map(|&scope| {
                    PAINTS.iter().find(|(prefix, _)| prefix.is_prefix_of(scope))
                });
            let style = paint.map(|(_, paint)| paint(theme)).unwrap_or_default();
            spans.extend((!piece.is_empty()).then(|| span(piece.trim_end_matches('\n'), style)));
        }
        Some(spans)
    }
}
