//! What a command may read, write, reach and inherit.
//!
//! A [`Profile`] is what the user asked for. A [`Resolver`] turns it into a [`Policy`] for one
//! machine at one moment, and [`Policy::access`] is then the only answer to "may it?".

mod caches;
mod case;
mod denial;
mod environment;
mod error;
mod folder;
mod git;
mod globs;
mod gpu;
mod grant;
mod hosts;
mod policy;
mod private;
mod profile;
mod resolve;
mod rule;
mod site;
mod tables;
mod windows;

pub use denial::{Attempt, Denial};
pub use error::Error;
pub use git::{WorkTree, git_setting_names};
pub use globs::Glob;
pub use gpu::gpu_nodes;
pub use grant::{Grant, Review, quoted};
pub use hosts::{Host, HostPattern, host_and_port};
pub use policy::{Decision, Policy};
pub use private::{create_private_folder, private_file};
pub use profile::*;
pub use resolve::{GitCalls, Resolver, Withheld, is_socket};
pub use rule::{Found, Identity, Kind, Origin, Rule};
pub use site::{Platform, Site, pinfold_home};
pub use windows::{WindowsLevel, WindowsSettings, after_verbatim_prefix, on_drive};
