//! What one provider needs beyond its format.

use pinfold_config::{Provider, Vendor};
use pinfold_model::{Client, Content, Conversation, Entry, list_models};
use pinfold_testkit::model::{Format, Model, Step};
use serde_json::{Value, json};

use crate::{KEY, ask, chunks, conversation, preamble, provider_for, results};

#[tokio::test]
async fn the_cache_point_moves_on_and_nothing_before_it_changes() {
    let model = Model::start([Step::call("edit", "{}")]);
    let mut conversation = conversation(provider_for(&model, Format::Messages));
    let reply = ask(&mut conversation).await.1.unwrap();
    conversation.push(results(&reply, None));
    ask(&mut conversation).await.1.unwrap();

    let (requests, point) = (model.requests(), r#""cache_control":{"type":"ephemeral"},"#);
    assert_eq!(requests[0].header("x-api-key"), Some(KEY));
    for request in &requests {
        assert_eq!(request.body.matches(point).count(), 2);
        assert!(request.list("system")[0]["cache_control"].is_object());
        assert!(request.history().last().unwrap()["content"][0]["cache_control"].is_object());
    }
    let [first, second] = [0, 1].map(|n| requests[n].body.replace(point, ""));
    assert!(second.starts_with(first.strip_suffix("]}").unwrap()));
}

#[tokio::test]
async fn a_paused_reply_goes_on_and_is_one_reply() {
    let model = Model::start([Step::search("q").paused(), Step::say("found").usage(30, 2)]);
    let mut conversation = conversation(provider_for(&model, Format::Messages));
    let reply = ask(&mut conversation).await.1.unwrap();
    let contents: Vec<_> = reply.parts.into_iter().map(|part| part.content).collect();
    let search = Content::WebSearch { query: "q".into() };
    assert_eq!(contents, [search, Content::Sealed, Content::Text("found".into())]);
    assert_eq!((reply.usage.input, reply.context_tokens), (40, 32));
    conversation.push(Entry::user("more"));
    ask(&mut conversation).await.1.unwrap();
    let blocks = |n: usize| model.requests()[n].history()[1]["content"].as_array().unwrap().len();
    assert_eq!((blocks(1), blocks(2)), (2, 3));

    model.restart((0..40).map(|_| Step::search("q").paused()));
    conversation.push(Entry::user("for ever"));
    let reply = ask(&mut conversation).await.1.unwrap();
    assert_eq!(reply.cut_short.as_deref(), Some("paused 32 times"));
}

#[tokio::test]
async fn effort_is_a_level_for_recent_claude_models_and_a_budget_for_others() {
    let adaptive = json!({ "type": "adaptive", "display": "summarized" });
    let budget = |tokens: u64| json!({ "type": "enabled", "budget_tokens": tokens });
    for (name, effort, thinking, level) in [
        ("claude-opus-5-6", None, adaptive.clone(), None),
        ("us.anthropic.claude-opus-4-8", Some("ultra"), adaptive, Some("max")),
        ("claude-opus-5-6", Some("none"), Value::Null, Some("low")),
        ("claude-haiku-4-5", Some("high"), budget(16_000), None),
        ("local", Some("max"), budget(8_000), None),
        ("local", None, Value::Null, None),
    ] {
        let model = Model::start([]);
        let provider = provider_for(&model, Format::Messages);
        let client = Client::new(provider, name.into(), effort.map(str::to_owned)).unwrap();
        let mut conversation = Conversation::new(client, &preamble());
        conversation.push(Entry::user("go"));
        ask(&mut conversation).await.1.unwrap();
        let request = model.requests()[0].json();
        let sent = (&request["thinking"], request["output_config"]["effort"].as_str());
        assert_eq!(sent, (&thinking, level), "{name} at {effort:?}");
    }
}

#[tokio::test]
async fn gemini_gets_its_signature_back_or_a_word_in_its_place() {
    let signature = |text| json!({ "google": { "thought_signature": text } });
    let function = json!({ "name": "edit", "arguments": "{}" });
    let signed = json!({ "id": "a", "function": function, "extra_content": signature("s") });
    let plain = json!({ "id": "b", "function": function });
    let model = Model::start([
        chunks([json!({ "tool_calls": [signed, plain] })]),
        Step::call("edit", "{}"),
    ]);
    let provider = Provider { vendor: Vendor::Gemini, ..provider_for(&model, Format::Chat) };
    let mut conversation = conversation(provider);
    for _ in 0..3 {
        let reply = ask(&mut conversation).await.1.unwrap();
        conversation.push(results(&reply, None));
    }
    let history = model.requests()[2].history();
    let calls = history.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
    let sent: Vec<_> = calls.map(|call| call["extra_content"].clone()).collect();
    assert_eq!(sent, [signature("s"), Value::Null, signature("skip_thought_signature_validator")]);
}

#[tokio::test]
async fn a_passed_context_is_known_in_each_providers_words() {
    let error = |status, body: Value| Step::raw(status, "application/json", body);
    let said = |message: &str| json!({ "error": { "message": message } });
    let too_many = "The input token count (9) exceeds the maximum number of tokens allowed (8).";
    let relayed = json!({ "message": "Provider returned error", "metadata": { "raw": too_many } });
    let failed = json!({ "error": { "code": "context_length_exceeded" } });
    let failed = json!({ "type": "response.failed", "response": failed });
    let responses = |step, is_overflow| (Format::Responses, step, is_overflow);
    let cases = [
        responses(error(400, json!([said(too_many)])), true),
        responses(error(400, json!({ "error": relayed })), true),
        responses(error(400, json!({ "error": { "type": "exceed_context_size_error" } })), true),
        responses(error(500, said("Context size has been exceeded.")), true),
        responses(Step::raw(413, "text/html", "Too Large"), true),
        responses(Step::raw(200, "text/event-stream", format!("data: {failed}\n\n")), true),
        responses(error(429, said("over the maximum context length this minute")), false),
        responses(Step::status(400), false),
    ];
    let scripted = Format::ALL.map(|format| (format, Step::overflow(), true));
    for (format, step, is_overflow) in cases.into_iter().chain(scripted) {
        let model = Model::start([step]);
        let provider = provider_for(&model, format);
        let request_max_retries = u32::from(is_overflow);
        let mut conversation = conversation(Provider { request_max_retries, ..provider });
        let error = conversation.ask().next().await.unwrap_err();
        assert_eq!(error.is_context_overflow(), is_overflow, "{error}");
    }
}

#[tokio::test]
async fn models_are_listed() {
    let model = Model::start([]);
    let provider = provider_for(&model, Format::Chat);
    assert_eq!(list_models(&provider).await.unwrap(), ["scripted", "scripted-mini"]);
}
