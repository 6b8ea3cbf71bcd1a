//! Explains a failure by the policy, where the policy is the cause.
//!
//! `complaints` finds the paths in a command's error messages, and `judge` holds each against the
//! oracle and the disk. `ports` finds the loopback ports, for the gateway to judge. The output is not
//! trusted: it only chooses which true fact is stated.

mod complaints;
mod judge;
mod ports;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use pinfold_patch::{ChangeKind, FileChange};
use pinfold_paths::PathUri;
use pinfold_policy::{Denial, Network, Policy};
use pinfold_process::{Excerpt, Status};
use pinfold_sandbox::Gateway;

use self::complaints::Complaint;
use self::judge::Judge;
use super::enclosure::Enclosure;
use crate::helper::protocol::Job;
use crate::{Error, lock};

const MAX_COMPLAINTS: usize = 200;
const MAX_PORTS: usize = 16;
const MAX_DENIALS: usize = 8;

/// Follows one command's output over all of its calls.
pub(super) struct Inquiry {
    pub(super) line: String,
    folder: PathUri,
    gateway: Arc<Gateway>,
    heard: Mutex<(Vec<Complaint>, Vec<u16>)>,
}

impl Inquiry {
    pub(super) fn new(job: &Job, gateway: Arc<Gateway>) -> Self {
        Self {
            line: job.line.clone(),
            folder: job.folder.clone(),
            gateway,
            heard: Mutex::default(),
        }
    }

    /// Takes more output. Once the command has failed, gives the denials in all of it.
    pub(super) fn hear(&self, output: &Excerpt, status: Status, walls: &Enclosure) -> Vec<Denial> {
        let has_succeeded = matches!(status, Status::Ended(exit) if exit.shell_code() == 0);
        if has_succeeded || walls.backend().is_none() {
            return Vec::new();
        }
        let (complaints, ports) = &mut *lock(&self.heard);
        for text in [&output.head, &output.tail] {
            keep_last(complaints, complaints::find(text), MAX_COMPLAINTS);
            keep_last(ports, ports::find(text), MAX_PORTS);
        }
        if status == Status::Running {
            return Vec::new();
        }
        let judge = Judge::new(walls.policy());
        let folders = complaints::folders(&self.line, &self.folder);
        let of_files = complaints.iter().filter_map(|it| judge.complaint(it, &self.line, &folders));
        let closed = ports.iter().filter(|_| *walls.policy().network() != Network::Open);
        distinct(of_files.chain(closed.filter_map(|port| self.gateway.denial_of_port(*port))))
    }
}

/// The last ones are nearest to the failure.
fn keep_last<T: PartialEq>(kept: &mut Vec<T>, found: impl Iterator<Item = T>, limit: usize) {
    for item in found {
        if !kept.contains(&item) {
            kept.drain(..(kept.len() + 1).saturating_sub(limit));
            kept.push(item);
        }
    }
}

pub(super) fn of_read(error: Error, policy: &Policy, path: &PathUri) -> Error {
    explain(error, || Vec::from_iter(Judge::new(policy).read(path)))
}

pub(super) fn of_patch(error: Error, policy: &Policy, folder: &PathUri, patch: &str) -> Error {
    let judge = Judge::new(policy);
    let denials = |FileChange { path, kind, moved_to }| {
        let is_in_place = kind == ChangeKind::Update && moved_to.is_none();
        let first = if is_in_place { judge.write(&path) } else { judge.name(&path) };
        first.into_iter().chain(moved_to.and_then(|path| judge.name(&path)))
    };
    let changes = || pinfold_patch::intended_changes(patch, folder).unwrap_or_default();
    explain(error, || distinct(changes().into_iter().flat_map(denials)))
}

fn explain(error: Error, denials: impl FnOnce() -> Vec<Denial>) -> Error {
    let Error::Failed(mut problem) = error else { return error };
    let denials = denials();
    problem.extend(denials.iter().map(|denial| format!("\n{denial}")));
    if denials.is_empty() { Error::Failed(problem) } else { Error::Denied { problem, denials } }
}

/// The first few. Where a whole tree was denied, one line stands for all that the same grant opens.
fn distinct(denials: impl Iterator<Item = Denial>) -> Vec<Denial> {
    let mut kept: Vec<Denial> = Vec::new();
    for denial in denials {
        if kept.iter().all(|other| other.grant != denial.grant) {
            kept.push(denial);
        }
        if kept.len() == MAX_DENIALS {
            break;
        }
    }
    kept
}
