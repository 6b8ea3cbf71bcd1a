//! A list to choose from, with the arrow keys and by typing.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_core::style::Style;
use ratatui_core::text::Span;

use crate::markdown::Look;
use crate::terminal::Frame;
use crate::text::{self, Row, first_bytes, last_bytes, span};
use crate::view::MARGIN;

const MOST_SHOWN: usize = 10;
const LONGEST_TYPED: usize = 32 * 1024;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Typing {
    /// It is not for the picker, and goes into the draft.
    #[default]
    Elsewhere,
    Filters,
    /// It filters, and is itself an answer.
    Names,
    /// It is the answer, and is not shown.
    Secret,
}

#[derive(Default)]
pub struct Picker {
    pub title: String,
    pub note: String,
    pub typing: Typing,
    /// Labels, each with a remark.
    pub options: Vec<(String, String)>,
    pub typed: String,
    /// A place among the options that the filter lets through.
    pub selected: usize,
}

pub struct Picked {
    /// None for an answer that was typed.
    pub index: Option<usize>,
    pub text: String,
}

impl Picker {
    pub fn new<T: Into<String>>(
        title: &str,
        typing: Typing,
        options: impl IntoIterator<Item = (T, T)>,
    ) -> Self {
        let options =
            options.into_iter().map(|(label, remark)| (label.into(), remark.into())).collect();
        Self { title: title.to_owned(), typing, options, ..Self::default() }
    }

    pub fn noting(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// Each answer that is on offer: its index among the options, its label and its remark.
    fn offered(&self) -> Vec<(Option<usize>, &str, &str)> {
        let wanted = self.typed.trim().to_lowercase();
        let all = self
            .options
            .iter()
            .enumerate()
            .map(|(index, (label, remark))| (Some(index), &**label, &**remark));
        let mut offered: Vec<_> =
            all.filter(|(_, label, _)| label.to_lowercase().contains(&wanted)).collect();
        // Or Enter would take `big-mini` when `big` was typed.
        offered.sort_by_key(|(_, label, _)| *label != self.typed.trim());
        let is_new =
            !wanted.is_empty() && !offered.iter().any(|(_, label, _)| *label == self.typed.trim());
        if is_new && matches!(self.typing, Typing::Names | Typing::Secret) {
            offered.push((None, self.typed.trim(), "as typed"));
        }
        offered
    }

    pub fn picked(&self) -> Option<Picked> {
        self.offered()
            .get(self.selected)
            .map(|&(index, text, _)| Picked { index, text: text.to_owned() })
    }

    pub fn add_typed(&mut self, text: &str) {
        self.typed.push_str(first_bytes(&text.replace('\n', ""), LONGEST_TYPED - self.typed.len()));
        self.selected = 0;
    }

    /// Whether the key moved the selection.
    pub fn steer(&mut self, key: KeyEvent) -> bool {
        let count = self.offered().len().max(1);
        let step = match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Up | KeyCode::BackTab, _) | (KeyCode::Char('p'), true) => count - 1,
            (KeyCode::Down, _) | (KeyCode::Char('n' | 'r'), true) => 1,
            _ => return false,
        };
        self.selected = (self.selected + step) % count;
        true
    }

    pub fn edit(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Char(typed), KeyModifiers::NONE) => self.add_typed(&typed.to_string()),
            (KeyCode::Backspace, _) => _ = self.typed.pop(),
            (KeyCode::Char('u' | 'w'), KeyModifiers::CONTROL) => self.typed.clear(),
            _ => return,
        }
        self.selected = 0;
    }

    /// The options around the selected one, in at most `room` rows.
    pub fn list(&self, room: usize, look: Look) -> Vec<Row> {
        let (offered, theme) = (self.offered(), look.theme);
        let shown = room.clamp(1, MOST_SHOWN);
        let first = (self.selected + 1).saturating_sub(shown);
        let widest = |width: fn(&(Option<usize>, &str, &str)) -> usize| {
            offered.iter().map(width).max().unwrap_or(0)
        };
        let (labels, remarks) =
            (widest(|it| Span::raw(it.1).width()), widest(|it| Span::raw(it.2).width()));
        let width = look.narrower(MARGIN).width;
        let column = labels.min(width.saturating_sub((remarks + 2).min(width / 2))).max(1);
        let row = |(place, (_, label, remark)): (usize, &(_, &str, &str))| {
            let (marker, style) = match place == self.selected {
                true => ("› ", theme.accent().bold()),
                false => ("  ", Style::new()),
            };
            let mut row = text::clip(&[span(marker, style), span(*label, style)], MARGIN + column);
            if !remark.is_empty() {
                let gap = " ".repeat((MARGIN + column + 2).saturating_sub(row.width()));
                row.push_span(span(gap + remark, theme.quiet()));
            }
            text::clip(&row.spans, look.width)
        };
        offered.iter().enumerate().skip(first).take(shown).map(row).collect()
    }

    pub fn frame(&self, height: usize, look: Look) -> Frame {
        let (theme, width) = (look.theme, look.narrower(MARGIN).width);
        let mut rows = vec![Row::default()];
        rows.extend(text::paragraph(&self.title, Style::new().bold(), width));
        rows.extend(text::paragraph(&self.note, theme.quiet(), width));
        rows.push(Row::default());
        let mut caret = None;
        if self.typing != Typing::Elsewhere {
            let (shown, prompt) = match self.typing {
                Typing::Secret => {
                    ("•".repeat(self.typed.chars().count().min(width - 1)), "Paste it here")
                }
                Typing::Names => (last_bytes(&self.typed, width - 1).to_owned(), "Type a name"),
                _ => (last_bytes(&self.typed, width - 1).to_owned(), "Type to search"),
            };
            let field = text::clip(&[span(shown, theme.accent())], width);
            caret = Some((rows.len(), MARGIN + field.width()));
            rows.push(if self.typed.is_empty() {
                text::clip(&[span(prompt, theme.quiet())], width)
            } else {
                field
            });
        }
        let mut rows = text::indent(rows, MARGIN);
        let mut keys = "enter confirms · esc cancels".to_owned();
        if self.typing != Typing::Secret {
            let (list, count) =
                (self.list(height.saturating_sub(rows.len() + 3), look), self.offered().len());
            if list.len() < count {
                keys = format!("{} of {count} · {keys}", self.selected + 1);
            }
            rows.extend(list);
            rows.extend(
                (count == 0 && !self.options.is_empty())
                    .then(|| span("  Nothing matches", theme.quiet()).into()),
            );
        }
        if rows.len() + 2 <= height {
            rows.extend([
                Row::default(),
                text::clip(&[span(format!("  {keys}"), theme.quiet())], look.width),
            ]);
        }
        Frame { rows, caret, steady: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_typed_in_full_is_the_one_that_is_taken() {
        let mut picker = Picker::new("", Typing::Names, [("big-mini", ""), ("big", "")]);
        picker.add_typed("big");
        assert_eq!(picker.picked().unwrap().index, Some(1));
    }
}
