//! Inspects git repositories without running git.
//!
//! A sandboxed command may have written any file in them, so every read is bounded, nothing is
//! mapped into memory, and whatever cannot be understood counts as absent.

mod commit;
mod config;
mod delta;
mod folders;
mod ignore;
mod index;
mod objects;
mod pack;
mod repository;
mod settings;
mod submodules;
#[cfg(test)]
mod tests;
pub(crate) mod untrusted;
mod work_tree;

pub use config::git_setting_names;
pub(crate) use folders::{GitFolder, holds_a_repository, stays_read_only};
pub(crate) use ignore::IgnoreRules;
pub(crate) use index::Tracked;
pub(crate) use repository::Repository;
pub(crate) use settings::{Settings, UserConfig};
pub use work_tree::WorkTree;
