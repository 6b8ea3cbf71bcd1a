//! Tells pasted text from typed keys, where the terminal does not mark a paste.
//!
//! Nobody types two characters in the same millisecond. So text that arrives together is a paste,
//! and an Enter in it, or right behind it, is a line end.

use std::mem;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

/// The Windows console hands a paste over more slowly.
const PACE: u32 = if cfg!(windows) { 3 } else { 1 };
const LONGEST_REPORT: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Key(KeyEvent),
    /// Its line ends are `\n`.
    Paste(String),
    Resized,
    Focused(bool),
    Background {
        light: bool,
    },
}

enum Piece {
    /// Keys that stand for text, and the last of them.
    Text(String, KeyEvent),
    Other(Input),
}

#[derive(Default)]
pub struct Bursts {
    pieces: Vec<Piece>,
    text_keys: usize,
    /// Until when more of the last paste may follow.
    paste_until: Option<Instant>,
    follows_paste: bool,
    /// A report from the terminal. crossterm knows none, and takes its bytes for keys.
    report: Option<String>,
}

impl Bursts {
    pub fn begin(&mut self, now: Instant) {
        self.follows_paste = self.paste_until.is_some_and(|until| now < until);
    }

    pub fn push(&mut self, event: Event) {
        let input = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => return self.key(key),
            Event::Paste(text) => Input::Paste(with_plain_line_ends(&text)),
            Event::Resize(..) => Input::Resized,
            Event::FocusGained => Input::Focused(true),
            Event::FocusLost => Input::Focused(false),
            Event::Key(_) | Event::Mouse(_) => return,
        };
        self.pieces.push(Piece::Other(input));
    }

    /// How long to wait for more of this burst.
    pub fn patience(&self) -> Duration {
        let milliseconds = match self.pieces.last() {
            _ if self.report.is_some() => 100,
            _ if self.text_keys > 16 => 20 * PACE,
            // A paste may begin with a line end.
            Some(Piece::Text(text, _)) if text.ends_with(['\r', '\n']) => 5 * PACE,
            _ => 0,
        };
        Duration::from_millis(milliseconds.into()) + Duration::from_micros(200)
    }

    pub fn end(&mut self, now: Instant) -> Vec<Input> {
        self.report = None;
        let together = mem::take(&mut self.text_keys) > 1;
        let mut inputs = Vec::new();
        for piece in mem::take(&mut self.pieces) {
            inputs.push(match piece {
                Piece::Other(input) => input,
                Piece::Text(text, key) => {
                    let has_line_end = text.contains(['\r', '\n']);
                    let pasted = together || (self.follows_paste && has_line_end);
                    let wait = match (has_line_end, pasted) {
                        (true, true) => 40,
                        (true, false) => 0,
                        (false, _) => 10,
                    };
                    self.paste_until = Some(now + Duration::from_millis(wait) * PACE);
                    if pasted { Input::Paste(with_plain_line_ends(&text)) } else { Input::Key(key) }
                }
            });
        }
        inputs
    }

    fn key(&mut self, mut key: KeyEvent) {
        let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
        let is_symbol = matches!(key.code, KeyCode::Char(typed) if !typed.is_ascii_alphabetic());
        if cfg!(windows) && is_symbol && key.modifiers.contains(alt_gr) {
            key.modifiers -= alt_gr;
        }
        if let Some(report) = &mut self.report {
            match key.code {
                KeyCode::Char(next) if text_of(key).is_some() && report.len() < LONGEST_REPORT => {
                    report.push(next);
                }
                _ => {
                    let light = self.report.take().as_deref().and_then(is_light);
                    self.pieces
                        .extend(light.map(|light| Piece::Other(Input::Background { light })));
                }
            }
        } else if (key.code, key.modifiers) == (KeyCode::Char(']'), KeyModifiers::ALT) {
            self.report = Some(String::new());
        } else if let Some(character) = text_of(key) {
            self.text_keys += 1;
            match self.pieces.last_mut() {
                Some(Piece::Text(text, _)) => text.push(character),
                _ => self.pieces.push(Piece::Text(character.into(), key)),
            }
        } else {
            self.pieces.push(Piece::Other(Input::Key(key)));
        }
    }
}

