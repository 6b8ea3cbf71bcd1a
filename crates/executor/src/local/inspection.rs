//! What the agent wants to know before it asks the user anything. Nothing runs.

use pinfold_policy::{Grant, Policy, Profile, Review};
use pinfold_shell::Shell;

use super::command::git_calls;
use super::{LocalExecutor, for_walls, unenforced};
use crate::{Command, Error, Inspection, Result, lock};

impl LocalExecutor {
    pub(super) fn review_grants(&self, profile: &Profile, wanted: &[Grant]) -> Result<Vec<Review>> {
        let reviews = lock(&self.walls).0.review(&for_walls(profile), wanted);
        reviews.map_err(|error| Error::Refused(error.to_string()))
    }

    pub(super) fn inspect_command(
        &self,
        profile: &Profile,
        command: &Command,
    ) -> Result<Inspection> {
        let enclosure = self.enclosure(profile)?;
        let policy = enclosure.policy();
        let shell = self.shell_for(command, &enclosure)?;
        Ok(Inspection {
            doubt: unenforced::doubt(&shell, &command.line, &command.folder, policy),
            git_hooks: self.git_hooks(profile, policy, &shell, command),
        })
    }

    fn git_hooks(
        &self,
        profile: &Profile,
        usual: &Policy,
        shell: &Shell,
        command: &Command,
    ) -> Option<String> {
        let (calls, folder) = (git_calls(shell, command)?.ok()?, command.folder.to_native().ok()?);
        let resolver = &mut lock(&self.walls).0;
        let mut resolve =
            |it: &Profile| resolver.resolve_for_git(it, usual, &folder, Ok(calls.clone()));
        let mut profile = for_walls(profile).into_owned();
        let withheld = resolve(&profile)?.err()?;
        profile.grant(&Grant::GitHooks);
        resolve(&profile)?.is_ok().then(|| withheld.reason().to_owned())
    }
}
