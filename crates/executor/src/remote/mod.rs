//! The executor on another machine: [`serve_executor`] there, [`RemoteExecutor`] here, and between
//! them the stdio of any command, such as `ssh`.

mod connection;
mod protocol;
mod server;
mod transport;
mod turns;

use std::io;
use std::process::Command as Program;
use std::time::Duration;

use pinfold_patch::FileChange;
use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{BuiltIn, Grant, Platform, Profile, Review};

use self::connection::Connection;
pub use self::protocol::{Opening, ProjectFiles, Welcome};
use self::protocol::{Request, Response};
pub use self::server::{Opened, serve_executor};
pub use self::transport::transport_command;
use crate::{
    Command, Description, Error, Executor, Guides, Held, HeldId, Inspection, Live, Progress,
    Result, RunningCommand, SessionId, State, Wait, checks,
};

/// The most that a shell's or a backend's name may take.
const MAX_NAME_BYTES: usize = 255;

pub(crate) const FRAME_COPIERS: [fn(&[u8]) -> String; 2] =
    [crate::wire::copy_frames::<Request>, crate::wire::copy_frames::<Result<Response>>];

/// Works through `pinfold exec-server`. That machine is not trusted, so every answer is checked,
/// and a wrong one ends the connection.
pub struct RemoteExecutor {
    connection: Connection,
}

impl RemoteExecutor {
    /// Starts `transport`, and greets the server behind it.
    pub fn connect(transport: Program, opening: Opening) -> Result<(Self, Welcome)> {
        let (connection, welcome) = Connection::open(transport, opening)?;
        Ok((Self { connection }, welcome))
    }

    fn progress(
        &self,
        request: &Request,
        wait: Wait,
        of: Option<SessionId>,
        live: Live,
    ) -> Result<Progress> {
        self.connection.call_live(request, wait.time, live, |response| {
            let Response::Progress(progress) = response else { return None };
            let is_other = matches!((progress.state, of), (State::Running(a), Some(b)) if a != b);
            let fits = checks::fits(&progress.output, wait) && checks::are_few(&progress.denials);
            (fits && !is_other).then_some(progress)
        })
    }

    fn order(&self, request: &Request) -> Result<()> {
        let done = |response| matches!(response, Response::Done).then_some(());
        self.connection.call(request, Duration::ZERO, done)
    }

    fn all_far<'a>(&self, mut paths: impl Iterator<Item = &'a PathUri>) -> bool {
        paths.all(|path| path.convention() == self.connection.convention())
    }

    fn is_sound(&self, place: &Description, profile: &Profile) -> bool {
        let paths = place.writable_roots.iter().chain(&place.hidden_files);
        let is_windows = self.connection.convention() == Convention::Windows;
        // These two stand unquoted in the model's instructions.
        let is_name =
            |name: &String| name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control);
        let wants_walls = profile.base != Some(BuiltIn::DangerFullAccess);
        self.all_far(paths.chain([&place.workspace]))
            && place.network == profile.network
            && is_windows == (place.platform == Platform::Windows)
            && place.backend.iter().chain([&place.shell]).all(is_name)
            && (place.backend.is_some() || place.unenforced || !wants_walls)
    }
}

impl Executor for RemoteExecutor {
    fn describe(&self, profile: &Profile) -> Result<Description> {
        let request = Request::Describe { profile: profile.clone() };
        self.connection.call(&request, Duration::ZERO, |response| match response {
            Response::Description(place) if self.is_sound(&place, profile) => Some(*place),
            _ => None,
        })
    }

    fn run_live(
        &self,
        profile: &Profile,
        command: Command,
        wait: Wait,
        live: Live,
    ) -> Result<Progress> {
        let request =
            Request::Run { profile: profile.clone(), command, wait, live: live.is_some() };
        self.progress(&request, wait, None, live)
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
        self.progress(&request, wait, Some(session), live)
    }

