//! The Windows backends.
//!
//! Windows checks a token against each object's access list, so a plan is a token and the entries
//! that it needs on disk. Entries outlive the command. The journal records them, along with what
//! set-up does to the machine, so that all of it can be undone.

#![cfg_attr(
    not(windows),
    allow(dead_code, unused_imports, reason = "only the launcher calls parts of this")
)]

mod acl;
mod host;
mod identity;
mod journal;
#[cfg(windows)]
#[allow(unsafe_code)]
pub(crate) mod launch;
mod plan;

pub use host::{Home, WindowsHost};
pub use journal::{Ports, ProxySetting};
pub(crate) use plan::filters::proxy_addresses;
pub(crate) use plan::{ELEVATED_LIMITS, RESTRICTED_TOKEN_LIMITS, plan};
pub use plan::{UNLOGGED_ON_WINDOWS, WindowsPlan};
