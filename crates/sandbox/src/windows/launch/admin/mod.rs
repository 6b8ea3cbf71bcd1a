//! `pinfold sandbox setup` and `uninstall`.

mod accounts;
mod elevate;
mod wfp;

use std::{fs, io};

pub(super) use self::accounts::local_sid;
pub(super) use self::elevate::{ARGUMENT, serve};
use super::state::State;
use super::token;
use crate::windows::identity::{Account, Installation};
use crate::windows::journal::{Admin, Change, Order, Ports};
use crate::windows::plan::ELEVATED_LIMITS;

/// Sets the elevated level up, or refreshes it. Until the user has accepted its fixed limits,
/// `accept` is shown them and must succeed first.
pub fn set_up(ports: &Ports, accept: impl FnOnce(&[&str]) -> io::Result<()>) -> io::Result<()> {
    token::close_own_process()?;
    let mut state = State::locate()?;
    let stored = state.journal()?;
    stored.check(ports)?;
    if !stored.limits_accepted {
        accept(ELEVATED_LIMITS)?;
    }
    let mut admin = administrator(state.installation()?)?;
    state.edit(|journal, state| {
        journal.limits_accepted = true;
        journal.set_up(state, &mut *admin, ports)
    })
}

/// Undoes what set-up and either level's commands have changed.
pub fn uninstall() -> io::Result<()> {
    let mut state = State::locate()?;
    // Without its filters, a running command of the offline account would be online.
    let alone = state.alone()?.ok_or_else(|| {
        io::Error::other("a sandbox is still running. End it, and then uninstall again")
    })?;
    let installation = state.installation()?;
    let mut admin = match state.journal()?.needs_admin_to_uninstall() {
        true => administrator(installation)?,
        false => Box::new(ThisProcess(installation)),
    };
    state.edit(|journal, state| journal.uninstall(state, &mut *admin))?;
    drop(alone);
    fs::remove_dir_all(state.folder())?;
    // It stays if it holds private caches too.
    _ = state.folder().parent().map(fs::remove_dir);
    Ok(())
}

fn administrator(installation: Installation) -> io::Result<Box<dyn Admin>> {
    Ok(match token::is_elevated()? {
        true => Box::new(ThisProcess(installation)),
        false => Box::new(elevate::Helper::start(installation)?),
    })
}

struct ThisProcess(Installation);

impl Admin for ThisProcess {
    fn perform(&mut self, order: &Order) -> io::Result<()> {
        let (group, name) = (self.0.group(), |account| self.0.account(account));
        match *order {
            Order::MakeGroup => accounts::make_group(&group),
            Order::Conceal(account) => accounts::conceal(&name(account)),
            Order::MakeAccount { account, ref password } => {
                accounts::make_account(&name(account), password, &group)
            }
            Order::InstallFilters { proxy_port } => {
                wfp::install(self.0, &local_sid(&name(Account::Offline))?, proxy_port)
            }
            Order::Open(opening) => {
                let group = self.0.group_for(opening);
                accounts::make_group(&group)?;
                accounts::add_member(&name(Account::Offline), &group)?;
                wfp::replace_opening(self.0, opening, Some(&local_sid(&group)?))
            }
            Order::Undo(Change::Opening(opening)) => {
                wfp::replace_opening(self.0, opening, None)?;
                accounts::remove_group(&self.0.group_for(opening))
            }
            Order::Undo(Change::Group) => accounts::remove_group(&group),
            Order::Undo(Change::Concealment(account)) => accounts::reveal(&name(account)),
            Order::Undo(Change::Account(account)) => accounts::remove_account(&name(account)),
            Order::Undo(Change::Filters) => wfp::remove(self.0),
        }
    }
}

/// As `check_code`, where some errors mean that there is nothing left to do.
fn check_unless(code: u32, done_already: &[u32]) -> io::Result<()> {
    if done_already.contains(&code) { Ok(()) } else { super::check_code(code) }
}
