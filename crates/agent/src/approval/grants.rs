//! Offers grants, and gives them once, for the thread or for good.

use pinfold_config::{parse_grant, printable};
use pinfold_executor::{Error, Result};
use pinfold_policy::{Attempt, Denial, Grant, Platform, Profile, Review};
use pinfold_rules::Approval;

use super::loans::Once;
use super::{Approvals, CARRY_ON, NOBODY_TO_ASK, choice};
use crate::workspace::Chosen;
use crate::{Decision, Question};

/// Ends the name of a profile that approvals have widened.
const WIDENED: &str = " + grants";

/// What one call may do beyond the thread's profile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Permit {
    pub(super) grants: Vec<Grant>,
    pub(super) is_unsandboxed: bool,
}

/// What becomes of a call that the sandbox denied something. The text is for the model.
pub(crate) enum Retry {
    Again(String),
    Not(Option<String>),
}

/// The grants that the user can be offered, with the executor's cautions.
#[derive(Default)]
pub(super) struct Offers {
    pub list: Vec<(Grant, Option<String>)>,
    /// Each wanted grant that cannot be given, with the reason.
    pub barred: Vec<String>,
    /// The paths to write that do not exist, and that a yes would make as folders.
    new_folders: Vec<String>,
}

impl Permit {
    /// Makes a call under the permit. A sandbox that cannot be built with it fails only that call.
    pub fn apply<T>(&self, usual: &Profile, call: impl FnOnce(&Profile) -> Result<T>) -> Result<T> {
        let profile = match self {
            Self { is_unsandboxed: true, .. } => usual.unsandboxed().map_err(Error::Failed)?,
            Self { grants, .. } if grants.is_empty() => return call(usual),
            Self { grants, .. } => widened(usual, grants),
        };
        call(&profile).map_err(only_this_call)
    }
}

impl Offers {
    pub fn of(grant: Grant) -> Self {
        Self { list: vec![(grant, None)], ..Self::default() }
    }

    pub fn grants(&self) -> Vec<Grant> {
        self.list.iter().map(|(grant, _)| grant.clone()).collect()
    }

    pub fn need_caution(&self) -> bool {
        self.list.iter().any(|(_, caution)| caution.is_some())
    }

    /// So that one yes does not take a secret along with something harmless.
    pub fn keep_the_harmless_if_any(&mut self) {
        if self.list.iter().any(|(_, caution)| caution.is_none()) {
            self.list.retain(|(_, caution)| caution.is_none());
        }
    }

    pub fn why_barred(&self) -> Option<String> {
        (!self.barred.is_empty()).then(|| format!("{}. {CARRY_ON}", self.barred.join("; ")))
    }
}

impl Approvals {
    pub(super) async fn offers(&self, permit: &Permit, wanted: Vec<Grant>) -> Result<Offers> {
        let (permit, asked) = (permit.clone(), wanted.clone());
        let review = self.workspace.query(move |executor, profile| {
            permit.apply(profile, |profile| executor.review(profile, &asked))
        });
        let mut offers = Offers::default();
        for (review, wanted) in review.await?.into_iter().zip(wanted) {
            match review {
                Review::Held => {}
                Review::Offer { grant, caution, makes_folder } => {
                    if let (Grant::Write(path), true) = (&grant, makes_folder) {
                        offers.new_folders.push(path.clone());
                    }
                    offers.list.push((grant, caution));
                }
                Review::Never(why) => {
                    offers.barred.push(format!("{wanted} is not on offer: {why}"))
                }
            }
        }
        Ok(offers)
    }

