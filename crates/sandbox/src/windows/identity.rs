//! Who a command is: SIDs, and the accounts of the elevated level.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// `pinf`, which sets pinfold's SIDs apart in a listing.
const MARK: u32 = 0x7069_6E66;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sid {
    authority: u8,
    parts: Vec<u32>,
}

impl Sid {
    pub fn new(authority: u8, parts: &[u32]) -> Self {
        Self { authority, parts: parts.to_vec() }
    }

    pub fn everyone() -> Self {
        Self::new(1, &[0])
    }

    /// An entry for it replaces what an object's owner may do by default.
    pub fn owner_rights() -> Self {
        Self::new(3, &[4])
    }

    /// A SID that no account has. It counts only in the tokens that list it as restricting, and
    /// can give them nothing that their user lacks, so it need not be secret.
    pub fn capability(purpose: &str) -> Self {
        let bits = digest(purpose);
        Self::new(5, &[21, MARK, bits as u32, (bits >> 32) as u32, (bits >> 64) as u32])
    }

    /// Whether it stands for one sign-in. Windows opens the desktop to it, and lets it read and end
    /// that sign-in's programs.
    pub fn is_logon(&self) -> bool {
        self.authority == 5 && matches!(self.parts[..], [5, _, _])
    }

    /// Whether somebody has made it, as Windows has not, on the machine or in the domain of `other`.
    pub fn is_made_beside(&self, other: &Self) -> bool {
        const FIRST_MADE: u32 = 1000;
        let both = self.parts.split_last().zip(other.parts.split_last());
        both.is_some_and(|((id, domain), (_, theirs))| domain == theirs && *id >= FIRST_MADE)
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let [1, count, 0, 0, 0, 0, 0, authority, ref rest @ ..] = *bytes else { return None };
        let parts = rest.as_chunks().0.get(..count.into())?;
        Some(Self { authority, parts: parts.iter().copied().map(u32::from_le_bytes).collect() })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let header = [1, self.parts.len() as u8, 0, 0, 0, 0, 0, self.authority];
        header.into_iter().chain(self.parts.iter().flat_map(|part| part.to_le_bytes())).collect()
    }
}

impl fmt::Display for Sid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "S-1-{}", self.authority)?;
        self.parts.iter().try_for_each(|part| write!(f, "-{part}"))
    }
}

/// The network filters know a command by its account, so each network policy has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Account {
    Offline,
    Online,
}

impl Account {
    pub const BOTH: [Self; 2] = [Self::Offline, Self::Online];
}

/// A way through the offline account's filters, on loopback.
///
/// Only an administrator can add a filter. So set-up makes a group for each, with the account in it
/// and filters that permit the group, and a command's token has the groups of its grants enabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Opening {
    Loopback,
    Connect(u16),
    Listen(u16),
}

impl Opening {
    pub fn of_port(port: u16) -> [Self; 2] {
        [Self::Connect(port), Self::Listen(port)]
    }

    pub fn port(self) -> Option<u16> {
        match self {
            Self::Loopback => None,
            Self::Connect(port) | Self::Listen(port) => Some(port),
        }
    }

    /// Its group's name and its filters' GUIDs are derived from this.
    pub fn label(self) -> String {
        match self {
            Self::Loopback => "loopback".to_owned(),
            Self::Connect(port) => format!("to-{port}"),
            Self::Listen(port) => format!("at-{port}"),
        }
    }
}

impl fmt::Display for Opening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loopback => write!(f, "use all of loopback"),
            Self::Connect(port) => write!(f, "connect to localhost:{port}"),
            Self::Listen(port) => write!(f, "listen at localhost:{port}"),
        }
    }
}

/// Tells one user's accounts and filters from another's, so that they share no read grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation(u32);

impl Installation {
    pub fn of(user: &Sid, state_folder: &impl fmt::Display) -> Self {
        Self(digest(&format!("{user} {state_folder}").to_lowercase()) as u32)
    }

    /// Both accounts are in it, and the access lists name it.
    pub fn group(self) -> String {
        format!("pinfold-{:08x}", self.0)
    }

    pub fn group_for(self, opening: Opening) -> String {
        format!("{}-{}", self.group(), opening.label())
    }

    /// Windows allows 20 characters.
    pub fn account(self, account: Account) -> String {
        let kind = if account == Account::Offline { "off" } else { "on" };
        format!("pinfold-{kind}-{:08x}", self.0)
    }

    /// The GUID of a filter or of the sublayer. Changing it would orphan those on users' machines.
    pub fn key(self, name: &str) -> u128 {
        digest(&format!("{} {name}", self.group()))
    }
}

fn digest(text: &str) -> u128 {
    u128::from_le_bytes(Sha256::digest(text).as_chunks().0[0])
}
