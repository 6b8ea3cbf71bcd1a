//! The part of an executor that takes snapshots, and undoes turns from them.

use pinfold_policy::Profile;
use pinfold_undo::{Diff, Direction, Report};

use crate::Result;

/// The turns are those of the workspace, whichever thread or process took them.
pub trait Turns {
    /// Takes the snapshot before a turn's first change. Says which roots were too large for it.
    fn begin_turn(&self, profile: &Profile, thread: &str, prompt: &str) -> Result<Vec<String>>;

    /// Takes the snapshot after its last change, under the profile that it began with.
    fn end_turn(&self) -> Result<()>;

    /// Undoes or redoes one turn, if there is one. The profile must allow the writes.
    fn restore(&self, profile: &Profile, direction: Direction) -> Result<Option<Report>>;

    /// The changes of the turn that an undo would take, if there is one.
    fn diff(&self, profile: &Profile) -> Result<Option<Diff>>;

    /// The reports, as text, of undos and redos of this thread's turns. Each is given once.
    fn take_reports(&self, profile: &Profile, thread: &str) -> Result<Vec<String>>;
}
