//! The walls that stand between commands, and the helper inside them.

use pinfold_testkit::CANARY;

use super::*;

suite!(unless WindowsTarget, POSIX:
    the_description_tells_what_is_enforced,
    a_profile_that_cannot_be_resolved_is_refused,
    the_first_walls_serve_the_next_call_too,
    commands_under_one_policy_can_signal_each_other,
    a_server_answers_later_calls_even_under_another_policy,
    a_dotenv_that_was_added_or_replaced_is_hidden_from_the_next_command,
    a_hidden_folder_that_was_made_anew_is_hidden_from_the_next_command,
    the_walk_for_deny_patterns_is_not_repeated_for_each_command,
    old_walls_stand_only_while_something_runs_in_them,
    commands_hold_no_pipe_of_the_helper_and_cannot_open_one,
    an_ordinary_signal_does_not_end_the_helper,
    a_killed_helper_is_reported_and_replaced,
    a_command_that_is_killed_for_memory_is_told_so,
    only_plain_git_calls_write_to_the_repository,
);
suite!(unless Remote, SLOW:
    walls_are_bounded_and_sessions_outlast_background_processes,
    a_stopped_helper_is_reported_and_replaced,
);

impl Bench {
    /// Makes the next call need other walls.
    fn change_policy(&mut self, round: usize) {
        self.profile.environment.set.insert("ROUND".into(), round.to_string());
    }
}

fn the_description_tells_what_is_enforced(target: &Target) {
    let [walled, open] = target.both();
    walled.world.host("touch .env");
    let description = walled.executor.describe(&walled.profile).unwrap();
    assert!(
        description.backend.is_some()
            && description.in_git_repository
            && description.network == pinfold_policy::Network::Off
    );
    assert!(description.writable_roots.contains(&description.workspace));
    assert_eq!(description.hidden_files, [walled.path(".env")]);
    assert_eq!(description.withheld_variables, ["DEPLOY_API_TOKEN"]);
    assert_eq!(open.executor.describe(&open.profile).unwrap().backend, None);
}

fn only_plain_git_calls_write_to_the_repository(target: &Target) {
    let bench = target.bench();
    bench.output("echo blue > a.txt");
    bench.output("git add -A && git commit -m second");
    assert_ne!(bench.finish(bench.command("touch .git/x")).1, 0);
    // No editor waits for keys, with which a model could start a shell.
    let (output, _) = bench.finish(bench.on_terminal("git commit --allow-empty"));
    assert!(output.contains("empty commit message"), "{output}");

    bench.world.host("install /bin/true .git/hooks/pre-commit");
    let (output, _) = bench.finish(bench.command("git commit --allow-empty -m third"));
    assert!(output.contains("pre-commit") && output.contains("--allow-git"), "{output}");
    assert_eq!(bench.world.host("git log --format=%s"), "second\nfirst\n");
}

fn a_profile_that_cannot_be_resolved_is_refused(target: &Target) {
    let mut bench = target.bench();
    bench.profile.extra_roots.push("gone".into());
    assert!(matches!(bench.executor.describe(&bench.profile), Err(Error::Refused(_))));
    assert!(matches!(bench.try_run(bench.command("touch ran")), Err(Error::Refused(_))));
    bench.world.host("test ! -e ran");
}

fn the_first_walls_serve_the_next_call_too(target: &Target) {
    let bench = target.bench();
    bench.executor.describe(&bench.profile).unwrap();
    let helpers = bench.world.processes(HELPER);
    bench.output("true");
    assert_eq!(bench.world.processes(HELPER), helpers);
}

fn commands_under_one_policy_can_signal_each_other(target: &Target) {
    let bench = target.bench();
    let session = bench.start(bench.command("echo $$ > pid; echo ready; exec sleep 600"), "ready");
    bench.output("kill $(cat pid)");
    assert_eq!(bench.conclude(session, "").1, 128 + 15);
}

