//! Ordinary work behaves as it does outside.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use pinfold_testkit::{Finish, eventually};
use rustix::process::{Pid, Signal};

#[cfg(target_os = "linux")]
use super::each_user;
use super::{prints, python, world};

/// Waits for the child's first line.
pub fn until_up(child: &mut Child) {
    let mut line = String::new();
    BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "up\n");
}

#[test]
fn it_ends_as_the_command_did_and_says_nothing() {
    let world = world();
    let run = world.inside(&[], "exit 7");
    assert_eq!((run.code(), run.out.as_str(), run.err.as_str()), (Some(7), "", ""));
    assert_eq!(world.inside(&[], "kill -TERM $$; sleep 5").status.signal(), Some(15));
}

#[test]
fn bytes_pass_through_unchanged() {
    let data: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    let world = world();
    let mut child = world.sandbox(&[]).arg("cat").stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), Vec::new());
    std::thread::scope(|scope| {
        let data = &data;
        scope.spawn(move || input.write_all(data).unwrap());
        child.stdout.take().unwrap().read_to_end(&mut output).unwrap();
    });
    child.finish().succeeded();
    assert!(output == data);
}

#[test]
fn signals_reach_the_command() {
    let world = world();
    for (signal, name) in [(Signal::TERM, "TERM"), (Signal::HUP, "HUP"), (Signal::USR1, "USR1")] {
        let script =
            format!("trap 'echo bye; exit 3' {name}; echo up; while :; do sleep 0.05; done");
        let mut child = world.sandbox(&[]).args(["bash", "-c", &script]).spawn().unwrap();
        until_up(&mut child);
        rustix::process::kill_process(Pid::from_child(&child), signal).unwrap();
        let run = child.finish();
        assert_eq!((run.code(), run.out.as_str()), (Some(3), "bye\n"));
    }
}

#[test]
fn a_closed_pipe_ends_the_writer() {
    let world = world();
    let script =
        format!("{} sandbox -- yes | head -n 1; echo ${{PIPESTATUS[0]}}", world.program.display());
    assert_eq!(world.host(&script), "y\n141\n");
}

#[cfg(target_os = "linux")]
#[test]
fn files_can_be_made_moved_linked_and_run() {
    for world in each_user() {
        world.host("echo KEY=1 > .env");
        let script = "mkdir -p d/e && echo 'int main(){return 0;}' > d/e/m.c && cc d/e/m.c -o d/m && mv d n \
                      && ln n/m m && ln -s n s && chmod 700 m && touch -d yesterday m && ./m \
                      && tar cf t.tar n s && rm -r n s && tar xf t.tar && ls s/e";
        prints(&world, &[], script, "m.c");
    }
}

#[test]
fn files_move_freely_in_and_out_of_a_folder_that_is_pinned() {
    let world = world();
    world.host("mkdir -p apps/web; touch apps/web/.env apps/web/f");
    let script =
        python("import os\nos.rename('apps/web/f', 'f')\nos.link('f', 'apps/g')\nprint('ok')");
    prints(&world, &[], &script, "ok");
}

#[cfg(target_os = "linux")]
#[test]
fn devices_and_temporary_files_work_under_both_profiles() {
    let script = "echo x > /dev/null; cat <(head -c 2 /dev/urandom) > $(mktemp) && echo a > /dev/shm/f \
                  && cat <<< hi && test -r /proc/self/status";
    for world in each_user() {
        for mode in ["read-only", "workspace-write"] {
            prints(&world, &["-s", mode], script, "hi");
        }
    }
}

