//! Hosts and ports that are allowed for one command.
//!
//! The proxy follows the newest call's profile, and cannot tell one command's connections from
//! another's. A password or a port of its own would not change that, since a thread's commands
//! share a loopback and can read each other's variables. So the question says who else gains, and
//! past its own call a command keeps them only while it is the only one that runs.

use pinfold_policy::Grant;
use tokio::sync::Mutex;

use super::grants::listed;
use super::{Approvals, Case, Permit};
use crate::ItemId;

/// The command whose permit the proxy follows, if any.
pub(super) type Borrower = Mutex<Option<ItemId>>;

/// What the narrowest yes is a yes to.
#[derive(Clone, Copy)]
pub(super) enum Once {
    /// A patch or a read.
    Call,
    Command,
    /// One that the proxy holds.
    Connection,
}

impl Once {
    /// Who gets the grants, and for how long.
    pub fn reach(self, grants: &[Grant]) -> String {
        let shared: Vec<_> = grants.iter().filter(|it| is_the_gateways(it)).cloned().collect();
        let others = "for this thread's other commands while it runs";
        match self {
            Self::Call => "this once".to_owned(),
            Self::Connection => "for all this thread's commands, until one starts or ends".into(),
            Self::Command if shared.is_empty() => "for this command".to_owned(),
            Self::Command if shared == grants => format!("for this command, and {others}"),
            Self::Command => format!("for this command, and {} {others}", listed(&shared)),
        }
    }
}

/// Whether the thread's one gateway enforces it, and not each command's own walls.
fn is_the_gateways(grant: &Grant) -> bool {
    matches!(grant, Grant::Host(_) | Grant::Publish(_) | Grant::Credential { .. })
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_names_what_other_commands_gain_and_no_more() {
        let (git, port) = (Grant::Git, Grant::Publish(80));
        assert_eq!(Once::Command.reach(&[git.clone(), Grant::Network]), "for this command");
        assert_eq!(
            Once::Command.reach(&[git, port]),
            "for this command, and reaching the sandbox's port 80 from this machine for this \
             thread's other commands while it runs"
        );
    }
}