fn a_server_answers_later_calls_even_under_another_policy(target: &Target) {
    serve_and_fetch(target.bench());
}

#[test]
fn the_helper_is_shielded_on_an_older_kernel_too() {
    let bench = Target::pipe().prepared(|world| {
        world.env.insert("PINFOLD_BACKEND".into(), "namespaces".into());
        world.env.insert("PINFOLD_LANDLOCK_LEVEL".into(), "2".into());
    });
    bench.output("! (: > /proc/$PPID/fd/1)");
}

#[test]
fn policies_share_their_servers_without_a_network_namespace_too() {
    let on_landlock = |world: &mut World| {
        world.env.insert("PINFOLD_BACKEND".into(), "landlock".into());
    };
    let target = Target::pipe();
    let other_thread = target.prepared(on_landlock);
    let bench = serve_and_fetch(target.prepared(on_landlock));
    let port = bench.output("cat port");
    other_thread.output(&format!("! (: <>/dev/tcp/127.0.0.1/{port})"));
}

#[test]
fn where_only_bwrap_mounts_a_thread_has_one_private_network() {
    use crate::sandbox::hosts::{self, BWRAP, has_bwrap};
    if !has_bwrap() {
        return BWRAP.missing();
    }
    let target = Target::pipe();
    let mut world = World::new(crate::PINFOLD);
    world.env.remove("PINFOLD_BACKEND");
    let mut bench = serve_and_fetch(Bench::build(&target, world, |world| {
        let mut server = hosts::where_only_bwrap_mounts(world);
        server.arg("exec-server");
        Box::new(target.connect_through(server, world, Default::default()))
    }));
    assert_eq!(bench.executor.describe(&bench.profile).unwrap().backend.unwrap(), "bubblewrap");
    assert_eq!(
        bench.output("grep -o '[a-z0-9]*:' /proc/net/dev; grep CapEff /proc/$$/status"),
        "lo:\nCapEff:\t0000000000000000\n"
    );

    let host = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = host.local_addr().unwrap();
    let connect = format!("(: <>/dev/tcp/127.0.0.1/{})", address.port());
    bench.output(&format!("! {connect}"));
    let allow = vec![address.to_string()];
    bench.profile.network = pinfold_policy::Network::Managed { allow, deny: Vec::new() };
    bench.output(&connect);
    host.accept().unwrap();
}

#[test]
fn on_landlock_root_reads_what_was_added_beside_the_machines_secrets() {
    let (target, mut world) = (Target::pipe(), World::of_current_user(crate::PINFOLD));
    if !world.command("unshare").args(["--mount", "true"]).status().is_ok_and(|it| it.success()) {
        pinfold_testkit::skip!("missing: a mount namespace for stand-in files");
    }
    world.env.insert("PINFOLD_BACKEND".into(), "landlock".into());
    let bench = Bench::build(&target, world, |world| {
        let script = "mount -t tmpfs none /etc && touch /etc/shadow && exec \"$0\" exec-server";
        let mut server = world.command("unshare");
        server.args(["--mount", "sh", "-c", script]).arg(&world.program);
        Box::new(target.connect_through(server, world, Default::default()))
    });
    bench.output("! cat /etc/shadow");
    let full_access = Profile::built_in(BuiltIn::DangerFullAccess);
    let install = bench.command("test ! -e /etc/passwd && echo new > /etc/installed");
    assert_eq!(ended(bench.executor.run(&full_access, install, UNTIL_IT_ENDS)).1, 0);
    assert_eq!(bench.output("cat /etc/installed"), "new\n");
}

