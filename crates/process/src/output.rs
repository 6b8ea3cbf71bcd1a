//! Output kept as a head and a tail.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Mutex;
use std::time::Duration;
use std::{fmt, mem, thread};

use serde::{Deserialize, Serialize};

/// The most output that is held for one command, and so the most that one [`Excerpt`] covers.
pub const MAX_EXCERPT_BYTES: usize = 1 << 20;

/// The start and the end of some output. `Display` joins them with a mark where bytes were cut.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    /// All of the output, if nothing was cut.
    pub head: String,
    pub bytes_cut: u64,
    pub tail: String,
}

impl Excerpt {
    /// At most `max_bytes` of a text that is already whole.
    pub fn of(text: &str, max_bytes: usize) -> Self {
        let mut buffer = Buffer::new(max_bytes.saturating_add(1));
        buffer.push(text.as_bytes());
        buffer.take(max_bytes, true)
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.head)?;
        if self.bytes_cut > 0 {
            write!(f, "\n[... {} bytes cut ...]\n", self.bytes_cut)?;
        }
        f.write_str(&self.tail)
    }
}

/// The output that has not been collected yet, without its middle if it is long.
#[derive(Clone)]
pub(crate) struct Buffer {
    /// The most that each of `head` and `tail` holds.
    half: usize,
    head: Vec<u8>,
    dropped: u64,
    tail: VecDeque<u8>,
    /// How many of the newest bytes no glimpse has shown.
    unseen: u64,
}

impl Buffer {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { half: capacity / 2, head: Vec::new(), dropped: 0, tail: VecDeque::new(), unseen: 0 }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(first);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
        self.unseen += bytes.len() as u64;
    }

    pub(crate) fn unseen(&self) -> u64 {
        self.unseen
    }

    /// The newest `max_bytes` of what came since the last glimpse. It all stays to be taken.
    pub(crate) fn glimpse(&mut self, max_bytes: usize, last: bool) -> Excerpt {
        let count = self.unseen.min(max_bytes.min(self.half) as u64) as usize;
        let newest = self.head.iter().chain(&self.tail).rev().take(count);
        let mut newest: Vec<u8> = newest.copied().collect();
        newest.reverse();
        let whole = if last { &newest } else { without_unfinished_character(&newest) };
        let held_back = (count - whole.len()) as u64;
        let shown = if self.unseen > count as u64 { from_first_character(whole) } else { whole };
        let bytes_cut = mem::replace(&mut self.unseen, held_back) - held_back - shown.len() as u64;
        Excerpt { head: String::new(), bytes_cut, tail: text(shown) }
    }

    /// Empties the buffer into an excerpt of at most `max_bytes` of output. Unless this is the
    /// `last` one, the start of a character stays behind to meet its end.
    pub(crate) fn take(&mut self, max_bytes: usize, last: bool) -> Excerpt {
        let Self { half, head: mut kept, dropped, tail, .. } =
            mem::replace(self, Self::new(self.half * 2));
        kept.extend(tail);
        if !last {
            self.push(&kept.split_off(without_unfinished_character(&kept).len()));
        }
        if dropped == 0 && kept.len() <= max_bytes {
            return Excerpt { head: text(&kept), ..Excerpt::default() };
        }
        let (front, back) = kept.split_at(if dropped == 0 { kept.len() / 2 } else { half });
        let head = without_unfinished_character(&front[..front.len().min(max_bytes / 2)]);
        let tail = from_first_character(&back[back.len().saturating_sub(max_bytes / 2)..]);
        let bytes_cut = dropped + (kept.len() - head.len() - tail.len()) as u64;
        Excerpt { head: text(head), bytes_cut, tail: text(tail) }
    }
}

