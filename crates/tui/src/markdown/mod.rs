//! Markdown that arrives in pieces.
//!
//! The text is cut into blocks at the lines where one must end. Each finished block is laid out
//! once, and no open one grows past a limit, so the work is linear in the reply.

mod grammars;
mod highlight;
mod lines;
mod prose;
mod table;

use std::mem;

pub use self::grammars::{grammars_are_loaded, unload_grammars};
use self::highlight::Highlighter;
use self::lines::Fence;
use crate::text::{self, Row, last_bytes};
use crate::theme::Theme;

const MOST_PROSE_LINES: usize = 16;
const MOST_TABLE_LINES: usize = 200;
/// How much of an unfinished block or line is previewed.
const PREVIEW_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub struct Look {
    pub theme: Theme,
    pub width: usize,
}

impl Look {
    pub fn narrower(self, columns: usize) -> Self {
        Self { width: self.width.saturating_sub(columns).max(2), ..self }
    }
}

#[derive(Default)]
pub struct Stream {
    /// The line that has not ended yet.
    partial: String,
    block: Block,
    code: Option<(Fence, Highlighter)>,
    /// The number last shown at each indentation of the lists that are open. A bullet has none.
    lists: Vec<(usize, Option<u64>)>,
    /// Whether a blank row is due before the next one.
    gap: bool,
    started: bool,
}

/// Lines of prose, without the indentation of the first.
#[derive(Clone, Default)]
struct Block {
    source: String,
    margin: usize,
    lines: usize,
    /// The first two lines of a table, with which each later part of a long one begins.
    table_head: Option<String>,
    /// A fence that opened behind a list's or a quote's marker.
    inner_fence: Option<Fence>,
}

impl Stream {
    /// Takes more text, and returns the rows that are now final.
    pub fn push(&mut self, more: &str, look: Look) -> Vec<Row> {
        let mut rows = Vec::new();
        for piece in more.split_inclusive('\n') {
            self.partial.push_str(piece);
            if piece.ends_with('\n') {
                let line = mem::take(&mut self.partial);
                self.line(line.trim_end_matches(['\r', '\n']), look, &mut rows);
            }
        }
        rows
    }

    pub fn finish(mut self, look: Look) -> Vec<Row> {
        let mut rows = if self.partial.is_empty() { Vec::new() } else { self.push("\n", look) };
        self.close_block(look, &mut rows);
        rows
    }

    /// The rows that may still change.
    pub fn preview(&self, look: Look) -> Vec<Row> {
        let block = Some(&self.block).filter(|block| block.source.len() < PREVIEW_BYTES);
        let code = self.code.as_ref().map(|(fence, _)| (*fence, Highlighter::none()));
        let (block, lists) = (block.cloned().unwrap_or_default(), self.lists.clone());
        let partial = last_bytes(&self.partial, PREVIEW_BYTES).to_owned();
        Self { partial, block, code, lists, gap: self.gap, started: self.started }.finish(look)
    }

    fn line(&mut self, line: &str, look: Look, rows: &mut Vec<Row>) {
        if let Some((fence, highlighter)) = &mut self.code {
            if fence.is_closed_by(line) {
                (self.code, self.gap) = (None, true);
            } else {
                let margin = (fence.indentation + 2).min(look.width / 2);
                let spans = highlighter.line(lines::unindent(line, fence.indentation), look.theme);
                let code = text::fold(&spans, look.narrower(margin).width);
                let (blank, goes_on) = (" ".repeat(margin), format!("{:>margin$}", "↪ "));
                self.emit(
                    text::hang(code, blank.into(), text::span(goes_on, look.theme.quiet())),
                    rows,
                );
            }
            return;
        }
        let (indentation, content) = lines::indentation(line);
        if let Some(fence) = self.block.inner_fence {
            let is_inside = content.is_empty() || content.starts_with('>') || indentation > 0;
            if is_inside && self.block.lines < MOST_TABLE_LINES {
                self.block.inner_fence.take_if(|_| fence.is_closed_by(lines::unmarked(line)));
                return self.block.add(line);
            }
            self.close_block(look, rows);
        }

        if content.is_empty() {
            self.close_block(look, rows);
            self.gap = true;
        } else if let Some((fence, language)) = Fence::opened_by(line) {
            self.close_block(look, rows);
            (self.code, self.gap) = (Some((fence, Highlighter::new(language, look.theme))), true);
        } else {
            self.prose_line(line, look, rows);
        }
    }

    fn prose_line(&mut self, line: &str, look: Look, rows: &mut Vec<Row>) {
        let (indentation, content) = lines::indentation(line);
        let item = lines::list_item(content).filter(|_| indentation < 4 || !self.lists.is_empty());
        if item.is_some() || lines::is_heading(line) {
            self.close_block(look, rows);
        } else if let Some(head) = self.block.table_head.clone() {
            if self.block.lines >= MOST_TABLE_LINES {
                self.close_block(look, rows);
                head.lines().for_each(|line| self.block.add(line));
                self.gap = true;
            }
        } else if self.block.lines >= MOST_PROSE_LINES {
            self.close_block(look, rows);
        }

        let mut line = line.to_owned();
        if self.block.lines == 0 {
            let before =
                self.lists.iter().find(|(at, _)| *at == indentation).and_then(|list| list.1);
            self.lists.retain(|(at, _)| *at < indentation);
            if let Some((written, rest)) = item {
                // Markdown counts on from the first item, whatever the later ones say.
                let number = written.map(|written| before.map_or(written, |before| before + 1));
                if let Some(number) = number {
                    line = format!("{:indentation$}{number}. {rest}", "");
                }
                self.lists.push((indentation, number));
            }
            // Outside a list, indentation means code.
            self.block.margin = if self.lists.is_empty() { 0 } else { indentation };
        }
        self.block.inner_fence = Fence::opened_by(lines::unmarked(&line)).map(|(fence, _)| fence);
        self.block.add(&line);
    }

    fn close_block(&mut self, look: Look, rows: &mut Vec<Row>) {
        let Block { source, margin, .. } = mem::take(&mut self.block);
        let margin = margin.min(look.width / 2);
        if !source.is_empty() {
            self.emit(text::indent(prose::lay_out(&source, look.narrower(margin)), margin), rows);
        }
    }

    fn emit(&mut self, more: Vec<Row>, rows: &mut Vec<Row>) {
        if mem::take(&mut self.gap) && self.started {
            rows.push(Row::default());
        }
        self.started = true;
        rows.extend(more);
    }
}

impl Block {
    fn add(&mut self, line: &str) {
        let line = lines::unindent(line, self.margin);
        if self.table_head.is_none() && lines::is_table_rule(line) {
            self.table_head = self.source.lines().last().map(|head| format!("{head}\n{line}"));
        }
        self.source.extend([line, "\n"]);
        self.lines += 1;
    }
}

#[cfg(test)]
mod tests;