fn serve_and_fetch(mut bench: Bench) -> Bench {
    let server = "from http.server import *
server = HTTPServer(('127.0.0.1', 0), SimpleHTTPRequestHandler)
with open('port', 'w') as file: file.write(str(server.server_port))
print('Serving'); server.serve_forever()";
    bench.start(bench.command(&format!("python3 -uc \"{server}\"")), "Serving");
    let fetch = r"exec 3<>/dev/tcp/127.0.0.1/$(<port); printf 'GET /a.txt HTTP/1.0\r\n\r\n' >&3; tail -n 1 <&3";
    assert_eq!(bench.output(fetch), "red\n");
    bench.profile = Profile::built_in(BuiltIn::ReadOnly);
    assert_eq!(bench.output(&format!("touch x 2>/dev/null || {{ {fetch}; }}")), "red\n");
    bench
}

fn a_dotenv_that_was_added_or_replaced_is_hidden_from_the_next_command(target: &Target) {
    let bench = target.bench();
    bench.output("sleep 600 &");
    for change in ["> .env", "> new; mv new .env", "> new; rm .env; cat new > .env; rm new"] {
        bench.world.host(&format!("echo {CANARY} {change}"));
        let (output, code) = bench.finish(bench.command("cat .env"));
        assert!(code == 1 && !output.contains(CANARY), "{change}: {output}");
    }
}

/// Most file systems give the new folder the inode number of the old one.
fn a_hidden_folder_that_was_made_anew_is_hidden_from_the_next_command(target: &Target) {
    let bench = target.bench();
    for _ in 0..3 {
        bench.world.host(&format!("rm -rf ~/.aws; mkdir ~/.aws; echo {CANARY} > ~/.aws/config"));
        let (output, code) = bench.finish(bench.command("cat ~/.aws/config"));
        assert!(code == 1 && !output.contains(CANARY), "{output}");
    }
}

fn the_walk_for_deny_patterns_is_not_repeated_for_each_command(target: &Target) {
    use pinfold_policy::{Access, Anchor, FileRule};
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    let mut bench = target.prepared(|world| drop(world.host("mkdir -p a/b/c/d/e")));
    bench.profile.files.extend((1..=15).map(|n| FileRule {
        anchor: Anchor::WorkspaceRoots,
        path: format!("**/*.p{n}"),
        access: Access::Deny,
        source: "--deny".into(),
    }));
    let is_listed = || {
        let watcher = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        let folder = bench.world.workspace.join("a/b/c/d/e");
        inotify::add_watch(&watcher, folder, WatchFlags::OPEN).unwrap();
        bench.output("true");
        rustix::io::read(&watcher, &mut [0; 4096]).is_ok()
    };
    assert!(is_listed());
    // A folder that has only just changed is read again.
    assert!(eventually(|| !is_listed()));
    bench.world.host(&format!("echo {CANARY} > a/b/c/d/e/key.p12"));
    assert_eq!(bench.finish(bench.command("cat a/b/c/d/e/key.p12")).1, 1);
}

fn old_walls_stand_only_while_something_runs_in_them(target: &Target) {
    if !rustix::process::geteuid().is_root() {
        pinfold_testkit::skip!("only root can tell whose a shielded helper is");
    }
    let mut bench = target.bench();
    for (round, line) in ["true", "sleep 600 &", "true", "true"].into_iter().enumerate() {
        bench.change_policy(round);
        bench.output(line);
    }
    assert_eq!((bench.count(HELPER), bench.count("sleep 600")), (2, 1));
}

fn walls_are_bounded_and_sessions_outlast_background_processes(target: &Target) {
    if !rustix::process::geteuid().is_root() {
        pinfold_testkit::skip!("only root can tell whose a shielded helper is");
    }
    let mut bench = target.bench();
    let first = bench.start(bench.command("exec sleep 601"), "");
    for round in 0..31 {
        bench.change_policy(round);
        match round {
            ..16 => drop(bench.output("sleep 602 &")),
            _ => drop(bench.start(bench.command("exec sleep 601"), "")),
        }
    }
    assert_eq!((bench.count(HELPER), bench.count("sleep 602")), (16, 0));
    bench.change_policy(31);
    assert_failed(bench.try_run(bench.command("true")), "16 earlier policies");
    bench.conclude(first, "\u{3}");
    bench.output("true");
}

