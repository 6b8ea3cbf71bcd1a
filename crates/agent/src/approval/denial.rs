//! The question after the sandbox has denied a command something.

use pinfold_policy::{Attempt, Denial, Profile};
use pinfold_shell::analysis;

use super::grants::{listed, nobody_to_ask, sentence, wanted_by};
use super::prefixes::Reach;
use super::{Approvals, CARRY_ON, Case, Retry};
use crate::Question;

impl Approvals {
    /// For a command that has failed under `usual` and its permit.
    pub async fn after_denial(
        &self,
        case: &mut Case,
        usual: &Profile,
        denials: &[Denial],
    ) -> Retry {
        if case.era != self.state().era {
            // Its permit and its denials belong to another profile.
            return Retry::Not(None);
        }
        let _alone = self.one_at_a_time.lock().await;
        let wanted = denials.iter().filter(|it| !is_incidental(it, case)).map(wanted_by).collect();
        let Ok(mut offers) = self.offers(&case.permit, wanted).await else {
            return Retry::Not(None);
        };
        if offers.list.is_empty() {
            let was_just_given = offers.barred.is_empty() && *self.workspace.profile() != *usual;
            return match was_just_given {
                true => Retry::Again("the user has allowed that since".to_owned()),
                false => Retry::Not(offers.why_barred().as_deref().map(sentence)),
            };
        }
        let declined = self.state().declined.clone();
        offers.list.retain(|(grant, _)| !declined.contains(grant));
        if offers.list.is_empty() {
            return Retry::Not(Some(format!("The user has declined that. {CARRY_ON}.")));
        }
        offers.keep_the_harmless_if_any();
        if !offers.need_caution() && self.is_covered(case, Reach::Beyond).await == Ok(true) {
            case.permit.grants.extend(offers.grants());
            return Retry::Again(format!("the user's rules allow it {}", listed(&offers.grants())));
        }
        if !self.can_ask() {
            return nobody_to_ask();
        }
        let reason = "it failed, and would run again from the start";
        let question = Question { denials: denials.to_vec(), ..case.question(Some(reason)) };
        let answer = self.offer_for(case, question, &offers).await;
        self.retry(answer, &offers)
    }
}

/// A search stumbles over hidden files that it was not after. That is no reason to open them.
fn is_incidental(denial: &Denial, case: &Case) -> bool {
    let (line, name) = (&case.command.line, denial.target.rsplit(['/', '\\']).next());
    denial.access == Attempt::Read
        && !name.is_some_and(|name| line.contains(name))
        && analysis::only_reads(case.dialect, line)
}
