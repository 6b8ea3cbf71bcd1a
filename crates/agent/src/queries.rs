//! What a front end may ask about the workspace at any time, during a turn too.

use pinfold_executor::Result;
pub use pinfold_executor::{RunningCommand, SessionId};

use crate::Thread;

impl Thread {
    /// The commands that are running, oldest first.
    pub async fn background_commands(&self) -> Result<Vec<RunningCommand>> {
        self.workspace.query(|executor, _| executor.sessions()).await
    }

    /// Ends a command's whole process tree. Its item then completes.
    pub async fn stop_command(&self, session: SessionId) -> Result<()> {
        self.workspace.query(move |executor, _| executor.stop(session)).await
    }

    /// The paths that fit `query` best, as [`pinfold_executor::Executor::find_files`] gives them.
    pub async fn find_files(&self, query: &str, limit: usize) -> Result<Vec<String>> {
        let query = query.to_owned();
        self.workspace
            .query(move |executor, profile| executor.find_files(profile, &query, limit))
            .await
    }
}
