//! A front end's handle on one conversation.

use std::sync::Arc;

use pinfold_executor::Description;
use pinfold_model::Client;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::approval::Standing;
use crate::history::History;
use crate::link::Link;
use crate::threads::{self, Header, Place, Recorder, Replay, Store};
use crate::tools::{Mcp, Tools};
use crate::worker::{Order, Worker};
use crate::workspace::{Workspace, crashed};
use crate::{
    Choices, Event, Input, Job, MAX_PROMPT_MIB, Machine, Origin, Rejected, Request, Setup,
    StartError, ThreadInfo, TurnId, approval, prompt,
};

const MAX_QUEUED_EVENTS: usize = 64;
const MAX_QUEUED_ORDERS: usize = 16;

/// Dropping it interrupts the turn and then ends every command. [`Thread::close`] waits for that.
pub struct Thread {
    control: Control,
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) servers: Option<Arc<pinfold_mcp::Servers>>,
    worker: JoinHandle<()>,
}

struct Control {
    orders: mpsc::Sender<Order>,
    link: Arc<Link>,
}

/// What starting a thread has to wait for.
struct Opened {
    client: Client,
    workspace: Workspace,
    standing: Standing,
    info: ThreadInfo,
    replay: Replay,
    recorder: Recorder,
}

impl Thread {
    /// Checks that the profile can be enforced, and starts a task on the current runtime.
    pub async fn start(setup: Setup) -> Result<(Self, mpsc::Receiver<Event>), StartError> {
        let (choices, live_output) = (setup.choices.clone(), setup.live_output);
        let instructions = setup.instructions.iter().flat_map(|it| ["\n", it, "\n"]).collect();
        let mcp = Mcp::start(&setup);
        let servers = mcp.servers();
        let Opened { client, workspace, standing, info, replay, recorder } =
            spawn_blocking(move || open(setup)).await.map_err(crashed)??;

        let (event_sender, events) = mpsc::channel(MAX_QUEUED_EVENTS);
        let (orders, next_order) = mpsc::channel(MAX_QUEUED_ORDERS);
        let counters = (replay.last_turn, replay.next_item);
        let link = Arc::new(Link::new(event_sender, info, recorder, counters));
        let workspace = Arc::new(workspace);
        let mut tools = Tools::new(
            Arc::clone(&workspace),
            Arc::clone(&link),
            &choices.settings,
            standing,
            live_output,
        );
        tools.mcp = mcp;
        let history = History::new(client, replay.entries, Arc::clone(&link));
        let (shared_link, shared_workspace) = (Arc::clone(&link), Arc::clone(&workspace));
        let worker = Worker {
            history,
            tools,
            link: shared_link,
            workspace: shared_workspace,
            choices,
            instructions,
        };
        let worker = tokio::spawn(worker.serve(next_order));
        Ok((Self { control: Control { orders, link }, workspace, servers, worker }, events))
    }

    /// The model, and what the sandbox enforces, as they are now.
    pub fn info(&self) -> ThreadInfo {
        self.control.link.info()
    }

    /// The turn that is running, or else the last one.
    pub fn turn(&self) -> TurnId {
        self.control.link.turn()
    }

    /// As `Request::Change`, for a caller that must know the result before it starts a turn.
    pub async fn change(&self, choices: Choices) -> Result<(), String> {
        if !self.control.link.is_idle() {
            return Err(Rejected::Busy.to_string());
        }
        let (reply, replied) = oneshot::channel();
        _ = self.control.orders.send(Order::Change(choices.into(), Some(reply))).await;
        replied.await.unwrap_or_else(|_| Err(Rejected::Ended.to_string()))
    }

    /// Never waits. Returns the turn that the request began, or else the current or last one.
    pub fn send(&self, request: Request) -> Result<TurnId, Rejected> {
        let Control { orders, link } = &self.control;
        let room = || {
            orders.try_reserve().map_err(|error| match error {
                mpsc::error::TrySendError::Full(()) => Rejected::Busy,
                mpsc::error::TrySendError::Closed(()) => Rejected::Ended,
            })
        };
        match request {
            Request::Start(job) => {
                if let Job::Prompt { input, .. } = &job {
                    check(input)?;
                }
                let room = room()?;
                link.begin_turn(matches!(job, Job::Prompt { .. } | Job::Review(_)))?;
                room.send(Order::Turn(link.turn(), job));
            }
            Request::Steer(input) => check(&input).and_then(|()| link.steer(input))?,
            Request::Interrupt => link.interrupt(),
            Request::Answer { approval, decision } => link.answer(approval, decision)?,
            Request::Change(choices) => room()?.send(Order::Change(choices, None)),
        }
        Ok(link.turn())
    }

