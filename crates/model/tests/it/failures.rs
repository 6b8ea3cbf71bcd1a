//! What is retried, and what the user is told.

use std::time::Duration;

use pinfold_config::{Provider, Secret};
use pinfold_model::{Client, Content};
use pinfold_testkit::model::{Model, Step};
use serde_json::json;

use crate::{KEY, ask, conversation, provider};

/// The error that this step leads to, with no second attempt.
async fn final_error(step: Step) -> String {
    let model = Model::start([step]);
    let error = ask(&mut conversation(provider(&model.url()))).await.1.unwrap_err();
    assert_eq!(model.requests().len(), 1, "{error}");
    error
}

#[tokio::test]
async fn a_stalled_or_cut_reply_is_asked_for_again_and_leaves_no_trace() {
    let model = Model::start([Step::say("one").stall(), Step::say("two").cut(), Step::say("3")]);
    let stream_idle_timeout = Duration::from_secs(1);
    let mut conversation = conversation(Provider { stream_idle_timeout, ..provider(&model.url()) });
    let (retries, reply) = ask(&mut conversation).await;
    assert!(retries[0].cause.contains("silent") && retries[1].cause.contains("broke off"));
    let parts: Vec<_> = reply.unwrap().parts.into_iter().map(|part| part.content).collect();
    assert_eq!(parts, [Content::Text("3".into())]);
    assert_eq!(model.requests()[2].body, model.requests()[0].body);
}

#[tokio::test]
async fn retries_run_out_and_are_counted() {
    let model = Model::start([429, 500, 503, 503].map(|code| Step::status(code).retry_after(0)));
    let (retries, reply) = ask(&mut conversation(provider(&model.url()))).await;
    assert_eq!(retries.iter().map(|retry| retry.attempt).collect::<Vec<_>>(), [1, 2]);
    assert!(reply.unwrap_err().ends_with("scripted 503. Gave up after 3 attempts"));
    assert_eq!(model.requests().len(), 3);
}

#[tokio::test]
async fn what_waiting_cannot_mend_fails_at_once() {
    let no_credit = json!({ "error": { "code": "insufficient_quota", "message": "pay up" } });
    for (step, wanted) in [
        (Step::status(400), "400 Bad Request: scripted 400"),
        (Step::status(401), "scripted 401. Check the key in SCRIPTED_API_KEY"),
        (Step::status(404), "includes the /v1"),
        (Step::status(429).retry_after(86_400), "a pause of 86400 s"),
        (Step::raw(429, "application/json", no_credit), "pay up"),
        (Step::raw(200, "text/html", "<p>\nSign in"), "sent no event stream, but: <p> Sign in"),
        (Step::raw(200, "text/event-stream", "data: {\"choices\":[]}\n\n"), "Chat Completions"),
    ] {
        let error = final_error(step).await;
        assert!(error.contains(wanted), "{error}");
    }
    assert!(final_error(Step::raw(400, "text/plain", "€".repeat(100_000))).await.len() < 2200);
}

#[tokio::test]
async fn too_many_values_in_an_event_or_in_all_the_calls_are_refused() {
    let list = json!({ "list": vec![0; 130_000] });
    let event = Step::raw(200, "text/event-stream", format!("data: [{list},{list}]\n\n"));
    for step in [event, Step::call("run", &list).and(Step::call("run", &list))] {
        let error = final_error(step).await;
        assert!(error.contains("sent more than 250000 JSON values in one reply"), "{error}");
    }
}

#[tokio::test]
async fn no_error_holds_a_key() {
    let echo = Step::with(|seen| Step::raw(403, "text/plain", format!("{seen:?}")));
    let model = Model::start([echo]);
    let provider = Provider {
        headers: vec![("x-key".into(), Secret::new("Token canary-in-header"))],
        query: vec![("key".into(), "canary-in-query".into())],
        ..provider(&model.url())
    };
    let error = ask(&mut conversation(provider)).await.1.unwrap_err();
    assert!(error.contains("Bearer [hidden]") && !error.contains("canary"), "{error}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Model::start([]);
    let location = format!("{}/responses", elsewhere.url());
    let error =
        final_error(Step::status(307).header("Location", format!("{location}?{KEY}"))).await;
    assert!(error.contains(&format!("redirects to {location}. ")), "{error}");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn bad_settings_are_named_without_their_secrets() {
    let good = || provider("http://localhost/v1");
    for (provider, wanted) in [
        (provider("localhost:8080/v1"), "bad base_url"),
        (provider("ftp://localhost/v1"), "bad base_url"),
        (
            Provider { api_key: Some(Secret::new("canary\nx")), ..good() },
            "\"authorization\" header",
        ),
    ] {
        let error = Client::new(provider, "m".into(), None).err().unwrap().to_string();
        assert!(error.contains(wanted) && !error.contains("canary"), "{error}");
    }
}
