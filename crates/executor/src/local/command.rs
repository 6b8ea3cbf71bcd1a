//! Starting a command: its walls, its shell and its variables.

use std::sync::Arc;

use pinfold_paths::PathUri;
use pinfold_policy::{EnvironmentFilter, GitCalls, Policy, Profile, Withheld};
use pinfold_shell::Shell;
use pinfold_shell::analysis::git_calls_in_line;

use super::enclosure::Enclosure;
use super::{LocalExecutor, aliases, denials, for_walls, shells, unenforced};
use crate::helper::protocol::{Job, Request};
use crate::{Command, Error, Live, Progress, Result, State, Wait, lock};

/// Nobody is there to page through output or to see its colours.
const PLAIN_OUTPUT: [(&str, &str); 4] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("NO_COLOR", "1"), ("TERM", "dumb")];

impl LocalExecutor {
    pub(super) fn start_command(
        &self,
        profile: &Profile,
        command: Command,
        wait: Wait,
        live: Live,
    ) -> Result<Progress> {
        let began = self.sessions.now();
        command.folder.to_native().map_err(|foreign| Error::Failed(foreign.to_string()))?;
        let aliases = self.aliases();
        let mut enclosure = self.enclosure(profile)?;
        let shell = self.shell_for(&command, &enclosure)?;
        let mut variables = plain_output(&profile.environment);
        variables.extend(self.network.cache_variables(profile, enclosure.policy()));
        let mut login = command.login.unwrap_or(profile.environment.use_profile);
        let (mut note, mut wants_snapshot) = (String::new(), command.login.is_none());
        match self.enclosure_for_git(profile, enclosure.policy(), &shell, &command) {
            // The user's profile could load the workspace's code, as direnv does.
            Some(Ok(granted)) => (enclosure, login, wants_snapshot) = (granted, false, false),
            Some(Err(withheld)) => note = format!("pinfold: {withheld}\n"),
            None => {}
        }
        let (wait, note) = match wait.max_output_bytes.checked_sub(note.len()) {
            Some(max_output_bytes) => (Wait { max_output_bytes, ..wait }, note),
            None => (wait, String::new()),
        };
        if enclosure.is_unenforced() {
            variables.extend(unenforced::variables());
        }
        let is_interrupted = || self.sessions.now() != began;
        let snapshot =
            || self.shell_snapshot.get(&shell, &enclosure, &profile.environment, is_interrupted);
        let job = Job {
            snapshot: wants_snapshot.then(snapshot).flatten(),
            option: None,
            shell,
            line: command.line,
            login,
            folder: command.folder,
            tty: command.tty,
            time_limit: profile.limits.timeout,
            variables,
            aliases,
        };
        let inquiry = denials::Inquiry::new(&job, self.network.gateway.clone());
        let session = self.sessions.open(enclosure, inquiry)?;
        let request = Request::Run { session, job, wait, live: live.is_some() };
        let progress = self.sessions.call(session, &request, wait, began, live);
        let mut progress = progress.inspect_err(|_| self.sessions.close(session))?;
        if matches!(progress.state, State::Ended(exit) if exit.shell_code() != 0) {
            progress.output.head.insert_str(0, &note);
        }
        Ok(self.network.add_denials(progress))
    }

    pub(super) fn shell_for(&self, command: &Command, walls: &Enclosure) -> Result<Shell> {
        match &command.shell {
            Some(name) => shells::named(name, &command.folder, walls.policy(), &self.site),
            None => walls.default_shell(&self.site),
        }
    }

    /// The walls with the git grant, if the line writes to the repository and the profile lets
    /// plain git calls do that.
    fn enclosure_for_git(
        &self,
        profile: &Profile,
        usual: &Policy,
        shell: &Shell,
        command: &Command,
    ) -> Option<std::result::Result<Arc<Enclosure>, Withheld>> {
        let calls = git_calls(shell, command)?;
        let folder = command.folder.to_native().ok()?;
        let (resolver, pool) = &mut *lock(&self.walls);
        let for_walls = pool.without_hosts(&for_walls(profile));
        let policy = resolver.resolve_for_git(&for_walls, usual, &folder, calls)?;
        Some(policy.and_then(|it| pool.enclosure(it, &self.sessions).map_err(Withheld::because)))
    }

    /// The folder that holds `apply_patch`. Commands run without it if it cannot be made.
    fn aliases(&self) -> Option<PathUri> {
        let make = || {
            PathUri::from_native(&aliases::make(&self.site.cache_folder()?, &self.program).ok()?)
                .ok()
        };
        self.aliases.get_or_init(make).clone()
    }
}

pub(super) fn git_calls(
    shell: &Shell,
    command: &Command,
) -> Option<std::result::Result<GitCalls, Withheld>> {
    Some(git_calls_in_line(shell.dialect(), &command.line)?.map(|mut calls| {
        calls.programs.push(shell.program.to_string());
        GitCalls { is_unattended: true, ..calls }
    }))
}

/// The variables for plain output that the profile does not set itself.
pub(super) fn plain_output(filter: &EnvironmentFilter) -> Vec<(String, String)> {
    let unset = |name: &str| !filter.set.contains_key(name) && !filter.granted.contains_key(name);
    let wanted = PLAIN_OUTPUT.into_iter().filter(|(name, _)| unset(name));
    wanted.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
