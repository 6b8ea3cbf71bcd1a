//! The walls.
//!
//! [`plan`] turns a policy and the facts about a host into a [`Plan`] or a [`Refusal`], without
//! touching the system. A launcher then carries the plan out, for one command in the foreground
//! ([`run`]) or for a helper that stays ([`Sandbox`]).

mod backend;
mod canary;
mod capabilities;
mod doctor;
#[cfg(unix)]
mod folders;
mod gateway;
mod linux;
mod macos;
mod memory;
mod no_links;
mod options;
mod outcome;
mod plan;
mod refusal;
mod standing;
mod windows;

use pinfold_process::lock;

pub use backend::Backend;
pub use canary::Canary;
pub use capabilities::{Capability, Evidence, Support};
pub use doctor::{Choice, Diagnosis};
pub use gateway::Gateway;
pub use linux::LinuxHost;
#[cfg(target_os = "linux")]
use linux::launch as native;
pub use macos::MacosHost;
#[cfg(target_os = "macos")]
use macos::launch as native;
pub use memory::MemoryKills;
pub use native::{mirror, probe, run};
pub use no_links::create_without_links;
pub use options::{OnDenial, Options};
pub use outcome::{Failure, Outcome};
pub use plan::{Host, Plan, plan};
pub use refusal::Refusal;
pub use standing::{Sandbox, Walls, internal_main, make_folders};
#[cfg(windows)]
use windows::launch as native;
#[cfg(windows)]
pub use windows::launch::{set_up, uninstall};
pub use windows::{Home, Ports, ProxySetting, UNLOGGED_ON_WINDOWS, WindowsHost};