fn commands_hold_no_pipe_of_the_helper_and_cannot_open_one(target: &Target) {
    let bench = target.bench();
    assert_eq!(bench.output("cd /proc/$$/fd; ls -1 .; :"), "0\n1\n2\n");
    if bench.executor.describe(&bench.profile).unwrap().backend.as_deref() == Some("landlock") {
        pinfold_testkit::skip!("the supervisor has to see into the helper, so commands can too");
    }
    bench.output("! (: < /proc/$PPID/fd/0) && ! (: > /proc/$PPID/fd/1) && ! (: < /proc/$PPID/mem)");
}

fn an_ordinary_signal_does_not_end_the_helper(target: &Target) {
    assert_eq!(
        target.bench().output("kill $PPID; kill -INT $PPID; sleep 0.1; echo fine"),
        "fine\n"
    );
}

fn a_command_that_is_killed_for_memory_is_told_so(target: &Target) {
    let mut bench = target.bench();
    bench.profile.limits = pinfold_policy::Limits {
        memory_bytes: Some(64 << 20),
        max_processes: Some(64),
        timeout: None,
    };
    if let Err(Error::Refused(reason)) = bench.executor.describe(&bench.profile) {
        assert!(reason.contains("no cgroup can enforce"), "{reason}");
        pinfold_testkit::skip!("missing: a delegated cgroup");
    }
    let (output, code) = bench.finish(bench.command("python3 -c 'chr(9) * (100 << 20)'"));
    assert!(code == 137 && output.contains("memory limit"), "{code}: {output}");
    assert_eq!(bench.output("cat a.txt"), "red\n");
}

fn the_helper_is_replaced_after(bench: &Bench, signal: &str, report: &str) {
    let session = bench.start(bench.command("setsid sleep 600 & sleep 600"), "");
    let line = format!("kill -{signal} $PPID; sleep 600");
    let wait = Wait { time: Duration::from_secs(2), ..BRIEFLY };
    assert_failed(bench.executor.run(&bench.profile, bench.command(&line), wait), report);
    assert_eq!(bench.count("sleep 600"), 0);
    assert_eq!(bench.output("cat a.txt"), "red\n");
    assert_failed(bench.executor.resume(session, "", BRIEFLY), report);
}

fn a_killed_helper_is_reported_and_replaced(target: &Target) {
    for bench in target.both() {
        the_helper_is_replaced_after(&bench, "KILL", "helper process ended");
    }
}

fn a_stopped_helper_is_reported_and_replaced(target: &Target) {
    the_helper_is_replaced_after(&target.bench(), "STOP", "stopped answering");
}

#[test]
fn the_helper_alone_cleans_up_when_its_executor_vanishes() {
    use std::io::Write;

    let world = World::of_current_user(crate::PINFOLD);
    let (folder, count) =
        (PathUri::from_native(&world.workspace).unwrap(), |x| world.processes(x).len());
    let job = serde_json::json!({
        "shell": { "program": "file:///bin/sh" }, "line": "(setsid sleep 600 &); exec sleep 600",
        "login": false, "folder": folder, "tty": false, "variables": [],
    });
    let run = serde_json::json!({ "run": { "session": 1, "job": job, "wait": UNTIL_IT_ENDS } });
    let mut helper = world.pinfold();
    let mut helper = helper.arg(HELPER).stdin(std::process::Stdio::piped()).spawn().unwrap();
    writeln!(helper.stdin.as_ref().unwrap(), r#"{{"id":1,"body":{run}}}"#).unwrap();
    assert!(eventually(|| count("sleep 600") == 2 && count("setsid") == 0));
    // Waiting closes its input.
    assert!(helper.wait().unwrap().success());
    assert_eq!(count(""), 0);
}
