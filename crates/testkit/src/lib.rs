//! What the tests and benchmarks share.

#[cfg(target_os = "linux")]
mod cgroups;
#[cfg(unix)]
pub mod clients;
pub mod model;
pub mod rpc;
mod run;
mod skip;
#[cfg(target_os = "linux")]
mod terminal;
#[cfg(target_os = "linux")]
mod transport;
mod world;

#[cfg(target_os = "linux")]
pub use cgroups::Cgroups;
pub use run::{Finish, Run, eventually};
pub use skip::{OptOut, Prerequisite, Setting, record_skip, take_skip_counts};
#[cfg(target_os = "linux")]
pub use terminal::Terminal;
#[cfg(target_os = "linux")]
pub use transport::{Transport, quoted};
pub use world::{CANARY, World};

/// Makes a property test try the same cases in every run, and leave no file behind.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
