//! What is sent in the Responses format.

use pinfold_config::{Provider, Secret, Vendor};
use pinfold_model::Image;
use pinfold_testkit::model::{Model, Step};
use serde_json::{Value, json};

use crate::{KEY, ask, conversation, image, provider, results};

/// Answers the calls of one reply, and returns the model with both requests in it.
async fn exchange(step: Step, is_openai: bool, image: Option<Image>) -> Model {
    let model = Model::start([step]);
    let vendor = if is_openai { Vendor::OpenAi } else { Vendor::Other };
    let mut conversation = conversation(Provider { vendor, ..provider(&model.url()) });
    let reply = ask(&mut conversation).await.1.unwrap();
    conversation.push(results(&reply, image));
    // Stands in for the time that a tool takes.
    tokio::task::yield_now().await;
    ask(&mut conversation).await.1.unwrap();
    model
}

/// What the second request holds after the user's words.
fn sent_back(model: &Model) -> Vec<Value> {
    model.requests()[1].list("input").split_off(1)
}

fn reply_of(items: Value) -> Step {
    let event = json!({ "type": "response.completed", "response": { "output": items } });
    Step::raw(200, "text/event-stream", format!("data: {event}\n\n"))
}

#[tokio::test]
async fn the_first_request_has_every_setting() {
    let model = Model::start([]);
    let provider = Provider {
        headers: vec![("X-Team".into(), Secret::new("blue"))],
        query: vec![("api-version".into(), "a b&c".into())],
        ..provider(&(model.url() + "/"))
    };
    let reply = ask(&mut conversation(provider)).await.1.unwrap();
    assert_eq!((reply.usage.input, reply.usage.output), (10, 5));
    let request = &model.requests()[0];
    assert_eq!(request.target, "/v1/responses?api-version=a+b%26c");
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_eq!(request.header("x-team"), Some("blue"));
    let tool = json!({
        "type": "function", "name": "edit", "description": "Edits.",
        "parameters": { "type": "object" }, "strict": false,
    });
    let content = json!([{ "type": "input_text", "text": "go" }]);
    let wanted = json!({
        "model": "m", "instructions": "Be brief.", "tools": [tool], "parallel_tool_calls": true,
        "reasoning": { "effort": "low", "summary": "auto" }, "prompt_cache_key": "k",
        "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
        "input": [{ "type": "message", "role": "user", "content": content }],
    });
    assert_eq!(request.json(), wanted);
}

#[tokio::test]
async fn reasoning_goes_back_sealed_and_the_request_only_grows_at_its_end() {
    let step = Step::reason("hm").and(Step::say("so")).and(Step::call("edit", "{}"));
    let model = exchange(step, false, None).await;
    let wanted = json!([
        { "type": "reasoning", "id": "item_1_0", "encrypted_content": "sealed:hm",
          "summary": [{ "type": "summary_text", "text": "hm" }] },
        { "type": "message", "id": "item_1_1", "role": "assistant", "status": "completed",
          "content": [{ "type": "output_text", "text": "so", "annotations": [] }] },
        { "type": "function_call", "id": "item_1_2", "call_id": "call_1_2", "name": "edit",
          "arguments": "{}" },
        { "type": "function_call_output", "call_id": "call_1_2", "output": "ok" },
    ]);
    assert_eq!(Value::from(sent_back(&model)), wanted);
    let requests = model.requests();
    assert!(requests[1].body.starts_with(requests[0].body.strip_suffix("]}").unwrap()));
    assert_eq!(requests[1].connection, requests[0].connection);
}

#[tokio::test]
async fn only_openai_gets_freeform_tools_and_images_inside_results() {
    let image = Some(image());
    let url = "data:image/gif;base64,R0lGODlhAQABAAAA";

    let model = exchange(Step::freeform_call("edit", "not json"), true, image.clone()).await;
    assert_eq!(model.requests()[0].list("tools")[0]["type"], "custom");
    let [call, result] = &sent_back(&model)[..] else { panic!("{:?}", sent_back(&model)) };
    assert_eq!([&call["type"], &call["input"]], ["custom_tool_call", "not json"]);
    assert_eq!(result["type"], "custom_tool_call_output");
    assert_eq!(result["output"][1]["image_url"], url);

    let model =
        exchange(Step::call("edit", "{}").and(Step::call("edit", "{}")), false, image).await;
    let sent = sent_back(&model);
    assert_eq!([&sent[2]["output"], &sent[3]["output"], &sent[4]["role"]], ["ok", "ok", "user"]);
    assert_eq!(sent[4]["content"][3]["image_url"], url);
}

#[tokio::test]
async fn malformed_calls_go_back_well_formed() {
    let call = |id, name, arguments| json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments });
    let calls = json!([call("a", "x y!", "{\"p\": \"a"), call("a", "", "[1]"), call("", "e", "")]);
    let sent = sent_back(&exchange(reply_of(calls), false, None).await);
    let column = |items: &[Value], key| items.iter().map(|i| i[key].clone()).collect::<Vec<_>>();
    let (calls, results) = sent.split_at(3);
    assert_eq!(column(calls, "name"), ["xy", "unnamed", "e"]);
    assert_eq!(column(calls, "arguments"), ["{}"; 3]);
    let ids = column(calls, "call_id");
    assert_eq!(ids, column(results, "call_id"));
    assert!(ids[0] == "a" && ids[1] != "a" && ids[2] != "" && ids[1] != ids[2], "{ids:?}");
}

#[tokio::test]
async fn reasoning_that_a_provider_would_refuse_stays_behind() {
    let content = json!([{ "type": "reasoning_text", "text": "open" }]);
    let open = json!({ "type": "reasoning", "id": "r2", "summary": [], "content": content });
    let items = json!([
        { "type": "reasoning", "id": "r1", "summary": [], "encrypted_content": null },
        open,
        { "type": "message", "content": "hi", "phase": "commentary" },
        { "type": "reasoning", "id": "r3", "summary": [], "encrypted_content": "last" },
    ]);
    let message =
        json!({ "type": "message", "role": "assistant", "content": "hi", "phase": "commentary" });
    assert_eq!(sent_back(&exchange(reply_of(items), false, None).await), [open, message]);
}

#[tokio::test]
async fn a_reply_cut_short_loses_its_calls() {
    let step = Step::reason("hm").and(Step::say("half")).and(Step::call("edit", "{}")).incomplete();
    let message = json!({ "type": "message", "role": "assistant", "content": "half" });
    assert_eq!(sent_back(&exchange(step, false, None).await), [message]);
}
