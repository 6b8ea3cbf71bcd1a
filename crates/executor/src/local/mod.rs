//! The executor for this machine.

mod aliases;
mod browsing;
mod command;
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
use pinfold_policy::{Grant, Limits, Network, Profile, Resolver, Review, Site};
use pinfold_sandbox::{Gateway, Options, Sandbox};

use self::enclosure::Enclosure;
use self::network::ManagedNetwork;
use self::pool::Pool;
use self::sessions::Sessions;
use self::shell_snapshot::ShellSnapshot;
pub use self::shells::after_profile;
use crate::helper::protocol::Request;
use crate::{
    Command, Description, Error, Executor, Guides, Held, HeldId, Inspection, Live, Progress,
    Result, RunningCommand, SessionId, Wait, lock,
};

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

    fn description(&self, profile: &Profile, enclosure: &Arc<Enclosure>) -> Result<Description> {
        self.shell_snapshot.begin(enclosure, &profile.environment, &self.site);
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
}

impl Executor for LocalExecutor {
    fn describe(&self, profile: &Profile) -> Result<Description> {
        self.description(profile, &self.enclosure(profile)?)
    }

    /// Resolves the profile once for both.
    fn survey(&self, profile: &Profile) -> Result<(Description, Result<Guides>)> {
        let enclosure = self.enclosure(profile)?;
        Ok((self.description(profile, &enclosure)?, browsing::guides(&enclosure, &self.site)))
    }

    fn run_live(
        &self,
        profile: &Profile,
        command: Command,
        wait: Wait,
        live: Live,
    ) -> Result<Progress> {
        self.start_command(profile, command, wait, live)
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
