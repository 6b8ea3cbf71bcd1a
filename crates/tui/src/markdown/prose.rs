//! Lays out one whole block of Markdown.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui_core::style::Style;
use ratatui_core::text::Span;

use super::Look;
use super::highlight::Highlighter;
use super::table::Table;
use crate::text::{self, Row, span};

pub fn lay_out(source: &str, look: Look) -> Vec<Row> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut writer = Writer {
        look,
        rows: Vec::new(),
        line: Vec::new(),
        styles: Vec::new(),
        margins: Vec::new(),
        numbers: Vec::new(),
        links: Vec::new(),
        code: None,
        table: None,
    };
    Parser::new_ext(source, options).for_each(|event| writer.take(event));
    writer.end_line();
    // A link's definition makes no event, and its address would be lost.
    if writer.rows.is_empty() {
        text::paragraph(source, Style::new(), look.width)
    } else {
        writer.rows
    }
}

struct Writer {
    look: Look,
    rows: Vec<Row>,
    line: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// For each open item or quote: what its next row begins with, and what later ones do.
    margins: Vec<(Span<'static>, Span<'static>)>,
    numbers: Vec<Option<u64>>,
    /// Each open link's address, and where in the line its text began.
    links: Vec<(String, usize)>,
    code: Option<Highlighter>,
    table: Option<Table>,
}

impl Writer {
    fn take(&mut self, event: Event) {
        let theme = self.look.theme;
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(code) if self.code.is_some() => {
                for line in code.lines() {
                    let spans = self.code.as_mut().map(|code| code.line(line, theme));
                    let rows =
                        text::fold(&spans.unwrap_or_default(), self.room().narrower(2).width);
                    self.add_rows(text::indent(rows, 2));
                }
            }
            Event::Code(code) if theme.code() == Style::new() => {
                self.add(&format!("`{code}`"), Style::new());
            }
            Event::Code(code) => self.add(&code, theme.code()),
            Event::InlineHtml(tag) if self.table.is_some() && tag.starts_with("<br") => {
                self.add(" ", Style::new());
            }
            Event::Text(words) | Event::InlineHtml(words) | Event::Html(words) => {
                for piece in words.split_inclusive('\n') {
                    self.add(piece.trim_end_matches('\n'), Style::new());
                    if piece.ends_with('\n') && self.table.is_none() {
                        self.end_line();
                    }
                }
            }
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                let rule = "─".repeat(self.room().width.min(40));
                self.add_rows(vec![span(rule, theme.quiet()).into()]);
            }
            Event::TaskListMarker(true) => self.add("[x] ", theme.good()),
            Event::TaskListMarker(false) => self.add("[ ] ", theme.quiet()),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let theme = self.look.theme;
        let mut style = Style::new();
        match tag {
            Tag::Emphasis => style = style.italic(),
            Tag::Strong | Tag::TableHead => style = style.bold(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. } => {
                style = theme.accent().bold();
            }
            Tag::Heading { .. } => style = style.bold(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.line.len()));
                style = style.underlined();
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.margins.push((span("│ ", theme.quiet()), span("│ ", theme.quiet())));
            }
            Tag::List(first) => {
                self.end_line();
                self.numbers.push(first);
            }
            Tag::Item => {
                let marker = match self.numbers.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".to_owned(),
                };
                let gap = Span::raw(" ".repeat(marker.chars().count()));
                self.margins.push((span(marker, theme.quiet()), gap));
            }
            Tag::CodeBlock(kind) => {
                self.end_line();
                self.code = Some(match kind {
                    CodeBlockKind::Fenced(language) => Highlighter::new(&language, theme),
                    CodeBlockKind::Indented => Highlighter::none(),
                });
            }
            Tag::Table(alignments) => {
                self.end_line();
                self.table = Some(Table::new(alignments));
            }
            _ => {}
        }
        self.styles.push(self.style().patch(style));
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match (tag, &mut self.table) {
            (TagEnd::TableCell, Some(table)) => table.add_cell(std::mem::take(&mut self.line)),
            (TagEnd::Table, _) => {
                let rows = self.table.take().map(|table| table.lay_out(self.room()));
                self.add_rows(rows.unwrap_or_default());
            }
            (TagEnd::Link | TagEnd::Image, _) => {
                // The address always shows, so that a link cannot pass for another.
                let (address, start) = self.links.pop().unwrap_or_default();
                let label: String =
                    self.line.iter().skip(start).map(|part| &*part.content).collect();
                if label != address {
                    self.add(&format!(" ({address})"), self.look.theme.quiet());
                }
            }
            (TagEnd::Item | TagEnd::BlockQuote(_), _) => {
                self.end_line();
                self.margins.pop();
            }
            (TagEnd::List(_), _) => _ = self.numbers.pop(),
            (TagEnd::CodeBlock, _) => self.code = None,
            (TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock, _) => self.end_line(),
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn add(&mut self, words: &str, style: Style) {
        self.line.push(span(words, self.style().patch(style)));
    }

    /// The margins that leave room for text. Deeper ones are not shown.
    fn depth(&self) -> usize {
        let mut left = self.look.width / 2;
        let fits = |margin: &&(Span, Span)| {
            left.checked_sub(margin.1.width()).inspect(|rest| left = *rest).is_some()
        };
        self.margins.iter().take_while(fits).count()
    }

    fn room(&self) -> Look {
        self.look.narrower(self.margins[..self.depth()].iter().map(|margin| margin.1.width()).sum())
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            let line = std::mem::take(&mut self.line);
            self.add_rows(text::wrap(&line, self.room().width));
        }
    }

    fn add_rows(&mut self, mut rows: Vec<Row>) {
        let depth = self.depth();
        for (next, later) in self.margins[..depth].iter_mut().rev() {
            rows = text::hang(rows, std::mem::replace(next, later.clone()), later.clone());
        }
        self.rows.extend(rows);
    }
}
