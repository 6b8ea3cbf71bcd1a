//! A front end's handle on one conversation.

use std::sync::Arc;

use pinfold_config::{ApprovalPolicy, Provider};
use pinfold_executor::{Description, Executor};
use pinfold_model::{Client, Conversation, Preamble};
use pinfold_policy::Profile;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

use crate::link::{Activity, Link};
use crate::tools::Tools;
use crate::turn::Agent;
use crate::workspace::Workspace;
use crate::{Event, Request, ThreadInfo, approval, prompt};

const MAX_QUEUED_EVENTS: usize = 64;

pub struct Setup {
    pub provider: Provider,
    pub model: String,
    pub reasoning_effort: Option<String>,
    pub executor: Arc<dyn Executor>,
    pub profile: Profile,
    pub allow_login_shell: bool,
    pub approval_policy: ApprovalPolicy,
    /// Whether the front end shows `Event::CommandOutput`. If not, there is none.
    pub live_output: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Provider(#[from] pinfold_model::Error),
    #[error(transparent)]
    Sandbox(#[from] pinfold_executor::Error),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a turn is still running; wait for it or interrupt it")]
pub struct Busy;

/// Dropping it interrupts the turn and then ends every command. [`Thread::close`] waits for that.
pub struct Thread {
    place: Description,
    control: Control,
    worker: JoinHandle<()>,
}

struct Control {
    prompts: mpsc::Sender<String>,
    activity: watch::Sender<Activity>,
}

impl Thread {
    /// Checks that the profile can be enforced, and starts a task on the current runtime.
    pub async fn start(setup: Setup) -> Result<(Self, mpsc::Receiver<Event>), StartError> {
        let Setup { provider, model, profile, .. } = setup;
        let key_notice = prompt::key_notice(&provider);
        let provider_name = provider.name.clone();
        let client = Client::new(provider, model.clone(), setup.reasoning_effort)?;
        let profile_name = profile.name.clone();
        let workspace = Workspace::open(setup.executor, profile).await?;
        let place = workspace.place.clone();
        let info = ThreadInfo {
            id: uuid::Uuid::now_v7().to_string(),
            model,
            provider: provider_name,
            profile: profile_name,
            place: place.clone(),
            notices: key_notice
                .into_iter()
                .chain(approval::notice(&place))
                .chain(prompt::withheld(&place))
                .collect(),
        };

        let (event_sender, events) = mpsc::channel(MAX_QUEUED_EVENTS);
        let (prompts, mut next_prompt) = mpsc::channel(1);
        let activity = watch::Sender::new(Activity::Idle);
        let link = Arc::new(Link::new(event_sender, activity.clone()));
        let tools = Tools::new(
            workspace,
            Arc::clone(&link),
            setup.allow_login_shell,
            setup.approval_policy,
            setup.live_output,
        );
        let preamble = Preamble {
            instructions: prompt::instructions(&place),
            tools: tools.offered(),
            cache_key: info.id.clone(),
            ..Preamble::default()
        };
        let mut agent = Agent { conversation: Conversation::new(client, &preamble), tools, link };
        let worker = tokio::spawn(async move {
            agent.link.emit(Event::ThreadStarted(info)).await;
            while let Some(prompt) = next_prompt.recv().await {
                agent.turn(prompt).await;
            }
            // Dropping the executor waits for its processes.
            let _ = tokio::task::spawn_blocking(move || drop(agent)).await;
        });
        Ok((Self { place, control: Control { prompts, activity }, worker }, events))
    }

    /// Where commands run, and what the sandbox enforces there.
    pub fn place(&self) -> &Description {
        &self.place
    }

    pub fn send(&self, request: Request) -> Result<(), Busy> {
        match request {
            Request::StartTurn { prompt } => {
                if !self.control.change(Activity::Idle, Activity::Working) {
                    return Err(Busy);
                }
                self.control.prompts.try_send(prompt).map_err(|_| Busy)
            }
            Request::Interrupt => {
                self.control.interrupt();
                Ok(())
            }
        }
    }

    /// Returns when every command has ended. Until then, read the events or drop their receiver.
    pub async fn close(self) {
        drop(self.control);
        let _ = self.worker.await;
    }
}

impl Control {
    fn change(&self, from: Activity, to: Activity) -> bool {
        self.activity.send_if_modified(|activity| {
            let applies = *activity == from;
            if applies {
                *activity = to;
            }
            applies
        })
    }

    fn interrupt(&self) {
        self.change(Activity::Working, Activity::Stopping);
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        self.interrupt();
    }
}
