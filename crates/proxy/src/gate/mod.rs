//! The one place where a connection leaves: what is allowed, and where a name leads.

mod dial;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use pinfold_policy::{Denial, Host, Network};
use tokio::sync::{Semaphore, watch};

use crate::credentials::Credentials;
use crate::stream::{Stream, within};
use crate::tls::Tls;
use crate::upstream::{Hop, Purpose};
use crate::{Observer, Resolve, Settings, Token, Upstream, Vouch};

pub(crate) const MAX_CONNECTIONS: usize = 2048;
const MAX_ADDRESSES: usize = 16;
const LOOK_UP_TIME: Duration = Duration::from_secs(20);
/// Behind a proxy, this machine's DNS often knows no outside name, and may not even say so.
const LOOK_UP_TIME_BEHIND_PROXY: Duration = Duration::from_secs(1);
pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub host: Host,
    pub port: u16,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Denied(Denial),
    #[error("pinfold's proxy cannot reach {0}: {1}")]
    Unreachable(Target, io::Error),
}

pub(crate) struct Gate {
    rules: watch::Sender<Arc<Network>>,
    upstream: Upstream,
    resolver: Arc<dyn Resolve>,
    observer: Option<Arc<dyn Observer>>,
    voucher: Option<Arc<dyn Vouch>>,
    pub token: Option<Token>,
    pub patience: Duration,
    pub credentials: Credentials,
    pub tls: Tls,
    /// One for each connection from a client.
    pub places: Arc<Semaphore>,
}

impl Gate {
    pub fn new(settings: Settings) -> Self {
        Self {
            rules: watch::Sender::new(Arc::new(settings.rules)),
            upstream: settings.upstream,
            resolver: settings.resolver,
            observer: settings.observer,
            voucher: settings.voucher,
            token: settings.token,
            patience: settings.patience,
            credentials: Credentials(settings.credentials),
            tls: Tls::new(settings.authorities),
            places: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
        }
    }

    pub fn rules(&self) -> Arc<Network> {
        Arc::clone(&self.rules.borrow())
    }

    pub fn set_rules(&self, rules: Network) {
        self.rules.send_replace(Arc::new(rules));
    }

    /// Does `work` for as long as the rules do not turn against `target`. A connection that the
    /// user let through was never allowed by them, so only a deny rule ends it.
    pub async fn while_allowed(&self, target: &Target, work: impl Future) {
        let (host, port) = (&target.host, Some(target.port));
        let mut was_allowed = false;
        let mut rules = self.rules.subscribe();
        let withdrawn = rules.wait_for(|rules| {
            let is_allowed = rules.decide(host, port).is_ok();
            was_allowed |= is_allowed;
            was_allowed && !is_allowed || rules.deny_rule(host, port).is_some()
        });
        tokio::select! {
            biased;
            () = async { drop(withdrawn.await) } => {}
            _ = work => {}
        }
    }

    /// Checks a `Host` header or a TLS name. A server may answer for many hosts, so naming another
    /// one is asking for it. Whoever opens an address or loopback opens all that it serves.
    pub async fn admit_name(&self, target: &Target, name: &Host) -> Result<(), Failure> {
        let is_whole_server = matches!(target.host, Host::Address(_)) || target.host.is_localhost();
        if name.is_same_as(&target.host) || is_whole_server {
            return Ok(());
        }
        self.admit(&Target { host: name.clone(), port: target.port }).await
    }

    pub async fn open_tunnel(&self, target: &Target) -> Result<Stream, Failure> {
        Ok(self.open(target, Purpose::Tunnel).await?.0)
    }

