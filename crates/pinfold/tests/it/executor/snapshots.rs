//! Shell snapshots, with real shells and real profiles.

use std::path::Path;
use std::time::Instant;

use pinfold_testkit::Prerequisite;

use super::*;

suite!(unless WindowsTarget, POSIX:
    bash_starts_from_what_its_profile_set_up,
    a_profile_that_hangs_holds_up_neither_an_interrupt_nor_the_end,
);

const PROFILE: &str = r#"
echo Welcome; echo x >> runs
PATH=/usr/bin:/bin:/opt/late; export PATH FROM_PROFILE="two
lines" KEPT=profile DEMO_API_TOKEN=canary-of-the-profile UNWANTED=1
alias hi="echo 'it'\''s'" git=false
"#;

fn bench(target: &Target, shell: &str, files: &[(&str, &str)]) -> Bench {
    let mut bench = target.prepared(|world| {
        let path = format!("/first:{}", world.env["PATH"]);
        let added = [("SHELL", shell), ("KEPT", "launch"), ("PATH", &path)];
        world.env.extend(added.map(|(name, value)| (name.to_owned(), value.to_owned())));
        for (name, text) in files {
            std::fs::write(world.home.join(name), text).unwrap();
        }
    });
    bench.profile.environment.snapshot = true;
    bench.profile.environment.exclude.push("UNWANTED".to_owned());
    bench.executor.describe(&bench.profile).unwrap();
    bench
}

fn starts_from_the_profile(bench: &Bench) {
    assert_eq!(bench.output(r#"hi; echo "$FROM_PROFILE" $KEPT"#), "it's\ntwo\nlines launch\n");
    let path = bench.output("echo $PATH");
    let launch = bench.finish(Command { login: Some(false), ..bench.command("echo ${PATH%:*}") }).0;
    assert!(path.starts_with(launch.trim_end()) && path.contains(":/opt/late:"), "{path}");
    let all = bench.output("env; set");
    for word in ["canary-of-the", "DEMO_API_TOKEN", "UNWANTED", "PINFOLD_SNAPSHOT_1="] {
        assert!(!all.contains(word), "{word}");
    }
    bench.output("unalias hi; export FROM_PROFILE=changed");
    assert_eq!(bench.output("hi >/dev/null; echo $FROM_PROFILE | cut -c1-3 | head -1"), "two\n");
    // With the git grant the alias does not apply.
    bench.output("git commit --allow-empty -qm second");
    assert_eq!(bench.world.host("cat runs"), "x\n");
}

fn bash_starts_from_what_its_profile_set_up(target: &Target) {
    let interactive = "case $- in *i*) ;; *) return;; esac\nshopt -s extglob; set -o pipefail
        _kind() { case $1 in +([0-9])) echo number;; esac; }\nkind() { _kind $1; }; shopt -u extglob";
    let bench = bench(target, "/bin/bash", &[(".profile", PROFILE), (".bashrc", interactive)]);
    starts_from_the_profile(&bench);
    assert_eq!(bench.finish(bench.command("kind 12; false | true")), ("number\n".into(), 1));
    assert!(bench.finish(bench.command("true\nnothing")).0.contains("line 2: nothing"));
}

#[test]
fn dash_and_zsh_do_too() {
    starts_from_the_profile(&bench(&Target::pipe(), "/bin/sh", &[(".profile", PROFILE)]));
    if !Path::new("/bin/zsh").exists() {
        return Prerequisite { name: "zsh", installed_by_ci: true }.missing();
    }
    let settings = "setopt shwordsplit rcquotes errexit; count() { echo $# }";
    let bench = bench(&Target::pipe(), "/bin/zsh", &[(".zprofile", PROFILE), (".zshrc", settings)]);
    starts_from_the_profile(&bench);
    assert_eq!(bench.output("false; x='a b'; count $x"), "2\n");
}

#[test]
fn dash_has_the_functions_that_its_profile_left_defined() {
    let profile = ". ~/more\nif false; then\n  never() { :; }\nfi\ngone() { :; }\nunset -f gone\n";
    let more = "greet() {\n  _say \"hello $1\"\n}\n_say() { echo \"$1\"; }\n";
    let bench = bench(&Target::pipe(), "/bin/sh", &[(".profile", profile), ("more", more)]);
    assert_eq!(bench.output("greet you; command -v never; command -v gone; true"), "hello you\n");
}

#[test]
fn a_profile_that_hands_over_or_does_not_load_costs_no_command() {
    let hands_over = "export SEEN=yes; case $- in *i*) exec true;; esac";
    let bench = self::bench(&Target::pipe(), "/bin/bash", &[(".bashrc", hands_over)]);
    assert_eq!(bench.output("echo $SEEN"), "yes\n");
    let breaks = "export SEEN=yes; alias printf='exit 1'; eval() { exit 1; }";
    let bench = self::bench(&Target::pipe(), "/bin/bash", &[(".profile", breaks)]);
    assert_eq!(bench.output("echo $SEEN."), ".\n");
}

fn a_profile_that_hangs_holds_up_neither_an_interrupt_nor_the_end(target: &Target) {
    let bench = bench(target, "/bin/bash", &[(".profile", "touch hangs; sleep 600")]);
    bench.await_file("hangs");
    let began = Instant::now();
    std::thread::scope(|scope| {
        let call = scope.spawn(|| bench.try_run(bench.command("true")));
        assert!(eventually(|| bench.executor.interrupt().is_ok() && call.is_finished()));
    });
    let Bench { executor, world, .. } = bench;
    drop(executor);
    assert!(began.elapsed() < Duration::from_secs(4));
    assert!(eventually(|| world.processes("sleep 600").is_empty()));
}

#[test]
fn a_profile_that_hangs_is_given_up() {
    let bench = bench(&Target::pipe(), "/bin/sh", &[(".profile", "export SEEN=yes; sleep 600")]);
    assert_eq!(bench.output("echo $SEEN."), ".\n");
    assert_eq!(bench.count("sleep 600"), 0);
}
