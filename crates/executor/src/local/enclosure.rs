//! One set of standing walls, and the calls to the helper inside. Every answer is checked.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use pinfold_patch::FileChange;
use pinfold_paths::PathUri;
use pinfold_policy::{Policy, Site};
use pinfold_process::{Excerpt, Status};
use pinfold_sandbox::{Backend, MemoryKills, Sandbox, Walls};
use pinfold_shell::Shell;
use pinfold_undo::{Outcome, Step};

use super::shells;
use super::unenforced;
use crate::helper::protocol::{MAX_FILE_BYTES, Reply, Request, Response};
use crate::wire::{Client, Fault, Pending, too_large};
use crate::{Error, HELPER_ARGUMENT, Live, Result, SessionId, Wait, checks, lock};

/// How late an answer may be before the helper counts as stopped.
const GRACE: Duration = Duration::from_secs(10);
/// The same for work on files, which may be large or far away.
pub(super) const FILE_GRACE: Duration = Duration::from_secs(60);
/// How long the helper gets to end its processes and finish a patch.
const CLOSING_TIME: Duration = Duration::from_secs(3);

pub(super) struct Enclosure {
    policy: Policy,
    /// The sandbox's, when these walls started.
    pub(super) generation: u64,
    backend: Option<Backend>,
    unenforced: bool,
    helper: Client<Reply>,
    walls: Mutex<Option<Walls>>,
    default_shell: OnceLock<Result<Shell>>,
    /// With how many of them have been reported.
    memory_kills: Option<(MemoryKills, AtomicU64)>,
}

impl Enclosure {
    pub(super) fn start(sandbox: &mut Sandbox, policy: Policy) -> Result<Self> {
        let walls = sandbox.start(&policy, &[HELPER_ARGUMENT]);
        let mut walls = walls.map_err(|refusal| Error::Refused(refusal.to_string()))?;
        let (to_helper, from_helper) = walls.take_pipes();
        let helper = Client::new(to_helper, from_helper).map_err(|cause| {
            Error::Failed(format!("cannot start a thread for the sandbox: {cause}"))
        })?;
        let unenforced = walls.is_unenforced();
        let memory_kills = walls.memory_kills().map(|kills| (kills, AtomicU64::new(0)));
        let (backend, walls) = (walls.backend(), Mutex::new(Some(walls)));
        Ok(Self {
            policy,
            generation: sandbox.generation(),
            backend,
            unenforced,
            helper,
            walls,
            default_shell: OnceLock::new(),
            memory_kills,
        })
    }

    pub(super) fn policy(&self) -> &Policy {
        &self.policy
    }

    pub(super) fn backend(&self) -> Option<Backend> {
        self.backend
    }

    pub(super) fn is_unenforced(&self) -> bool {
        self.unenforced
    }

    pub(super) fn default_shell(&self, site: &Site) -> Result<Shell> {
        self.default_shell.get_or_init(|| shells::detect(&self.policy, site)).clone()
    }

    pub(super) fn is_broken(&self) -> bool {
        self.helper.is_broken()
    }

    /// Sends `Run` or `Resume`, calls `once_sent`, and waits for the command's progress.
    pub(super) fn progress(
        &self,
        request: &Request,
        wait: Wait,
        live: Live,
        once_sent: impl FnOnce(),
    ) -> Result<(Excerpt, Status)> {
        let pending = self.send(request)?;
        once_sent();
        self.accept(pending, wait.time.saturating_add(GRACE), live, |response| match response {
            Response::Progress(mut output, status) if checks::fits(&output, wait) => {
                if self.has_killed_for_memory() {
                    output.tail.push_str(&checks::memory_notice());
                }
                Some((output, status))
            }
            _ => None,
        })
    }

    pub(super) fn peek(&self, session: SessionId, wait: Wait) -> Result<(Excerpt, Status)> {
        let patience = wait.time.saturating_add(GRACE);
        self.call(&Request::Peek { session, wait }, patience, |response| match response {
            Response::Progress(output, status) if checks::fits(&output, wait) => {
                Some((output, status))
            }
            _ => None,
        })
    }

