//! Where the user writes.

mod draft;
pub mod editor;
mod history;
mod keeper;
mod layout;

use std::fs::OpenOptions;
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

pub use self::draft::Draft;
use self::draft::Reach;
pub use self::history::History;
pub use self::keeper::Keeper;
pub use self::layout::Layout;

pub struct Composer {
    pub draft: Draft,
    pub history: History,
    /// What the last cut took, for Ctrl+Y.
    cut: Draft,
    /// The draft as it was before the last cut, paste or replacement, for Ctrl+_.
    before: Draft,
}

impl Composer {
    pub fn new(history: History) -> Self {
        Self { draft: Draft::default(), history, cut: Draft::default(), before: Draft::default() }
    }

    /// Empties the draft into the history, and returns it.
    pub fn take(&mut self) -> Draft {
        let draft = std::mem::take(&mut self.draft);
        self.history.add(&draft);
        draft
    }

    /// Puts another draft in place of this one, which Ctrl+_ brings back.
    pub fn replace(&mut self, draft: Draft) {
        self.before = std::mem::replace(&mut self.draft, draft);
    }

    pub fn paste(&mut self, text: &str) {
        self.before = self.draft.clone();
        self.draft.paste(text);
    }

    /// The keys of readline. `width` is that of the text on the screen.
    pub fn key(&mut self, key: KeyEvent, width: usize) {
        use KeyCode::{Backspace, Char, Delete, Down, End, Enter, Home, Left, Right, Up};
        use Reach::{Back, BackToSpace, Forward, LineEnd, LineStart, WordBack, WordForward};
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        let draft = &mut self.draft;
        match (key.code, control, alt) {
            (Char(typed), false, false) => draft.paste(typed.encode_utf8(&mut [0; 4])),
            (Enter, ..) | (Char('j'), true, _) => draft.paste("\n"),
            (Left, false, false) | (Char('b'), true, _) => draft.go(Back),
            (Right, false, false) | (Char('f'), true, _) => draft.go(Forward),
            (Left, ..) | (Char('b'), _, true) => draft.go(WordBack),
            (Right, ..) | (Char('f'), _, true) => draft.go(WordForward),
            (Home, ..) | (Char('a'), true, _) => draft.go(LineStart),
            (End, ..) | (Char('e'), true, _) => draft.go(LineEnd),
            (Up, ..) | (Char('p'), true, _) => self.go_vertically(-1, width),
            (Down, ..) | (Char('n'), true, _) => self.go_vertically(1, width),
            (Backspace, false, false) | (Char('h'), true, _) => _ = draft.remove(Back),
            (Delete, false, false) | (Char('d'), true, _) => _ = draft.remove(Forward),
            (Backspace, ..) => self.cut(WordBack),
            (Delete, ..) | (Char('d'), _, true) => self.cut(WordForward),
            (Char('w'), true, _) => self.cut(BackToSpace),
            (Char('u'), true, _) => self.cut(LineStart),
            (Char('k'), true, _) => self.cut(LineEnd),
            (Char('y'), true, _) => draft.insert(&self.cut),
            // Terminals send Ctrl+_ as any of these.
            (Char('_' | '7' | '/' | '-'), true, _) => std::mem::swap(draft, &mut self.before),
            _ => {}
        }
    }

    fn cut(&mut self, reach: Reach) {
        let before = self.draft.clone();
        let mut cut = self.draft.remove(reach);
        // At the edge of a line, its end goes.
        if cut.is_empty() {
            cut = self.draft.remove(if reach == Reach::LineEnd {
                Reach::Forward
            } else {
                Reach::Back
            });
        }
        if !cut.is_empty() {
            (self.cut, self.before) = (cut, before);
        }
    }

    /// Past the first or the last row lies the history.
    fn go_vertically(&mut self, step: isize, width: usize) {
        match Layout::new(&self.draft, width).offset_beside_caret(step) {
            Some(offset) => self.draft.cursor = offset,
            None => self.history.step(step, &mut self.draft),
        }
    }
}

/// Prompts can hold secrets, so the folder and the files opened with these are the user's alone.
fn private_files(folder: &Path) -> std::io::Result<OpenOptions> {
    pinfold_policy::create_private_folder(folder)?;
    Ok(pinfold_policy::private_file())
}

#[cfg(test)]
mod tests;
