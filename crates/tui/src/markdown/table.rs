//! Fits a table to the window: wide columns wrap, and where that is too tight it becomes a list.

use pulldown_cmark::Alignment;
use ratatui_core::style::Style;
use ratatui_core::text::Span;

use super::Look;
use crate::text::{self, Row, span};

const GAP: &str = "   ";
const NARROWEST_WRAPPED_COLUMN: usize = 10;

type Cell = Vec<Span<'static>>;

pub struct Table {
    alignments: Vec<Alignment>,
    /// Row after row, the heading first. The parser gives every row all its cells.
    cells: Vec<Cell>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub fn add_cell(&mut self, cell: Cell) {
        self.cells.push(cell);
    }

    pub fn lay_out(&self, look: Look) -> Vec<Row> {
        let Some(widths) = self.widths(look.width) else { return self.as_list(look) };
        let mut records = self.records().map(|record| self.record(record, &widths));
        let mut rows = records.next().unwrap_or_default();
        let rule: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
        rows.push(span(rule.join(GAP), look.theme.quiet()).into());
        let records: Vec<_> = records.collect();
        let spaced = records.iter().any(|record| record.len() > 1);
        for (number, record) in records.into_iter().enumerate() {
            rows.extend((spaced && number > 0).then(Row::default));
            rows.extend(record);
        }
        rows
    }

    fn records(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunks(self.alignments.len().max(1))
    }

    /// Narrows the widest columns alike until all fit.
    fn widths(&self, room: usize) -> Option<Vec<usize>> {
        let mut widths = vec![1; self.alignments.len()];
        for record in self.records() {
            for (width, cell) in widths.iter_mut().zip(record) {
                *width = text::fold(cell, usize::MAX)[0].width().max(*width);
            }
        }
        let room = room.checked_sub(GAP.len() * widths.len().saturating_sub(1))?;
        let fits = |most: &usize| widths.iter().map(|width| width.min(most)).sum::<usize>() <= room;
        let most = (NARROWEST_WRAPPED_COLUMN..=room).rev().find(fits)?;
        Some(widths.iter().map(|&width| width.min(most)).collect())
    }

    fn record(&self, record: &[Cell], widths: &[usize]) -> Vec<Row> {
        let cells: Vec<_> =
            record.iter().zip(widths).map(|(cell, &w)| text::wrap(cell, w)).collect();
        let mut rows = vec![Row::default(); cells.iter().map(Vec::len).max().unwrap_or(0)];
        for (number, row) in rows.iter_mut().enumerate() {
            // Blanks are written only before text, so that no row ends in them.
            let mut blanks = 0;
            for ((cell, width), alignment) in cells.iter().zip(widths).zip(&self.alignments) {
                let part = cell.get(number).cloned().unwrap_or_default();
                let spare = width.saturating_sub(part.width());
                let before = match alignment {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                blanks += before;
                if part.width() > 0 {
                    row.push_span(Span::raw(" ".repeat(std::mem::take(&mut blanks))));
                    row.spans.extend(part.spans);
                }
                blanks += spare - before + GAP.len();
            }
        }
        rows
    }

    fn as_list(&self, look: Look) -> Vec<Row> {
        let mut records = self.records();
        let heading = records.next().unwrap_or_default();
        let mut rows = Vec::new();
        for record in records {
            rows.extend((!rows.is_empty()).then(Row::default));
            for (name, value) in heading.iter().zip(record) {
                let line = [&name[..], &[span(": ", Style::new())], value].concat();
                rows.extend(text::wrap(&line, look.width));
            }
        }
        rows
    }
}
