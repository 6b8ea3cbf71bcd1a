//! The questions before a command runs.

use pinfold_config::printable;
use pinfold_executor::{Command, Error, Inspection, Result};
use pinfold_policy::Grant;
use pinfold_rules::{Decision as Ruling, Objection};
use pinfold_shell::{Dialect, analysis};

use super::grants::{Offers, listed, sentence};
use super::loans::Once;
use super::prefixes::Reach;
use super::{Approvals, CARRY_ON, Era, NOBODY_TO_ASK, Permit, choice, question};
use crate::{Decision, ItemId, Question, Subject};

const WITHOUT_SANDBOX: &str = "Run it once without the sandbox, with all your own access";

/// What the model asks for along with a command.
#[derive(Clone, Default)]
pub(crate) struct Wish {
    pub grants: Vec<Grant>,
    pub to_leave: bool,
    pub justification: Option<String>,
    /// The prefix that it proposes to allow for good.
    pub prefix: Vec<String>,
}

/// One command on its way.
#[derive(Clone)]
pub(crate) struct Case {
    pub item: ItemId,
    pub command: Command,
    pub wish: Wish,
    pub permit: Permit,
    pub(super) dialect: Dialect,
    /// Whether a rule wants the user to see it. No other rule then answers for them.
    pub(super) is_prompted: bool,
    pub(super) era: Era,
}

impl Case {
    pub(super) fn question(&self, reason: Option<&str>) -> Question {
        let Command { line, folder, shell, .. } = self.command.clone();
        // The line alone would not show that another program reads it.
        let shell = shell.map(|name| format!("It is run by the shell {name:?}."));
        let said = self.wish.justification.as_ref().filter(|text| !text.trim().is_empty());
        let said = said.map(|text| format!("The model says: {:.500}", printable(text)));
        let reasons: Vec<_> = reason.map(sentence).into_iter().chain(shell).chain(said).collect();
        let reason = (!reasons.is_empty()).then(|| reasons.join(" "));
        question(Some(self.item), Subject::Command { line, folder }, reason)
    }
}

impl Approvals {
    /// Decides whether a command runs, and with what. An error says why not.
    pub async fn admit(&self, item: ItemId, command: Command, wish: Wish) -> Result<Case> {
        let place = self.workspace.place();
        let shell = command.shell.as_deref().unwrap_or(&place.shell);
        let dialect = Dialect::of(&pinfold_rules::program_name(shell));
        let objection = self.standing.rules.objection(dialect, &command.line);
        let mut doubt = self.heed(objection)?.filter(|_| !self.state().is_users_turn);
        let is_prompted = doubt.is_some();
        let (permit, era) = (Permit::default(), self.state().era);
        let mut case = Case { item, command, wish, permit, dialect, is_prompted, era };

        if place.unenforced {
            // Otherwise the executor says whether it needs approval.
            if let Some(doubt) = doubt {
                self.without_sandbox(&mut case, &doubt).await?;
            }
            return Ok(case);
        }
        let has_git_calls =
            || matches!(analysis::git_calls_in_line(dialect, &case.command.line), Some(Ok(_)));
        let mut inspection = Inspection::default();
        if self.distrusts() || self.can_ask() && has_git_calls() {
            let command = case.command.clone();
            inspection =
                self.workspace.query(move |it, profile| it.inspect(profile, command)).await?;
        }
        if let Some(why) = inspection.doubt.filter(|_| self.distrusts() && !is_prompted)
            && !self.is_covered(&case, Reach::Sandbox).await?
        {
            doubt = Some(format!("it is not provably safe: {why}"));
        }
        let is_answered =
            place.backend.is_some() && self.hear_wish(&mut case, doubt.as_deref()).await?;
        if let Some(doubt) = doubt.filter(|_| !is_answered) {
            let mut question = case.question(Some(&doubt));
            question.choices.push(choice(Decision::Once, "Run it once"));
            self.offer_prefix(&case, question, Reach::Sandbox).await?;
        }
        match inspection.git_hooks.filter(|_| !case.permit.is_unsandboxed) {
            Some(why) => self.git_hooks(&mut case, &why).await.map(|()| case),
            None => Ok(case),
        }
    }

    /// Fails if the rules stop it. Otherwise gives their reason to ask, if they have one.
    pub(super) fn heed(&self, objection: Option<Objection>) -> Result<Option<String>> {
        let Some(objection) = objection else { return Ok(None) };
        let advice = match objection.doubt {
            Some(_) => "If that rule is not about it, write it as plain commands",
            None => CARRY_ON,
        };
        let but = match objection.decision {
            Ruling::Forbidden => String::new(),
            _ if self.can_ask() || self.state().is_users_turn => {
                return Ok(Some(objection.to_string()));
            }
            _ => format!(", but {NOBODY_TO_ASK}"),
        };
        Err(Error::Failed(format!("nothing was run: {objection}{but}. {advice}")))
    }

