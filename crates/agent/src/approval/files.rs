//! Patches and images.

use pinfold_executor::{Error, Executor, Result};
use pinfold_policy::Profile;

use super::grants::{nobody_to_ask, sentence, wanted_by};
use super::loans::Once;
use super::{Approvals, Permit, Retry, choice, question};
use crate::{Decision, Findings, ItemId, Question, Subject};

/// A denial names only so many paths, so a wide patch can take several.
const MAX_ATTEMPTS: usize = 4;

impl Approvals {
    /// Under `untrusted`, an edit needs a yes even where the sandbox allows it.
    pub async fn admit_patch(&self, item: ItemId, patch: &str, findings: &Findings) -> Result<()> {
        if !self.distrusts() || self.state().edits_are_allowed {
            return Ok(());
        }
        // What cannot be read cannot be shown, so it is not asked about.
        pinfold_patch::intended_changes(patch, &self.workspace.place().workspace)
            .map_err(|error| Error::Failed(error.to_string()))?;
        let subject = Subject::Patch(patch.to_owned(), findings.clone());
        let mut question = question(Some(item), subject, None);
        question.choices = vec![
            choice(Decision::Once, "Apply this patch"),
            choice(Decision::ForThread, "Apply every patch that the profile allows in this thread"),
        ];
        match self.link.ask(question).await {
            Decision::Deny => return Err(self.declined("this patch, so nothing was changed")),
            decision => self.state().edits_are_allowed |= decision == Decision::ForThread,
        }
        Ok(())
    }

    /// Makes a call that changes nothing when it is denied, and again with what the user allows.
    pub async fn with_files<T: Send + 'static>(
        &self,
        item: Option<ItemId>,
        subject: Subject,
        call: impl Fn(&dyn Executor, &Profile) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let (mut permit, mut attempts) = (Permit::default(), 0);
        loop {
            attempts += 1;
            let (call, given) = (call.clone(), permit.clone());
            let attempt = self.workspace.call(&self.link, move |executor, profile| {
                given.apply(profile, |profile| call(executor, profile))
            });
            let (mut problem, denials) = match attempt.await {
                Err(Error::Denied { problem, denials }) if attempts < MAX_ATTEMPTS => {
                    (problem, denials)
                }
                outcome => return outcome,
            };
            let question =
                Question { denials: denials.clone(), ..question(item, subject.clone(), None) };
            if let Retry::Not(why) = self.offer_files(question, &mut permit).await? {
                problem.extend(why.map(|why| format!("\n{why}")));
                return Err(Error::Denied { problem, denials });
            }
        }
    }

    async fn offer_files(&self, question: Question, permit: &mut Permit) -> Result<Retry> {
        if !self.can_ask() {
            return Ok(nobody_to_ask());
        }
        let _alone = self.one_at_a_time.lock().await;
        let offers = self.offers(permit, question.denials.iter().map(wanted_by).collect()).await?;
        // It is all or nothing, so the rest would be asked in vain.
        if let Some(why) = offers.why_barred() {
            return Ok(Retry::Not(Some(sentence(&why))));
        }
        if offers.list.is_empty() {
            return Ok(Retry::Again(String::new()));
        }
        let answer = self.offer(question, &offers, Once::Call, permit).await;
        Ok(self.retry(answer, &offers))
    }
}
