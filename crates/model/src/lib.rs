//! Talks to a model: one history type and one streaming interface, whatever the wire format.
//!
//! A [`Conversation`] holds the history, already serialised. [`Conversation::ask`] streams the
//! next reply and retries by itself. A reply counts only once it is whole, so a retry repeats
//! nothing.

mod ballast;
mod catalog;
mod chat;
mod client;
mod conversation;
mod endpoint;
mod error;
mod events;
mod history;
pub mod http;
mod image;
mod json;
mod messages;
mod recording;
mod request;
mod responses;
mod retry;
mod stream;
#[cfg(test)]
mod test_streams;
mod wire;

pub use client::{Client, list_models};
pub use conversation::Conversation;
pub use error::Error;
pub use history::*;
pub use image::{Image, ImageError};
pub use retry::Retry;
pub use stream::{ReplyStream, Update};
