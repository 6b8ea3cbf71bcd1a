//! The oracle for hosts outside the sandbox.

mod host;
mod pattern;

use std::collections::BTreeMap;
use std::net::SocketAddr;

pub use host::Host;
pub use pattern::HostPattern;

use crate::{Attempt, Denial, Network, Policy};

impl Policy {
    /// As [`Network::decide`], for a host in any spelling.
    pub fn decide_host(&self, host: &str, port: Option<u16>) -> Result<String, Denial> {
        let parsed = Host::parse(host).ok_or_else(|| {
            denial(host.to_owned(), "not a host's name or address", "correct it".to_owned())
        })?;
        self.network.decide(&parsed, port)
    }
}

impl Network {
    /// The rule that lets a command connect to `host`, or why it cannot. Without a port, the
    /// question is about all of them.
    pub fn decide(&self, host: &Host, port: Option<u16>) -> Result<String, Denial> {
        let target = || target(host, port);
        let allow = match self {
            Self::Open => return Ok("the network is open".to_owned()),
            Self::Off => return Err(Denial::of_address(target())),
            Self::Managed { allow, .. } => allow,
        };
        if let Some(pattern) = self.deny_rule(host, port) {
            let rule = format!("denied host {pattern}");
            return Err(denial(target(), &rule, "remove that rule".to_owned()));
        }
        let opens = |pattern: &HostPattern| {
            pattern.covers(host, port) && (pattern.host().is_some() || !host.is_local())
        };
        match patterns(allow).find(|(_, pattern)| opens(pattern)) {
            Some((text, _)) => Ok(format!("allowed host {text}")),
            None => Err(denial(target(), "not an allowed host", grant(host, port))),
        }
    }

    /// Whether an allowed `name` may lead to `address`. A public address comes with its name. Any
    /// other needs a rule of its own, since whoever owns a name can point it anywhere.
    pub fn decide_address(&self, name: &Host, address: SocketAddr) -> Result<(), Denial> {
        let (host, port) = (Host::from(address.ip()), Some(address.port()));
        let is_denied = self.deny_rule(&host, port).is_some();
        if !is_denied && !host.is_local() {
            return Ok(());
        }
        self.decide(&host, port).map(drop).map_err(|denial| {
            let why = if is_denied { &denial.rule } else { "a private address" };
            Denial { rule: format!("{name} resolves to {why}"), ..denial }
        })
    }

    /// The deny rule that names `host`. Nobody is asked about such a host.
    pub fn deny_rule(&self, host: &Host, port: Option<u16>) -> Option<&str> {
        let Self::Managed { deny, .. } = self else { return None };
        patterns(deny).find(|(_, pattern)| pattern.covers(host, port)).map(|(text, _)| text)
    }

    /// The allowed ports of the host's loopback, each with the host as the rule spelt it.
    pub fn forwarded_ports(&self) -> BTreeMap<u16, Host> {
        let Self::Managed { allow, .. } = self else { return BTreeMap::new() };
        let forwarded = |(_, pattern): (_, HostPattern)| {
            let (host, port) = (pattern.host()?, pattern.port()?);
            (host.is_localhost() && self.deny_rule(host, Some(port)).is_none())
                .then(|| (port, host.clone()))
        };
        patterns(allow).filter_map(forwarded).collect()
    }
}

/// Splits `HOST[:PORT]`.
pub fn host_and_port(text: &str) -> (&str, Option<u16>) {
    let split = text.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    split.map_or((text, None), |(host, port)| (host, Some(port)))
}

/// The narrowest flag that opens `HOST[:PORT]`. No host rule opens DNS, or an unknown host.
pub(crate) fn grant_for(target: &str) -> String {
    const DNS: u16 = 53;
    let (host, port) = host_and_port(target);
    let host = Host::parse(host).filter(|_| port != Some(DNS));
    host.map_or_else(|| "--allow-network".to_owned(), |host| grant(&host, port))
}

fn grant(host: &Host, port: Option<u16>) -> String {
    match target(host, port) {
        // A shell would take the brackets for a glob.
        target if target.starts_with('[') => format!("--allow-host '{target}'"),
        target => format!("--allow-host {target}"),
    }
}

fn target(host: &Host, port: Option<u16>) -> String {
    port.map_or_else(|| host.to_string(), |port| format!("{host}:{port}"))
}

fn denial(target: String, rule: &str, grant: String) -> Denial {
    Denial { access: Attempt::Connect, target, rule: rule.to_owned(), grant }
}

fn patterns(texts: &[String]) -> impl Iterator<Item = (&str, HostPattern)> {
    texts.iter().filter_map(|text| Some((text.as_str(), text.parse().ok()?)))
}
