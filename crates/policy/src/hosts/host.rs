//! A host in the one spelling that rules are compared in.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const MAX_NAME: usize = 253;
/// Before IDNA, where a letter takes up to four bytes.
const MAX_SPELLING: usize = 4 * MAX_NAME;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    /// In lower-case ASCII, with no final dot.
    Name(String),
    /// Never an IPv4 address in IPv6's clothes.
    Address(IpAddr),
}

impl Host {
    /// Reads a host as a URL would, so `0x7f.1` is an address and `Bücher.example.` is
    /// `xn--bcher-kva.example`. An IPv6 address may stand in brackets.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(address) = text.parse::<IpAddr>() {
            return Some(address.into());
        }
        if text.len() > MAX_SPELLING || text.contains('%') {
            return None;
        }
        match url::Host::parse(text).ok()? {
            url::Host::Ipv4(address) => Some(IpAddr::from(address).into()),
            url::Host::Ipv6(address) => Some(IpAddr::from(address).into()),
            url::Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                let in_label = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
                let is_label = |label: &str| !label.is_empty() && label.bytes().all(in_label);
                let valid = name.len() <= MAX_NAME && name.split('.').all(is_label);
                valid.then(|| Self::Name(name.to_owned()))
            }
        }
    }

    pub fn localhost() -> Self {
        Self::Name("localhost".to_owned())
    }

    /// `localhost`, `127.0.0.1` or `::1`, which rules treat as one host.
    pub fn is_localhost(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost",
            Self::Address(address) => {
                *address == Ipv4Addr::LOCALHOST || *address == Ipv6Addr::LOCALHOST
            }
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self == other || self.is_localhost() && other.is_localhost()
    }

    /// Whether it is this machine or on its own network, which no wildcard opens.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost" || name.ends_with(".localhost"),
            Self::Address(IpAddr::V4(address)) => is_local_v4(*address),
            Self::Address(IpAddr::V6(address)) => is_local_v6(*address),
        }
    }

    /// Without the brackets that an IPv6 address has before a port.
    pub fn bare(&self) -> String {
        match self {
            Self::Name(name) => name.clone(),
            Self::Address(address) => address.to_string(),
        }
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self::Address(address.to_canonical())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

fn is_local_v4(address: Ipv4Addr) -> bool {
    // "This network", carrier-grade NAT, the IETF's own block, and multicast and above.
    let is_special =
        matches!(address.octets(), [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [224..=255, ..]);
    is_special || address.is_loopback() || address.is_private() || address.is_link_local()
}

fn is_local_v6(address: Ipv6Addr) -> bool {
    let carried = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they carry.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_local_v4(carried(high, low))
        }
        // Only 2000::/3 is given out for the internet.
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}
