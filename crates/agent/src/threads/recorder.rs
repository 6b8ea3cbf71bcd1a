//! Appends records to a thread's file, each whole or not at all.

use std::borrow::Cow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::lines::Backwards;
use super::record::{self, Header, Record};
use crate::{Event, ItemId};

/// How much waits in memory for a disk that has no room.
const MAX_UNWRITTEN_MIB: usize = 64;
/// A pinfold that was just killed holds its file for a moment longer.
const CLAIM_PATIENCE: Duration = Duration::from_secs(1);

/// By default, it records nothing.
#[derive(Default)]
pub(crate) struct Recorder(Mutex<State>);

#[derive(Default)]
struct State {
    writer: Option<Writer>,
    /// What the user has yet to be told.
    trouble: Option<String>,
}

struct Writer {
    path: PathBuf,
    /// `None` until the first write.
    file: Option<File>,
    /// The length of the whole records in the file.
    length: u64,
    unwritten: Vec<u8>,
    is_behind: bool,
}

impl Recorder {
    pub(super) fn create(path: PathBuf, header: Header) -> Self {
        let mut unwritten = Vec::new();
        Record::Thread(header).write_to(&mut unwritten);
        Self::of(Writer { path, file: None, length: 0, unwritten, is_behind: false })
    }

    /// Cuts off a record that a kill left unfinished.
    pub(super) fn resume(path: PathBuf, mut file: File) -> io::Result<Self> {
        let mut lines = Backwards::new(&mut file)?;
        let (mut length, last) = lines.next()?.unwrap_or_default();
        let mut unwritten = Vec::new();
        if Record::parse(last).is_some() {
            length += last.len() as u64;
            unwritten.push(b'\n');
        } else if !last.is_empty() {
            file.set_len(length)?;
        }
        Ok(Self::of(Writer { path, file: Some(file), length, unwritten, is_behind: false }))
    }

    fn of(writer: Writer) -> Self {
        Self(Mutex::new(State { writer: Some(writer), trouble: None }))
    }

    /// Records the events that a transcript is made of.
    pub fn note(&self, event: &Event, next_item: ItemId) {
        self.append(&match event {
            Event::TurnStarted(turn) => {
                Record::TurnStarted { turn: *turn, time: record::now(), next_item }
            }
            Event::ItemCompleted(item) => Record::Item(Cow::Borrowed(item)),
            Event::TurnEnded { outcome, usage, .. } => {
                Record::TurnEnded { outcome: Cow::Borrowed(outcome), usage: *usage }
            }
            _ => return,
        });
    }

    /// A failure does not stop the work. The record waits, and goes out with a later one.
    pub fn append(&self, record: &Record<'_>) {
        let state = &mut *self.lock();
        let Some(writer) = &mut state.writer else { return };
        record.write_to(&mut writer.unwritten);
        let was_behind = writer.is_behind;
        let result = writer.flush();
        let path = writer.path.display();
        let ends_turn = matches!(record, Record::TurnEnded { .. });
        state.trouble = Some(match result {
            Ok(()) if was_behind => format!("The thread is saved whole again, in {path}."),
            Err(cause) if writer.unwritten.len() > MAX_UNWRITTEN_MIB << 20 => {
                let said = format!("The rest of this thread is not saved: {path}: {cause}.");
                state.writer = None;
                said
            }
            Err(cause) if !was_behind || ends_turn => format!(
                "The newest part of this thread is not saved: {path}: {cause}. What was saved \
                 before is whole, and pinfold keeps trying while it runs."
            ),
            _ => return,
        });
    }

    pub fn take_trouble(&self) -> Option<String> {
        self.lock().trouble.take()
    }

    /// Makes a last try at what is unwritten, and lets another process have the file.
    pub fn close(&self) {
        if let Some(mut writer) = self.lock().writer.take().filter(|writer| writer.is_behind) {
            let _ = writer.flush();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        pinfold_process::lock(&self.0)
    }
}

impl Writer {
    fn flush(&mut self) -> io::Result<()> {
        let result = self.write();
        self.is_behind = result.is_err();
        match &self.file {
            _ if result.is_ok() => self.length += std::mem::take(&mut self.unwritten).len() as u64,
            Some(_) if self.length == 0 => {
                self.file = None;
                let _ = fs::remove_file(&self.path);
            }
            Some(file) => _ = file.set_len(self.length),
            None => {}
        }
        result
    }

    fn write(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                make_folder_for(&self.path)?;
                none.insert(open_alone(OpenOptions::new().create_new(true), &self.path)?)
            }
        };
        file.seek(SeekFrom::Start(self.length))?;
        file.write_all(&self.unwritten)
    }
}

/// Opens a file for this process alone to write. `WouldBlock` means that another has it.
pub(super) fn claim(path: &Path) -> io::Result<File> {
    let began = Instant::now();
    loop {
        match open_alone(&mut OpenOptions::new(), path) {
            Err(error)
                if error.kind() == io::ErrorKind::WouldBlock
                    && began.elapsed() < CLAIM_PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}

#[cfg(unix)]
fn open_alone(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let file = options.read(true).write(true).mode(0o600).open(path)?;
    file.try_lock()?;
    Ok(file)
}

/// A lock would keep readers out here, so writers are kept out by the sharing mode.
#[cfg(windows)]
fn open_alone(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_READ: u32 = 1;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let opened = options.read(true).write(true).share_mode(FILE_SHARE_READ).open(path);
    opened.map_err(|error| match error.raw_os_error() {
        Some(ERROR_SHARING_VIOLATION) => io::ErrorKind::WouldBlock.into(),
        _ => error,
    })
}

/// Writes `source` under another header. The copy appears only once it is complete.
pub(super) fn copy(source: File, path: &Path, header: &Header) -> io::Result<()> {
    let mut copy = tempfile::NamedTempFile::new_in(make_folder_for(path)?)?;
    let mut first = Vec::new();
    Record::Thread(header.clone()).write_to(&mut first);
    copy.write_all(&first)?;
    let mut source = BufReader::new(source);
    source.skip_until(b'\n')?;
    io::copy(&mut source, copy.as_file_mut())?;
    copy.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

pub(super) fn make_folder_for(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().expect("a thread's file is in a folder");
    pinfold_policy::create_private_folder(folder)?;
    Ok(folder)
}