    fn peek(&self, session: SessionId, wait: Wait) -> Result<Progress> {
        self.progress(&Request::Peek { session, wait }, wait, Some(session), None)
    }

    fn sessions(&self) -> Result<Vec<RunningCommand>> {
        self.connection.call(&Request::Sessions, Duration::ZERO, |response| match response {
            Response::Sessions(running) => Some(running),
            _ => None,
        })
    }

    fn stop(&self, session: SessionId) -> Result<()> {
        self.order(&Request::Stop { session })
    }

    fn interrupt(&self) -> Result<()> {
        self.order(&Request::Interrupt)
    }

    fn read_file(&self, profile: &Profile, path: &PathUri, max_bytes: u64) -> Result<Vec<u8>> {
        let request = Request::ReadFile { profile: profile.clone(), path: path.clone(), max_bytes };
        self.connection.call(&request, Duration::ZERO, |response| {
            let Response::File(bytes) = response else { return None };
            checks::file_within(bytes, max_bytes)
        })
    }

    fn find_files(&self, profile: &Profile, query: &str, limit: usize) -> Result<Vec<String>> {
        let request =
            Request::FindFiles { profile: profile.clone(), query: query.to_owned(), limit };
        self.connection.call(&request, Duration::ZERO, |response| match response {
            Response::Paths(paths) if checks::are_found_paths(&paths, limit) => Some(paths),
            _ => None,
        })
    }

    fn guides(&self, profile: &Profile) -> Result<Guides> {
        let request = Request::Guides { profile: profile.clone() };
        self.connection.call(&request, Duration::ZERO, |response| {
            let Response::Guides(guides) = response else { return None };
            let paths = guides.instructions.iter().chain(&guides.skills).map(|guide| &guide.path);
            (guides.are_few() && self.all_far(paths)).then_some(guides)
        })
    }

    fn apply_patch(
        &self,
        profile: &Profile,
        folder: &PathUri,
        patch: &str,
    ) -> Result<Vec<FileChange>> {
        let (profile, folder, patch) = (profile.clone(), folder.clone(), patch.to_owned());
        let request = Request::ApplyPatch { profile, folder, patch };
        self.connection.call(&request, Duration::ZERO, |response| {
            let Response::Patched(changes) = response else { return None };
            let paths = changes.iter().flat_map(|one| one.moved_to.iter().chain([&one.path]));
            self.all_far(paths).then_some(changes)
        })
    }

    fn review(&self, profile: &Profile, wanted: &[Grant]) -> Result<Vec<Review>> {
        let request = Request::Review { profile: profile.clone(), wanted: wanted.to_vec() };
        self.connection.call(&request, Duration::ZERO, |response| match response {
            Response::Reviews(reviews) if reviews.len() == wanted.len() => Some(reviews),
            _ => None,
        })
    }

    fn inspect(&self, profile: &Profile, command: Command) -> Result<Inspection> {
        let request = Request::Inspect { profile: profile.clone(), command };
        self.connection.call(&request, Duration::ZERO, |response| match response {
            Response::Inspection(inspection) => Some(inspection),
            _ => None,
        })
    }

    fn set_network(&self, profile: &Profile) -> Result<()> {
        self.order(&Request::SetNetwork { profile: profile.clone() })
    }

    fn next_held_connection(&self, wait: Duration) -> Result<Option<Held>> {
        self.connection.call(&Request::NextHeldConnection { wait }, wait, |response| {
            let Response::Held(held) = response else { return None };
            held.iter().all(|held| checks::names_one_host(&held.denial)).then_some(held)
        })
    }

    fn answer_connection(&self, id: HeldId, allow: bool) -> Result<()> {
        self.order(&Request::AnswerConnection { id, allow })
    }
}

fn no_thread(cause: io::Error) -> Error {
    Error::Failed(format!("cannot start a thread for the executor: {cause}"))
}
