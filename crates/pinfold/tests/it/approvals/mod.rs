//! Approvals, through a thread with the scripted model, the real sandbox and a scripted user.

/// Runs each test on this machine's executor, and through `pinfold exec-server`.
macro_rules! here_and_far {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn local() {
                super::$test(super::Scene::new(false)).await;
            }

            #[tokio::test]
            async fn remote() {
                super::$test(super::Scene::new(true)).await;
            }
        }
    )+};
}

#[cfg(target_os = "linux")]
mod grants;
#[cfg(target_os = "linux")]
mod network;
#[cfg(target_os = "linux")]
mod rules;
#[cfg(windows)]
mod unenforced;

use std::sync::Arc;
use std::time::Duration;

use clap::{Args, FromArgMatches};
use pinfold_agent::threads::Place;
use pinfold_agent::{
    Choices, Decision, Event, Machine, Origin, Outcome, Question, Request, Setup, Thread,
};
use pinfold_config::{Entry, Flags};
use pinfold_executor::Opening;
use pinfold_testkit::World;
use pinfold_testkit::model::{Model, Step};
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;

struct Scene {
    world: World,
    model: Model,
    is_far: bool,
}

struct User<'a> {
    thread: Thread,
    events: Receiver<Event>,
    model: &'a Model,
}

/// What was asked in a turn, and what each of its calls told the model.
#[derive(Debug)]
struct Turn {
    questions: Vec<Question>,
    results: Vec<String>,
}

impl Scene {
    fn new(is_far: bool) -> Self {
        Self { world: World::of_current_user(crate::PINFOLD), model: Model::start([]), is_far }
    }

    fn choices(&self, flags: &[&str]) -> Choices {
        let url = format!("model_providers.scripted.base_url={}", self.model.url());
        let words = [&["pinfold", "-m", "m", "-c", "model_provider=scripted", "-c", &url], flags];
        let matches =
            Flags::augment_args(clap::Command::new("pinfold")).get_matches_from(words.concat());
        let flags = Flags {
            cd: Some(self.world.workspace.clone()),
            ..Flags::from_arg_matches(&matches).unwrap()
        };
        let load = if self.is_far {
            pinfold_config::load_without_project
        } else {
            pinfold_config::load_with_home
        };
        let home = self.world.home.join(".pinfold");
        Choices::of(load(&flags, Entry::Interactive, Some(&home)).unwrap()).unwrap()
    }

    fn machine(&self) -> Machine {
        let world = &self.world;
        if self.is_far {
            let mut server = world.pinfold();
            server.arg("exec-server");
            return Machine::Remote(server.into(), Opening::default());
        }
        Machine::Ready(Arc::new(crate::executor::target::local(world)))
    }

    async fn start(&self, flags: &[&str]) -> User<'_> {
        let setup = Setup {
            choices: self.choices(flags),
            machine: self.machine(),
            place: Place::new(self.is_far.then_some("far"), &self.world.workspace),
            origin: Origin::New,
            ephemeral: true,
            live_output: true,
            instructions: Default::default(),
            mcp_servers: Default::default(),
        };
        let (thread, events) = Thread::start(setup).await.unwrap();
        User { thread, events, model: &self.model }
    }

    fn has(&self, name: &str) -> bool {
        self.world.home.join(name).exists()
    }
}

impl User<'_> {
    async fn next(&mut self) -> Event {
        let event = tokio::time::timeout(Duration::from_secs(120), self.events.recv());
        event.await.expect("the thread is stuck").unwrap()
    }

    /// Exactly these answers must be asked for, and no answer costs a request to the model.
    async fn turn(&mut self, steps: impl IntoIterator<Item = Step>, answers: &[Decision]) -> Turn {
        let steps: Vec<_> = steps.into_iter().collect();
        let (calls, mut questions) = (steps.len(), Vec::new());
        self.model.restart(steps);
        self.thread.send(Request::prompt("go")).unwrap();
        loop {
            match self.next().await {
                Event::ApprovalAsked { approval, question } => {
                    let decision = answers.get(questions.len()).copied().unwrap_or(Decision::Deny);
                    let sent = self.thread.send(Request::Answer { approval, decision });
                    assert!(sent.is_ok(), "{decision:?} is not in {question:#?}");
                    questions.push(question);
                }
                Event::TurnEnded { outcome: Outcome::Completed { .. }, .. } => break,
                Event::TurnEnded { outcome, .. } => panic!("{outcome:?}"),
                _ => {}
            }
        }
        let mut results = self.model.results();
        let turn = Turn { questions, results: results.split_off(results.len() - calls) };
        assert_eq!(turn.questions.len(), answers.len(), "{turn:#?}");
        assert_eq!(self.model.requests().len(), calls + 1);
        turn
    }
}

impl Turn {
    /// Each call's result holds its words.
    #[track_caller]
    fn told(&self, wanted: &[&str]) {
        assert_eq!(self.results.len(), wanted.len());
        for (result, words) in self.results.iter().zip(wanted) {
            assert!(result.contains(words), "wanted {words:?} in {result}\n{self:#?}");
        }
    }

    fn offered(&self, question: usize) -> Vec<Decision> {
        self.questions[question].choices.iter().map(|choice| choice.decision).collect()
    }
}

const OK: &str = "exited with code 0";

fn asking(cmd: &str, mut more: Value) -> Step {
    more["cmd"] = cmd.into();
    more.as_object_mut().unwrap().entry("yield_time_ms").or_insert(json!(100_000));
    Step::call("exec_command", more)
}

fn run(cmd: &str) -> Step {
    asking(cmd, json!({}))
}

fn typing(session: u32, chars: &str) -> Step {
    Step::call(
        "write_stdin",
        json!({ "session_id": session, "chars": chars, "yield_time_ms": 100_000 }),
    )
}
