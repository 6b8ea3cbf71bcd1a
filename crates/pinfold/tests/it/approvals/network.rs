use std::time::Duration;

use pinfold_agent::Decision::{Always, Deny, ForThread, Once, Unsandboxed};
use pinfold_agent::{ApprovalId, Detail, Event, Item, Job, Request, Review, Subject};
use pinfold_testkit::model::{Model, Step};
use serde_json::json;

use super::{OK, Scene, User, asking, run, typing};

here_and_far!(
    a_held_connection_goes_on_once_it_is_allowed,
    a_background_command_asks_between_turns,
    a_host_for_one_command_closes_with_it,
    a_host_for_one_command_is_shared_as_its_question_says,
    a_host_for_one_command_is_not_left_open_to_another,
    a_host_that_is_allowed_during_a_review_outlasts_it,
);

/// Asks the proxy for a page of a server on the host's loopback, and prints the status.
fn fetch(server: &Model) -> String {
    format!("curl -s -o /dev/null -w 'status %{{http_code}}' --noproxy '' {}/models", server.url())
}

fn once_there_is(file: &str, line: &str) -> String {
    format!("until [ -e {file} ]; do sleep 0.02; done; {line}")
}

/// Starts a command that asks for the server's host, and leaves it running.
fn with_the_host(line: &str, server: &Model) -> Step {
    let host = server.url().split('/').nth(2).unwrap().to_owned();
    asking(line, json!({ "grants": ["--allow-host", host], "yield_time_ms": 0 }))
}

impl User<'_> {
    /// Fails if a command ends first, as one does whose connection was let through.
    async fn question(&mut self) -> ApprovalId {
        loop {
            match self.next().await {
                Event::ApprovalAsked { approval, .. } => return approval,
                Event::ItemCompleted(item) => panic!("nothing was asked: {item:?}"),
                _ => {}
            }
        }
    }
}

fn was_refused(result: &str) -> bool {
    assert!(result.contains("status "), "{result}");
    result.contains("status 403")
}

async fn a_held_connection_goes_on_once_it_is_allowed(scene: Scene) {
    let (first, second) = (Model::start([]), Model::start([]));
    let mut user = scene.start(&[]).await;
    let twice = format!("{0} && {0}", fetch(&first));
    let steps = [run(&twice), run(&fetch(&first)), run(&fetch(&first)), run(&fetch(&second))];
    let turn = user.turn(steps, &[Once, Deny, Always]).await;
    let refused: Vec<_> = turn.results.iter().map(|it| was_refused(it)).collect();
    assert_eq!(refused, [false, true, true, false], "{turn:#?}");
    assert!(matches!(turn.questions[0].subject, Subject::Connection(_)));
    assert_eq!(turn.offered(0), [Once, ForThread, Always]);
    let once = &turn.questions[0].choices[0].label;
    assert!(once.ends_with(" for all this thread's commands, until one starts or ends"), "{once}");
    user.thread.close().await;

    let turn = scene.start(&["-a", "never"]).await.turn([run(&fetch(&second))], &[]).await;
    assert!(!was_refused(&turn.results[0]));
}

async fn a_background_command_asks_between_turns(scene: Scene) {
    let (server, mut user) = (Model::start([]), scene.start(&[]).await);
    let later = once_there_is("go", &fetch(&server));
    // A command that runs without the sandbox meanwhile opens nothing for it.
    let leaving = json!({ "sandbox_permissions": "require_escalated", "yield_time_ms": 0 });
    let steps = [asking(&later, json!({ "yield_time_ms": 0 })), asking("sleep 100", leaving)];
    user.turn(steps, &[Unsandboxed]).await.told(&["running", "running"]);
    scene.world.write("project/go", "");
    let approval = user.question().await;

    // The model is not sent to poll while the user makes up their mind.
    let glance = Step::call("write_stdin", json!({ "session_id": 1, "yield_time_ms": 0 }));
    scene.model.restart([glance, typing(1, "")]);
    user.thread.send(Request::prompt("go")).unwrap();
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert!(scene.model.requests().len() <= 1);
    user.thread.send(Request::Answer { approval, decision: ForThread }).unwrap();
    while !matches!(user.next().await, Event::TurnEnded { .. }) {}
    assert!(!was_refused(&scene.model.results().concat()));
    user.thread.close().await;
}

