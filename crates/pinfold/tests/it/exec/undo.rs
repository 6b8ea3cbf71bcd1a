//! `pinfold undo`, `redo` and `diff` after real turns.

use std::sync::Arc;

use pinfold_agent::{Choices, Job, Launch, Machine, Request, Thread};
use pinfold_config::{Entry, Flags};
use pinfold_executor::LocalExecutor;
use pinfold_policy::Site;
use pinfold_testkit::{eventually, quoted};

use super::*;

const EDITS: &str = "sed -i s/red/blue/ a.txt; rm notes.txt; touch new.txt";

impl Scene {
    fn pinfold(&self, words: &[&str]) -> Run {
        self.world.pinfold().args(words).finish()
    }

    /// Runs a script that may mount, with pinfold as `$0` and the model's flags as `$@`.
    fn with_own_mounts(&self, script: &str) -> Option<String> {
        if !self.world.command("unshare").args(["-rm", "true"]).finish().status.success() {
            pinfold_testkit::record_skip(
                "this host allows no mount namespace, so no disk can be filled",
            );
            return None;
        }
        let mut command = self.world.command("unshare");
        command.args(["-rm", "bash", "-c", script]).arg(&self.world.program);
        Some(command.args(self.model.flags()).finish().succeeded().out)
    }
}

#[test]
fn commands_and_patches_are_undone_and_redone_and_the_model_is_told() {
    let patch = Step::patch("*** Add File: src/lib.rs\n+fn main() {}");
    let scene = Scene::new([awaited(EDITS), awaited("mkdir -p ro/sub; chmod -R a-w ro"), patch]);
    let world = &scene.world;
    world.host("echo draft > notes.txt");
    let before = world.tree(&world.workspace);
    scene.turn();
    let after = world.tree(&world.workspace);
    let diff = scene.pinfold(&["diff"]).succeeded().out;
    assert_mentions(&diff, &["-red\n+blue\n", "-draft\n", "+++ b/src/lib.rs\n"]);

    assert_stopped(&scene.pinfold(&["undo", "-s", "read-only"]), 1, &["-s workspace-write"]);
    let report = scene.pinfold(&["undo"]).succeeded().out;
    assert_mentions(&report, &["Undid the turn \"go\"", "restored notes.txt", "removed  new.txt"]);
    assert_eq!(world.tree(&world.workspace), before);
    assert_stopped(&scene.pinfold(&["undo"]), 1, &["no turn to undo"]);

    scene.model.restart([]);
    scene.exec(&["resume", "--last", "and now?"]).finish().succeeded();
    let request = scene.model.requests()[0].json().to_string();
    assert_mentions(&request, &["I used pinfold's undo", "restored a.txt"]);

    scene.pinfold(&["redo"]).succeeded();
    assert_eq!(world.tree(&world.workspace), after);
    assert_eq!(world.host("find ~/.pinfold/undo -perm /077; chmod -R u+w ro"), "");
}

#[test]
fn no_snapshot_is_taken_where_none_is_needed_or_wanted() {
    let scene = Scene::new([awaited("cat a.txt | wc -l"), awaited("ls")]);
    scene.turn();
    scene.model.restart([awaited("touch denied")]);
    scene.exec(&["go"]).finish().succeeded();
    scene.model.restart([awaited("touch made")]);
    scene.json().args(["-c", "undo=false"]).finish().succeeded();
    assert!(!scene.world.home.join(".pinfold/undo").exists());
}

#[test]
fn a_failing_snapshot_is_a_notice() {
    let scene = Scene::new([awaited("echo 1 > one"), awaited("echo 2 > two")]);
    scene.world.host("mkdir ~/.pinfold; touch ~/.pinfold/undo");
    let run = scene.json().finish().succeeded();
    assert_eq!(run.err.matches("This turn cannot be undone").count(), 1, "{run:?}");
    assert_eq!(scene.world.host("cat one two"), "1\n2\n");
}

#[test]
fn an_interrupted_or_killed_turn_can_be_undone() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [Signal::INT, Signal::KILL] {
        let scene = Scene::new([awaited("echo blue > a.txt; touch up; sleep 400")]);
        let child = scene.json().spawn().unwrap();
        assert!(eventually(|| scene.world.workspace.join("up").exists()));
        assert_stopped(&scene.pinfold(&["undo"]), 1, &["still running"]);
        kill_process(Pid::from_child(&child), signal).unwrap();
        child.finish();
        let report = scene.pinfold(&["undo"]).succeeded().out;
        assert_eq!(report.contains("cut short"), signal == Signal::KILL, "{report}");
        assert_eq!(scene.world.host("ls; cat a.txt"), "a.txt\nred\n");
    }
}

#[test]
fn the_far_machine_keeps_the_snapshots_and_undoes_the_turn() {
    let scene = Scene::new([awaited(EDITS)]);
    let far = World::new(crate::PINFOLD);
    far.host("echo draft > notes.txt");
    let (home, program) = (far.home.display(), quoted(&[far.program.to_str().unwrap()]));
    let server = format!("env -C {home} HOME={home} {program} exec-server");
    let flags = ["--executor", &server, "-C", "project"];
    scene.json().args(flags).finish().succeeded();
    let run = |command| scene.world.pinfold().arg(command).args(flags).finish().succeeded().out;
    assert_mentions(&run("diff"), &["-red\n+blue\n"]);
    assert_mentions(&run("undo"), &["restored a.txt"]);
    assert_eq!(far.host("ls; cat *"), "a.txt\nnotes.txt\nred\ndraft\n");
    assert!(!scene.world.home.join(".pinfold/undo").exists());
}

