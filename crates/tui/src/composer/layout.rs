//! Where each character of a draft goes on the screen.

use std::borrow::Cow;

use ratatui_core::style::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Draft;
use crate::text::{Row, span, visible};

pub struct Layout<'a> {
    rows: Vec<Vec<Cell<'a>>>,
    /// A row and a column.
    caret: (usize, usize),
}

/// A grapheme, a chip, or the place at the end of a line.
struct Cell<'a> {
    offset: usize,
    shown: Cow<'a, str>,
    is_chip: bool,
}

fn width_of(cells: &[Cell]) -> usize {
    cells.iter().map(|cell| cell.shown.width()).sum()
}

impl<'a> Layout<'a> {
    pub fn new(draft: &'a Draft, width: usize) -> Self {
        let (mut rows, mut start) = (Vec::new(), 0);
        for line in draft.text().split('\n') {
            let (mut row, mut used) = (Vec::<Cell>::new(), 0);
            for (offset, grapheme) in line.grapheme_indices(true) {
                let label = grapheme.chars().find_map(|character| draft.label(character));
                let shown = label.map_or_else(|| visible(grapheme), Cow::from);
                while used + shown.width() > width && !row.is_empty() {
                    let gap =
                        row.iter().rposition(|cell| cell.shown == " " || cell.shown.width() > 1);
                    let carried = row.split_off(gap.map_or(row.len(), |gap| gap + 1));
                    rows.push(std::mem::replace(&mut row, carried));
                    used = width_of(&row);
                }
                used += shown.width();
                row.push(Cell { offset: start + offset, shown, is_chip: label.is_some() });
            }
            row.push(Cell { offset: start + line.len(), shown: "".into(), is_chip: false });
            rows.push(row);
            start += line.len() + 1;
        }
        let row = rows.partition_point(|row| row[0].offset <= draft.cursor) - 1;
        let before = rows[row].partition_point(|cell| cell.offset < draft.cursor);
        Self { caret: (row, width_of(&rows[row][..before])), rows }
    }

    /// At most `most` rows around the caret, and the caret's place among them.
    pub fn window(&self, most: usize, chip: Style) -> (Vec<Row>, (usize, usize)) {
        let first = (self.caret.0 + 1).saturating_sub(most.max(1));
        let cell = |cell: &Cell| span(&*cell.shown, if cell.is_chip { chip } else { Style::new() });
        let rows =
            self.rows[first..].iter().take(most.max(1)).map(|row| row.iter().map(cell).collect());
        (rows.collect(), (self.caret.0 - first, self.caret.1))
    }

    /// The offset that lies `step` rows from the caret, if there is such a row.
    pub(super) fn offset_beside_caret(&self, step: isize) -> Option<usize> {
        let row = self.rows.get(self.caret.0.checked_add_signed(step)?)?;
        let mut reached = 0;
        let beyond = |cell: &&Cell| {
            reached += cell.shown.width();
            reached > self.caret.1
        };
        row.iter().find(beyond).or(row.last()).map(|cell| cell.offset)
    }
}
