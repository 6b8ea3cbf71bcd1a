//! Reads a file's lines, last first.

use std::io::{self, Read, Seek, SeekFrom};

const FIRST_READ_BYTES: usize = 64 * 1024;
/// No request holds more, so no record does.
const MAX_LINE_MIB: usize = 512;

pub(super) struct Backwards<'a, F> {
    file: &'a mut F,
    /// Where in the file `buffer` starts.
    start: u64,
    buffer: Vec<u8>,
    /// How much of `buffer` has not been returned. `None` once the first line has been.
    unread: Option<usize>,
    max_line_mib: usize,
}

impl<'a, F: Read + Seek> Backwards<'a, F> {
    pub fn new(file: &'a mut F) -> io::Result<Self> {
        let start = file.seek(SeekFrom::End(0))?;
        Ok(Self { file, start, buffer: Vec::new(), unread: Some(0), max_line_mib: MAX_LINE_MIB })
    }

    /// A line without its end, and its offset. The first to come is whatever follows the file's
    /// last line end, which is nothing unless a write was cut off.
    pub fn next(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        while let Some(end) = self.unread {
            let line_end = memchr::memrchr(b'\n', &self.buffer[..end]);
            if line_end.is_none() && self.start > 0 {
                self.read_more(end)?;
                continue;
            }
            self.unread = line_end;
            let from = line_end.map_or(0, |at| at + 1);
            return Ok(Some((self.start + from as u64, &self.buffer[from..end])));
        }
        Ok(None)
    }

    /// Doubles what is held of a long line, so that it takes linear time.
    fn read_more(&mut self, kept: usize) -> io::Result<()> {
        if kept >= self.max_line_mib << 20 {
            return Err(io::Error::other(format!(
                "it has a line of over {} MiB",
                self.max_line_mib
            )));
        }
        let wanted = kept.max(FIRST_READ_BYTES).min((self.max_line_mib << 20) - kept);
        let more = self.start.min(wanted as u64) as usize;
        self.start -= more as u64;
        self.buffer.resize(self.buffer.len().max(more + kept), 0);
        self.buffer.copy_within(..kept, more);
        self.file.seek(SeekFrom::Start(self.start))?;
        self.file.read_exact(&mut self.buffer[..more])?;
        self.unread = Some(more + kept);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_more_than_the_limit_is_held_of_a_longer_line() {
        let mut file = io::Cursor::new([vec![b'x'; 10 << 20], b"\n".to_vec()].concat());
        let mut lines = Backwards { max_line_mib: 1, ..Backwards::new(&mut file).unwrap() };
        assert_eq!(lines.next().unwrap().unwrap().1, b"");
        assert_eq!(lines.next().unwrap_err().to_string(), "it has a line of over 1 MiB");
        assert_eq!(lines.buffer.len(), 1 << 20);
    }
}
