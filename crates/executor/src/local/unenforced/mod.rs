//! Stands in for the kernel on a host with no sandbox backend: each request to the helper is held
//! against the oracle before it is sent.

mod disk;
#[cfg(all(test, unix))]
mod tests;

use pinfold_patch::{ChangeKind, FileChange};
use pinfold_paths::PathUri;
use pinfold_policy::{Access, Attempt, Denial, Policy};
use pinfold_shell::Shell;
use pinfold_shell::analysis::{self, Doubt, RealPaths};

pub(super) use self::disk::ThisMachine;
use crate::helper::protocol::{Job, Request};
use crate::{Error, Result};

const CTRL_C: &str = "\u{3}";

pub(super) fn admit(request: &Request, policy: &Policy) -> Result<()> {
    let files = Files { policy, paths: RealPaths::new(policy, &ThisMachine) };
    match request {
        Request::Run { job, .. } => command(job, policy),
        Request::Resume { input, .. } if input.is_empty() || input == CTRL_C => Ok(()),
        Request::Resume { .. } => {
            Err(Error::NeedsApproval("input can make a program do anything".to_owned()))
        }
        Request::ReadFile { path, .. } => files.content(path, Access::Read),
        // Each step was held against the oracle when it was planned, and none follows a link.
        Request::Restore { .. } => Ok(()),
        Request::ApplyPatch { folder, patch } => {
            let changes = pinfold_patch::intended_changes(patch, folder);
            let changes = changes.map_err(|error| Error::Failed(error.to_string()))?;
            changes.iter().try_for_each(|change| files.change(change))
        }
        // Their answers are checked instead.
        Request::FindFiles { .. } | Request::Guides { .. } => Ok(()),
        Request::Peek { .. }
        | Request::Cancel { .. }
        | Request::ForgetIfEnded { .. }
        | Request::VariableNames
        | Request::AnyAlive => Ok(()),
    }
}

/// These keep `git status` from writing the index, and git from running a hook or a monitor that
/// the user's own config looks for in the work tree.
pub(super) fn variables() -> [(String, String); 2] {
    let settings = "'core.hooksPath=/dev/null' 'core.fsmonitor='";
    [("GIT_OPTIONAL_LOCKS", "0"), ("GIT_CONFIG_PARAMETERS", settings)]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
}

fn command(job: &Job, policy: &Policy) -> Result<()> {
    if job.login {
        return Err(Error::NeedsApproval("a login shell's profile can run anything".to_owned()));
    }
    doubt(&job.shell, &job.line, &job.folder, policy).map(Error::NeedsApproval).map_or(Ok(()), Err)
}

/// Why a line is not provably safe, unless it is.
pub(super) fn doubt(
    shell: &Shell,
    line: &str,
    folder: &PathUri,
    policy: &Policy,
) -> Option<String> {
    analysis::prove_safe(shell, line, folder, policy, &ThisMachine).err().map(|it| it.to_string())
}

struct Files<'a> {
    policy: &'a Policy,
    paths: RealPaths<'a>,
}

impl Files<'_> {
    fn change(&self, FileChange { path, kind, moved_to }: &FileChange) -> Result<()> {
        // A link that is moved can then be updated under its new name.
        if *kind == ChangeKind::Update {
            self.content(path, Access::Write)?;
        }
        if *kind != ChangeKind::Update || moved_to.is_some() {
            [path].into_iter().chain(moved_to).try_for_each(|path| self.name(path))?;
        }
        Ok(())
    }

    fn content(&self, path: &PathUri, wanted: Access) -> Result<()> {
        let real = self.paths.of(path).map_err(unproved)?;
        if wanted == Access::Write {
            outside_git(&real, self.policy)?;
        }
        self.policy.denial(&real, wanted).map_or(Ok(()), denied)
    }

    fn name(&self, path: &PathUri) -> Result<()> {
        let real = self.paths.of_name(path).map_err(unproved)?;
        outside_git(&real, self.policy)?;
        self.policy.denial_of_name(&real).map_or(Ok(()), denied)
    }
}

/// The policy protects only the repositories that exist and that its scan finds. A patch could make
/// another, with a config that the user's next git command would obey.
fn outside_git(path: &PathUri, policy: &Policy) -> Result<()> {
    let decision = policy.decide(path);
    let is_git = |name: &[u8]| name.eq_ignore_ascii_case(b".git");
    if decision.access == Access::Write && path.segments().any(is_git) {
        return Err(Error::Failed(format!(
            "cannot write to {path}: without a sandbox, no patch may touch a git repository"
        )));
    }
    Ok(())
}

fn denied(denial: Denial) -> Result<()> {
    let Denial { access, target, rule, grant } = &denial;
    let attempt = if *access == Attempt::Read { "reading" } else { "writing to" };
    let problem = format!("the profile denies {attempt} {target} ({rule}). To allow: {grant}");
    Err(Error::Denied { problem, denials: vec![denial] })
}

fn unproved(doubt: Doubt) -> Error {
    Error::Failed(format!("without a sandbox, each path must be checked first, and {doubt}"))
}
