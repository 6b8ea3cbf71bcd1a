//! A thread's managed network: its gateway, and what the proxy has refused or is holding.

mod questions;

use std::sync::{Arc, Mutex};

use pinfold_policy::{Denial, Host, Network, Policy, Profile, Site, host_and_port};
use pinfold_proxy::{Observer, Pending};
use pinfold_sandbox::Gateway;

use self::questions::Questions;
use crate::{Progress, Result, lock};

/// Past this many different ones between two calls, the rest are left out.
const MAX_DENIALS: usize = 16;

pub(super) struct ManagedNetwork {
    pub gateway: Arc<Gateway>,
    watch: Arc<Watch>,
}

#[derive(Default)]
struct Watch {
    questions: Arc<Questions>,
    /// Since the last call that reported them.
    denials: Mutex<Vec<Denial>>,
}

impl Observer for Watch {
    fn denied(&self, denial: Denial) {
        let mut denials = lock(&self.denials);
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            denials.push(denial);
        }
    }

    fn ask(&self, denial: Denial) -> Pending<bool> {
        let questions = self.questions.clone();
        Box::pin(async move { questions.ask(denial).await })
    }
}

impl ManagedNetwork {
    pub fn new(site: Site) -> Self {
        let watch = Arc::<Watch>::default();
        Self { gateway: Arc::new(Gateway::new(site, Some(watch.clone()))), watch }
    }

    pub fn questions(&self) -> &Questions {
        &self.watch.questions
    }

    /// Gives the whole thread the profile's hosts and ports.
    pub fn apply(&self, Profile { network, denied_hosts, grants, .. }: &Profile) -> Result<()> {
        // The proxy runs with the network off too, and must not ask about what the user has denied.
        let closed = Network::Managed { allow: Vec::new(), deny: denied_hosts.clone() };
        let network = if *network == Network::Off { &closed } else { network };
        let applied = self.gateway.apply(network, grants);
        if let Network::Managed { .. } = network {
            self.questions().release(|denial| {
                let (host, port) = host_and_port(&denial.target);
                Host::parse(host).is_some_and(|host| network.decide(&host, port).is_ok())
            });
        }
        applied.map_err(super::refused)
    }

    /// The private caches, for a command that can download or may be allowed to while it runs. Any
    /// other keeps the user's own, from which it can install offline.
    pub fn cache_variables(&self, profile: &Profile, policy: &Policy) -> Vec<(String, String)> {
        let may_download = profile.network.is_online() || self.questions().can_be_asked();
        let filter = &profile.environment;
        let own = filter.set.keys().chain(filter.granted.keys());
        let wanted = policy.variables_for_downloads().filter(|(name, _)| {
            may_download && !own.clone().any(|other| other.eq_ignore_ascii_case(name))
        });
        wanted.map(|(name, value)| (name.to_owned(), value)).collect()
    }

    pub fn add_denials(&self, mut progress: Progress) -> Progress {
        progress.denials.append(&mut lock(&self.watch.denials));
        progress
    }
}