    /// Also gives the upstream proxy, if the stream ends there and not at the target.
    pub async fn open(
        &self,
        target: &Target,
        purpose: Purpose,
    ) -> Result<(Stream, Option<Hop>), Failure> {
        // Before any look-up, which would itself carry data out.
        self.admit(target).await?;
        let unreachable = |cause| Failure::Unreachable(target.clone(), cause);
        let Some(hop) = self.upstream.hop_to(target, purpose) else {
            let found = self.look_up(&target.host, LOOK_UP_TIME).await.map_err(unreachable)?;
            let addresses = self.admit_addresses(target, &found).await?;
            let addresses = self.without_impostors(target, addresses).map_err(unreachable)?;
            let stream = within(CONNECT_TIME, dial::first_to_answer(addresses)).await;
            return Ok((Box::new(stream.map_err(unreachable)?), None));
        };
        let address = match self.look_up(&target.host, LOOK_UP_TIME_BEHIND_PROXY).await {
            Ok(found) => self.admit_addresses(target, &found).await?.first().copied(),
            Err(_) => None,
        };
        let chained = async {
            let found = self.look_up(&hop.place.host, LOOK_UP_TIME).await?;
            let addresses = found.into_iter().map(|ip| SocketAddr::new(ip, hop.place.port));
            let stream = dial::first_to_answer(addresses.collect()).await?;
            hop.lead(stream, &self.tls, target, address, purpose).await
        };
        let stream = within(CONNECT_TIME, chained).await.map_err(|cause| {
            unreachable(io::Error::other(format!("through the proxy {}: {cause}", hop.place)))
        })?;
        Ok((stream, hop.takes_requests(purpose).then_some(hop)))
    }

    async fn admit(&self, target: &Target) -> Result<(), Failure> {
        match self.rules().decide(&target.host, Some(target.port)) {
            Ok(_) => Ok(()),
            Err(denial) => self.appeal(&target.host, target.port, denial).await,
        }
    }

    /// Those of a name's addresses that it may lead to: at least one.
    async fn admit_addresses(
        &self,
        target: &Target,
        found: &[IpAddr],
    ) -> Result<Vec<SocketAddr>, Failure> {
        let found = found.iter().map(|ip| SocketAddr::new(ip.to_canonical(), target.port));
        if matches!(target.host, Host::Address(_)) || target.host.is_localhost() {
            return Ok(found.collect());
        }
        let (rules, mut allowed, mut refused) = (self.rules(), Vec::new(), None);
        for address in found {
            match rules.decide_address(&target.host, address) {
                Ok(()) => allowed.push(address),
                Err(denial) => _ = refused.get_or_insert((address, denial)),
            }
        }
        if let Some((address, denial)) = refused.filter(|_| allowed.is_empty()) {
            self.appeal(&address.ip().into(), address.port(), denial).await?;
            allowed.push(address);
        }
        Ok(allowed)
    }

    /// On loopback a credential goes over plain HTTP, so no certificate proves who gets it.
    fn without_impostors(
        &self,
        target: &Target,
        mut addresses: Vec<SocketAddr>,
    ) -> io::Result<Vec<SocketAddr>> {
        if let Some(voucher) = &self.voucher
            && target.host.is_localhost()
            && self.credentials.any_for(target)
        {
            addresses.retain(|address| voucher.is_the_hosts(*address));
        }
        if addresses.is_empty() {
            let cause = "no server outside the sandbox has that port, which gets a credential";
            return Err(io::Error::new(io::ErrorKind::ConnectionRefused, cause));
        }
        Ok(addresses)
    }

    /// Asks the user, and records the denial unless they overrule it.
    async fn appeal(&self, host: &Host, port: u16, denial: Denial) -> Result<(), Failure> {
        if let Some(observer) = &self.observer {
            let is_final = self.rules().deny_rule(host, Some(port)).is_some();
            if !is_final && observer.ask(denial.clone()).await {
                return Ok(());
            }
            observer.denied(denial.clone());
        }
        Err(Failure::Denied(denial))
    }

    /// At least one address.
    async fn look_up(&self, host: &Host, limit: Duration) -> io::Result<Vec<IpAddr>> {
        let mut found = match host {
            Host::Address(address) => vec![*address],
            // A name under `localhost` is never DNS's to answer.
            Host::Name(_) if host.is_local() => {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            }
            Host::Name(name) => within(limit, self.resolver.resolve(name)).await?,
        };
        found.truncate(MAX_ADDRESSES);
        if found.is_empty() { Err(io::Error::other("it has no address")) } else { Ok(found) }
    }
}
