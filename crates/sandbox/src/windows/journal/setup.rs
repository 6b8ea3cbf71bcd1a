//! Sets the elevated level up, and removes everything again.

use std::collections::BTreeSet;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::{Journal, Machine, while_trying};
use crate::windows::identity::{Account, Opening};
use crate::windows::plan::filters;

/// Each takes two of the 1,024 groups that a logon can have.
const MAX_PORTS: usize = 100;

/// Something on the machine that only an administrator can make. It holds no name, so that a
/// forged journal cannot turn an uninstall against anything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    Group,
    /// Keeps an account off the sign-in screen.
    Concealment(Account),
    Account(Account),
    Filters,
    /// Its group and its filters.
    Opening(Opening),
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Group => "the accounts' group",
            Self::Concealment(_) => "the setting that keeps an account off the sign-in screen",
            Self::Account(Account::Offline) => "the offline account",
            Self::Account(Account::Online) => "the online account",
            Self::Filters => "the network filters",
            Self::Opening(opening) => {
                return write!(f, "the filters that let a command {opening}");
            }
        })
    }
}

/// Each order succeeds if its work is done already.
#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    MakeGroup,
    Conceal(Account),
    MakeAccount { account: Account, password: String },
    InstallFilters { proxy_port: Option<u16> },
    Open(Opening),
    Undo(Change),
}

impl Order {
    pub fn change(&self) -> Change {
        match *self {
            Self::MakeGroup => Change::Group,
            Self::Conceal(account) => Change::Concealment(account),
            Self::MakeAccount { account, .. } => Change::Account(account),
            Self::InstallFilters { .. } => Change::Filters,
            Self::Open(opening) => Change::Opening(opening),
            Self::Undo(change) => change,
        }
    }
}

/// Whoever has an administrator's rights.
pub trait Admin {
    fn perform(&mut self, order: &Order) -> io::Result<()>;
}

/// What a set-up does with the stored port of the proxy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProxySetting {
    Preserve,
    /// Opens this port to the offline account, or none.
    Reconcile(Option<u16>),
}

/// The loopback ports that a set-up is asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ports {
    pub proxy: ProxySetting,
    /// They join those that a command can be granted, to forward or to publish.
    pub grantable: Vec<u16>,
}

impl Journal {
    /// Refuses a port that the filters would block all the same, and too many.
    pub fn check(&self, ports: &Ports) -> io::Result<()> {
        let invalid = |problem| Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        let all: BTreeSet<_> =
            self.openings_with(ports).iter().filter_map(|it| it.port()).collect();
        let proxy = if let ProxySetting::Reconcile(port) = ports.proxy { port } else { None };
        match all.iter().copied().chain(proxy).find_map(filters::why_blocked) {
            Some(blocked) => invalid(format!("{blocked}; choose another")),
            None if all.len() > MAX_PORTS => invalid(format!(
                "set-up takes {MAX_PORTS} ports at most; `pinfold sandbox uninstall` removes them all"
            )),
            None => Ok(()),
        }
    }

    /// Makes or refreshes everything, with new passwords. The level is unusable until it returns.
    pub fn set_up(
        &mut self,
        machine: &mut impl Machine,
        admin: &mut dyn Admin,
        ports: &Ports,
    ) -> io::Result<()> {
        let mut orders = vec![Order::MakeGroup];
        for account in Account::BOTH {
            let (password, sealed) = machine.new_password()?;
            self.passwords[account as usize] = sealed;
            orders.extend([Order::Conceal(account), Order::MakeAccount { account, password }]);
        }
        if let ProxySetting::Reconcile(port) = ports.proxy {
            self.proxy_port = port;
        }
        orders.push(Order::InstallFilters { proxy_port: self.proxy_port });
        let openings = self.openings_with(ports);
        orders.extend(openings.iter().copied().map(Order::Open));
        self.group = None;
        self.generation += 1;

        for order in orders {
            let change = order.change();
            if !self.changes.contains(&change) {
                self.changes.push(change);
            }
            machine.save(self)?;
            admin.perform(&order).map_err(|cause| while_trying(format!("make {change}"), cause))?;
        }
        let with_group = |opening| Ok((opening, machine.group_sid(Some(opening))?));
        self.openings = openings.into_iter().map(with_group).collect::<io::Result<_>>()?;
        self.group = Some(machine.group_sid(None)?);
        machine.save(self)
    }

    /// Those that there are, and the new ones.
    fn openings_with(&self, ports: &Ports) -> BTreeSet<Opening> {
        let begun = self.changes.iter().filter_map(|change| match change {
            Change::Opening(opening) => Some(*opening),
            _ => None,
        });
        let new = ports.grantable.iter().copied().flat_map(Opening::of_port);
        begun.chain(new).chain([Opening::Loopback]).collect()
    }

    pub fn needs_admin_to_uninstall(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Undoes every change, the last one first.
    pub fn uninstall(
        &mut self,
        machine: &mut impl Machine,
        admin: &mut dyn Admin,
    ) -> io::Result<()> {
        self.group = None;
        // A drive that is not plugged in must not keep the accounts alive.
        let lists = self.clear_lists(machine);
        while let Some(&change) = self.changes.last() {
            machine.save(self)?;
            let undone = admin.perform(&Order::Undo(change));
            undone.map_err(|cause| while_trying(format!("remove {change}"), cause))?;
            self.changes.pop();
        }
        *self = Self { lists: std::mem::take(&mut self.lists), ..Self::default() };
        lists.and(machine.save(self))
    }
}
