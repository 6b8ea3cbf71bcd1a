//! Threads with a scripted model, and an executor that records what overlaps.

mod mcp;
mod windows;

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use pinfold_agent::threads::Place;
use pinfold_agent::{
    Choices, Description, Event, FileChange, Input, Job, Machine, Origin, Outcome, Rejected,
    Request, Setup, Thread, TurnId,
};
use pinfold_config::{Entry, Flags};
use pinfold_executor::{
    Command, Error, Executor, Inspection, Live, Progress, Result, RunningCommand, SessionId, State,
    Wait,
};
use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Grant, Platform, Profile, Review};
use pinfold_process::{Excerpt, Exit};
use pinfold_testkit::model::{Model, Step};
use pinfold_undo::{Diff, Direction, Report};
use tokio::sync::mpsc::Receiver;

/// A command that ends in `until ENTRY` runs until the log holds that entry.
#[derive(Default)]
struct Recorder {
    log: Mutex<Vec<String>>,
    changed: Condvar,
    /// With no backend, it proves nothing safe.
    unenforced: bool,
    full_access: bool,
}

impl Recorder {
    fn record(&self, entry: String) {
        self.log.lock().unwrap().push(entry);
        self.changed.notify_all();
    }
}

/// It has no files, so no turn changes any.
impl pinfold_executor::Turns for Recorder {
    fn begin_turn(&self, _: &Profile, _: &str, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn end_turn(&self) -> Result<()> {
        Ok(())
    }

    fn restore(&self, _: &Profile, _: Direction) -> Result<Option<Report>> {
        Ok(None)
    }

    fn diff(&self, _: &Profile) -> Result<Option<Diff>> {
        Ok(None)
    }

    fn take_reports(&self, _: &Profile, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

impl Executor for Recorder {
    fn describe(&self, _: &Profile) -> Result<Description> {
        Ok(Description {
            platform: Platform::Windows,
            workspace: PathUri::from_spelling(Convention::Windows, r"C:\project").unwrap(),
            in_git_repository: true,
            shell: "pwsh".into(),
            backend: (!self.unenforced && !self.full_access).then(|| "recorder".into()),
            unenforced: self.unenforced,
            writable_roots: Vec::new(),
            network: Default::default(),
            has_proxy: false,
            hidden_files: Vec::new(),
            withheld_variables: (0..1000).map(|n| format!("TOKEN_{n}\n")).collect(),
        })
    }

    fn run_live(&self, _: &Profile, command: Command, _: Wait, _: Live) -> Result<Progress> {
        if self.unenforced {
            return Err(Error::NeedsApproval("it has a loop".into()));
        }
        let (name, awaited) = command.line.split_once(" until ").unwrap_or((&command.line, ""));
        self.record(format!("start {name}"));
        let waiting = |log: &mut Vec<String>| !log.iter().any(|entry| entry.contains(awaited));
        let patience = Duration::from_secs(20);
        let log = self.log.lock().unwrap();
        assert!(!self.changed.wait_timeout_while(log, patience, waiting).unwrap().1.timed_out());
        self.record(format!("end {name}"));
        let output =
            Excerpt { head: format!("{name} in {}", command.folder), ..Excerpt::default() };
        Ok(Progress { output, state: State::Ended(Exit::Code(0)), denials: Vec::new() })
    }

    fn resume_live(&self, session: SessionId, _: &str, wait: Wait, _: Live) -> Result<Progress> {
        self.peek(session, wait)
    }

    fn find_files(&self, _: &Profile, _: &str, _: usize) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn guides(&self, _: &Profile) -> Result<pinfold_executor::Guides> {
        Ok(Default::default())
    }

    fn sessions(&self) -> Result<Vec<RunningCommand>> {
        Ok(Vec::new())
    }

    fn stop(&self, _: SessionId) -> Result<()> {
        Err(Error::Failed("no session".into()))
    }

    fn peek(&self, _: SessionId, _: Wait) -> Result<Progress> {
        Err(Error::Failed("no session".into()))
    }

    fn review(&self, _: &Profile, wanted: &[Grant]) -> Result<Vec<Review>> {
        let offer = |grant| Review::Offer { grant, caution: None, makes_folder: false };
        Ok(wanted.iter().cloned().map(offer).collect())
    }

    fn inspect(&self, _: &Profile, _: Command) -> Result<Inspection> {
        Ok(Inspection::default())
    }

    fn interrupt(&self) -> Result<()> {
        self.record("interrupt".into());
        Ok(())
    }

    fn read_file(&self, _: &Profile, _: &PathUri, _: u64) -> Result<Vec<u8>> {
        Err(Error::Failed("no file".into()))
    }

    fn apply_patch(&self, _: &Profile, _: &PathUri, _: &str) -> Result<Vec<FileChange>> {
        Err(Error::Refused("the walls cannot be built".into()))
    }

    fn set_network(&self, _: &Profile) -> Result<()> {
        Ok(())
    }

    fn next_held_connection(&self, _: Duration) -> Result<Option<pinfold_executor::Held>> {
        Err(Error::Failed("no proxy".into()))
    }

    fn answer_connection(&self, _: pinfold_executor::HeldId, _: bool) -> Result<()> {
        Err(Error::Failed("no proxy".into()))
    }
}

struct Fixture {
    model: Model,
    recorder: Arc<Recorder>,
    thread: Thread,
    events: Receiver<Event>,
}

impl Fixture {
    /// A thread whose first turn has begun.
    async fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::start_with(Recorder::default(), steps).await
    }

    async fn start_with(recorder: Recorder, steps: impl IntoIterator<Item = Step>) -> Self {
        Self::start_as(recorder, steps, |_| {}).await
    }

    async fn start_as(
        recorder: Recorder,
        steps: impl IntoIterator<Item = Step>,
        adjust: impl FnOnce(&mut Setup),
    ) -> Self {
        let (model, recorder) = (Model::start(steps), Arc::new(recorder));
        let mut setup = Setup {
            place: Place::new(None, "project".as_ref()),
            choices: choices(&model),
            machine: Machine::Ready(recorder.clone()),
            origin: Origin::New,
            ephemeral: true,
            live_output: true,
            instructions: Vec::new(),
            mcp_servers: Vec::new(),
        };
        adjust(&mut setup);
        let (thread, events) = Thread::start(setup).await.unwrap();
        let fixture = Self { model, recorder, thread, events };
        fixture.start_turn().unwrap();
        fixture
    }

    fn start_turn(&self) -> std::result::Result<(), Rejected> {
        self.thread.send(Request::prompt("go")).map(drop)
    }

    async fn until(&mut self, wanted: impl Fn(&Event) -> bool) {
        while !wanted(&self.events.recv().await.unwrap()) {}
    }

    async fn outcome(&mut self) -> Outcome {
        loop {
            if let Event::TurnEnded { outcome, .. } = self.events.recv().await.unwrap() {
                return outcome;
            }
        }
    }
}

fn choices(model: &Model) -> Choices {
    let config = [
        "model_provider=scripted".to_owned(),
        "allow_login_shell=false".to_owned(),
        format!("model_providers.scripted.base_url={}", model.url()),
    ];
    let flags = Flags { config: config.into(), model: Some("m".into()), ..Flags::default() };
    let settings = pinfold_config::load_without_project(&flags, Entry::Exec, None).unwrap();
    Choices::of(settings).unwrap()
}

fn done() -> Outcome {
    Outcome::Completed { answer: Some("done".into()) }
}

#[tokio::test]
async fn reads_overlap_and_anything_else_waits_its_turn() {
    let lines = ["cat a until end cat b", "cat b until start cat a", "make", "cat c"];
    let mut fixture = Fixture::start(lines.map(Step::shell).into_iter().reduce(Step::and)).await;
    assert_eq!(fixture.outcome().await, done());
    let order = ["end cat b", "end cat a", "start make", "end make", "start cat c", "end cat c"];
    assert_eq!(fixture.recorder.log.lock().unwrap()[2..], order);
    let results = fixture.model.results();
    assert!(results[0].ends_with("Process exited with code 0\nOutput:\ncat a in C:\\project"));
    assert!(results[1].ends_with("cat b in C:\\project"), "{results:?}");
}

#[tokio::test]
async fn after_an_interrupt_every_call_has_a_result_and_the_thread_goes_on() {
    let step = Step::shell("make until interrupt").and(Step::shell("make install"));
    let mut fixture = Fixture::start([step]).await;
    fixture.until(|event| matches!(event, Event::ItemStarted(_))).await;
    assert_eq!(fixture.start_turn(), Err(Rejected::Busy));
    fixture.thread.send(Request::Interrupt).unwrap();
    assert_eq!(fixture.outcome().await, Outcome::Interrupted);

    // Between turns there is nothing to interrupt, and the next turn is not affected.
    fixture.thread.send(Request::Interrupt).unwrap();
    fixture.start_turn().unwrap();
    assert_eq!(fixture.outcome().await, done());
    let results = fixture.model.results();
    assert!(results[0].contains("interrupted") && results[1].starts_with("Not run"), "{results:?}");
}

#[tokio::test]
async fn an_interrupt_ends_a_stalled_stream_or_a_wait_for_a_retry() {
    for step in [Step::say("never").stall(), Step::status(429).retry_after(200)] {
        let mut fixture = Fixture::start([step]).await;
        fixture
            .until(|event| matches!(event, Event::TextPreview { .. } | Event::Retrying(_)))
            .await;
        fixture.thread.send(Request::Interrupt).unwrap();
        assert_eq!(fixture.outcome().await, Outcome::Interrupted);
    }
}

#[tokio::test]
async fn steering_reaches_the_next_request_and_what_comes_too_late_is_handed_back() {
    let steps = [Step::shell("make until steered"), Step::say("never").stall()];
    let mut fixture = Fixture::start(steps).await;
    fixture.until(|event| matches!(event, Event::ItemStarted(_))).await;
    fixture.thread.send(Request::Steer("use tabs".into())).unwrap();
    fixture.recorder.record("steered".into());
    fixture.until(|event| matches!(event, Event::TextPreview { .. })).await;
    assert_eq!(fixture.model.requests()[1].list("input")[3]["content"][0]["text"], "use tabs");

    fixture.thread.send(Request::Steer("late".into())).unwrap();
    fixture.thread.send(Request::Interrupt).unwrap();
    let late = [Input::from("late")];
    fixture
        .until(|event| matches!(event, Event::TurnEnded { unsent, .. } if *unsent == late))
        .await;
    assert_eq!(fixture.thread.send(Request::Steer("idle".into())), Err(Rejected::NothingToSteer));
}

#[tokio::test]
async fn steering_during_the_last_reply_keeps_the_turn_going() {
    let (steered, wait) = std::sync::mpsc::channel();
    let reply = Step::with(move |_| wait.recv().map(|()| Step::say("first")).unwrap());
    let mut fixture = Fixture::start([reply]).await;
    while fixture.events.try_recv().is_ok() || fixture.model.requests().is_empty() {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    fixture.thread.send(Request::Steer("and more".into())).unwrap();
    steered.send(()).unwrap();
    assert_eq!(fixture.outcome().await, done());
}

#[tokio::test]
async fn another_model_takes_over_the_history_with_the_users_own_command_in_it() {
    let mut fixture = Fixture::start([]).await;
    assert_eq!(fixture.outcome().await, done());
    fixture.thread.send(Request::Start(Job::Command("make".into()))).unwrap();
    assert_eq!(fixture.outcome().await, Outcome::Completed { answer: None });
    let choices = Choices { model: "other".into(), ..choices(&fixture.model) };
    fixture.thread.send(Request::Change(choices.into())).unwrap();
    fixture.until(|event| matches!(event, Event::Changed(info) if info.model == "other")).await;

    assert_eq!(fixture.thread.send(Request::prompt("next")), Ok(TurnId(3)));
    assert_eq!(fixture.outcome().await, done());
    let request = fixture.model.requests().pop().unwrap();
    assert_eq!(request.json()["model"], "other");
    assert_eq!(request.list("input").len(), 4);
    assert!(request.body.contains("make in C:"), "{}", request.body);
}

#[tokio::test]
async fn the_threads_total_includes_what_its_summaries_cost() {
    let steps = [Step::say("first").usage(100, 10), Step::say("notes").usage(30, 3)];
    let mut fixture = Fixture::start(steps).await;
    fixture.outcome().await;
    fixture.thread.send(Request::Start(Job::Compact)).unwrap();
    loop {
        if let Event::Context(used) = fixture.events.recv().await.unwrap() {
            break assert_eq!((used.total.input, used.total.output), (130, 13));
        }
    }
}

#[tokio::test]
async fn closing_a_thread_ends_its_command_and_drops_its_executor() {
    let mut fixture = Fixture::start([Step::shell("make until interrupt")]).await;
    fixture.until(|event| matches!(event, Event::ItemStarted(_))).await;
    fixture.thread.close().await;
    assert_eq!(Arc::strong_count(&fixture.recorder), 1);
    assert!(fixture.recorder.log.lock().unwrap().contains(&"end make".to_owned()));
}

#[tokio::test]
async fn a_session_id_may_be_written_as_a_float() {
    let mut fixture = Fixture::start([Step::call("write_stdin", r#"{"session_id":7.0}"#)]).await;
    assert_eq!(fixture.outcome().await, done());
    assert!(fixture.model.results()[0].contains("no command is running with session ID 7"));
}

#[tokio::test]
async fn a_refusal_by_the_sandbox_fails_the_turn() {
    let step = Step::call("apply_patch", r#"{"input": ""}"#).and(Step::shell("make"));
    let mut fixture = Fixture::start([step]).await;
    assert_eq!(fixture.outcome().await, Outcome::Failed("the walls cannot be built".into()));
    assert!(fixture.recorder.log.lock().unwrap().is_empty());
}

#[tokio::test]
async fn the_first_request_is_small_and_offers_only_what_works() {
    let mut fixture =
        Fixture::start([Step::call("exec_command", r#"{"cmd":"a","login":true}"#)]).await;
    assert_eq!(fixture.outcome().await, done());
    let first = &fixture.model.requests()[0];
    assert!(first.body.len() < 10_000, "{} bytes", first.body.len());
    let instructions = first.json()["instructions"].as_str().unwrap().to_owned();
    for wanted in ["pwsh", "write nowhere", r#""TOKEN_19\n", and 980 more"#] {
        assert!(instructions.contains(wanted), "{instructions}");
    }
    for useless in ["login", "sandbox_permissions", "justification", "prefix_rule", "grants"] {
        assert!(!first.json()["tools"].to_string().contains(useless), "{useless}");
    }
    assert!(fixture.model.results()[0].contains("login shells off"));
}

#[tokio::test]
async fn with_no_backend_both_sides_are_told_and_an_unproved_command_is_forbidden() {
    let recorder = Recorder { unenforced: true, ..Recorder::default() };
    let mut fixture = Fixture::start_with(recorder, [Step::shell("make")]).await;
    let Some(Event::ThreadStarted(info)) = fixture.events.recv().await else { panic!() };
    assert_eq!(fixture.outcome().await, done());

    let instructions = fixture.model.requests()[0].json()["instructions"].to_string();
    for told in [&info.notices[0], &instructions] {
        assert!(told.contains("nothing is enforced"), "{told}");
        assert!(told.contains("pinfold sandbox setup"), "{told}");
    }
    let result = &fixture.model.results()[0];
    assert!(result.contains("it has a loop") && result.contains("approvals are off"), "{result}");
}