async fn a_host_for_one_command_closes_with_it(scene: Scene) {
    let (server, mut user) = (Model::start([]), scene.start(&[]).await);
    let stray = format!("({}) >/dev/null 2>&1 &", once_there_is("later", &fetch(&server)));
    let own = with_the_host(&once_there_is("go", &fetch(&server)), &server);
    user.turn([run(&stray), own], &[Once]).await.told(&[OK, "running"]);
    scene.world.write("project/go", "");
    loop {
        match user.next().await {
            Event::ItemCompleted(Item { detail: Detail::Command(run), .. }) => {
                break assert!(!was_refused(&run.output));
            }
            event => assert!(!matches!(event, Event::ApprovalAsked { .. })),
        }
    }
    scene.world.write("project/later", "");
    user.question().await;
}

async fn a_host_for_one_command_is_shared_as_its_question_says(scene: Scene) {
    let (server, mut user) = (Model::start([]), scene.start(&[]).await);
    let host = server.url().split('/').nth(2).unwrap().to_owned();
    let other = once_there_is("go", &format!("{} >part; mv part status", fetch(&server)));
    let own = format!("touch go; {}", once_there_is("status", "cat status"));
    let steps = [
        asking(&other, json!({ "yield_time_ms": 0 })),
        asking(&own, json!({ "grants": ["--allow-host", host] })),
    ];
    let turn = user.turn(steps, &[Once]).await;
    assert!(!was_refused(&turn.results[1]));
    let reach = "for this command, and for this thread's other commands while it runs";
    assert_eq!(turn.questions[0].choices[0].label, format!("Allow connecting to {host} {reach}"));
}

async fn a_host_for_one_command_is_not_left_open_to_another(scene: Scene) {
    let (server, mut user) = (Model::start([]), scene.start(&[]).await);
    let other = asking(&once_there_is("go", &fetch(&server)), json!({ "yield_time_ms": 0 }));
    user.turn([other, with_the_host("sleep 100", &server)], &[Once]).await;
    scene.world.write("project/go", "");
    user.question().await;
}

async fn a_host_that_is_allowed_during_a_review_outlasts_it(scene: Scene) {
    let (server, mut user) = (Model::start([]), scene.start(&[]).await);
    let later = asking(&once_there_is("go", &fetch(&server)), json!({ "yield_time_ms": 0 }));
    user.turn([later], &[]).await;
    scene.world.write("project/go", "");
    let approval = user.question().await;

    scene.model.restart([Step::say("never").stall()]);
    user.thread.send(Request::Start(Job::Review(Review::default()))).unwrap();
    while !matches!(user.next().await, Event::TextPreview { .. }) {}
    user.thread.send(Request::Answer { approval, decision: ForThread }).unwrap();
    while !matches!(user.next().await, Event::Changed(_)) {}
    assert_eq!(user.thread.info().profile, ":workspace + grants, read-only");
    user.thread.send(Request::Interrupt).unwrap();
    while !matches!(user.next().await, Event::TurnEnded { .. }) {}

    assert_eq!(user.thread.info().profile, ":workspace + grants");
    let turn = user.turn([run(&format!("touch made && {}", fetch(&server)))], &[]).await;
    assert!(!was_refused(&turn.results[0]));
}

#[tokio::test]
async fn a_denied_host_is_not_offered_even_with_the_network_off() {
    let (scene, server) = (Scene::new(false), Model::start([]));
    let profile =
        "[permissions.p]\nextends = ':workspace'\nnetwork.domains = { '127.0.0.1' = 'deny' }";
    scene.world.write(".pinfold/config.toml", profile);
    let steps = [
        run(&fetch(&server)),
        asking("true", json!({ "grants": ["--allow-host", "127.0.0.1:1"] })),
    ];
    scene.start(&["-P", "p"]).await.turn(steps, &[]).await.told(&["status 403", "own rule"]);
}
