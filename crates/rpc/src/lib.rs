//! JSON-RPC with one message to a line, as MCP, ACP and the app server speak it.

mod message;
mod stdio;

pub use message::*;
pub use stdio::{Incoming, Outgoing, stdio};
