//! The executor for this machine.

mod aliases;
mod browsing;
mod denials;
mod enclosure;
mod inspection;
mod network;
mod pool;
mod sessions;
mod shell_snapshot;
mod shells;
mod turns;
mod unenforced;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use pinfold_patch::FileChange;
use pinfold_paths::PathUri;
use pinfold_policy::{
    EnvironmentFilter, GitCalls, Grant, Limits, Network, Policy, Profile, Resolver, Review, Site,
    Withheld,
};
use pinfold_sandbox::{Gateway, Options, Sandbox};
use pinfold_shell::Shell;
use pinfold_shell::analysis::git_calls_in_line;

use self::enclosure::Enclosure;
use self::network::ManagedNetwork;
use self::pool::Pool;
use self::sessions::Sessions;
use self::shell_snapshot::ShellSnapshot;
use crate::helper::protocol::{Job, Request};
use crate::{
    Command, Description, Error, Executor, Guides, Held, HeldId, Inspection, Live, Progress,
    Result, RunningCommand, SessionId, State, Wait, lock,
};

/// Nobody is there to page through output or to see its colours.
const PLAIN_OUTPUT: [(&str, &str); 4] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("NO_COLOR", "1"), ("TERM", "dumb")];

/// Works on this machine, each call under the policy of its moment.
pub struct LocalExecutor {
    site: Site,
    program: PathBuf,
    shell_snapshot: ShellSnapshot,
    sessions: Sessions,
    snapshots: Mutex<turns::Snapshots>,
    /// Locked together, so that calls agree on which policy is the newest.
    walls: Mutex<(Resolver, Pool)>,
    /// After the walls, so that no command outlives its proxy.
    network: ManagedNetwork,
    aliases: OnceLock<Option<PathUri>>,
}

impl LocalExecutor {
    /// `program` is the pinfold binary. Nothing starts before the first call.
    pub fn new(site: Site, program: PathBuf, options: Options) -> Self {
        let network = ManagedNetwork::new(site.clone());
        let sandbox = Sandbox::new(program.clone(), options).with_gateway(network.gateway.clone());
        let pool = Pool::new(sandbox);
        let walls = Mutex::new((Resolver::new(site.clone()), pool));
        Self {
            site,
            program,
            shell_snapshot: ShellSnapshot::default(),
            sessions: Sessions::default(),
            snapshots: Mutex::default(),
            network,
            walls,
            aliases: OnceLock::new(),
        }
    }

