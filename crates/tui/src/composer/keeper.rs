//! Keeps what is unsent on disk while it is being written, so that not even a kill loses it.
//!
//! A workspace has numbered slots. A run locks one, and begins with what an earlier run left there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use pinfold_agent::{Image, Input};
use sha2::{Digest, Sha256};

use super::{Draft, private_files};

const SLOTS: usize = 16;

/// Dropping it waits for the last write.
pub struct Keeper {
    writer: Option<(Sender<Vec<Draft>>, JoinHandle<()>)>,
    _lock: File,
}

impl Keeper {
    /// Also returns the draft that was left behind. `failed` hears of the first write that fails.
    pub fn open(
        home: &Path,
        workspace: &Path,
        failed: impl FnOnce(io::Error) + Send + 'static,
    ) -> io::Result<(Self, Draft)> {
        let folder = home.join("drafts");
        let name = hex::encode(&Sha256::digest(workspace.as_os_str().as_encoded_bytes())[..8]);
        let mut slots: Vec<_> =
            (0..SLOTS).map(|n| folder.join(format!("{name}-{n}.json"))).collect();
        slots.sort_by_cached_key(|slot| !slot.exists());
        let mut files = private_files(&folder)?;
        for slot in slots {
            let lock = files.write(true).open(slot.with_extension("lock"))?;
            if lock.try_lock().is_ok() {
                let (left, (sender, drafts)) = (read(&slot).unwrap_or_default(), mpsc::channel());
                let writer = thread::spawn(move || write_each(&slot, &drafts, failed));
                return Ok((Self { writer: Some((sender, writer)), _lock: lock }, left.into()));
            }
        }
        Err(io::Error::other(format!("{SLOTS} other runs keep one for this folder")))
    }

    /// Replaces what is kept with these, in the order in which they were written.
    pub fn keep(&self, drafts: Vec<Draft>) {
        if let Some((sender, _)) = &self.writer {
            _ = sender.send(drafts);
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        if let Some((sender, writer)) = self.writer.take() {
            drop(sender);
            _ = writer.join();
        }
    }
}

fn read(slot: &Path) -> Option<Input> {
    let (text, images): (String, Vec<Image>) =
        serde_json::from_slice(&fs::read(slot).ok()?).ok()?;
    Some(Input { text, images })
}

fn write_each(slot: &Path, drafts: &Receiver<Vec<Draft>>, failed: impl FnOnce(io::Error)) {
    let mut failed = Some(failed);
    while let Ok(first) = drafts.recv() {
        let mut all = Draft::default();
        drafts.try_iter().last().unwrap_or(first).iter().rev().for_each(|draft| all.prepend(draft));
        if let Err(error) = write(slot, &all.input())
            && let Some(failed) = failed.take()
        {
            failed(error);
        }
    }
}

fn write(slot: &Path, input: &Input) -> io::Result<()> {
    if *input == Input::default() {
        return if slot.exists() { fs::remove_file(slot) } else { Ok(()) };
    }
    let (new, mut files) =
        (slot.with_extension("new"), private_files(slot.parent().unwrap_or(slot))?);
    let bytes = serde_json::to_vec(&(&input.text, &input.images))?;
    files.write(true).truncate(true).open(&new)?.write_all(&bytes)?;
    fs::rename(new, slot)
}
