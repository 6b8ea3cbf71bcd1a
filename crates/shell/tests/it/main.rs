//! Command analysis, against imagined machines of both kinds and against real shells.

mod git_calls;
mod limits;
mod machine;
mod parsing;
#[cfg(unix)]
mod real_shells;
mod verdicts;

use pinfold_testkit::seeded;