    /// Returns when every command has ended. Until then, read the events or drop their receiver.
    pub async fn close(self) {
        let Self { control, workspace, worker, .. } = self;
        drop((workspace, control));
        let _ = worker.await;
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        self.link.interrupt();
    }
}

fn check(input: &Input) -> Result<(), Rejected> {
    if input.text.len() > MAX_PROMPT_MIB << 20 {
        return Err(Rejected::TooLong);
    }
    if input.text.trim().is_empty() && input.images.is_empty() {
        return Err(Rejected::Empty);
    }
    Ok(())
}

fn open(setup: Setup) -> Result<Opened, StartError> {
    let Setup { choices, machine, place, origin, ephemeral, .. } = setup;
    let client = choices.client()?;
    let mut standing = Standing::load(&choices.settings, matches!(machine, Machine::Remote(..)))?;
    let (executor, mut notices) = machine.start()?;
    let (profile, recalled) = standing.recall(&choices.settings, &place, &*executor);
    notices.extend(recalled);
    let home = choices.settings.home.as_deref();
    let workspace = Workspace::open(executor, profile, home, &mut notices)?;
    let here = workspace.place();
    notices.extend(prompt::key_notice(&choices.provider));
    notices.extend(approval::notice(&here).into_iter().chain(prompt::withheld(&here)));

    let Choices { provider, model, settings } = choices;
    let mut header = Header::new(here.workspace.clone(), model.clone(), provider.id);
    let (replay, recorder) = match Store::new(settings.home.as_deref()) {
        Ok(store) => {
            notices.extend(moved(&store, &origin, &here));
            recall(&store, &origin, (!ephemeral).then_some(&place), &mut header)?
        }
        Err(error) if origin != Origin::New => return Err(error.into()),
        Err(error) => {
            notices.extend((!ephemeral).then(|| format!("This thread is not saved: {error}.")));
            Default::default()
        }
    };
    notices.extend(replay.damage.clone());
    let info = ThreadInfo {
        id: header.id,
        model,
        reasoning_effort: settings.model.reasoning_effort,
        provider: provider.name,
        profile: workspace.profile().name.clone(),
        approval_policy: settings.approval_policy,
        place: (*here).clone(),
        notices,
    };
    Ok(Opened { client, workspace, standing, info, replay, recorder })
}

/// The thread's past, and where its future goes: under `place`, or with none nowhere.
fn recall(
    store: &Store,
    origin: &Origin,
    place: Option<&Place>,
    header: &mut Header,
) -> Result<(Replay, Recorder), threads::Error> {
    match origin {
        Origin::New => {}
        Origin::Resume(id) => header.id = threads::canonical_id(id).unwrap_or_else(|| id.clone()),
        Origin::Fork(id) => header.forked_from = threads::canonical_id(id),
    }
    match (origin, place) {
        (Origin::New, None) => Ok(Default::default()),
        (Origin::New, Some(place)) => Ok((Replay::default(), store.create(place, header.clone()))),
        (Origin::Resume(id) | Origin::Fork(id), None) => Ok((store.peek(id)?, Recorder::default())),
        (Origin::Resume(id), Some(_)) => store.resume(id),
        (Origin::Fork(id), Some(place)) => {
            store.fork(id, place, header)?;
            store.resume(&header.id)
        }
    }
}

fn moved(store: &Store, origin: &Origin, here: &Description) -> Option<String> {
    let (Origin::Resume(id) | Origin::Fork(id)) = origin else { return None };
    let began = store.summary(id).ok()?.folder.filter(|began| *began != here.workspace)?;
    Some(format!("This thread began in {began}, and goes on in {}.", here.workspace))
}
