//! Layered TOML and flags, resolved once into [`Settings`].
//!
//! Each layer is parsed into a `Document`. The tables in `schema` check it and write it into one
//! `Config`, lowest layer first, and `resolve` turns that and the [`Flags`] into settings. A
//! project that is not trusted never joins those layers: `project::tighten` takes from it only
//! what narrows the result.

mod document;
mod edit;
mod error;
mod field;
mod file;
mod flags;
mod grant;
mod import;
mod load;
pub mod login;
mod mcp;
mod model;
mod project;
mod provider;
mod resolve;
mod schema;
mod settings;
mod tui;
mod values;

pub use document::is_lookalike;
pub use edit::{ConfigFile, ServerKey};
pub use error::{Error, abridged, printable, printable_lines};
pub use file::write_private;
pub use flags::Flags;
pub use grant::parse_grant;
pub use import::{ImportReport, import_settings};
pub use load::{load, load_with_home, load_without_project, working_folder};
pub use mcp::*;
pub use model::{BUILT_IN_PROVIDERS, BuiltInProvider, ModelSettings};
pub use project::{Project, Recipe, RulesFile, TrustStore, load_for_far_machine, rules_files};
pub use provider::{Provider, Secret, Vendor, WireApi};
pub use settings::{ApprovalPolicy, Entry, Settings};
pub use tui::{NotifyCondition, NotifyMethod, ThemeChoice, TuiSettings, remember_model};
