//! Stored threads: resuming, forking, listing, and what a kill or a full disk leaves.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use pinfold_agent::threads::Store;
use pinfold_testkit::model::Step;
use pinfold_testkit::{Finish, eventually};
use serde_json::Value;

use super::{Scene, assert_mentions, assert_stopped, awaited, events};

impl Scene {
    /// Takes a turn, and returns the thread's id.
    #[track_caller]
    pub(super) fn say(&self, words: &[&str]) -> String {
        let run = self.exec(&["--json"]).args(words).finish().succeeded();
        events(&run)[0]["thread_id"].as_str().unwrap().to_owned()
    }

    pub(super) fn last_request(&self) -> String {
        self.model.requests().pop().unwrap().body.to_string()
    }

    fn store(&self) -> Store {
        Store::new(Some(&self.world.home.join(".pinfold"))).unwrap()
    }

    pub(super) fn file(&self, id: &str) -> PathBuf {
        self.store().summary(id).unwrap().path
    }
}

#[track_caller]
fn assert_whole_lines(text: &str) {
    assert!(text.ends_with('\n'), "{text}");
    text.lines().for_each(|line| drop(serde_json::from_str::<Value>(line).expect(line)));
}

#[test]
fn a_thread_goes_on_by_its_id_or_as_the_last_with_options_on_either_side() {
    let scene = Scene::new([Step::reason("hm").and(Step::shell("cat a.txt"))]);
    let id = scene.say(&["heron"]);
    let first = scene.model.requests().pop().unwrap().list("input");
    let other = scene.say(&["stork"]);

    assert_eq!(
        scene.say(&["-c", "model=scripted", "resume", &id, "-c", "allow_login_shell=true", "a"]),
        id
    );
    // The same start, so that the provider's cache hits.
    assert_eq!(scene.model.requests().pop().unwrap().list("input")[..first.len()], first);
    assert_eq!(scene.say(&["resume", "--last", "b"]), id);
    assert!(!scene.last_request().contains("stork"));

    let listed = scene.world.pinfold().arg("threads").finish().succeeded().out;
    let lines: Vec<_> = listed.lines().collect();
    assert_mentions(lines[0], &[&id, "just now", "heron"]);
    assert_mentions(lines[1], &[&other, "stork"]);
    let file = scene.file(&id);
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700));
    let item_ids = scene.store().turns(&id, 9).unwrap().into_iter().flat_map(|turn| turn.items);
    assert!(item_ids.map(|item| item.id).is_sorted_by(|a, b| a < b));
}

#[test]
fn a_fork_and_an_ephemeral_turn_leave_the_thread_as_it_was() {
    let scene = Scene::new([]);
    let id = scene.say(&["heron"]);
    let before = fs::read(scene.file(&id)).unwrap();
    let fork = scene.say(&["fork", "--last", "stork"]);
    scene.say(&["resume", &fork, "crane"]);
    assert_mentions(&scene.last_request(), &["heron", "stork", "crane"]);
    scene.say(&["--ephemeral", "resume", &id, "egret"]);
    assert_mentions(&scene.last_request(), &["heron", "egret"]);
    scene.say(&["--ephemeral", "ibis"]);
    assert_eq!(fs::read(scene.file(&id)).unwrap(), before);
    assert_eq!(scene.store().list(None).unwrap().count(), 2);
}

#[test]
fn a_thread_of_the_first_format_resumes_whole() {
    let scene = Scene::new([]);
    let id = "019b7e00-0000-7000-8000-000000000001";
    let stored = include_str!("thread-format-1.jsonl");
    scene.world.write(format!(".pinfold/threads/any/{id}.jsonl"), stored);
    scene.world.hand_over();
    let run = scene.exec(&["resume", id, "go on"]).finish().succeeded();
    assert!(!run.err.contains("damaged"), "{}", run.err);
    assert_mentions(&run.err, &["This thread began in /home/user/project"]);
    assert_mentions(&scene.last_request(), &["heron", "input_image", "cat a.txt", "red"]);
    let items = scene.store().turns(id, 9).unwrap().into_iter().map(|turn| turn.items.len());
    assert_eq!(items.sum::<usize>(), stored.matches("\n{\"item\":").count() + 2);
}

#[test]
fn what_cannot_be_resumed_is_named() {
    let scene = Scene::new([awaited("touch up; sleep 600")]);
    for (words, wanted) in [
        (&["resume", "--last", "x"][..], "no thread has been stored"),
        (&["resume", "../../x", "x"], "there is no thread"),
        (&["resume"], "--last"),
        (&["--last", "x"], "resume"),
        (&["two", "words"], "quotes"),
    ] {
        assert_stopped(&scene.exec(words).finish(), 2, &[wanted]);
    }
    let mut running = scene.json().spawn().unwrap();
    assert!(eventually(|| scene.world.workspace.join("up").exists()));
    assert_stopped(&scene.exec(&["resume", "--last", "x"]).finish(), 2, &["open in another"]);
    running.kill().unwrap();
    running.wait().unwrap();
}

