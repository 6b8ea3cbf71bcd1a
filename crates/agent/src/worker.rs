//! The task behind a thread. It takes one order at a time.

use std::sync::Arc;

use pinfold_config::Project;
use pinfold_model::{Entry, Preamble, ToolCall};
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use crate::history::History;
use crate::link::Link;
use crate::machine::with_far_projects;
use crate::tools::Tools;
use crate::turn::Turn;
use crate::workspace::{Workspace, crashed};
use crate::{Choices, Direction, Event, Job, Outcome, StartError, TurnId, Usage, prompt};

/// The longest that a call can wait.
const USERS_COMMAND_WAIT_MS: u32 = 3_600_000;

pub(crate) enum Order {
    Turn(TurnId, Job),
    /// With nobody waiting for the result, a failure is a notice.
    Change(Box<Choices>, Option<oneshot::Sender<Result<(), String>>>),
}

pub(crate) struct Worker {
    pub history: History,
    pub tools: Tools,
    pub link: Arc<Link>,
    pub workspace: Arc<Workspace>,
    pub choices: Choices,
    /// The front end's addition to the system prompt.
    pub instructions: String,
    /// They join every change of the choices too.
    pub far_projects: Option<Arc<[Project]>>,
    /// For the model, before the first turn of a thread that goes on from its file.
    pub reminder: Option<Entry>,
    /// What the turns that have ended cost, since the thread was started or resumed.
    pub spent: Usage,
}

impl Worker {
    pub async fn serve(mut self, mut orders: Receiver<Order>) {
        self.link.emit(Event::ThreadStarted(self.link.info())).await;
        self.tools.mcp.report_to(&self.link);
        while let Some(order) = orders.recv().await {
            match order {
                Order::Turn(id, job) => self.take_turn(id, job).await,
                Order::Change(choices, reply) => match (self.change(*choices).await, reply) {
                    (result, Some(reply)) => _ = reply.send(result.map_err(|it| it.to_string())),
                    (Err(error), None) => {
                        self.link.emit(Event::Notice(format!("Nothing changed: {error}"))).await;
                    }
                    (Ok(()), None) => {}
                },
            }
        }
        self.tools.approvals.close().await;
        self.link.recorder.close();
        self.tools.mcp.close().await;
        // Dropping the executor waits for its processes.
        let _ = spawn_blocking(move || drop(self)).await;
    }

    async fn take_turn(&mut self, id: TurnId, job: Job) {
        self.link.emit(Event::TurnStarted(id)).await;
        if let Some(reminder) = self.reminder.take() {
            self.history.push(reminder);
        }
        self.before_turn(id, &job).await;
        self.tools.approvals.begin_turn(&job);
        let mut turn = Turn::default();
        let outcome = match job {
            Job::Prompt { input, output_schema } => {
                self.converse(input, output_schema, &mut turn).await
            }
            Job::Command(line) => self.run_for_user(line).await,
            Job::Undo => self.restore(Direction::Undo).await,
            Job::Redo => self.restore(Direction::Redo).await,
            Job::Compact => self.compact_on_request(&mut turn).await,
            Job::Review(review) => self.review(&review, &mut turn).await,
        };
        self.tools.end_turn().await;
        self.after_turn().await;
        let Turn { usage, mut unsent, hit_output_limit } = turn;
        self.spent += usage;
        // First, so that whoever hears of the end can start the next turn at once.
        unsent.extend(self.link.become_idle());
        self.link
            .emit(Event::TurnEnded { turn: id, outcome, usage, unsent, hit_output_limit })
            .await;
    }

    pub async fn report_context(&self, turn: &Turn) {
        let mut total = self.spent;
        total += turn.usage;
        self.link.emit(Event::Context(self.history.context_use(total))).await;
    }

    /// The start of each request. It stays the same until the user changes something.
    pub fn preamble(&self, output_schema: Option<Value>) -> Preamble {
        Preamble {
            instructions: prompt::instructions(&self.workspace, &self.tools.approvals)
                + &self.workspace.context.text
                + &self.instructions,
            tools: self.tools.offered().into_iter().chain(self.tools.mcp.offered()).collect(),
            cache_key: self.link.info().id,
            web_search: self.choices.settings.model.web_search,
            output_schema,
        }
    }

    /// The user's command takes the same way as the model's, past the same rules.
    async fn run_for_user(&mut self, line: String) -> Outcome {
        let input = json!({ "cmd": line, "yield_time_ms": USERS_COMMAND_WAIT_MS }).to_string();
        let call =
            ToolCall { id: String::new(), name: "exec_command".into(), input, freeform: false };
        let (results, refusal) = self.tools.carry_out(&[call], |_| {}).await;
        for result in results {
            let said = format!("I ran this command myself:\n{line}\n\n{}", result.text);
            self.history.push(Entry::user(said));
        }
        match refusal {
            _ if self.link.is_interrupted() => Outcome::Interrupted,
            Some(refusal) => Outcome::Failed(refusal),
            None => Outcome::Completed { answer: None },
        }
    }

    async fn change(&mut self, mut choices: Choices) -> Result<(), StartError> {
        if choices.settings.workspace != self.choices.settings.workspace {
            let why = "a running thread keeps its folder; fork it, or start one there";
            return Err(StartError::Usage(why.to_owned()));
        }
        let mut own = None;
        if let Some(projects) = self.far_projects.clone() {
            let settings = own.insert(choices.settings.clone()).clone();
            let joined = spawn_blocking(move || with_far_projects(settings, &projects));
            choices = choices.under(joined.await.map_err(crashed)??);
        }
        let client = choices.client()?;
        let Choices { provider, model, settings, picks_profile } = &choices;
        // A change of model alone keeps the grants that the user has given since.
        if *picks_profile || settings.profile != self.choices.settings.profile {
            self.tools.approvals.change_profile(settings.profile.clone()).await?;
            self.tools.mcp.forget_approvals();
        }
        self.history.set_client(client);
        self.tools.configure(settings);
        own.iter().for_each(|own| self.tools.mcp.waive_only_by(own));
        let announced = self.link.announce(|info| {
            (info.model, info.provider) = (model.clone(), provider.name.clone());
            info.reasoning_effort = settings.model.reasoning_effort.clone();
            info.approval_policy = settings.approval_policy;
        });
        announced.await;
        self.choices = choices;
        Ok(())
    }
}
