//! The command's token, and the access lists of the objects that are made for it.

use pinfold_policy::Kind;
use serde::{Deserialize, Serialize};

use super::{Logon, entries};
use crate::Refusal;
use crate::windows::acl::{Ace, Reach, rights};
use crate::windows::identity::Sid;

/// Each access check looks through them all, and Windows allows a logon 1,024 groups.
const MAX_CAPABILITIES: usize = 1000;

/// A write-restricted token. A write must be allowed twice: to its user and groups, and to its
/// restricting SIDs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// Who runs pinfold.
    pub user: Sid,
    /// With none, the token is derived from that user's.
    pub logon: Option<Logon>,
    pub capabilities: Vec<Sid>,
}

impl Token {
    pub(super) fn new(
        user: Sid,
        logon: Option<Logon>,
        capabilities: Vec<Sid>,
    ) -> Result<Self, Refusal> {
        if capabilities.len() > MAX_CAPABILITIES {
            return Err(Refusal::new(
                format!("the policy opens or protects more than {MAX_CAPABILITIES} paths"),
                "Work in a folder that holds fewer repositories",
            ));
        }
        Ok(Self { user, logon, capabilities })
    }

    /// Whether a command goes without the logon SID, and so without the user's desktop and programs.
    /// With the user's own token that would close nothing, since those admit the user too.
    pub fn leaves_session(&self) -> bool {
        self.logon.as_ref().is_some_and(|logon| !logon.keeps_session)
    }

    /// Which of the `groups` of the token that is being restricted count only in denials.
    ///
    /// It drops every local group that it was not told to keep, so that one which a set-up makes
    /// while the command starts opens nothing.
    pub fn disabled(&self, groups: &[Sid]) -> Vec<Sid> {
        let Some(Logon { group, openings, .. }) = &self.logon else { return Vec::new() };
        let is_kept = |sid: &Sid| sid == group || openings.iter().any(|(_, kept)| kept == sid);
        let goes = |sid: &&Sid| match sid.is_logon() {
            true => self.leaves_session(),
            false => sid.is_made_beside(group) && !is_kept(sid),
        };
        groups.iter().filter(goes).cloned().collect()
    }

    /// `holder` and `groups` are those of the token that is being restricted, and `sandbox` is a SID
    /// made for this launch.
    ///
    /// Programs cannot start without the session's objects and the devices that are open to
    /// everyone. A named pipe admits its creator alone, so the sandbox's account is listed too.
    /// The real user never is: they may write everything of theirs. The openings are listed in case
    /// the filters take a match for a write.
    pub fn restricting(&self, holder: Sid, groups: &[Sid], sandbox: &Sid) -> Vec<Sid> {
        let mut sids = self.capabilities.clone();
        sids.extend([sandbox.clone(), guest(), Sid::everyone()]);
        sids.extend(groups.iter().filter(|sid| sid.is_logon()).cloned());
        if let Some(logon) = &self.logon {
            sids.push(holder);
            sids.extend(logon.openings.iter().map(|(_, group)| group.clone()));
        }
        sids
    }

    /// Whom an object of the session must admit, for a command to pass both checks.
    pub fn guests(&self) -> Vec<Sid> {
        self.logon.iter().map(|logon| logon.group.clone()).chain([guest()]).collect()
    }

    /// In SDDL, the list for the sandbox's processes and pipes. With no `sandbox`, it is for a
    /// process that no command may touch.
    pub fn object_list(&self, sandbox: Option<&Sid>) -> String {
        self.list("GA", sandbox)
    }

    /// Likewise for its desktop, which the account can neither put on the screen nor open to others.
    pub fn desktop_list(&self, sandbox: &Sid) -> String {
        const ALL_BUT_SWITCHING: u32 = 0xFF | rights::READ_CONTROL;
        self.list(&format!("{ALL_BUT_SWITCHING:#x}"), Some(sandbox))
    }

    /// It names the group and not the account, which would pass both checks in every sandbox.
    fn list(&self, rights: &str, sandbox: Option<&Sid>) -> String {
        let inside = self.logon.iter().map(|logon| &logon.group).chain(sandbox);
        let inside: String = inside.map(|sid| format!("(A;;{rights};;;{sid})")).collect();
        format!("D:(A;;GA;;;SY)(A;;GA;;;{}){inside}(A;;RC;;;{})", self.user, Sid::owner_rights())
    }

    /// The entries for the sandbox's private temporary folder.
    pub fn temporary_entries(&self, sandbox: &Sid) -> Vec<Ace> {
        let mut aces = entries::writable(sandbox, Kind::Folder);
        if let Some(Logon { group, .. }) = &self.logon {
            aces.extend(entries::writable(group, Kind::Folder));
            aces.push(Ace::allow(group, rights::READ, Reach::Tree));
        }
        aces
    }
}

/// Every command has it among its restricting SIDs.
fn guest() -> Sid {
    Sid::capability("guest of the session")
}