    /// Puts the offers before the question's own choices, asks, and gives what was allowed.
    pub(super) async fn offer(
        &self,
        mut question: Question,
        offers: &Offers,
        once: Once,
        permit: &mut Permit,
    ) -> Result<Decision> {
        let grants = offers.grants();
        let what = listed(&grants);
        let mut choices = vec![
            choice(Decision::Once, format!("Allow {what} {}", once.reach(&grants))),
            choice(Decision::ForThread, format!("Allow {what} for this thread")),
        ];
        if self.can_remember() {
            choices.push(choice(Decision::Always, format!("Always allow {what} in this project")));
        }
        // No access list can hold the git grant, so there the way out is the only yes that works.
        let is_in_vain =
            grants.contains(&Grant::Git) && self.workspace.place().platform == Platform::Windows;
        if !is_in_vain || question.choices.is_empty() {
            question.choices.splice(..0, choices);
        }
        let made =
            offers.new_folders.iter().map(|path| format!("{path:?} would be made as a folder."));
        let reasons: Vec<_> = made.chain(question.reason).collect();
        question.reason = (!reasons.is_empty()).then(|| reasons.join(" "));
        let caution = |(grant, caution): &(Grant, Option<String>)| {
            Some(printable(format_args!("`{grant}` {}.", caution.as_ref()?)))
        };
        let cautions: Vec<_> = offers.list.iter().filter_map(caution).collect();
        question.warning = (!cautions.is_empty()).then(|| cautions.join(" "));

        let decision = self.link.ask(question).await;
        self.state().declined.retain(|grant| !grants.contains(grant));
        match decision {
            Decision::Once => permit.grants.extend(grants),
            Decision::ForThread | Decision::Always => {
                let widen = |it: &mut Chosen| it.profile = widened(&it.profile, &grants);
                self.workspace.change(&self.link, widen).await.map_err(only_this_call)?;
                if decision == Decision::Always {
                    self.remember(grants.into_iter().map(Approval::Grant).collect()).await;
                }
            }
            Decision::Unsandboxed => permit.is_unsandboxed = true,
            Decision::Deny if self.link.is_interrupted() => {}
            Decision::Deny => self.state().declined.extend(grants),
        }
        Ok(decision)
    }

    /// What the model is told of the answer about a denial.
    pub(super) fn retry(&self, answer: Result<Decision>, offers: &Offers) -> Retry {
        let what = listed(&offers.grants());
        let allowed = match answer {
            Err(error) => return Retry::Not(Some(sentence(&error.to_string()))),
            Ok(Decision::Deny) => {
                return Retry::Not(Some(sentence(&self.declined(&what).to_string())));
            }
            Ok(Decision::Once) => format!("{what} for this call only"),
            Ok(Decision::ForThread | Decision::Always) => format!("{what} from now on"),
            Ok(Decision::Unsandboxed) => "it to leave the sandbox for this call only".to_owned(),
        };
        Retry::Again(format!("the user allowed {allowed}"))
    }
}

pub(super) fn nobody_to_ask() -> Retry {
    Retry::Not(Some(sentence(&format!("{NOBODY_TO_ASK} for more access. {CARRY_ON}"))))
}

pub(super) fn sentence(clause: &str) -> String {
    let (first, rest) = clause.split_at(clause.ceil_char_boundary(1));
    format!("{}{rest}.", first.to_uppercase())
}

/// The grant that a denial names. Where it names none, the review of its target will say why.
pub(super) fn wanted_by(denial: &Denial) -> Grant {
    parse_grant(&denial.grant).unwrap_or_else(|_| match denial.access {
        Attempt::Read => Grant::Read(denial.target.clone()),
        Attempt::Write => Grant::Write(denial.target.clone()),
        Attempt::Connect => Grant::Host(denial.target.clone()),
    })
}

/// The name changes too, since front ends show it as the thread's status.
pub(super) fn widened(profile: &Profile, grants: &[Grant]) -> Profile {
    let mut wider = profile.clone();
    grants.iter().for_each(|grant| wider.grant(grant));
    if !grants.is_empty() && !wider.name.ends_with(WIDENED) {
        wider.name += WIDENED;
    }
    wider
}

fn only_this_call(error: Error) -> Error {
    match error {
        Error::Refused(why) => {
            Error::Failed(format!("what was allowed cannot be given here: {why}"))
        }
        other => other,
    }
}

pub(super) fn listed(grants: &[Grant]) -> String {
    let in_words = |grant: &Grant| match grant {
        Grant::Write(path) => format!("writing to {}", pinfold_policy::quoted(path)),
        Grant::Read(path) => format!("reading {}", pinfold_policy::quoted(path)),
        Grant::Git => "changing the git repository, except its hooks and config".to_owned(),
        Grant::GitHooks => {
            "plain git commands to run the repository's hooks and filters".to_owned()
        }
        Grant::Host(host) => format!("connecting to {host}"),
        Grant::Network => "the whole network".to_owned(),
        Grant::SshAgent => "the SSH agent".to_owned(),
        Grant::UnixSocket(path) => format!("the socket {}", pinfold_policy::quoted(path)),
        Grant::LocalBinding => "servers on this machine's loopback".to_owned(),
        Grant::Publish(port) => format!("reaching the sandbox's port {port} from this machine"),
        Grant::Gpu => "the GPU".to_owned(),
        Grant::Variable(name) => format!("the variable {name}"),
        Grant::Credential { variable, host } => format!("sending {variable} to {host}"),
    };
    printable(grants.iter().map(in_words).collect::<Vec<_>>().join(" and "))
}
