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
}

impl<'a, F: Read + Seek> Backwards<'a, F> {
    pub fn new(file: &'a mut F) -> io::Result<Self> {
        let start = file.seek(SeekFrom::End(0))?;
        Ok(Self { file, start, buffer: Vec::new(), unread: Some(0) })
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
        if kept > MAX_LINE_MIB << 20 {
            return Err(io::Error::other(format!("it has a line of over {MAX_LINE_MIB} MiB")));
        }
        let more = self.start.min(kept.max(FIRST_READ_BYTES) as u64) as usize;
        self.start -= more as u64;
        self.buffer.resize(self.buffer.len().max(more + kept), 0);
        self.buffer.copy_within(..kept, more);
        self.file.seek(SeekFrom::Start(self.start))?;
        self.file.read_exact(&mut self.buffer[..more])?;
        self.unread = Some(more + kept);
        Ok(())
    }
}
