//! Colours code, line by line. The grammars load when the first block names a language.

use std::rc::Rc;
use std::sync::LazyLock;

use ratatui_core::style::Style;
use ratatui_core::text::Span;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, ScopeStackOp};

use super::grammars::{Grammars, Languages};
use crate::text::span;
use crate::theme::Theme;

/// Past any of these, the rest of a block stays plain. Some grammars are very slow on long lines.
const LONGEST_LINE: usize = 1000;
const MOST_LINES: usize = 2000;
/// A page in PHP has that many.
const MOST_LANGUAGES: usize = 5;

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

/// A scope below this names a language, as where one grammar hands over to another.
static SOURCE: LazyLock<Option<Scope>> = LazyLock::new(|| Scope::new("source").ok());

/// `None` once the rest of the block is to stay plain.
pub struct Highlighter(Option<Block>);

struct Block {
    grammars: Rc<Grammars>,
    parser: ParseState,
    stack: ScopeStack,
    lines: usize,
    languages: Languages,
}

impl Highlighter {
    pub fn none() -> Self {
        Self(None)
    }

    pub fn new(language: &str, theme: Theme) -> Self {
        Self(match language {
            _ if theme == Theme::Plain => None,
            "" | "text" | "txt" => None,
            "shell" | "console" => Block::new("sh"),
            "csharp" => Block::new("cs"),
            "golang" => Block::new("go"),
            "jsx" => Block::new("tsx"),
            other => Block::new(other),
        })
    }

    pub fn line(&mut self, line: &str, theme: Theme) -> Vec<Span<'static>> {
        self.0.as_mut().and_then(|block| block.coloured(line, theme)).unwrap_or_else(|| {
            self.0 = None;
            vec![span(line, Style::new())]
        })
    }
}

impl Block {
    fn new(language: &str) -> Option<Self> {
        let grammars = Grammars::with_room_for(language)?;
        let parser = ParseState::new(grammars.set.find_syntax_by_token(language)?);
        let (stack, lines, languages) = Default::default();
        Some(Self { grammars, parser, stack, lines, languages })
    }

    fn coloured(&mut self, line: &str, theme: Theme) -> Option<Vec<Span<'static>>> {
        self.lines += 1;
        if line.len() > LONGEST_LINE || self.lines > MOST_LINES {
            return None;
        }
        let line = format!("{line}\n");
        let changes = self.parser.parse_line(&line, &self.grammars.set).ok()?;
        let mut spans = Vec::new();
        for (piece, change) in ScopeRegionIterator::new(&changes, &line) {
            if matches!(change, ScopeStackOp::Push(scope) if !self.may_enter(*scope)) {
                return None;
            }
            self.stack.apply(change).ok()?;
            let paint =
                self.stack.as_slice().iter().rev().find_map(|&scope| {
                    PAINTS.iter().find(|(prefix, _)| prefix.is_prefix_of(scope))
                });
            let style = paint.map(|(_, paint)| paint(theme)).unwrap_or_default();
            spans.extend((!piece.is_empty()).then(|| span(piece.trim_end_matches('\n'), style)));
        }
        Some(spans)
    }

    /// A block of Markdown can hold code in any number of languages.
    fn may_enter(&mut self, scope: Scope) -> bool {
        if !SOURCE.is_some_and(|source| source.is_prefix_of(scope)) {
            return true;
        }
        self.grammars.used.borrow_mut().add(scope);
        self.languages.add(scope) <= MOST_LANGUAGES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_stays_plain_from_its_sixth_language_on() {
        let mut block = Highlighter::new("markdown", Theme::Dark);
        let goes_on = ["json", "sql", "json", "ruby", "java", "c", "python"].map(|language| {
            for line in [&format!("```{language}"), "", "```"] {
                block.line(line, Theme::Dark);
            }
            block.0.is_some()
        });
        assert_eq!(goes_on, [true, true, true, true, true, true, false]);
    }
}
