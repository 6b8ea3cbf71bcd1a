use std::time::Duration;

use pinfold_agent::Decision::{Always, Deny, ForThread, Once, Unsandboxed};
use pinfold_agent::{Event, Request, Subject};
use pinfold_testkit::model::{Model, Step};
use serde_json::json;

use super::{Scene, asking, run, typing};

here_and_far!(
    a_held_connection_goes_on_once_it_is_allowed,
    a_background_command_asks_between_turns
);

/// Asks the proxy for a page of a server on the host's loopback, and prints the status.
fn fetch(server: &Model) -> String {
    format!("curl -s -o /dev/null -w 'status %{{http_code}}' --noproxy '' {}/models", server.url())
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
    user.thread.close().await;

    let turn = scene.start(&["-a", "never"]).await.turn([run(&fetch(&second))], &[]).await;
    assert!(!was_refused(&turn.results[0]));
}

async fn a_background_command_asks_between_turns(scene: Scene) {
    let (server, mut user) = (Model::start([]), scene.start(&[]).await);
    let later = format!("until [ -e go ]; do sleep 0.02; done; {}", fetch(&server));
    // A command that runs without the sandbox meanwhile opens nothing for it.
    let leaving = json!({ "sandbox_permissions": "require_escalated", "yield_time_ms": 0 });
    let steps = [asking(&later, json!({ "yield_time_ms": 0 })), asking("sleep 100", leaving)];
    user.turn(steps, &[Unsandboxed]).await.told(&["running", "running"]);
    scene.world.write("project/go", "");
    let approval = loop {
        if let Event::ApprovalAsked { approval, .. } = user.next().await {
            break approval;
        }
    };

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
