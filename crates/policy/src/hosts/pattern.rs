//! One allow or deny rule: `HOST[:PORT]`.

use std::str::FromStr;

use super::Host;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    All,
    /// The names that end so. It starts with a dot.
    Below(String),
    One(Host),
}

impl HostPattern {
    /// The host, unless this is a wildcard.
    pub fn host(&self) -> Option<&Host> {
        match &self.hosts {
            Hosts::One(host) => Some(host),
            Hosts::All | Hosts::Below(_) => None,
        }
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// Without a port, the question is about all of them.
    pub fn covers(&self, host: &Host, port: Option<u16>) -> bool {
        (self.port.is_none() || self.port == port)
            && match (&self.hosts, host) {
                (Hosts::All, _) => true,
                (Hosts::Below(end), Host::Name(name)) => name.ends_with(end),
                (Hosts::Below(_), Host::Address(_)) => false,
                (Hosts::One(one), _) => one.is_same_as(host),
            }
    }
}

impl FromStr for HostPattern {
    /// Says what is wrong. It never repeats a URL, which can carry a password.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains(['/', '@']) {
            return Err("expected HOST[:PORT]; leave out the scheme, the user and the path".into());
        }
        let split = text.rsplit_once(':').filter(|_| Host::parse(text).is_none());
        let (name, port) = match split {
            Some((name, number)) => {
                let port = number.parse().ok().filter(|&port| port != 0);
                let wrong = || format!("`{}` is not a port from 1 to 65535", number.escape_debug());
                (name, Some(port.ok_or_else(wrong)?))
            }
            None => (text, None),
        };
        let hosts = match name.strip_prefix("*.").map(Host::parse) {
            _ if name == "*" => Some(Hosts::All),
            Some(Some(Host::Name(parent))) => Some(Hosts::Below(format!(".{parent}"))),
            Some(_) => None,
            None => Host::parse(name).map(Hosts::One),
        };
        hosts.map(|hosts| Self { hosts, port }).ok_or_else(|| {
            let text = text.escape_debug();
            format!("`{text}` is not a host such as example.com, *.example.com or localhost:5432")
        })
    }
}
