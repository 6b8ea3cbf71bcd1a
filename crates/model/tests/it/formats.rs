//! What holds in every format, and histories that move from one to another.

use pinfold_config::{Provider, Vendor};
use pinfold_model::{Client, Content, Conversation, Entry, Input, Part, Preamble, ToolCall};
use pinfold_testkit::model::{Format, Model, Step};
use serde_json::json;

use crate::{ask, conversation, image, preamble, provider_for, results};

fn thoughtful_call() -> Step {
    Step::reason("pondering").and(Step::say("so")).and(Step::call("edit", r#"{"a":1}"#))
}

fn call(id: &str, freeform: bool) -> Part {
    let (id, name, input) = (id.to_owned(), "edit".to_owned(), "bare text".to_owned());
    Content::Call(ToolCall { id, name, input, freeform }).into()
}

#[tokio::test]
async fn a_turn_brings_back_reasoning_results_and_usage() {
    for format in Format::ALL {
        let model = Model::start([thoughtful_call().usage(100, 7).cached(60)]);
        let mut conversation = conversation(provider_for(&model, format));
        let reply = ask(&mut conversation).await.1.unwrap();
        let contents: Vec<_> = reply.parts.iter().map(|part| &part.content).collect();
        assert_eq!(
            contents[..2],
            [&Content::Reasoning("pondering".into()), &Content::Text("so".into())]
        );
        let counts = (reply.usage.input, reply.usage.cache_read, reply.usage.output);
        assert_eq!((counts, reply.context_tokens), ((100, 60, 7), 107), "{format:?}");

        conversation.push(results(&reply, None));
        ask(&mut conversation).await.1.unwrap();
        assert_eq!(model.results(), ["ok"]);
        assert!(model.requests()[1].body.contains("pondering"), "{format:?}");
    }
}

#[tokio::test]
async fn a_reply_at_its_token_limit_keeps_only_its_text() {
    for format in Format::ALL {
        let model = Model::start([thoughtful_call().incomplete()]);
        let reply = ask(&mut conversation(provider_for(&model, format))).await.1.unwrap();
        assert!(reply.cut_short.is_some(), "{format:?}");
        assert_eq!(reply.recorded, Entry::Reply(vec![Content::Text("so".into()).into()]));
    }
}

#[tokio::test]
async fn a_cut_stream_is_asked_for_again() {
    for format in Format::ALL {
        let model = Model::start([thoughtful_call().cut()]);
        let (retries, reply) = ask(&mut conversation(provider_for(&model, format))).await;
        assert_eq!((retries.len(), reply.unwrap().parts.len()), (1, 1), "{format:?}");
    }
}

#[tokio::test]
async fn any_order_of_entries_is_a_valid_history() {
    let entries = |kind: usize, place: usize| match kind {
        0 => Entry::user("words"),
        1 => Entry::User(vec![Input::Text(" ".into()), Input::Image(image())]),
        2 => Entry::Reply(vec![Content::Text("\n".into()).into()]),
        3 => Entry::Reply(vec![
            call(&format!("odd.id:{place}"), true),
            call(&format!("c{place}"), false),
        ]),
        _ => {
            let answered = json!({ "call_id": format!("odd.id:{}", place - 1), "text": "" });
            serde_json::from_value(json!({ "results": [answered] })).unwrap()
        }
    };
    for format in Format::ALL {
        let model = Model::start([]);
        let mut conversation = conversation(provider_for(&model, format));
        for order in 0..125 {
            conversation.clear();
            conversation.push(Entry::user("first"));
            for (place, kind) in (1..).zip([order / 25, order / 5 % 5, order % 5]) {
                conversation.push(entries(kind, place));
            }
            let (retries, reply) = ask(&mut conversation).await;
            assert_eq!((retries, reply.err()), (vec![], None), "{format:?}, order {order}");
        }
    }
}

#[tokio::test]
async fn a_stored_history_replays_the_same_at_home_and_unsealed_elsewhere() {
    for home in Format::ALL {
        let model = Model::start([Step::search("q").and(thoughtful_call())]);
        let mut first = conversation(provider_for(&model, home));
        let reply = ask(&mut first).await.1.unwrap();
        let entries = [reply.recorded.clone(), results(&reply, Some(image()))];
        first.push(entries[1].clone());
        ask(&mut first).await.1.unwrap();
        let stored = serde_json::to_string(&entries).unwrap();

        for format in Format::ALL {
            let mut again = conversation(provider_for(&model, format));
            let entries: Vec<Entry> = serde_json::from_str(&stored).unwrap();
            entries.into_iter().for_each(|entry| again.push(entry));
            ask(&mut again).await.1.unwrap();
            let (requests, case) = (model.requests(), format!("{home:?} to {format:?}"));
            let body = &requests.last().unwrap().body;
            assert_eq!(body == &requests[1].body, format == home, "{case}");
            assert_eq!(body.contains("pondering"), format == home, "{case}");
            assert_eq!(model.results(), ["ok"], "{case}");
        }
    }
}

#[test]
fn the_stored_form_stays_as_it_is() {
    let maker = json!({ "format": "chat", "provider": "p", "model": "m" });
    let call = json!({ "id": "c", "name": "edit", "input": "x", "freeform": true });
    let stored = json!([
        { "user": [{ "text": "go" }, { "image": "R0lGODlhAQABAAAA" }] },
        { "reply": [
            { "content": { "reasoning": "hm" }, "echo": { "maker": maker, "fields": { "a": 1 } } },
            { "content": { "web_search": { "query": "q" } } },
            { "content": "sealed" },
            { "content": { "text": "so" } },
            { "content": { "call": call } },
        ] },
        { "results": [{ "call_id": "c", "text": "ok" }] },
    ]);
    let entries: Vec<Entry> = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(entries[0], Entry::User(vec![Input::Text("go".into()), Input::Image(image())]));
    assert_eq!(serde_json::to_value(entries).unwrap(), stored);
}

#[tokio::test]
async fn a_new_preamble_keeps_the_history_and_a_freeform_call_becomes_a_function() {
    for format in Format::ALL {
        let model = Model::start([]);
        let mut conversation = conversation(provider_for(&model, format));
        conversation.push(Entry::Reply(vec![call("c", true)]));
        conversation
            .set_preamble(&Preamble { instructions: "Be long.".into(), ..Preamble::default() });
        ask(&mut conversation).await.1.unwrap();
        let request = &model.requests()[0];
        let body = request.body.replace('\\', "");
        assert!(body.contains("Be long.") && !body.contains("Be brief."), "{body}");
        assert!(body.contains(r#"{"input":"bare text"}"#), "{body}");
        assert_eq!(request.user_texts(), ["go"]);
        assert!(request.tool_results()[0].contains("interrupted"));
    }
}

#[tokio::test]
async fn refused_reasoning_and_images_are_left_out_once() {
    for format in Format::ALL {
        let refusals = ["Invalid `signature`", "image input is not supported", "a bad image"];
        let model = Model::start([thoughtful_call()].into_iter().chain(refusals.map(Step::refuse)));
        let mut conversation = conversation(provider_for(&model, format));
        let reply = ask(&mut conversation).await.1.unwrap();
        conversation.push(results(&reply, Some(image())));
        let (retries, reply) = ask(&mut conversation).await;
        assert!(retries[0].cause.ends_with("Leaving out the earlier reasoning"), "{retries:?}");
        assert!(retries[1].cause.ends_with("Leaving out the images"), "{retries:?}");
        assert!(reply.unwrap_err().contains("a bad image"));
        let body = model.requests().pop().unwrap().body;
        assert!(!body.contains("pondering") && !body.contains("image/gif"), "{body}");
        assert!(body.contains("An image is left out") && body.contains("\"so\""), "{body}");
        assert_eq!(model.results(), ["ok"]);
    }
}

#[tokio::test]
async fn only_a_provider_that_has_a_search_tool_is_asked_for_one() {
    for format in Format::ALL {
        let model = Model::start([]);
        let mut conversation = conversation(provider_for(&model, format));
        conversation.set_preamble(&Preamble { web_search: true, ..preamble() });
        ask(&mut conversation).await.1.unwrap();
        assert!(!model.requests()[0].body.contains("web_search"), "{format:?}");
    }
    let model = Model::start([Step::search("q").and(Step::say("so"))]);
    let own = provider_for(&model, Format::Responses);
    let own = Provider { vendor: Vendor::OpenAi, web_search: true, live_search: false, ..own };
    let client = Client::new(own, "gpt-6.2-sol".into(), None).unwrap();
    assert_eq!(client.context_window(), Some(272_000));
    let preamble = Preamble { web_search: true, ..Preamble::default() };
    let mut conversation = Conversation::new(client, &preamble);
    conversation.push(Entry::user("go"));
    let reply = ask(&mut conversation).await.1.unwrap();
    assert_eq!(reply.parts[0].content, Content::WebSearch { query: "q".into() });
    let tool = json!({ "type": "web_search", "external_web_access": false });
    assert_eq!(model.requests()[0].list("tools"), [tool]);
}
