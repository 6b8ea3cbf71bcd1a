//! A plan in words, and what each level cannot do.

use std::fmt;

use super::{Logon, WindowsPlan, filters};
use crate::windows::identity::{Account, Sid};

const WRITABLE_BY_ALL: &str =
    "Folders that everyone may write stay writable, and so do drives with no access lists (FAT).";
const FOLLOWS_THE_FILE: &str = "Entries belong to the file: one that is moved or hard-linked out of a writable folder keeps them.";
const GPU: &str = "The GPU is open to every command.";

pub const UNLOGGED_ON_WINDOWS: &str = "on Windows only the proxy's denials are logged, since those of \
    files and of direct connections go to the audit log, which takes an administrator";

pub const ELEVATED_LIMITS: &[&str] = &[
    WRITABLE_BY_ALL,
    "With `windows.sandbox_private_desktop = false` a command shares your logon session, and can \
     read the memory of your other programs, end them, and send input to your desktop.",
    "The system's resolver service can still look names up, and the filters do not see what other \
     services fetch for a command.",
    "Read grants belong to the account, so threads share them. What every local account may read \
     stays readable, unless a rule hides it.",
    "An access list cannot deny a name that does not exist, so a rule that needs it is refused, and \
     git writes ask for approval.",
    "There is no private loopback: reaching your own TCP server takes --publish, or \
     --allow-local-binding, which opens the host's loopback services too.",
    "Commands that run at the same time are not sealed off from each other, and one can take over \
     another's rights, or the account's password, as that one starts. A program that a system \
     service starts for the account may have the rights of all its sandboxes.",
    FOLLOWS_THE_FILE,
    GPU,
];

pub const RESTRICTED_TOKEN_LIMITS: &[&str] = &[
    WRITABLE_BY_ALL,
    "A command can delete files in a folder where you have full control, if it lies outside your \
     profile or has an access list of its own.",
    "A command runs as you. One that sets out to can read the memory of your other programs, end \
     them, and send input to your desktop.",
    "A command shares your console. If the elevated level is set up, it can also read the accounts' \
     passwords, and so write wherever that level has been let in.",
    FOLLOWS_THE_FILE,
    GPU,
];

impl WindowsPlan {
    fn name_of(&self, sid: &Sid) -> String {
        let known = [
            (Some(&Sid::everyone()), "everyone"),
            (Some(&Sid::owner_rights()), "the owner"),
            (Some(&self.token.user), "you"),
            (self.token.logon.as_ref().map(|logon| &logon.group), "the sandbox's accounts"),
        ]
        .map(|(known, name)| (known == Some(sid)).then(|| name.to_owned()));
        known.into_iter().flatten().next().unwrap_or_else(|| sid.to_string())
    }
}

impl fmt::Display for WindowsPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let account = self.token.logon.as_ref().map(|Logon { account, .. }| *account);
        let holder = match account {
            None => "your own",
            Some(Account::Offline) => "the offline account's",
            Some(Account::Online) => "the online account's",
        };
        writeln!(f, "backend: {}", self.backend())?;
        writeln!(f, "token: {holder}, with DISABLE_MAX_PRIVILEGE, LUA_TOKEN and WRITE_RESTRICTED")?;
        writeln!(f, "capability SIDs: {}", self.token.capabilities.len())?;
        let session = if self.token.leaves_session() { "disabled" } else { "yours" };
        writeln!(f, "logon SID: {session}")?;
        writeln!(f, "desktop: {}", if self.private_desktop { "private" } else { "yours" })?;
        if self.private_tmp {
            writeln!(f, "TEMP: a private folder")?;
        }
        if let Some(pipe) = &self.ssh_agent {
            writeln!(f, "SSH_AUTH_SOCK: a private pipe, relayed to {pipe}")?;
        }
        writeln!(f, "access lists:")?;
        for edit in &self.edits {
            writeln!(f, "  {}{}", edit.path, if edit.required { "" } else { "  (if permitted)" })?;
            for (prefix, aces) in [("", &edit.add), ("no longer ", &edit.remove)] {
                for ace in aces {
                    writeln!(f, "    {prefix}{ace} to {}", self.name_of(&ace.sid))?;
                }
            }
        }
        if account == Some(Account::Offline) {
            writeln!(f, "filters, from set-up:")?;
            for filter in filters::filters(self.proxy_port) {
                let port = self.proxy_port.filter(|_| filter.permits);
                let port =
                    port.map(|port| format!(", at loopback port {port}")).unwrap_or_default();
                writeln!(f, "  weight {:<2} {}{port}", filter.weight, filter.name)?;
            }
        }
        for (opening, _) in self.token.logon.iter().flat_map(|logon| &logon.openings) {
            writeln!(f, "  and this command may {opening}")?;
        }
        writeln!(f, "fixed limits:")?;
        self.backend().fixed_limits().iter().try_for_each(|limit| writeln!(f, "  {limit}"))
    }
}