    /// Says whether the user was asked, which settles `doubt` too.
    async fn hear_wish(&self, case: &mut Case, doubt: Option<&str>) -> Result<bool> {
        if case.wish.grants.is_empty() && !case.wish.to_leave {
            return Ok(false);
        }
        let _alone = self.one_at_a_time.lock().await;
        let offers = self.offers(&case.permit, case.wish.grants.clone()).await?;
        if let Some(why) = offers.why_barred() {
            return Err(Error::Failed(format!("nothing was run: {why}")));
        }
        // Where the model names grants, they are all that it gets without a question.
        let wants_to_leave = case.wish.grants.is_empty();
        if offers.list.is_empty() && !wants_to_leave {
            return Ok(false);
        }
        if wants_to_leave && let Err(rule) = self.workspace.profile().unsandboxed() {
            return Err(Error::Failed(format!(
                "nothing was run: leaving the sandbox would override {rule}. Ask for narrow grants"
            )));
        }
        if !offers.need_caution() && self.is_covered(case, Reach::Beyond).await? {
            case.permit = Permit { grants: offers.grants(), is_unsandboxed: wants_to_leave };
            return Ok(false);
        }
        if !self.can_ask() {
            return Err(Error::Failed(format!(
                "the command was not run: {NOBODY_TO_ASK} for more access than the sandbox gives. \
                 Run it without sandbox_permissions and grants, or tell the user what it needs"
            )));
        }
        let mut question = case.question(doubt);
        if wants_to_leave {
            let inside = "Run it in the sandbox, and ask again about what is denied";
            question.choices = vec![
                choice(Decision::Once, inside),
                choice(Decision::Unsandboxed, WITHOUT_SANDBOX),
            ];
            let decision = self.offer_prefix(case, question, Reach::Beyond).await?;
            case.permit.is_unsandboxed = decision != Decision::Once;
        } else if self.offer_for(case, question, &offers).await? == Decision::Deny {
            return Err(self.declined(&format!("{}, so nothing was run", listed(&offers.grants()))));
        }
        Ok(true)
    }

    /// Asks before the line starts, so that it never stops halfway.
    async fn git_hooks(&self, case: &mut Case, why: &str) -> Result<()> {
        let _alone = self.one_at_a_time.lock().await;
        if self.is_covered(case, Reach::Beyond).await? {
            case.permit.grants.push(Grant::GitHooks);
            return Ok(());
        }
        let reason = format!("{why}, which could then change the repository's history");
        let offers = Offers::of(Grant::GitHooks);
        let question = case.question(Some(&reason));
        match self.offer(question, &offers, Once::Command, &mut case.permit).await? {
            Decision::Deny => Err(self.declined("running git's hooks, so nothing was run")),
            _ => Ok(()),
        }
    }

    /// For a machine with no sandbox, where `doubt` keeps a command from running unasked.
    pub async fn without_sandbox(&self, case: &mut Case, doubt: &str) -> Result<()> {
        let problem = format!("there is no sandbox, and this is not provably safe: {doubt}");
        let forbidden = |why: &str| {
            Err(Error::Failed(format!(
                "{problem}. Nothing ran: {why}, so it is forbidden. Use a plain read-only command \
                 or the apply_patch tool, or tell the user what to run"
            )))
        };
        if let Err(rule) = self.workspace.profile().unsandboxed() {
            return forbidden(&format!("nothing would enforce {rule}"));
        }
        let is_users = self.state().is_users_turn;
        if !is_users && !self.is_covered(case, Reach::Beyond).await? {
            if !self.can_ask() {
                return forbidden("approvals are off");
            }
            let mut question = case.question(Some(&problem));
            question.warning = Some("Nothing confines it: it can do whatever you can.".to_owned());
            question.choices.push(choice(Decision::Unsandboxed, WITHOUT_SANDBOX));
            self.offer_prefix(case, question, Reach::Beyond).await?;
        }
        case.permit.is_unsandboxed = true;
        Ok(())
    }

    /// Offers grants, and after them the way out, unless that would open what may not be opened.
    pub(super) async fn offer_for(
        &self,
        case: &mut Case,
        mut question: Question,
        offers: &Offers,
    ) -> Result<Decision> {
        if offers.barred.is_empty() && self.workspace.profile().unsandboxed().is_ok() {
            question.choices.push(choice(Decision::Unsandboxed, WITHOUT_SANDBOX));
        }
        self.offer(question, offers, Once::Command, &mut case.permit).await
    }
}
