//! One message as one line.

use std::io::{BufRead, Read};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Fault;

pub(crate) const MAX_FRAME_BYTES: usize = 64 << 20;
/// The longest diff has a million. A frame is read into its own types, where a value is small.
pub(super) const MAX_FRAME_VALUES: usize = 3_000_000;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Frame<T> {
    pub(super) id: u64,
    pub(super) body: T,
}

/// What the answering end sends: a call's answer, or a note ahead of that.
#[derive(Deserialize)]
pub(super) struct AnswerOrNote<T> {
    pub(super) id: u64,
    pub(super) body: Option<T>,
    pub(super) note: Option<String>,
}

pub(super) fn encode(id: u64, body: &impl Serialize) -> Result<Vec<u8>, Fault> {
    line(&Frame { id, body })
}

pub(super) fn encode_note(id: u64, note: &str) -> Result<Vec<u8>, Fault> {
    line(&serde_json::json!({ "id": id, "note": note }))
}

fn line(frame: &impl Serialize) -> Result<Vec<u8>, Fault> {
    let mut line = serde_json::to_vec(frame).map_err(|_| Fault::Garbled)?;
    line.push(b'\n');
    if is_oversized(&line) { Err(Fault::Oversized) } else { Ok(line) }
}

fn is_oversized(line: &[u8]) -> bool {
    line.len() > MAX_FRAME_BYTES || pinfold_json::holds_over(MAX_FRAME_VALUES, line)
}

pub(super) fn read<T: DeserializeOwned>(input: &mut impl BufRead) -> Result<Frame<T>, Fault> {
    read_as(input)
}

/// Reads frames with bodies of type `T` until one is bad, and writes them again.
pub(crate) fn copy_frames<T: DeserializeOwned + Serialize>(mut input: &[u8]) -> String {
    let frames = std::iter::from_fn(|| read::<T>(&mut input).and_then(|it| line(&it)).ok());
    frames.map(|line| String::from_utf8_lossy(&line).into_owned()).collect()
}

pub(super) fn read_as<F: DeserializeOwned>(input: &mut impl BufRead) -> Result<F, Fault> {
    let mut line = Vec::new();
    input.take(MAX_FRAME_BYTES as u64).read_until(b'\n', &mut line).map_err(|_| Fault::Closed)?;
    match line.last() {
        Some(b'\n') if is_oversized(&line) => Err(Fault::Oversized),
        Some(b'\n') => serde_json::from_slice(&line).map_err(|_| Fault::Garbled),
        _ if line.len() == MAX_FRAME_BYTES => Err(Fault::Oversized),
        _ => Err(Fault::Closed),
    }
}
