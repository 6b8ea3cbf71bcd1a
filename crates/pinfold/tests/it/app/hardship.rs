//! Bad messages, and pages that are slow or gone.

use std::fs;

use pinfold_testkit::model::{Model, Step};
use pinfold_testkit::{Finish, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{App, Scene, action, awaited, is_done, watch, world};

#[test]
fn a_bad_message_gets_an_error_and_the_server_goes_on() {
    let Scene { app, .. } = &mut Scene::new([], &[]);
    app.sign_in();
    for bad in ["", "{", "[]", r#"{"call":"what"}"#, r#"{"call":"watch"}"#, &"[".repeat(9999)] {
        let reply = app.try_call(bad);
        assert!(reply.status == 400 && reply.body["error"].is_string(), "{bad:.20}");
    }
    let huge = app.request("/call", &app.session, "").replace("Length: 0", "Length: 999999999");
    assert_eq!(app.ask(&huge).status, 413);
    assert_eq!(app.ask("\u{1}nonsense\r\n\r\n").status, 400);

    let id = app.begin("go");
    for refused in [
        json!({ "call": "open", "id": "../../config" }),
        action(&json!("unknown"), json!({ "do": "undo" })),
        action(&id, json!({ "do": "say", "text": "look", "images": ["AAAA"] })),
        action(&id, json!({ "do": "answer", "load": 1, "question": 0, "decision": "once" })),
    ] {
        assert_eq!(app.try_call(&refused).status, 409, "{refused}");
    }
    app.view_when(&id, is_done);
}

#[test]
fn a_page_that_does_not_read_holds_nothing_up_and_is_owed_little() {
    let flood = awaited("for i in {1..40}; do yes | head -c 1000000; sleep 0.01; done");
    let Scene { app, .. } = &mut Scene::new([flood], &[]);
    app.sign_in();
    let id = app.begin("go");
    let _deaf = app.send(&app.request("/call", &app.session, watch(&id)));
    assert!(app.view_when(&id, is_done).to_string().len() < 1 << 20);
}

#[test]
fn with_no_page_a_question_counts_as_denied() {
    let steps = [awaited("touch ../notes/one"), awaited("touch ../notes/two")];
    let Scene { app, world, model } = &mut Scene::new(steps, &["--patience", "1"]);
    app.sign_in();
    let id = app.begin("go");
    assert!(eventually(|| model.requests().len() == 3));
    let rows = app.view_when(&id, is_done)["rows"].to_string();
    assert!(rows.contains("No page was open") && rows.contains("declined"), "{rows}");
    assert_eq!(world.host("ls ../notes"), "todo.txt\n");

    // A page that is back is asked again.
    model.restart([awaited("touch ../elsewhere")]);
    app.call(watch(&id));
    app.call(action(&id, json!({ "do": "say", "text": "again", "images": [] })));
    app.view_when(&id, |view| view["questions"] != json!([]));
}

#[test]
fn threads_run_at_once_and_no_command_outlasts_pinfold() {
    for signal in [Signal::TERM, Signal::KILL] {
        let steps = [awaited("sleep 4801"), awaited("sleep 4801")];
        let Scene { app, world, .. } = &mut Scene::new(steps, &[]);
        app.sign_in();
        assert_ne!(app.begin("one"), app.begin("two"));
        assert!(eventually(|| {
            let list = app.call(watch(&Value::Null))["list"].to_string();
            list.matches("working").count() == 2 && world.processes("sleep 4801").len() >= 2
        }));
        kill_process(Pid::from_child(&app.child), signal).unwrap();
        assert_eq!(app.child.wait().unwrap().success(), signal == Signal::TERM);
        assert!(eventually(|| world.processes("").is_empty()));
    }
}

#[test]
fn threads_and_drafts_are_there_after_a_restart() {
    let (world, model) = (world(), Model::start([Step::say("done")]));
    let mut app = App::start(&world, &model, &["--no-open"]);
    app.sign_in();
    let id = app.begin("first");
    app.view_when(&id, is_done);
    let blank = app.call(json!({ "call": "open" }))["id"].take();
    app.call(action(&id, json!({ "do": "keep_draft", "text": "for the old" })));
    app.call(action(&blank, json!({ "do": "keep_draft", "text": "for a new" })));
    drop(app);

    let mut app = App::start(&world, &model, &["--no-open"]);
    app.sign_in();
    assert_eq!(app.call(json!({ "call": "open", "id": id }))["draft"], "for the old");
    app.view_when(&id, is_done);
    let blank = app.call(json!({ "call": "open" }));
    assert_eq!(blank["draft"], "for a new");
    app.call(action(&blank["id"], json!({ "do": "undo" })));
    assert_eq!(app.call(json!({ "call": "open", "id": blank["id"] })), blank);
    assert_eq!(app.call(json!({ "call": "open" }))["draft"], "");
}

#[test]
fn a_taken_port_or_a_missing_browser_is_explained() {
    let Scene { app, world, .. } = &mut Scene::new([], &[]);
    let port = app.host.split_once(':').unwrap().1;
    let taken = world.pinfold().args(["app", "--no-open", "--port", port]).finish();
    assert!(taken.code() == Some(1) && taken.err.contains("Choose another --port"), "{taken:?}");

    let child = world.pinfold().arg("app").env("BROWSER", "/no/browser").spawn().unwrap();
    let mut second = App::of(child);
    second.sign_in();
    second.child.kill().unwrap();
    let said = std::io::read_to_string(second.child.stderr.take().unwrap()).unwrap();
    assert!(said.contains("cannot start a browser (/no/browser"), "{said}");
    let mut kept = fs::read_dir(world.home.join(".pinfold")).unwrap();
    assert!(!kept.any(|entry| entry.unwrap().file_name().to_string_lossy().ends_with(".html")));
}
