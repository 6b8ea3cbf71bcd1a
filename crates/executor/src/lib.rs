//! One thread's commands and file tools on one machine.
//!
//! [`LocalExecutor`] is trusted and stays outside the sandbox. It keeps walls standing for each
//! policy in use, with a helper inside that does the work, so the kernel checks reads and patches
//! as it checks commands. The two talk over `wire`, and the executor trusts no answer.
//!
//! [`RemoteExecutor`] reaches a `LocalExecutor` on another machine over the same `wire`.

mod checks;
mod guides;
mod helper;
mod interface;
mod local;
mod remote;
mod turns;
mod wire;

use pinfold_process::lock;

pub use guides::{Guide, Guides};
pub use helper::{HELPER_ARGUMENT, helper_main};
pub use interface::*;
pub use local::{LocalExecutor, after_profile};
pub use remote::{
    Opened, Opening, ProjectFiles, RemoteExecutor, Welcome, serve_executor, transport_command,
};
pub use turns::Turns;
pub use wire::Bytes;

/// For the fuzzers: each reads the frames of one direction of one protocol, and writes them again.
#[doc(hidden)]
pub const FRAME_COPIERS: [fn(&[u8]) -> String; 4] = [
    wire::copy_frames::<helper::protocol::Request>,
    wire::copy_frames::<helper::protocol::Reply>,
    remote::FRAME_COPIERS[0],
    remote::FRAME_COPIERS[1],
];