    fn enclosure(&self, profile: &Profile) -> Result<Arc<Enclosure>> {
        let (resolver, pool) = &mut *lock(&self.walls);
        let for_walls = pool.without_hosts(&for_walls(profile));
        let mut policy = resolver.resolve(&for_walls).map_err(refused)?;
        if policy.folders_to_make().next().is_some() {
            pinfold_sandbox::make_folders(&policy).map_err(refused)?;
            policy = resolver.resolve(&for_walls).map_err(refused)?;
        }
        Gateway::check(&profile.network, &profile.grants).map_err(refused)?;
        // A port that is taken stops new walls if it is to be published, and else nothing.
        _ = self.network.apply(profile);
        pool.enclosure(policy, &self.sessions)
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

impl Executor for LocalExecutor {
    fn describe(&self, profile: &Profile) -> Result<Description> {
        let enclosure = self.enclosure(profile)?;
        self.shell_snapshot.begin(&enclosure, &profile.environment, &self.site);
        let policy = enclosure.policy();
        Ok(Description {
            platform: self.site.platform,
            workspace: policy.workspace().clone(),
            in_git_repository: policy.in_git_repository(),
            shell: enclosure.default_shell(&self.site)?.name(),
            backend: enclosure.backend().map(|backend| backend.to_string()),
            unenforced: enclosure.is_unenforced(),
            writable_roots: policy.writable_roots(),
            network: profile.network.clone(),
            has_proxy: enclosure.backend().is_some()
                && matches!(policy.network(), Network::Managed { .. }),
            hidden_files: policy.hidden_workspace_files(),
            withheld_variables: policy.withheld_variables().to_vec(),
        })
    }

    fn run_live(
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
        let shell = match &command.shell {
            Some(name) => shells::named(name, &command.folder, enclosure.policy(), &self.site)?,
            None => enclosure.default_shell(&self.site)?,
        };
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

    fn resume_live(
        &self,
        session: SessionId,
        input: &str,
        wait: Wait,
        live: Live,
    ) -> Result<Progress> {
        let request =
            Request::Resume { session, input: input.to_owned(), wait, live: live.is_some() };
        let progress = self.sessions.call(session, &request, wait, self.sessions.now(), live)?;
        Ok(self.network.add_denials(progress))
    }

    fn peek(&self, session: SessionId, wait: Wait) -> Result<Progress> {
        self.sessions.peek(session, wait)
    }

    fn sessions(&self) -> Result<Vec<RunningCommand>> {
        Ok(self.sessions.running())
    }

    fn stop(&self, session: SessionId) -> Result<()> {
        self.sessions.stop(session)
    }

    fn interrupt(&self) -> Result<()> {
        self.network.questions().interrupt();
        self.sessions.interrupt();
        self.shell_snapshot.wake();
        Ok(())
    }

    fn read_file(&self, profile: &Profile, path: &PathUri, max_bytes: u64) -> Result<Vec<u8>> {
        let enclosure = self.enclosure(profile)?;
        let read = enclosure.read_file(path, max_bytes);
        read.map_err(|error| denials::of_read(error, enclosure.policy(), path))
    }

    fn find_files(&self, profile: &Profile, query: &str, limit: usize) -> Result<Vec<String>> {
        browsing::find_files(&*self.enclosure(profile)?, query, limit)
    }

    fn guides(&self, profile: &Profile) -> Result<Guides> {
        browsing::guides(&*self.enclosure(profile)?, &self.site)
    }

    fn apply_patch(
        &self,
        profile: &Profile,
        folder: &PathUri,
        patch: &str,
    ) -> Result<Vec<FileChange>> {
        let enclosure = self.enclosure(profile)?;
        let applied = enclosure.apply_patch(folder, patch);
        applied.map_err(|error| denials::of_patch(error, enclosure.policy(), folder, patch))
    }

    fn review(&self, profile: &Profile, wanted: &[Grant]) -> Result<Vec<Review>> {
        self.review_grants(profile, wanted)
    }

    fn inspect(&self, profile: &Profile, command: Command) -> Result<Inspection> {
        self.inspect_command(profile, &command)
    }

    fn set_network(&self, profile: &Profile) -> Result<()> {
        self.enclosure(profile)?;
        self.network.apply(profile)
    }

    fn next_held_connection(&self, wait: Duration) -> Result<Option<Held>> {
        Ok(self.network.questions().next(wait))
    }

    fn answer_connection(&self, id: HeldId, allow: bool) -> Result<()> {
        self.network.questions().answer(id, allow);
        Ok(())
    }
}

fn git_calls(shell: &Shell, command: &Command) -> Option<std::result::Result<GitCalls, Withheld>> {
    Some(git_calls_in_line(shell.dialect(), &command.line)?.map(|mut calls| {
        calls.programs.push(shell.program.to_string());
        GitCalls { is_unattended: true, ..calls }
    }))
}

/// The time limit is for each command, not for the walls that they share.
fn for_walls(profile: &Profile) -> Cow<'_, Profile> {
    let mut profile = Cow::Borrowed(profile);
    if profile.limits.timeout.is_some() {
        profile.to_mut().limits = Limits { timeout: None, ..profile.limits };
    }
    profile
}

fn refused(cause: impl ToString) -> Error {
    Error::Refused(cause.to_string())
}

/// The variables for plain output that the profile does not set itself.
fn plain_output(filter: &EnvironmentFilter) -> Vec<(String, String)> {
    let unset = |name: &str| !filter.set.contains_key(name) && !filter.granted.contains_key(name);
    let wanted = PLAIN_OUTPUT.into_iter().filter(|(name, _)| unset(name));
    wanted.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