fn text_of(key: KeyEvent) -> Option<char> {
    match (key.code, key.modifiers) {
        (KeyCode::Char(character), KeyModifiers::NONE | KeyModifiers::SHIFT) => Some(character),
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j') | KeyCode::Enter, KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        _ => None,
    }
}

fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads `11;rgb:RRRR/GGGG/BBBB`, where each part has one to four digits.
fn is_light(report: &str) -> Option<bool> {
    let mut parts = report.strip_prefix("11;rgb")?.split_once(':')?.1.split('/');
    let mut brightness = 0.0;
    for weight in [0.299, 0.587, 0.114] {
        let part = parts.next().filter(|part| part.len() <= 4)?;
        let most = f64::from((1u32 << (4 * part.len())) - 1);
        brightness += weight * f64::from(u16::from_str_radix(part, 16).ok()?) / most;
    }
    Some(brightness > 0.5)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The key that crossterm makes of a character. `[` and `]` stand for a report's two ends.
    fn key(character: char) -> KeyEvent {
        match character {
            '\r' => KeyCode::Enter.into(),
            '\n' => KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL),
            '^' => KeyCode::Up.into(),
            '[' => KeyEvent::new(KeyCode::Char(']'), KeyModifiers::ALT),
            ']' => KeyEvent::new(KeyCode::Char('\\'), KeyModifiers::ALT),
            _ => KeyCode::Char(character).into(),
        }
    }

    /// Each burst comes so many milliseconds after the start.
    fn read(timed: &[(u64, &str)]) -> Vec<Input> {
        let (start, mut bursts) = (Instant::now(), Bursts::default());
        let one = |&(milliseconds, text): &(u64, &str)| {
            let now = start + Duration::from_millis(milliseconds);
            bursts.begin(now);
            text.chars().for_each(|character| bursts.push(Event::Key(key(character))));
            bursts.end(now)
        };
        timed.iter().flat_map(one).collect()
    }

    #[test]
    fn text_that_arrives_together_is_a_paste() {
        assert_eq!(read(&[(0, "aa\rbb\r\ncc\r")]), [Input::Paste("aa\nbb\ncc\n".into())]);
    }

    #[test]
    fn enter_is_a_key_only_after_a_pause() {
        let a = Input::Key(key('a'));
        assert_eq!(read(&[(0, "a"), (60, "\r")]), [a.clone(), Input::Key(key('\r'))]);
        assert_eq!(read(&[(0, "a"), (3, "\r")]), [a, Input::Paste("\n".into())]);
        assert_eq!(read(&[(0, "\r"), (3, "\r")]), [Input::Key(key('\r')), Input::Key(key('\r'))]);
        assert_eq!(read(&[(0, "^\r")]), [Input::Key(key('^')), Input::Key(key('\r'))]);
    }

    #[test]
    fn a_report_of_the_background_is_not_typed() {
        let light = Input::Background { light: true };
        assert_eq!(read(&[(0, "[11;rgb:ffff/fafa/f0f0]a")]), [light, Input::Key(key('a'))]);
        assert_eq!(read(&[(0, "[11;rgb:1e/1e/2e]")]), [Input::Background { light: false }]);
        assert_eq!(read(&[(0, "[11;rgb://]")]), []);
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(128))]

        #[test]
        fn no_paste_holds_an_enter(before in "[a\r\n^]{0,9}", after in "[a\r\n^]{0,9}") {
            let inputs = read(&[(0, &format!("{before}a{after}"))]);
            prop_assert!(!inputs.contains(&Input::Key(key('\r'))));
        }
    }
}
