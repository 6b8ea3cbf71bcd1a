//! Requests with everything in them, against the types in the providers' own SDKs.

use pinfold_config::{Provider, Vendor};
use pinfold_model::{Client, Conversation, Entry, Input, Preamble};
use pinfold_testkit::clients::Clients;
use pinfold_testkit::model::{Format, Model, Step};
use pinfold_testkit::{Finish, World};
use serde_json::{Value, json};

use crate::{ask, chunks, image, preamble, provider_for, results};

const RESPONSES: [&str; 2] =
    ["openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"];
const CHAT: [&str; 2] =
    ["openai.types.chat.completion_create_params", "CompletionCreateParamsStreaming"];
const MESSAGES: [&str; 2] =
    ["anthropic.types.message_create_params", "MessageCreateParamsStreaming"];
const OPENROUTER: [&str; 2] = ["openrouter.components.chatrequest", "ChatRequestTypedDict"];

/// The richest reply that such an endpoint sends.
fn full_reply(format: Format, vendor: Vendor) -> Step {
    let said = || Step::say("so").and(Step::call("edit", r#"{"input":"x"}"#));
    match (format, vendor) {
        (_, Vendor::OpenRouter) => {
            let detail = json!({ "type": "reasoning.text", "text": "hm", "signature": "s" });
            let call = json!({ "index": 0, "id": "c", "function": { "name": "edit" } });
            chunks([json!({ "reasoning_details": [detail], "tool_calls": [call] })])
        }
        (Format::Chat, _) => said(),
        (Format::Responses, Vendor::OpenAi) => {
            let freeform = Step::freeform_call("edit", "text");
            Step::reason("hm").and(Step::search("q")).and(said()).and(freeform)
        }
        _ => Step::reason("hm").and(Step::search("q")).and(said()),
    }
}

/// The requests of a turn, of which the last two have lost their reasoning and their images.
async fn requests(format: Format, vendor: Vendor, name: &str) -> Vec<Value> {
    let refusals = [Step::refuse("bad signature"), Step::refuse("bad image")];
    let has_reasoning = format != Format::Chat || vendor == Vendor::OpenRouter;
    let refusals = refusals.into_iter().skip(usize::from(!has_reasoning));
    let model = Model::start([full_reply(format, vendor)].into_iter().chain(refusals));
    let provider = Provider {
        vendor,
        web_search: true,
        max_output_tokens: Some(9000),
        ..provider_for(&model, format)
    };
    let output_schema = Some(json!({ "type": "object", "additionalProperties": false }));
    let preamble = Preamble { web_search: true, output_schema, ..preamble() };
    let client = Client::new(provider, name.into(), Some("high".into())).unwrap();
    let mut conversation = Conversation::new(client, &preamble);
    conversation.push(Entry::User(vec![Input::Text("go".into()), Input::Image(image())]));
    let reply = ask(&mut conversation).await.1.unwrap();
    conversation.push(results(&reply, Some(image())));
    conversation.push(Entry::user("and then"));
    ask(&mut conversation).await.1.unwrap();
    model.requests().iter().map(|request| request.json()).collect()
}

#[tokio::test]
async fn every_request_has_the_type_that_its_providers_sdk_gives_it() {
    let Some(clients) = Clients::find() else { return };
    let mut cases = Vec::new();
    let mut spoilt = Vec::new();
    for (format, vendor, name, [module, kind]) in [
        (Format::Responses, Vendor::OpenAi, "m", RESPONSES),
        (Format::Responses, Vendor::Other, "m", RESPONSES),
        (Format::Chat, Vendor::OpenAi, "m", CHAT),
        (Format::Chat, Vendor::Other, "m", CHAT),
        (Format::Chat, Vendor::OpenRouter, "anthropic/claude-opus-5.6", OPENROUTER),
        (Format::Messages, Vendor::Anthropic, "claude-opus-5-6", MESSAGES),
        (Format::Messages, Vendor::Other, "m", MESSAGES),
    ] {
        let requests = requests(format, vendor, name).await;
        let fullest = requests[1].to_string();
        let has_search = (format, vendor) != (Format::Chat, Vendor::OpenAi);
        assert_eq!(fullest.contains("web_search"), has_search, "{fullest}");
        assert!(
            ["json_schema", "image/gif"].iter().all(|part| fullest.contains(part)),
            "{fullest}"
        );
        // A mistake deep inside shows that the checker looks there.
        let misspelt: Value = fullest.replacen("\"role\"", "\"rule\"", 1).parse().unwrap();
        spoilt.push(json!([module, kind, misspelt]));
        cases.extend(requests.into_iter().map(|request| json!([module, kind, request])));
    }

    let world = World::of_current_user(std::env::current_exe().unwrap());
    let file = world.scratch().join("requests.json");
    std::fs::write(&file, Value::from([&cases[..], &spoilt[..]].concat()).to_string()).unwrap();
    let run = clients.python(&world, include_str!("sdk_types.py")).arg(file).finish().succeeded();
    let misfits: Vec<Vec<String>> = serde_json::from_str(&run.out).unwrap();
    let (of_cases, of_spoilt) = misfits.split_at(cases.len());
    assert_eq!(of_cases.concat(), [""; 0]);
    assert_eq!(of_spoilt.iter().filter(|found| !found.is_empty()).count(), spoilt.len());
}
