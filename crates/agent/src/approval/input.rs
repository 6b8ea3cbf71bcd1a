//! Typing into a running command, which can make it do what nobody was asked about.

use pinfold_config::printable;
use pinfold_executor::{Error, Result};
use pinfold_rules::Typing;

use super::{Approvals, CARRY_ON, Case, NOBODY_TO_ASK, choice, question};
use crate::{Decision, Subject};

/// Ctrl-C, and Ctrl-D on an empty line, only end things.
const HARMLESS: [&str; 3] = ["", "\u{3}", "\u{4}"];

/// A command that is still running.
pub(crate) struct Session {
    pub case: Case,
    /// Running it again would not repeat its input.
    pub has_had_input: bool,
    typing: Typing,
    takes_any_input: bool,
}

impl Session {
    pub fn new(case: Case) -> Self {
        let typing = Typing::new(case.dialect, &case.command.line);
        Self { case, has_had_input: false, typing, takes_any_input: false }
    }
}

impl Approvals {
    /// An error says why `input` may not be sent.
    pub async fn admit_input(&self, session: &mut Session, input: &str) -> Result<()> {
        let objection =
            self.heed(self.standing.rules.objection_to_input(&session.typing, input))?;
        let is_unconfined = session.case.permit.is_unsandboxed;
        let is_watched = (is_unconfined || self.distrusts()) && !session.takes_any_input;
        if objection.is_some() || is_watched && !HARMLESS.contains(&input) {
            if !self.can_ask() {
                return Err(Error::Failed(format!(
                    "nothing was sent: the command runs outside the sandbox, and {NOBODY_TO_ASK} \
                     about input to it. {CARRY_ON}"
                )));
            }
            let Case { item, command, .. } = &session.case;
            let mut reason = format!("This is typed into `{:.200}`", printable(&command.line));
            reason.extend(objection.iter().map(|why| format!(", and {why}")));
            let (line, folder) = (session.typing.with(input), command.folder.clone());
            let mut question =
                question(Some(*item), Subject::Command { line, folder }, Some(reason + "."));
            question.warning =
                is_unconfined.then(|| "That command runs without the sandbox.".into());
            question.choices.push(choice(Decision::Once, "Send this input"));
            let any = choice(Decision::ForThread, "Allow any input to that command while it runs");
            question.choices.extend(objection.is_none().then_some(any));
            match self.link.ask(question).await {
                Decision::Deny => return Err(self.declined("this input, so nothing was sent")),
                decision => session.takes_any_input |= decision == Decision::ForThread,
            }
        }
        session.has_had_input |= !input.is_empty();
        session.typing.typed(input);
        Ok(())
    }
}
