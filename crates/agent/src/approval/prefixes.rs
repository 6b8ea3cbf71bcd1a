//! Commands that a rule or an earlier answer allows by their first words.

use pinfold_executor::Result;
use pinfold_policy::Grant;
use pinfold_rules::{Approval, Pattern, cover, prefix_to_offer};

use super::{Approvals, Case, Permit, choice};
use crate::{Decision, Question};

/// What a prefix is allowed. A yes to running in the sandbox never counts for more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Sandbox,
    Beyond,
}

impl Approvals {
    pub(super) fn allowed_prefixes(&self, reach: Reach) -> Vec<Pattern> {
        if reach == Reach::Beyond && self.workspace.profile().is_read_only() {
            return Vec::new();
        }
        let answered = |approval: &Approval| match approval {
            Approval::Run(words) if reach == Reach::Sandbox => Some(Pattern::of(words)),
            Approval::Unsandboxed(words) => Some(Pattern::of(words)),
            _ => None,
        };
        let written = self.standing.rules.allowing().map(|rule| rule.pattern.clone());
        written.chain(self.state().prefixes.iter().filter_map(answered)).collect()
    }

    /// Whether allowed prefixes answer for the whole line.
    pub(super) async fn is_covered(&self, case: &Case, reach: Reach) -> Result<bool> {
        self.covers(&self.allowed_prefixes(reach), case).await
    }

    /// The line must stay in the workspace, and its redirects within what the sandbox allows.
    async fn covers(&self, patterns: &[Pattern], case: &Case) -> Result<bool> {
        let names_a_file = case.command.shell.as_ref().is_some_and(|it| it.contains(['/', '\\']));
        if patterns.is_empty() || case.is_prompted || names_a_file {
            return Ok(false);
        }
        let patterns: Vec<_> = patterns.iter().collect();
        let Ok(cover) = cover(&patterns, case.dialect, &case.command.line) else {
            return Ok(false);
        };
        let (folder, place) = (&case.command.folder, self.workspace.place());
        let is_inside =
            |path: &String| folder.join(path).is_ok_and(|it| place.workspace.contains(&it));
        // Not tidied, since `link/..` is not where it looks to be.
        let whole = |path: &String| match path.starts_with("./") {
            true => format!("{folder}/{path}"),
            false => path.clone(),
        };
        let reads = cover.reads.iter().map(whole).map(Grant::Read);
        let files: Vec<_> = reads.chain(cover.writes.iter().map(whole).map(Grant::Write)).collect();
        let is_inside = cover.folders.iter().all(is_inside);
        if !is_inside || files.is_empty() {
            return Ok(is_inside);
        }
        let offers = self.offers(&Permit::default(), files).await?;
        Ok(offers.list.is_empty() && offers.barred.is_empty())
    }

    /// Adds the choices of allowing the command's prefix from now on, and asks. A no is an error.
    pub(super) async fn offer_prefix(
        &self,
        case: &Case,
        mut question: Question,
        reach: Reach,
    ) -> Result<Decision> {
        let mut approval = None;
        let is_idle = reach == Reach::Beyond && self.workspace.profile().is_read_only();
        if let Some(words) = prefix_to_offer(case.dialect, &case.command.line, &case.wish.prefix)
            && !is_idle
            && self.covers(&[Pattern::of(&words)], case).await?
        {
            let offered = match reach {
                Reach::Sandbox => Approval::Run(words),
                Reach::Beyond => Approval::Unsandboxed(words),
            };
            question
                .choices
                .push(choice(Decision::ForThread, format!("Allow {offered} for this thread")));
            let always =
                choice(Decision::Always, format!("Always allow {offered} in this project"));
            question.choices.extend(self.can_remember().then_some(always));
            approval = Some(offered);
        }
        let decision = self.link.ask(question).await;
        if matches!(decision, Decision::ForThread | Decision::Always) {
            self.state().prefixes.extend(approval.clone());
        }
        match decision {
            Decision::Deny => return Err(self.declined("this command, so nothing was run")),
            Decision::Always => self.remember(Vec::from_iter(approval)).await,
            _ => {}
        }
        Ok(decision)
    }
}
