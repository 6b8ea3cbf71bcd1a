//! The text that is being written, and what has been pasted into it.

use std::ops::Range;
use std::sync::Arc;

use pinfold_agent::{Image, Input};
use unicode_segmentation::UnicodeSegmentation;

use crate::text::counted;

/// In the text, a character from this private-use plane stands for a chip. So a chip is moved over
/// and deleted as one, and a huge paste costs no key anything.
const FIRST_CHIP: u32 = 0x10_0000;
/// A paste with more than either becomes a chip.
const MOST_PASTED_BYTES: usize = 2000;
const MOST_PASTED_LINES: usize = 12;
/// The same for text that the user wrote, and may want to edit.
const MOST_WRITTEN_BYTES: usize = 32 * 1024;

#[derive(Clone, Default)]
pub struct Draft {
    text: String,
    /// A byte offset in the text.
    pub(super) cursor: usize,
    chips: Vec<Arc<Chip>>,
}

struct Chip {
    label: String,
    content: Input,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Back,
    Forward,
    WordBack,
    WordForward,
    BackToSpace,
    LineStart,
    LineEnd,
}

fn chip_index(character: char) -> Option<usize> {
    u32::from(character).checked_sub(FIRST_CHIP).map(|index| index as usize)
}

impl From<Input> for Draft {
    fn from(Input { text, images }: Input) -> Self {
        let mut draft = Self::default();
        images.into_iter().for_each(|image| draft.attach(image));
        draft.add_text(&text, text.len() > MOST_WRITTEN_BYTES);
        draft
    }
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// With a stand-in for each chip.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// With each chip's content in its place.
    pub fn input(&self) -> Input {
        let mut input = Input::default();
        for character in self.text.chars() {
            match self.chip(character) {
                Some(chip) => {
                    input.text.push_str(&chip.content.text);
                    input.images.extend_from_slice(&chip.content.images);
                }
                None => input.text.push(character),
            }
        }
        input
    }

    /// What to show for a character that stands for a chip.
    pub fn label(&self, character: char) -> Option<&str> {
        self.chip(character).map(|chip| chip.label.as_str())
    }

    /// The start of the text, on one line.
    pub fn summary(&self) -> String {
        let shown = |character| match self.label(character) {
            Some(label) => label.to_owned(),
            None => if character == '\n' { ' ' } else { character }.to_string(),
        };
        self.text.chars().take(400).map(shown).collect()
    }

    fn chip(&self, character: char) -> Option<&Arc<Chip>> {
        self.chips.get(chip_index(character)?)
    }

    pub fn paste(&mut self, text: &str) {
        self.add_text(
            text,
            text.len() > MOST_PASTED_BYTES || text.lines().count() > MOST_PASTED_LINES,
        );
    }

    pub fn attach(&mut self, image: Image) {
        let content = Input { text: String::new(), images: vec![image] };
        self.add_chip(Chip { label: "[image]".into(), content }.into());
    }

    fn add_text(&mut self, text: &str, is_large: bool) {
        if !is_large && !text.contains(|character| chip_index(character).is_some()) {
            return self.splice(self.cursor..self.cursor, text);
        }
        let size = match text.lines().count() {
            1 => counted(text.chars().count(), "character"),
            lines => counted(lines, "line"),
        };
        self.add_chip(Chip { label: format!("[pasted {size}]"), content: text.into() }.into());
    }

    fn add_chip(&mut self, chip: Arc<Chip>) {
        if let Some(stand_in) = char::from_u32(FIRST_CHIP + self.chips.len() as u32) {
            self.chips.push(chip);
            self.splice(self.cursor..self.cursor, &stand_in.to_string());
        }
    }

    pub fn insert(&mut self, other: &Self) {
        for character in other.text.chars() {
            match other.chip(character) {
                Some(chip) => self.add_chip(Arc::clone(chip)),
                None => self.splice(self.cursor..self.cursor, character.encode_utf8(&mut [0; 4])),
            }
        }
    }

    /// Puts an earlier draft on the lines before this one.
    pub fn prepend(&mut self, earlier: &Self) {
        let from_end = self.text.len() - std::mem::take(&mut self.cursor);
        let separate = !self.is_empty() && !earlier.is_empty();
        self.insert(earlier);
        self.paste(if separate { "\n" } else { "" });
        self.cursor = self.text.len() - from_end;
    }

    /// What stands between the last space and the cursor.
    pub fn word(&self) -> &str {
        self.text[..self.cursor].rsplit(char::is_whitespace).next().unwrap_or_default()
    }

    pub fn replace_word(&mut self, with: &str) {
        self.splice(self.cursor - self.word().len()..self.cursor, "");
        self.paste(with);
    }

    fn splice(&mut self, range: Range<usize>, with: &str) {
        self.cursor = range.start + with.len();
        self.text.replace_range(range, with);
    }

    pub(super) fn go(&mut self, reach: Reach) {
        self.cursor = self.offset(reach);
    }

    pub(super) fn remove(&mut self, reach: Reach) -> Self {
        let far = self.offset(reach);
        let range = far.min(self.cursor)..far.max(self.cursor);
        let removed =
            Self { text: self.text[range.clone()].into(), cursor: 0, chips: self.chips.clone() };
        self.splice(range, "");
        removed
    }

    fn offset(&self, reach: Reach) -> usize {
        let (before, after) = self.text.split_at(self.cursor);
        let is_word =
            |piece: &str| piece.chars().any(|c| c.is_alphanumeric() || chip_index(c).is_some());
        match reach {
            Reach::Back => before.grapheme_indices(true).next_back().map_or(0, |(start, _)| start),
            Reach::Forward => self.cursor + after.graphemes(true).next().map_or(0, str::len),
            Reach::WordBack => before
                .split_word_bound_indices()
                .rfind(|(_, piece)| is_word(piece))
                .map_or(0, |(start, _)| start),
            Reach::WordForward => {
                let word = after.split_word_bound_indices().find(|(_, piece)| is_word(piece));
                self.cursor + word.map_or(after.len(), |(start, word)| start + word.len())
            }
            Reach::BackToSpace => {
                before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()
            }
            Reach::LineStart => before.rfind('\n').map_or(0, |end| end + 1),
            Reach::LineEnd => self.cursor + after.find('\n').unwrap_or(after.len()),
        }
    }
}
