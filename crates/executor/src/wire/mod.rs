//! Concurrent requests and answers over a pair of byte streams, whatever they are about.
//!
//! A frame is one line of JSON with an id and a body. An answer has the id of its request, and
//! answers come in any order. Ahead of its answer a call may get notes, which are pieces of text.

mod bytes;
mod client;
mod frame;
mod server;
#[cfg(test)]
mod tests;

pub use bytes::Bytes;
pub(crate) use client::{Client, Pending};
pub(crate) use frame::{MAX_FRAME_BYTES, copy_frames};
pub(crate) use server::{Answer, serve};

/// The error for a request that [`Client::send`] would not take.
pub(crate) fn too_large() -> crate::Error {
    let limits = format!("{} MiB or {} values", MAX_FRAME_BYTES >> 20, frame::MAX_FRAME_VALUES);
    crate::Error::Failed(format!("the request is larger than {limits}; send it in parts"))
}

/// What went wrong with the other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("ended")]
    Closed,
    #[error("broke the protocol")]
    Garbled,
    #[error("sent a message of over {} MiB or {} values", MAX_FRAME_BYTES >> 20, frame::MAX_FRAME_VALUES)]
    Oversized,
    #[error("stopped answering")]
    Silent,
}