#[test]
fn redirected_streams_and_inherited_pipes_work() {
    let world = world();
    let pinfold = world.program.display();
    world.host(&format!("{pinfold} sandbox -- sh -c 'echo hi > /dev/stdout' > ../notes/log"));
    assert_eq!(
        world.host(&format!("{pinfold} sandbox -- cat /dev/stdin <(echo there) < ../notes/log")),
        "hi\nthere\n"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_reaches_its_own_servers() {
    let script = python(
        "import socket
for family, address in (socket.AF_INET, ('127.0.0.1', 0)), (socket.AF_UNIX, 'own.sock'), (socket.AF_UNIX, '\\0own'):
    server, client = socket.socket(family), socket.socket(family)
    server.bind(address); server.listen()
    client.connect(server.getsockname()); client.send(b'hi')
    print(server.accept()[0].recv(2).decode(), end=' ')",
    );
    prints(&world(), &[], &script, "hi hi hi");
}

#[cfg(target_os = "linux")]
#[test]
fn python_has_its_event_loop_process_pools_and_terminals() {
    let script = "timeout 30 python3 -c \"
import asyncio, multiprocessing, os, time
asyncio.run(asyncio.to_thread(time.sleep, 0.05))
print(multiprocessing.get_context('forkserver').Pool(2).map(abs, [-4, -5]))
ours, theirs = os.openpty(); os.write(theirs, b'hi'); print(os.read(ours, 2).decode())\"";
    prints(&world(), &[], script, "[4, 5]\nhi");
}

#[test]
fn node_runs_a_child() {
    prints(
        &world(),
        &[],
        r#"node -p 'require("child_process").execFileSync("echo", ["hi"]) + ""'"#,
        "hi",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_debugger_can_trace_and_patch_its_own_child() {
    let script = python(
        "import ctypes, os, signal
child = os.fork()
if not child:
    ctypes.CDLL(None).ptrace(0, 0, 0, 0); os.kill(os.getpid(), signal.SIGSTOP); os._exit(0)
print(os.WIFSTOPPED(os.waitpid(child, 0)[1]), open(f'/proc/{child}/mem', 'r+b').writable())",
    );
    prints(&world(), &[], &script, "True True");
}

#[test]
fn git_reads_history_and_starts_a_repository_where_there_is_none() {
    let mut world = world();
    prints(&world, &[], "git status --porcelain; git log --format=%s", "first");
    world.workspace = world.outside.clone();
    prints(
        &world,
        &[],
        "git init -q && git add . && git commit -qm one && git log --format=%s",
        "one",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_are_only_names() {
    let mut world = world();
    world.host(r#"mkdir -p "../it's 项目 [1]"/$'\xff\n'; cd "../it's 项目 [1]"; touch $'\xff\n'/.env; ln -s "$PWD" ../link"#);
    world.workspace = world.home.join("link");
    prints(&world, &[], "echo hi > f; cat f; ! cat */.env", "hi");
}

#[test]
fn nothing_appears_in_the_workspace_even_after_a_kill() {
    let world = world();
    let before = world.tree(&world.workspace);
    let mut child =
        world.sandbox(&[]).args(["sh", "-c", "echo up; exec sleep 30"]).spawn().unwrap();
    until_up(&mut child);
    assert!(world.tree(&world.workspace) == before);
    child.kill().unwrap();
    child.finish();
    assert!(eventually(|| world.processes("").is_empty()));
    assert!(world.tree(&world.workspace) == before);
}

#[test]
fn a_write_grant_on_a_missing_folder_works_and_leaves_nothing_if_unused() {
    let world = world();
    prints(
        &world,
        &["--write", "~/out/a", "--write", "~/unused/b"],
        "echo hi > ~/out/a/f; cat ~/out/a/f",
        "hi",
    );
    assert!(world.home.join("out/a/f").exists() && !world.home.join("unused").exists());
}

#[test]
fn of_the_sandboxes_that_share_a_missing_folder_the_last_removes_it() {
    let world = world();
    let start = |folder| {
        let script = format!("echo up; read _; touch {folder}/f && rm {folder}/f");
        let mut command = world.sandbox(&["--write", folder]);
        let mut child = command.args(["sh", "-c", &script]).stdin(Stdio::piped()).spawn().unwrap();
        until_up(&mut child);
        child
    };
    let end = |mut child: Child| {
        drop(child.stdin.take());
        child.finish().succeeded();
    };
    ["~/out/a", "~/out/a", "~/out/b"].map(start).into_iter().for_each(end);
    assert!(!world.home.join("out").exists());

    let [first, mut last] = ["~/out/a", "~/out/a"].map(start);
    end(first);
    let _input = last.stdin.take();
    last.kill().unwrap();
    last.finish();
    assert!(eventually(|| !world.home.join("out").exists()));

    world.host("mkdir ~/out");
    ["~/out", "~/out"].map(start).into_iter().for_each(end);
    assert!(world.home.join("out").exists());
}

#[test]
fn a_profile_that_extends_nothing_reads_only_what_it_lists() {
    let world = world();
    world.host(
        r#"mkdir ~/.pinfold; printf '[permissions.tight.filesystem]\n":minimal" = "read"\n":workspace_roots" = "write"\n' > ~/.pinfold/config.toml"#,
    );
    let script = "cat a.txt; echo new > b; cat b; mktemp >/dev/null && ! cat ../notes/todo.txt && ! ls /var/tmp && ! touch .git/x";
    prints(&world, &["-P", "tight"], script, "red\nnew");
}

#[test]
fn tools_get_a_private_cache_and_the_users_own_stays_read_only() {
    let world = world();
    world.host("mkdir -p ~/.cache/uv; echo trusted > ~/.cache/uv/f");
    prints(
        &world,
        &[],
        "mkdir $UV_CACHE_DIR && echo mine > $UV_CACHE_DIR/f; echo x > ~/.cache/uv/f; cat ~/.cache/uv/f",
        "trusted",
    );
    prints(&world, &[], "cat $UV_CACHE_DIR/f", "mine");
    prints(&world, &["-C", "../notes"], "test -e $UV_CACHE_DIR/f || echo apart", "apart");
}

#[test]
fn full_access_has_no_walls() {
    prints(
        &world(),
        &["-s", "danger-full-access"],
        "echo more >> ../notes/todo.txt; cat ../notes/todo.txt",
        "keep\nmore",
    );
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let world = world();
    // With no profile to know it by, macOS cannot find a daemon.
    let full_access = cfg!(target_os = "linux").then_some("danger-full-access");
    for mode in ["workspace-write"].into_iter().chain(full_access) {
        let run = world.inside(
            &["-s", mode, "--timeout", "1s"],
            "(setsid sleep 42 &); trap '' TERM; sleep 30",
        );
        assert_eq!(run.code(), Some(124), "{run:?}");
        assert!(world.processes("sleep").is_empty());
    }
}

#[test]
fn a_dry_run_shows_the_rules_and_runs_nothing() {
    let world = world();
    let before = world.tree(&world.home);
    let run = world.sandbox(&["--dry-run"]).args(["touch", "ran"]).finish().succeeded();
    let ssh = format!("deny      {}/.ssh  (credential store)", world.home.display());
    for wanted in [ssh.as_str(), "backend: ", "withheld variables: DEPLOY_API_TOKEN"] {
        assert!(run.out.contains(wanted), "{wanted} is not in {}", run.out);
    }
    assert!(world.tree(&world.home) == before);
}

#[test]
fn it_answers_to_its_other_name() {
    let world = world();
    let script = format!(
        "(exec -a pinfold-linux-sandbox {} -- touch in ../out) || ls in",
        world.program.display()
    );
    assert_eq!(world.host(&script), "in\n");
    assert!(!world.home.join("out").exists());
}

#[test]
fn a_fifo_waits_for_its_other_end_and_can_be_interrupted() {
    let script = "mkfifo f; (sleep 0.1; echo hi > f) & cat f
                  python3 -c 'import signal; signal.signal(14, lambda *_: exit(print(\"woke\"))); signal.setitimer(0, 0.1); open(\"f\")'";
    prints(&world(), &["--deny", "future"], script, "hi\nwoke");
}

#[cfg(target_os = "linux")]
#[test]
fn the_umask_and_links_to_open_files_mean_what_they_do_outside() {
    let script = "umask 027; touch f; mkdir d; (umask 077; touch g); stat -c %a f d g
                  exec 3> f; echo a > /proc/self/fd/3; cd d; echo b >> /proc/self/cwd/../f; cat /dev/fd/3
                  grep -c ^Name:.grep /proc/self/status";
    for world in each_user() {
        world.host("touch .env");
        prints(&world, &[], script, "640\n750\n600\na\nb\n1");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_link_on_the_way_leads_where_it_does_outside() {
    let script = "mkdir -p d/e; echo a > d/f; ln -s d/e deep; ln -s . here; ln -s /proc/self me
                  cat deep/../f here/here/d/f; grep -c ^Name:.grep me/status; (cd d; cat ../me/cwd/f)
                  cat here/.env deep/../../.env 2>/dev/null || echo hidden";
    for world in each_user() {
        world.host("echo secret > .env");
        prints(&world, &[], script, "a\na\n1\na\nhidden");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn root_can_act_as_another_user() {
    if !rustix::process::geteuid().is_root() {
        return pinfold_testkit::record_skip("it needs root");
    }
    let world = each_user().pop().unwrap();
    let script = "mkdir -m 777 open; touch closed; setpriv --reuid 65534 --regid 65534 --clear-groups \
                  sh -c 'touch open/f; echo x > closed'; touch open/g; stat -c %u open/f open/g; cat closed";
    prints(&world, &[], script, "65534\n0");
}

#[test]
fn a_new_session_has_a_terminal_of_its_own() {
    let script = python(
        "import os, pty
child, master = pty.fork()
if not child: os.execlp('sh', 'sh', '-c', 'echo hi > /dev/tty; sleep 5')
print(os.read(master, 2).decode())",
    );
    prints(&world(), &[], &script, "hi");
}

#[cfg(target_os = "linux")]
#[test]
fn shared_memory_and_the_private_temporary_folder_go_with_the_sandbox() {
    let name = format!("/dev/shm/pinfold-test-{}-{}", std::process::id(), module_path!());
    let script = format!(
        "echo a > {name}; mkdir $TMPDIR/d; touch $TMPDIR/d/f; chmod 500 $TMPDIR/d; ipcrm -m $(ipcmk -M 4096 | tr -dc 0-9) && echo $TMPDIR"
    );
    let tmpdir = world().inside(&["-s", "read-only"], &script).succeeded().out;
    assert!(
        ![name.as_str(), tmpdir.trim_end()].iter().any(|path| std::path::Path::new(path).exists())
    );
}
