//! What the tests and benchmarks share.

#[cfg(unix)]
pub mod clients;
pub mod model;
mod run;
mod skip;
#[cfg(target_os = "linux")]
mod transport;
mod world;

pub use run::{Finish, Run, eventually};
pub use skip::{OptOut, Prerequisite, Setting, record_skip, take_skip_counts};
#[cfg(target_os = "linux")]
pub use transport::{Transport, quoted};
pub use world::{CANARY, World};
