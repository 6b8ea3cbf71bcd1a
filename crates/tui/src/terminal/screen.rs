//! The live rows at the end of the terminal's own history.
//!
//! Finished rows are printed once, and scroll away like any program's output. The live rows below
//! them are redrawn by moving relative to the cursor, so the terminal is never asked where that is.
//!
//! When the window narrows, some terminals rewrap what they show and others cut it, and nothing
//! says which. The cursor stays with its line either way. So while anything lies above the
//! composer, the cursor waits on the first live row, and the caret is only painted.

use std::fmt::Write;

use ratatui_core::style::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::paint::paint;
use crate::text::{Row, span};

/// Erases from the cursor's line on. tmux would copy the screen into its history if that were
/// asked for from the top left corner.
const ERASE: &str = "\r\x1b[K\x1b[C\x1b[J\r";

#[derive(Default)]
pub struct Frame {
    pub rows: Vec<Row>,
    /// A row and a column.
    pub caret: Option<(usize, usize)>,
    /// Whether only the composer lies above the caret. The real cursor then goes there, for input
    /// methods and screen readers to follow.
    pub steady: bool,
}

pub struct Screen {
    columns: usize,
    lines: usize,
    rewraps: bool,
    /// Each live row as it was painted, and its width.
    shown: Vec<(String, usize)>,
    cursor: (usize, usize),
    /// What the next drawing must begin with.
    pending: String,
}

impl Screen {
    /// `rewraps` says that the terminal is known to rewrap its lines.
    pub fn new(rewraps: bool) -> Self {
        let (columns, lines) = Self::measure();
        Self { columns, lines, rewraps, shown: Vec::new(), cursor: (0, 0), pending: String::new() }
    }

    /// The terminal's columns and lines. A serial line may not know them.
    fn measure() -> (usize, usize) {
        match crossterm::terminal::size() {
            Ok((columns @ 1.., lines @ 1..)) => (columns.into(), lines.into()),
            _ => (80, 24),
        }
    }

    /// The last column stays empty, since terminals differ on what writing there does.
    pub fn width(&self) -> usize {
        self.columns.saturating_sub(1).max(1)
    }

    pub fn height(&self) -> usize {
        self.lines
    }

    pub fn resize(&mut self) {
        let (columns, lines) = Self::measure();
        if self.rewraps {
            let (row, column) = self.cursor;
            let above = self.shown[..row].iter().map(|(_, width)| width.div_ceil(columns).max(1));
            self.cursor.0 = above.sum::<usize>() + column / columns;
        }
        (self.columns, self.lines) = (columns, lines);
        self.pending = self.erase();
    }

    /// Scrolls what is on the screen into the history, as Ctrl+L does in a shell.
    pub fn clear(&mut self) {
        self.pending = format!("{}{}\x1b[H", self.erase(), "\n".repeat(self.lines - 1));
    }

    /// Removes the live rows, and leaves the cursor where they began.
    pub fn erase(&mut self) -> String {
        let mut out = std::mem::take(&mut self.pending);
        up(self.cursor.0, &mut out);
        (self.cursor, self.shown) = ((0, 0), Vec::new());
        out + ERASE
    }

    /// What to send so that `finished` joins the history, with `frame` below it.
    pub fn draw(&mut self, finished: &[Row], mut frame: Frame) -> String {
        let mut out = String::from("\x1b[?2026h\x1b[?25l");
        if !finished.is_empty() || !self.pending.is_empty() {
            out += &self.erase();
        }
        for row in finished {
            paint(row, &mut out);
            out.push_str("\r\n");
        }

        let hidden = frame.rows.len().saturating_sub(self.lines);
        let hidden = frame.caret.map_or(hidden, |(row, _)| hidden.min(row));
        frame.rows.drain(..hidden);
        frame.rows.truncate(self.lines);
        let caret = frame.caret.map(|(row, column)| (row - hidden, column));
        if let Some((row, column)) = caret.filter(|_| !frame.steady) {
            frame.rows[row] = with_caret(&frame.rows[row], column);
        }

        up(self.cursor.0, &mut out);
        self.update(&frame.rows, &mut out);
        let real_caret = caret.filter(|_| frame.steady);
        self.cursor = real_caret.unwrap_or_default();
        up(frame.rows.len().saturating_sub(1) - self.cursor.0, &mut out);
        _ = write!(out, "\x1b[{}G", self.cursor.1 + 1);
        out + if real_caret.is_some() { "\x1b[?25h\x1b[?2026l" } else { "\x1b[?2026l" }
    }

    /// Paints the rows that have changed, going from the first live row to the last.
    fn update(&mut self, rows: &[Row], out: &mut String) {
        // A row that the terminal finds wider than we do must not take a second line.
        out.push_str("\x1b[?7l");
        let mut shown = Vec::with_capacity(rows.len());
        for (number, row) in rows.iter().enumerate() {
            let mut painted = String::new();
            paint(row, &mut painted);
            if number > 0 {
                out.push_str("\r\n");
            }
            if self.shown.get(number).is_none_or(|(before, _)| *before != painted) {
                out.push_str(&painted);
            }
            shown.push((painted, row.width()));
        }
        match rows.len() {
            0 => out.push_str(ERASE),
            count if count < self.shown.len() => _ = write!(out, "\r\n{ERASE}\x1b[A"),
            _ => {}
        }
        out.push_str("\x1b[?7h");
        self.shown = shown;
    }
}

fn up(rows: usize, out: &mut String) {
    if rows > 0 {
        _ = write!(out, "\x1b[{rows}A");
    }
}

fn with_caret(row: &Row, column: usize) -> Row {
    let (mut marked, mut reached) = (Row::default().style(row.style), 0);
    for part in &row.spans {
        for cell in part.content.graphemes(true) {
            let style = if reached == column { part.style.reversed() } else { part.style };
            marked.push_span(span(cell, style));
            reached += cell.width();
        }
    }
    if reached <= column {
        marked.push_span(span(" ", Style::new().reversed()));
    }
    marked
}
