//! Hosts and ports that are allowed for one command.
//!
//! The proxy follows the newest call's profile, and cannot tell one command's connections from
//! another's. So past its own call, a command keeps them only while it is the only one that runs.

use tokio::sync::Mutex;

use super::{Approvals, Case, Permit};
use crate::ItemId;

/// The command whose permit the proxy follows, if any.
pub(super) type Borrower = Mutex<Option<ItemId>>;

impl Approvals {
    /// Call it before each run, which gives the proxy that run's hosts.
    pub async fn command_starts(&self, case: &Case) {
        self.state().passing.clear();
        self.take_back(|_| true).await;
        *self.borrower.lock().await = (case.permit != Permit::default()).then_some(case.item);
    }

    /// Call it when the command's first call returns without its end.
    pub async fn command_goes_on(&self, item: ItemId) {
        if *self.borrower.lock().await == Some(item) {
            let running = self.workspace.query(|executor, _| executor.sessions()).await;
            if running.map_or(true, |running| running.len() > 1) {
                self.take_back(|borrower| *borrower == item).await;
            }
        }
    }

    /// Call it before anybody hears of the end.
    pub async fn command_ended(&self, item: ItemId) {
        self.state().passing.clear();
        self.take_back(|borrower| *borrower == item).await;
    }

    async fn take_back(&self, is_due: impl FnOnce(&mut ItemId) -> bool) {
        // Held throughout, so that the hosts of a command that starts meanwhile are not taken.
        let mut borrower = self.borrower.lock().await;
        if borrower.take_if(is_due).is_some() {
            // A port that is taken must not cost the command's result. The hosts change anyway.
            _ = self.workspace.query(|executor, profile| executor.set_network(profile)).await;
        }
    }
}