#[test]
fn after_a_kill_finished_calls_keep_their_results_and_the_rest_say_so() {
    let scene = Scene::new([awaited("echo early; touch x").and(awaited("touch up; sleep 600"))]);
    let mut running = scene.json().spawn().unwrap();
    assert!(eventually(|| scene.world.workspace.join("up").exists()));
    running.kill().unwrap();
    scene.say(&["resume", "--last", "and?"]);
    scene.assert_result(0, &["early"]);
    scene.assert_result(1, &["interrupted"]);
    running.wait().unwrap();
}

#[test]
fn kills_at_random_moments_lose_nothing_that_was_reported() {
    let scene = Scene::new([]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10 {
        let (id, mut reported) = (scene.say(&["heron"]), Vec::new());
        for _ in 0..20 {
            let step = |n: usize| Step::say(&"x".repeat(n * 500)).and(Step::shell("cat a.txt"));
            scene.model.restart((1..6).map(step));
            let mut running = scene.exec(&["--json", "resume", &id, "go"]).spawn().unwrap();
            let mut lines =
                BufReader::new(running.stdout.take().unwrap()).lines().map_while(Result::ok);
            let mut heard: Vec<_> = lines.by_ref().take(random.usize(..16)).collect();
            std::thread::sleep(Duration::from_micros(random.u64(..4000)));
            running.kill().unwrap();
            heard.extend(lines);
            assert_ne!(running.wait().unwrap().code(), Some(2), "the thread did not resume");
            let heard = heard.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let completed = heard.filter(|event| event["type"] == "item.completed");
            reported
                .extend(completed.map(|event| event["item"]["id"].as_str().unwrap().to_owned()));
        }
        scene.model.restart([]);
        scene.say(&["resume", &id, "last"]);
        let request = scene.model.requests().pop().unwrap();
        let calls = request.list("input").iter().filter(|it| it["type"] == "function_call").count();
        assert_eq!(calls, request.tool_results().len());
        assert_whole_lines(&fs::read_to_string(scene.file(&id)).unwrap());
        let items = scene.store().turns(&id, 99).unwrap().into_iter().flat_map(|turn| turn.items);
        let stored: Vec<_> = items.map(|item| item.id.to_string()).collect();
        assert!(reported.iter().all(|item| stored.contains(item)), "{reported:?} {stored:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_costs_no_saved_record_and_the_rest_follows_once_there_is_room() {
    let free = "rm \"$HOME/.pinfold/filler\"";
    let long = |letter: &str| Step::say(&letter.repeat(20_000));
    let scene = Scene::new([Step::say("saved"), long("y"), long("z").and(awaited(free))]);
    if !scene.world.command("unshare").args(["-rm", "true"]).finish().status.success() {
        pinfold_testkit::skip!("this host allows no mount namespace, so no disk can be filled");
    }
    let script = r#"set -e; mkdir ~/.pinfold; mount -t tmpfs -o size=256k none ~/.pinfold
        "$@" heron
        cat /dev/zero > ~/.pinfold/filler 2> /dev/null || true
        "$@" resume --last stork; cp ~/.pinfold/threads/*/*.jsonl ~/while-full
        if "$@" fork --last ibis; then exit 1; fi
        "$@" resume --last crane; cp ~/.pinfold/threads/*/* ~/after"#;
    let turn = scene.exec(&["-s", "danger-full-access"]);
    let mut command = scene.world.command("unshare");
    command.args(["-rm", "bash", "-c", script, "-"]).arg(turn.get_program()).args(turn.get_args());
    let run = command.finish().succeeded();
    assert_mentions(&run.err, &["is not saved", "No space left", "saved whole again"]);

    let [while_full, after] =
        ["while-full", "after"].map(|it| fs::read_to_string(scene.world.home.join(it)).unwrap());
    assert_whole_lines(&while_full);
    assert_whole_lines(&after);
    assert_mentions(&while_full, &["heron", "saved"]);
    assert!(after.starts_with(&while_full) && after.contains(&"z".repeat(20_000)));
}

#[test]
fn a_resumed_model_is_told_once_that_its_sessions_are_gone() {
    let scene = Scene::new([awaited("true")]);
    let id = scene.say(&["heron"]);
    let reminders = || scene.last_request().matches("its session ID is void").count();
    scene.model.restart([super::background("sleep 600")]);
    scene.say(&["resume", &id, "stork"]);
    assert_eq!(reminders(), 0);
    for verb in ["fork", "resume", "resume"] {
        scene.say(&[verb, &id, "crane"]);
        assert_eq!(reminders(), 1);
        assert_eq!(scene.model.requests().pop().unwrap().user_texts().pop().unwrap(), "crane");
    }
}
