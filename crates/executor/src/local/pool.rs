//! The walls that stand: the newest, and older ones that still hold processes.

use std::sync::Arc;

use pinfold_policy::{Policy, Profile};
use pinfold_sandbox::Sandbox;

use super::enclosure::Enclosure;
use super::sessions::Sessions;
use crate::{Error, Result};

const MAX_ENCLOSURES: usize = 16;

pub(super) struct Pool {
    /// Oldest first. They come down before the sandbox whose network they share.
    standing: Vec<Arc<Enclosure>>,
    sandbox: Sandbox,
}

impl Pool {
    pub(super) fn new(sandbox: Sandbox) -> Self {
        Self { standing: Vec::new(), sandbox }
    }

    /// The hosts are the gateway's business, so that they can change without new walls.
    pub(super) fn without_hosts(&mut self, profile: &Profile) -> Profile {
        Profile { network: self.sandbox.network_for_walls(&profile.network), ..profile.clone() }
    }

    /// Finds or starts the walls for exactly this policy.
    pub(super) fn enclosure(
        &mut self,
        policy: Policy,
        sessions: &Sessions,
    ) -> Result<Arc<Enclosure>> {
        self.standing.retain(|enclosure| !enclosure.is_broken());
        let generation = self.sandbox.generation();
        let fits = |it: &&Arc<Enclosure>| it.generation == generation && *it.policy() == policy;
        if let Some(found) = self.standing.iter().rfind(fits) {
            return Ok(Arc::clone(found));
        }
        self.make_room(sessions)?;
        let started = Arc::new(Enclosure::start(&mut self.sandbox, policy)?);
        self.standing.push(Arc::clone(&started));
        Ok(started)
    }

    fn make_room(&mut self, sessions: &Sessions) -> Result<()> {
        self.standing.retain(|enclosure| is_in_use(enclosure) || enclosure.any_alive());
        if self.standing.len() < MAX_ENCLOSURES {
            return Ok(());
        }
        sessions.forget_ended(usize::MAX);
        // Background processes give way, because no call could end them. A session can be ended.
        let Some(oldest) = self.standing.iter().position(|enclosure| !is_in_use(enclosure)) else {
            return Err(Error::Failed(format!(
                "commands are still running under {MAX_ENCLOSURES} earlier policies; {}",
                sessions.how_to_end_one()
            )));
        };
        self.standing.remove(oldest);
        Ok(())
    }
}

/// Whether a call or a session holds it.
fn is_in_use(enclosure: &Arc<Enclosure>) -> bool {
    Arc::strong_count(enclosure) > 1
}