/// Reads a program's stderr to its end, with the last `max_bytes` so far in `tail`.
pub fn keep_tail(mut stderr: impl Read, tail: &Mutex<Vec<u8>>, max_bytes: usize) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        let mut tail = crate::lock(tail);
        tail.extend(&buffer[..count]);
        let excess = tail.len().saturating_sub(max_bytes);
        tail.drain(..excess);
        drop(tail);
        // A program that floods it is held up by the pipe, and costs neither side a processor.
        thread::sleep(Duration::from_millis(2));
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn without_unfinished_character(bytes: &[u8]) -> &[u8] {
    let unfinished = |&start: &usize| {
        str::from_utf8(&bytes[start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    let end = (bytes.len().saturating_sub(3)..bytes.len()).find(unfinished);
    &bytes[..end.unwrap_or(bytes.len())]
}

fn from_first_character(bytes: &[u8]) -> &[u8] {
    let continues_a_character = |byte: &&u8| **byte & 0b1100_0000 == 0b1000_0000;
    &bytes[bytes.iter().take(3).take_while(continues_a_character).count()..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_character_that_never_ends_is_shown_as_invalid() {
        let mut buffer = Buffer::new(64);
        buffer.push(b"a\xffb\xe2\x82");
        assert_eq!(buffer.take(64, false).to_string(), "a\u{fffd}b");
        assert_eq!(buffer.take(64, true).to_string(), "\u{fffd}");
    }

    #[test]
    fn the_mark_counts_what_was_cut() {
        let mut buffer = Buffer::new(8);
        buffer.push(b"0123456789");
        assert_eq!(buffer.take(4, true).to_string(), "01\n[... 6 bytes cut ...]\n89");
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn an_excerpt_accounts_for_every_byte(
            printed in "[aé€𝄞]{0,60}", chunk in 1..40usize, max_bytes in 0..100usize,
        ) {
            let mut buffer = Buffer::new(64);
            printed.as_bytes().chunks(chunk).for_each(|bytes| buffer.push(bytes));
            let Excerpt { head, bytes_cut, tail } = buffer.take(max_bytes, true);
            prop_assert!(printed.starts_with(&head) && printed.ends_with(&tail));
            prop_assert_eq!(head.len() + bytes_cut as usize + tail.len(), printed.len());
            prop_assert_eq!(bytes_cut == 0, printed.len() <= max_bytes.min(64));
            prop_assert!(head.len() + tail.len() <= max_bytes);
        }

        #[test]
        fn polls_split_no_character(printed in "[aé€𝄞]{0,60}", chunk in 1..20usize) {
            let mut buffer = Buffer::new(64);
            let mut collected = String::new();
            for bytes in printed.as_bytes().chunks(chunk) {
                buffer.push(bytes);
                collected += &buffer.take(64, false).to_string();
            }
            prop_assert_eq!(collected, printed);
        }

        #[test]
        fn glimpses_show_everything_or_count_it_and_take_nothing(
            printed in "[aé€𝄞]{0,60}", chunk in 1..60usize,
        ) {
            let (mut watched, mut plain) = (Buffer::new(64), Buffer::new(64));
            let mut at = 0;
            for bytes in printed.as_bytes().chunks(chunk) {
                [&mut watched, &mut plain].into_iter().for_each(|buffer| buffer.push(bytes));
                let Excerpt { bytes_cut, tail, .. } = watched.glimpse(24, false);
                prop_assert!(bytes_cut == 0 || chunk > 21);
                at += bytes_cut as usize;
                prop_assert!(tail.len() <= 24 && printed[at..].starts_with(&tail));
                at += tail.len();
            }
            prop_assert_eq!(at, printed.len());
            prop_assert_eq!(watched.take(64, true), plain.take(64, true));
        }

        #[test]
        fn any_bytes_stay_within_the_bound(printed: Vec<u8>, max_bytes in 0..100usize, last: bool) {
            let mut buffer = Buffer::new(32);
            buffer.push(&printed);
            let Excerpt { head, tail, .. } = buffer.take(max_bytes, last);
            prop_assert!(head.chars().count() + tail.chars().count() <= max_bytes.min(32));
        }
    }
}
