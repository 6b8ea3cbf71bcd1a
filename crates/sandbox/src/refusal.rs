use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// The policy cannot be enforced, so nothing runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("refusing to run unsandboxed: {condition}. {way_out}.")]
pub struct Refusal {
    /// What is not met, as a clause.
    pub condition: String,
    /// What the user can do, as a sentence without its full stop.
    pub way_out: String,
}

impl Refusal {
    pub fn new(condition: impl Display, way_out: impl Display) -> Self {
        Self { condition: condition.to_string(), way_out: way_out.to_string() }
    }

    /// For a flag that a whole platform has no means for.
    pub(crate) fn of_flag(platform: &str, flag: &str, reason: &str) -> Self {
        Self::new(
            format!("{platform} cannot provide {flag}, since {reason}"),
            "Remove that flag, or the profile's key for it",
        )
    }
}
