//! Typing into a running command, which can make it do what nobody was asked about.

use pinfold_config::printable;
use pinfold_executor::{Error, Result};
use pinfold_rules::Typing;

use super::{Approvals, CARRY_ON, Case, Era, NOBODY_TO_ASK, choice, question};
use crate::{Decision, Subject};

/// Ctrl-C, and Ctrl-D on an empty line, only end things.
const HARMLESS: [&str; 3] = ["", "\u{3}", "\u{4}"];

/// A command that is still running.
pub(crate) struct Session {
    pub case: Case,
    /// Running it again would not repeat its input.
    pub has_had_input: bool,
    typing: Typing,
    /// When the user allowed any input to it.
    opened_in: Option<Era>,
}

impl Session {
    pub fn new(case: Case) -> Self {
        let typing = Typing::new(case.dialect, &case.command.line);
        Self { case, has_had_input: false, typing, opened_in: None }
    }
}

impl Approvals {
    /// An error says why `input` may not be sent.
    pub async fn admit_input(&self, session: &mut Session, input: &str) -> Result<()> {
        let objection =
            self.heed(self.standing.rules.objection_to_input(&session.typing, input))?;
        let era = self.state().era;
        let excess = self.excess_of(&session.case);
        let is_watched = (excess.is_some() || self.distrusts()) && session.opened_in != Some(era);
        if objection.is_some() || is_watched && !HARMLESS.contains(&input) {
            if !self.can_ask() {
                let excess = excess.unwrap_or("needs approval");
                return Err(Error::Failed(format!(
                    "nothing was sent: the command {excess}, and {NOBODY_TO_ASK} about input to \
                     it. {CARRY_ON}"
                )));
            }
            let Case { item, command, .. } = &session.case;
            let mut reason = format!("This is typed into `{:.200}`", printable(&command.line));
            reason.extend(objection.iter().map(|why| format!(", and {why}")));
            let (line, folder) = (session.typing.with(input), command.folder.clone());
            let mut question =
                question(Some(*item), Subject::Command { line, folder }, Some(reason + "."));
            question.warning = excess.map(|excess| format!("That command {excess}."));
            question.choices.push(choice(Decision::Once, "Send this input"));
            let any = choice(Decision::ForThread, "Allow any input to that command while it runs");
            question.choices.extend(objection.is_none().then_some(any));
            match self.link.ask(question).await {
                Decision::Deny => return Err(self.declined("this input, so nothing was sent")),
                Decision::ForThread => session.opened_in = Some(era),
                _ => {}
            }
        }
        session.has_had_input |= !input.is_empty();
        session.typing.typed(input);
        Ok(())
    }

    /// Why a running command may be able to do more than a new one could.
    fn excess_of(&self, case: &Case) -> Option<&'static str> {
        if self.workspace.place().has_full_access() {
            return None;
        }
        if case.permit.is_unsandboxed {
            return Some("runs outside the sandbox");
        }
        (case.era != self.state().era).then_some("still has the access of another profile")
    }
}
