//! The agent: a model, its tools and the loop between them.
//!
//! A front end turns its flags into a [`Setup`] through [`Launch`], starts a [`Thread`], sends it
//! [`Request`]s and shows its [`Event`]s.

mod approval;
mod compaction;
mod context;
mod history;
mod link;
mod machine;
mod menu;
mod opening;
mod prompt;
mod protocol;
mod queries;
mod resumption;
mod review;
mod setup;
mod thread;
pub mod threads;
mod tools;
pub mod transcript;
mod turn;
mod undo;
mod worker;
mod workspace;

pub use approval::far_memory;
pub use machine::{Machine, Reached, local_executor, sandbox_options};
pub use menu::*;
pub use protocol::*;
pub use queries::*;
pub use setup::*;
pub use thread::Thread;
pub use tools::Toolbox;
