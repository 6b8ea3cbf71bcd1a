//! What every front end says to a thread, and hears from it.
//!
//! All text here may come from a model or a command. A front end shows it and never obeys it.

mod approval;
mod event;
mod item;
mod request;

pub use pinfold_executor::Description;
pub use pinfold_mcp::{State as McpState, Status as McpStatus};
pub use pinfold_model::{Image, Retry, Usage};
pub use pinfold_patch::{ChangeKind, FileChange, Findings};
pub use pinfold_policy::Denial;
pub use pinfold_undo::{Diff, Direction, Report};

pub use self::approval::*;
pub use self::event::*;
pub use self::item::*;
pub use self::request::*;