    /// Whether that has happened since the last time that this was asked.
    fn has_killed_for_memory(&self) -> bool {
        self.memory_kills.as_ref().is_some_and(|(kills, reported)| {
            let count = kills.so_far();
            reported.fetch_max(count, Ordering::Relaxed) < count
        })
    }

    /// Ends a command's tree. If the helper fails to, the walls come down, which does it too.
    pub(super) fn cancel(&self, session: SessionId) {
        let done = |response| matches!(response, Response::Done).then_some(());
        if self.call(&Request::Cancel { session }, GRACE, done).is_err() {
            self.give_up(Fault::Silent);
        }
    }

    pub(super) fn forget_if_ended(&self, session: SessionId) -> bool {
        self.whether(&Request::ForgetIfEnded { session }).unwrap_or_else(|_| self.is_broken())
    }

    pub(super) fn any_alive(&self) -> bool {
        self.whether(&Request::AnyAlive).unwrap_or(false)
    }

    pub(super) fn variable_names(&self) -> Result<Vec<String>> {
        self.call(&Request::VariableNames, GRACE, |response| match response {
            Response::Names(names) => Some(names),
            _ => None,
        })
    }

    pub(super) fn read_file(&self, path: &PathUri, max_bytes: u64) -> Result<Vec<u8>> {
        let max_bytes = max_bytes.min(MAX_FILE_BYTES);
        self.call(&Request::ReadFile { path: path.clone(), max_bytes }, FILE_GRACE, |response| {
            let Response::File(bytes) = response else { return None };
            checks::file_within(bytes, max_bytes)
        })
    }

    pub(super) fn apply_patch(&self, folder: &PathUri, patch: &str) -> Result<Vec<FileChange>> {
        let request = Request::ApplyPatch { folder: folder.clone(), patch: patch.to_owned() };
        self.call(&request, FILE_GRACE, |response| match response {
            Response::Patched(changes) => Some(changes),
            _ => None,
        })
    }

    pub(super) fn restore(&self, steps: Vec<Step>) -> Result<Vec<Outcome>> {
        let count = steps.len();
        self.call(&Request::Restore { steps }, FILE_GRACE, |response| match response {
            Response::Restored(outcomes) if outcomes.len() == count => Some(outcomes),
            _ => None,
        })
    }

    fn whether(&self, question: &Request) -> Result<bool> {
        self.call(question, GRACE, |response| match response {
            Response::Whether(fact) => Some(fact),
            _ => None,
        })
    }

    pub(super) fn call<T>(
        &self,
        request: &Request,
        patience: Duration,
        check: impl FnOnce(Response) -> Option<T>,
    ) -> Result<T> {
        self.accept(self.send(request)?, patience, None, check)
    }

    fn send(&self, request: &Request) -> Result<Pending<'_, Reply>> {
        if self.unenforced {
            unenforced::admit(request, &self.policy)?;
        }
        self.helper.send(request).ok_or_else(too_large)
    }

    fn accept<T>(
        &self,
        pending: Pending<'_, Reply>,
        patience: Duration,
        live: Live,
        check: impl FnOnce(Response) -> Option<T>,
    ) -> Result<T> {
        let reply = pending.wait_live(patience, live).map_err(|fault| self.give_up(fault))?;
        check(reply.map_err(Error::Failed)?).ok_or_else(|| self.give_up(Fault::Garbled))
    }

    /// Takes the walls down. The executor itself is still sound, so this is not `Error::Lost`.
    fn give_up(&self, fault: Fault) -> Error {
        let fault = self.helper.fail(fault);
        let cause = match self.has_killed_for_memory() {
            true => MemoryKills::NOTICE,
            false => "a command killed or stopped it",
        };
        lock(&self.walls).take();
        Error::Failed(format!(
            "pinfold's helper process {fault}, perhaps because {cause}. \
             The commands that it was running were ended, and the next call starts a new one"
        ))
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        // With full access there are no walls to end the processes, so the helper has to.
        if self.backend.is_none() && !self.is_broken() {
            self.helper.close(CLOSING_TIME);
        }
    }
}
