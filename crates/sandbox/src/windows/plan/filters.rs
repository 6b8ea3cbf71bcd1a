//! The offline account's filters, for the Windows Filtering Platform.
//!
//! They share one sublayer, in which the heaviest match decides. Firewall rules would not do: there
//! a block beats any allow, and loopback is exempt.

use crate::windows::identity::Opening;

const PERMIT_WEIGHT: u8 = 8;
const TCP: u8 = 6;
const ICMP_V4: u8 = 1;
const ICMP_V6: u8 = 58;
const BLOCKED_SERVICES: [(&str, u16); 4] =
    [("DNS", 53), ("DNS over TLS", 853), ("SMB", 445), ("SMB over NetBIOS", 139)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    V4,
    V6,
}

const FAMILIES: [(Family, &str, u8); 2] =
    [(Family::V4, "IPv4", ICMP_V4), (Family::V6, "IPv6", ICMP_V6)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// A connection, or the first datagram, to an address.
    Connect,
    /// The same from an address.
    Accept,
    /// Binding a socket, a raw one too.
    Bind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Protocol(u8),
    LocalPort(u16),
    RemotePort(u16),
    Loopback,
}

/// It matches the traffic of the offline account, or of an opening's group, that meets every
/// condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// Its GUID is derived from this.
    pub name: String,
    pub family: Family,
    pub layer: Layer,
    pub conditions: Vec<Condition>,
    pub permits: bool,
    /// From 0 to 15.
    pub weight: u8,
}

pub fn filters(proxy_port: Option<u16>) -> Vec<Filter> {
    let mut all = Vec::new();
    for (family, suffix, icmp) in FAMILIES {
        let mut add = |what: &str, layer, conditions: &[Condition], permits, weight| {
            let name = format!("{} {what} on {suffix}", if permits { "permit" } else { "block" });
            all.push(Filter {
                name,
                family,
                layer,
                conditions: conditions.into(),
                permits,
                weight,
            });
        };
        for (service, port) in BLOCKED_SERVICES {
            add(service, Layer::Connect, &[Condition::RemotePort(port)], false, 12);
        }
        add("ICMP", Layer::Connect, &[Condition::Protocol(icmp)], false, 12);
        add("ICMP sockets", Layer::Bind, &[Condition::Protocol(icmp)], false, 12);
        if let Some(port) = proxy_port {
            let to_proxy =
                [Condition::Loopback, Condition::Protocol(TCP), Condition::RemotePort(port)];
            add("the proxy", Layer::Connect, &to_proxy, true, PERMIT_WEIGHT);
        }
        add("outbound traffic", Layer::Connect, &[], false, 4);
        add("inbound traffic", Layer::Accept, &[], false, 4);
    }
    all
}

/// They outweigh the blocks on all traffic, and not those on a service.
pub fn for_opening(opening: Opening) -> Vec<Filter> {
    use Condition::{LocalPort, Loopback, Protocol, RemotePort};
    let (layers, conditions): (&[_], _) = match opening {
        Opening::Loopback => (&[Layer::Connect, Layer::Accept], vec![Loopback]),
        Opening::Connect(port) => {
            (&[Layer::Connect], vec![Loopback, Protocol(TCP), RemotePort(port)])
        }
        Opening::Listen(port) => (&[Layer::Accept], vec![Loopback, Protocol(TCP), LocalPort(port)]),
    };
    let filter = |layer, (family, suffix, _)| {
        let direction = if layer == Layer::Accept { "inbound" } else { "outbound" };
        let name = format!("permit {} {direction} on {suffix}", opening.label());
        let conditions = conditions.clone();
        Filter { name, family, layer, conditions, permits: true, weight: PERMIT_WEIGHT }
    };
    layers.iter().flat_map(|layer| FAMILIES.map(|family| filter(*layer, family))).collect()
}

/// Where a sandbox's proxy may listen. The filters open one port on every loopback address, so each
/// sandbox that runs at the same time takes its own. `127.0.0.1` is left to the host's programs.
pub fn proxy_addresses(port: u16) -> impl Iterator<Item = std::net::SocketAddr> {
    (2..=254).map(move |last| ([127, 0, 0, last], port).into())
}

/// The name of each filter that any set-up may have installed for the account itself.
pub fn every_name() -> impl Iterator<Item = String> {
    filters(Some(0)).into_iter().map(|filter| filter.name)
}

/// Says so if no filter can permit the port.
pub fn why_blocked(port: u16) -> Option<String> {
    let (service, _) = BLOCKED_SERVICES.iter().find(|(_, blocked)| *blocked == port)?;
    Some(format!("port {port} stays blocked as {service}"))
}
