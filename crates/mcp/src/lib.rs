//! The Model Context Protocol, as far as tools need it.
//!
//! [`Servers`] keeps a thread's servers in the background, and offers their tools in a form that
//! every provider takes. [`serve`] is the other end: it offers a [`Toolbox`] on stdio.

mod client;
mod serve;
mod server;
mod servers;
mod tool;

use pinfold_process::lock;

pub use client::{CONFINED_ARGUMENT, Confinement, Host, TETHER_ARGUMENT, public_url};
pub use serve::{Toolbox, serve};
pub use server::{State, Status};
pub use servers::Servers;
pub use tool::{Output, Tool};

/// The revisions that begin with `initialize`, the newest first.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
