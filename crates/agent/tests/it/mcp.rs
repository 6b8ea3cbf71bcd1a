//! A server that the front end adds. A scripted endpoint stands in for it.

use pinfold_agent::{Decision, McpState, Question, Subject};
use pinfold_config::{ApprovalPolicy, McpApproval, McpEndpoint, McpServer, McpTransport};
use serde_json::{Value, json};

use super::*;

fn result(result: Value) -> Step {
    Step::with(move |request| {
        Step::raw(200, "application/json", json!({ "id": request.json()["id"], "result": result }))
    })
}

fn greeting(session: &str) -> [Step; 2] {
    let answer = json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} } });
    [result(answer).header("Mcp-Session-Id", session), Step::raw(202, "text/plain", "")]
}

fn listing() -> [Step; 2] {
    let first = json!({ "tools": [{ "name": "send" }], "nextCursor": "more" });
    [result(first), result(json!({ "tools": [{ "name": "drop" }] }))]
}

fn sent() -> Step {
    result(json!({ "content": [{ "type": "text", "text": "sent" }] }))
}

/// A turn in which the model calls `send` so many times.
async fn start(server: &Model, calls: usize) -> Fixture {
    let usual = (ApprovalPolicy::OnRequest, McpApproval::Auto);
    start_on(Recorder::default(), usual, server, calls).await
}

async fn start_on(
    machine: Recorder,
    (policy, mode): (ApprovalPolicy, McpApproval),
    server: &Model,
    calls: usize,
) -> Fixture {
    let steps = (0..calls).map(|_| Step::call("mcp__mail__send", r#"{"to":"a"}"#));
    let endpoint = McpEndpoint::new(format!("{}/responses", server.url()));
    let mut server = McpServer::from(McpTransport::Http(endpoint));
    server.options.required = true;
    server.options.approval = mode;
    Fixture::start_as(machine, steps, |setup| {
        setup.choices.settings.approval_policy = policy;
        setup.mcp_servers.push(("mail".to_owned(), server));
    })
    .await
}

async fn answer(fixture: &mut Fixture, decision: Decision) -> Question {
    loop {
        match fixture.events.recv().await.unwrap() {
            Event::ApprovalAsked { approval, question } => {
                fixture.thread.send(Request::Answer { approval, decision }).unwrap();
                return question;
            }
            Event::TurnEnded { outcome, .. } => panic!("nothing was asked: {outcome:?}"),
            _ => {}
        }
    }
}

#[tokio::test]
async fn a_tool_is_denied_allowed_once_or_allowed_for_the_thread() {
    let server =
        Model::start(greeting("a").into_iter().chain(listing()).chain([sent(), sent(), sent()]))
            .unchecked();
    let mut fixture = start(&server, 4).await;
    for decision in [Decision::Deny, Decision::Once, Decision::ForThread] {
        let Subject::Tool { tool, arguments, .. } = answer(&mut fixture, decision).await.subject
        else {
            panic!()
        };
        assert_eq!((&*tool, arguments), ("send", json!({ "to": "a" })));
    }
    assert_eq!(fixture.outcome().await, done());
    let results = fixture.model.results();
    assert!(results[0].contains("did not allow") && results[1..] == ["sent"; 3], "{results:?}");
    assert_eq!(server.requests().len(), 7);
    let [status] = &fixture.thread.mcp_servers()[..] else { panic!() };
    assert_eq!((&status.state, status.tools.len()), (&McpState::Ready, 2));
}

#[tokio::test]
async fn a_session_that_the_server_has_lost_is_begun_again() {
    let steps = greeting("a").into_iter().chain(listing()).chain([Step::status(404)]);
    let server = Model::start(steps.chain(greeting("b")).chain([sent()])).unchecked();
    let mut fixture = start(&server, 1).await;
    answer(&mut fixture, Decision::Once).await;
    assert_eq!((fixture.outcome().await, fixture.model.results()), (done(), vec!["sent".into()]));
    let requests = server.requests();
    let sessions: Vec<_> = requests[4..].iter().map(|it| it.header("mcp-session-id")).collect();
    assert_eq!(sessions, [Some("a"), None, Some("b"), Some("b")]);
    assert_eq!(requests[7].header("mcp-protocol-version"), Some("2025-06-18"));
}

#[tokio::test]
async fn a_server_with_no_handshake_is_told_who_asks_each_time() {
    let steps = [Step::status(400), result(json!({ "capabilities": { "tools": {} } }))];
    let server = Model::start(steps.into_iter().chain(listing()).chain([sent()])).unchecked();
    let mut fixture = start(&server, 1).await;
    answer(&mut fixture, Decision::Once).await;
    assert_eq!((fixture.outcome().await, fixture.model.results()), (done(), vec!["sent".into()]));
    let call = server.requests().pop().unwrap();
    assert_eq!(
        (call.header("mcp-method"), call.header("mcp-name")),
        (Some("tools/call"), Some("send"))
    );
    assert_eq!(
        call.json()["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"],
        "2026-07-28"
    );
}

#[tokio::test]
async fn an_endpoint_that_is_no_use_says_what_to_check() {
    for (step, wanted) in [
        (Step::status(401), "bearer_token_env_var"),
        (Step::raw(200, "text/html", "<p>Sign in"), "<p>Sign in. Check its `url`"),
        (Step::raw(307, "text/plain", "").header("Location", "/elsewhere"), "new address"),
        (Step::raw(200, "text/event-stream", "data: {}\n\n"), "hung up"),
        (result(json!({ "protocolVersion": "1" })), "does not know"),
    ] {
        let server = Model::start([step]).unchecked();
        let Outcome::Failed(why) = start(&server, 0).await.outcome().await else {
            panic!("{wanted}")
        };
        assert!(why.contains("`mail`") && why.contains(wanted), "{why}");
    }
}

#[tokio::test]
async fn with_full_access_and_no_approvals_a_tool_runs_unless_the_config_says_to_ask() {
    for (full_access, unenforced, mode, runs) in [
        (true, false, McpApproval::Auto, true),
        (true, false, McpApproval::UnlessReadOnly, false),
        (true, false, McpApproval::Always, false),
        (false, false, McpApproval::Auto, false),
        (false, true, McpApproval::Auto, false),
    ] {
        let steps = greeting("a").into_iter().chain(listing()).chain([sent()]);
        let server = Model::start(steps).unchecked();
        let machine = Recorder { full_access, unenforced, ..Recorder::default() };
        let mut fixture = start_on(machine, (ApprovalPolicy::Never, mode), &server, 1).await;
        assert_eq!(fixture.outcome().await, done());
        assert_eq!(fixture.model.results() == ["sent"], runs, "{mode:?}");
    }
}
