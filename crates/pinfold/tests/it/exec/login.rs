//! Stored keys. They go to the file: a test must not touch the machine's keyring.

use std::io::Write;
use std::process::Stdio;

use pinfold_testkit::model::{Format, KEY_VARIABLE, Model};
use pinfold_testkit::{CANARY, Finish, Run};

use super::{Scene, assert_mentions, assert_stopped, awaited};

fn without_key(mut scene: Scene) -> Scene {
    scene.world.env.remove(KEY_VARIABLE);
    scene
}

fn login(scene: &Scene, words: &[String], input: &str) -> Run {
    let mut command = scene.world.pinfold();
    command.args(["login", "-c", "cli_auth_credentials_store=file"]).args(words);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // It may have refused before reading.
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let run = child.finish();
    assert!(!run.out.contains(CANARY) && !run.err.contains(CANARY), "{run:?}");
    run
}

#[test]
fn a_stored_key_goes_to_its_address_and_to_no_command() {
    let mut scene = without_key(Scene::new([]));
    scene.model = Model::start([awaited("cat ~/.pinfold/keys/*; env")]).speaking(Format::Messages);
    let words = [scene.model.flags(), vec!["--with-api-key".into()]].concat();
    let run = login(&scene, &words, &format!("\u{feff}sk-{CANARY}\r\n")).succeeded();
    assert_mentions(&run.out, &["private file", &scene.model.url()]);
    assert_eq!(scene.world.host("stat -c %a ~/.pinfold/keys ~/.pinfold/keys/*"), "700\n600\n");

    scene.turn();
    assert_eq!(scene.model.requests()[0].header("x-api-key"), Some(&*format!("sk-{CANARY}")));
    scene.assert_result(0, &["cat: ", "HOME="]);
    assert!(!scene.model.results()[0].contains(CANARY));

    let elsewhere = Model::start([]);
    let moved = format!("model_providers.scripted.base_url={:?}", elsewhere.url());
    let run = scene.exec(&["-c", &moved, "go"]).finish();
    assert_stopped(&run, 2, &["needs a key", "is only for", &scene.model.url()]);
    assert!(elsewhere.requests().is_empty());

    scene.world.pinfold().args(["logout", "scripted"]).finish().succeeded();
    assert_stopped(&scene.exec(&["go"]).finish(), 2, &["`pinfold login scripted`"]);
}

#[test]
fn a_key_chooses_its_provider_and_status_says_so() {
    let scene = without_key(Scene::new([]));
    let status = || login(&scene, &["status".into()], "");
    assert_stopped(&status(), 1, &["no model is set up"]);
    login(&scene, &[], &format!("sk-ant-{CANARY}")).succeeded();
    let wanted = ["Stored: anthropic", "at Anthropic, with its stored key"];
    assert_mentions(&status().succeeded().out, &wanted);

    scene.world.host("echo damaged | tee ~/.pinfold/keys/*");
    assert_stopped(&status(), 1, &["is damaged", "`pinfold logout`"]);
    scene.world.pinfold().arg("logout").finish().succeeded();
    assert_stopped(&status(), 1, &["no model is set up"]);
}

#[test]
fn a_key_that_is_given_wrongly_is_neither_stored_nor_shown() {
    let (scene, key) = (without_key(Scene::new([])), format!("sk-{CANARY}"));
    for (words, input, wanted) in [
        (vec![key.clone()], "", "command line"),
        (vec![format!("--api-key={key}")], "", "command line"),
        (vec![], "\n", "stdin holds no key"),
        (vec![], CANARY, "Name the provider"),
        (vec![], &format!("{key}\n{key}"), "a line break"),
        (vec![], &key.repeat(2000), "16 KiB"),
        (vec!["opnai".into()], &key, "`openai`"),
    ] {
        assert_stopped(&login(&scene, &words, input), 1, &[wanted]);
    }
    assert!(!scene.world.home.join(".pinfold/keys").exists());
}