#[test]
fn a_terminal_is_shown_escape_sequences_and_a_program_gets_them() {
    let scene = Scene::new([awaited(r"printf '\e]0;title\a\n' > $'\e[2Jname'")]);
    scene.turn();
    assert_mentions(&scene.pinfold(&["diff"]).out, &["+\x1b]0;title\x07\n"]);
    let program = quoted(&[scene.world.program.to_str().unwrap()]);
    let on_terminal = |command| {
        scene.world.host(&format!("TERM=xterm script -qec \"{program} {command}\" /dev/null"))
    };
    let diff = on_terminal("diff");
    assert_mentions(&diff, &["\x1b[32m+\\u{1b}]0;title\\u{7}\x1b[m", r"\033[2Jname"]);
    assert_mentions(&on_terminal("undo"), &[r"removed  \u{1b}[2Jname"]);
}

#[test]
fn a_full_disk_stops_an_undo_with_every_file_whole_and_it_can_be_finished() {
    let scene = Scene::new([awaited("echo short > big; echo blue > a.txt")]);
    let script = r#"set -e; mkdir ~/small; mount -t tmpfs -o size=512k none ~/small; cd ~/small
        echo red > a.txt; seq 50000 > big
        "$0" exec "$@" -s workspace-write --skip-git-repo-check go > /dev/null 2>&1
        cat /dev/zero > filler 2> /dev/null || true
        "$0" undo 2>&1 || true; ls -A; cat big
        rm filler; "$0" undo > /dev/null; cat a.txt; wc -l < big"#;
    let Some(out) = scene.with_own_mounts(script) else { return };
    assert_mentions(&out, &["no room for", "\na.txt\nbig\nfiller\nshort\nred\n50000\n"]);
}

#[test]
fn a_full_store_costs_one_turn_its_undo_and_keeps_the_others() {
    let first = [awaited("echo blue > a.txt"), Step::say("done")];
    let scene = Scene::new(first.into_iter().chain([awaited("touch made")]));
    let script = r#"set -e; store=~/.pinfold/undo; mkdir -p $store
        mount -t tmpfs -o size=256k none $store
        "$0" exec "$@" -s workspace-write go > /dev/null 2>&1
        seq 100000 > big
        "$0" exec "$@" -s workspace-write go 2>&1 | grep 'cannot be undone'
        "$0" undo > /dev/null; ls; cat a.txt; find $store -size +20k"#;
    let Some(out) = scene.with_own_mounts(script) else { return };
    assert!(out.contains("No space left") && out.ends_with("a.txt\nbig\nmade\nred\n"), "{out}");
}

#[test]
fn a_front_end_gets_the_diff_and_the_report_and_the_model_hears_once() {
    let (world, model) = (World::of_current_user(crate::PINFOLD), Model::start([awaited(EDITS)]));
    let url = format!("model_providers.scripted.base_url={}", model.url());
    let flags = Flags {
        config: vec!["model_provider=scripted".to_owned(), url],
        model: Some("m".to_owned()),
        ..Flags::default()
    };
    let mut settings = pinfold_config::load_without_project(&flags, Entry::Sandbox, None).unwrap();
    settings.workspace.clone_from(&world.workspace);
    let variables = world.env.iter().map(|(name, value)| (name.into(), value.into())).collect();
    let home = Some(world.home.clone());
    let site = Site { home, variables, ..Site::here(&world.workspace).unwrap() };
    let executor = LocalExecutor::new(site, world.program.clone(), Default::default());
    let launch = Launch { flags, entry: Entry::Sandbox, executor: None };
    let mut setup = launch.setup_with(Choices::of(settings).unwrap()).unwrap();
    (setup.machine, setup.ephemeral) = (Machine::Ready(Arc::new(executor)), true);

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let (thread, mut events) = Thread::start(setup).await.unwrap();
        let mut take = async |request| {
            thread.send(request).unwrap();
            let mut seen = String::new();
            while !seen.contains("TurnEnded") {
                seen += &format!("{:?}", events.recv().await.unwrap());
            }
            seen
        };
        take(Request::prompt("go")).await;
        assert_eq!(thread.diff().await.unwrap().unwrap().files.total(), 2);
        assert_mentions(&take(Request::Start(Job::Undo)).await, &["Restored(Report", "a.txt"]);
        assert_mentions(&take(Request::Start(Job::Undo)).await, &["no turn to undo"]);
        assert_eq!(world.host("cat a.txt"), "red\n");
        take(Request::prompt("and now?")).await;
        take(Request::Start(Job::Redo)).await;
        assert_eq!(world.host("cat a.txt"), "blue\n");
    });
    let request = model.requests().pop().unwrap().json().to_string();
    assert_eq!(request.matches("restored a.txt").count(), 1, "{request}");
}
