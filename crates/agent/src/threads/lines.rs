//! Reads a file's lines, last first.

use std::io::{self, Read, Seek, SeekFrom};

const BLOCK_BYTES: usize = 64 * 1024;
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

    /// How far back the line goes of which `kept` bytes are held. Nothing more is held until it is
    /// known to fit.
    fn rest_of_line(&mut self, kept: usize) -> io::Result<usize> {
        let (mut block, mut length) = (vec![0; BLOCK_BYTES], 0);
        while length < self.start {
            if kept + length as usize >= self.max_line_mib << 20 {
                let limit = self.max_line_mib;
                return Err(io::Error::other(format!("it has a line of over {limit} MiB")));
            }
            let block = &mut block[..(self.start - length).min(BLOCK_BYTES as u64) as usize];
            length += block.len() as u64;
            self.file.seek(SeekFrom::Start(self.start - length))?;
            self.file.read_exact(block)?;
            if memchr::memchr(b'\n', block).is_some() {
                break;
            }
        }
        Ok(length as usize)
    }

    fn read_more(&mut self, kept: usize) -> io::Result<()> {
        let more = match kept {
            ..BLOCK_BYTES => self.start.min(BLOCK_BYTES as u64) as usize,
            _ => self.rest_of_line(kept)?,
        };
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
    fn little_is_held_of_a_line_over_the_limit() {
        let mut file = io::Cursor::new([vec![b'x'; 10 << 20], b"\n".to_vec()].concat());
        let mut lines = Backwards { max_line_mib: 1, ..Backwards::new(&mut file).unwrap() };
        assert_eq!(lines.next().unwrap().unwrap().1, b"");
        assert_eq!(lines.next().unwrap_err().to_string(), "it has a line of over 1 MiB");
        assert!(lines.buffer.len() <= 2 * BLOCK_BYTES);
    }

    #[test]
    fn lines_of_any_length_come_back_whole() {
        let lengths = [3 * BLOCK_BYTES + 1, 0, BLOCK_BYTES, 5, 4 * BLOCK_BYTES, BLOCK_BYTES - 1];
        let written = lengths.map(|length| Vec::from_iter((b'a'..=b'z').cycle().take(length)));
        let mut file = io::Cursor::new(written.join(&b'\n'));
        let mut lines = Backwards::new(&mut file).unwrap();
        for line in written.iter().rev() {
            assert!(lines.next().unwrap().unwrap().1 == line);
        }
        assert_eq!(lines.next().unwrap(), None);
    }
}
