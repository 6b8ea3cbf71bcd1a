//! A front end's handle on one conversation.

use std::sync::Arc;

use pinfold_config::Settings;
use pinfold_policy::Profile;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::history::History;
use crate::link::Link;
use crate::opening::{Opened, open};
use crate::tools::{Mcp, Tools};
use crate::worker::{Order, Worker};
use crate::workspace::{Workspace, crashed};
use crate::{
    Choices, Event, Input, Job, MAX_PROMPT_MIB, Rejected, Request, Setup, StartError, ThreadInfo,
    TurnId, Usage, resumption,
};

const MAX_QUEUED_EVENTS: usize = 64;
const MAX_QUEUED_ORDERS: usize = 16;

/// Dropping it interrupts the turn and then ends every command. [`Thread::close`] waits for that.
pub struct Thread {
    control: Control,
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) servers: Option<Arc<pinfold_mcp::Servers>>,
    worker: JoinHandle<()>,
    first_settings: Box<Settings>,
}

struct Control {
    orders: mpsc::Sender<Order>,
    link: Arc<Link>,
}

impl Thread {
    /// Checks that the profile can be enforced, and starts a task on the current runtime.
    pub async fn start(setup: Setup) -> Result<(Self, mpsc::Receiver<Event>), StartError> {
        let live_output = setup.live_output;
        let instructions = setup.instructions.iter().flat_map(|it| ["\n", it, "\n"]).collect();
        let mcp = Mcp::start(&setup);
        let servers = mcp.servers();
        let Opened { choices, far_projects, client, workspace, standing, info, replay, recorder } =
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
        let reminder = resumption::reminder(&replay.entries);
        let history = History::new(client, replay.entries, Arc::clone(&link));
        let (shared_link, shared_workspace) = (Arc::clone(&link), Arc::clone(&workspace));
        let first_settings = choices.settings.clone().into();
        let worker = Worker {
            history,
            tools,
            link: shared_link,
            workspace: shared_workspace,
            choices,
            far_projects,
            instructions,
            reminder,
            spent: Usage::default(),
        };
        let worker = tokio::spawn(worker.serve(next_order));
        let control = Control { orders, link };
        Ok((Self { control, workspace, servers, worker, first_settings }, events))
    }

    /// The model, and what the sandbox enforces, as they are now.
    pub fn info(&self) -> ThreadInfo {
        self.control.link.info()
    }

    /// What it started with. Unlike the [`Setup`]'s, these include another machine's project.
    pub fn first_settings(&self) -> &Settings {
        &self.first_settings
    }

    /// What commands run under now.
    pub fn profile(&self) -> Arc<Profile> {
        self.workspace.profile()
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
