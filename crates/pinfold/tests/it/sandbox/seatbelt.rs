//! What holds on macOS in its own way, and the ways out that only macOS has.

use std::os::unix::net::UnixListener;
use std::path::Path;

use pinfold_testkit::{CANARY, Finish, World};

use super::{cannot_read, leaves_alone, prints, python};

fn world() -> World {
    World::new(crate::PINFOLD)
}

#[test]
fn a_rule_holds_in_any_letter_case_and_by_any_route() {
    let world = world();
    world.host(&format!("echo {CANARY} | tee .env > Key.txt; test -e KEY.TXT"));
    let flags = ["--deny", "key.TXT", "--deny", "future", "--deny", "**/*.pem", "--deny", "a/b"];
    let reads = "cat .ENV Key.txt ~/.SSH/ID_TEST /System/Volumes/Data$HOME/.netrc
                 cat /.vol/$(stat -f %d/%i .env); cp -c .env clone; cat clone";
    cannot_read(&world, &flags, reads);
    let writes = "touch FUTURE K.PEM .GIT/x; mv .Git old; ln -s . A";
    leaves_alone(&world, &world.workspace, &flags, writes);
}

#[test]
fn a_name_is_only_a_name() {
    let mut world = world();
    world.host(r#"mkdir '../項目 [1] "))(allow default) \'; touch ../項目*/.env"#);
    world.workspace = world.home.join(r#"項目 [1] "))(allow default) \"#);
    prints(
        &world,
        &["--deny", "*.pem"],
        "echo hi > f; cat f; ! cat .env && ! touch k.pem ../x",
        "hi",
    );
}

#[test]
fn files_can_be_made_cloned_linked_and_run() {
    let script = "echo 'int main(){return 0;}' > m.c && cc m.c -o m && cp -c m n && ln n o && ./o \
                  && cp ../notes/todo.txt . && cat todo.txt";
    prints(&world(), &[], script, "keep");
}

#[test]
fn the_systems_tools_keep_their_cache_in_the_private_folder() {
    let script =
        "xcrun --no-cache --find git 2>&1 >/dev/null; dirname $xcrun_db | grep -c pinfold-";
    prints(&world(), &["-s", "read-only"], script, "1");
}

#[test]
fn the_private_folder_serves_a_read_only_command_and_goes_with_it() {
    let script =
        "mkdir $TMPDIR/d && touch $TMPDIR/d/f && chmod 500 $TMPDIR/d && zsh -c 'cat <<< $TMPDIR'";
    let folder = world().inside(&["-s", "read-only"], script).succeeded().out;
    assert!(folder.starts_with('/') && !Path::new(folder.trim_end()).exists(), "{folder}");
}

#[test]
fn python_has_its_event_loop_process_pools_and_terminals() {
    let script = "python3 -c \"
import asyncio, multiprocessing, os, time
asyncio.run(asyncio.to_thread(time.sleep, 0.05))
print(multiprocessing.Pool(2).map(abs, [-4, -5]))
ours, theirs = os.openpty(); os.write(theirs, b'hi'); print(os.read(ours, 2).decode())\"";
    prints(&world(), &[], script, "[4, 5]\nhi");
}

#[test]
fn own_servers_work_in_the_private_folder_and_on_loopback_once_granted() {
    let script = python(
        "import os
from socket import *
for family, address in (AF_UNIX, os.environ['XDG_RUNTIME_DIR'] + '/own'), (AF_INET, ('127.0.0.1', 0)):
    try:
        server = socket(family); server.bind(address); server.listen()
        socket(family).connect(server.getsockname()); print('reached')
    except PermissionError: print('denied')",
    );
    prints(&world(), &[], &script, "reached\ndenied");
    prints(&world(), &["--allow-local-binding"], &script, "reached\nreached");
}

#[test]
fn a_grant_opens_the_socket_that_it_names() {
    let mut world = world();
    let _hosts = ["a", "b"].map(|name| UnixListener::bind(world.outside.join(name)).unwrap());
    world.env.insert("SSH_AUTH_SOCK".into(), world.outside.join("b").display().to_string());
    let script = python(
        "from socket import *\nprint(*(n for n in 'ab' if not socket(AF_UNIX).connect_ex('../notes/' + n)))",
    );
    prints(&world, &["--allow-unix-socket", "../notes/a"], &script, "a");
    prints(&world, &["--allow-ssh-agent"], &script, "b");
}

#[test]
fn a_hosts_socket_cannot_be_reached_or_brought_within_reach() {
    let world = world();
    world.host("mkdir d");
    let host = UnixListener::bind(world.workspace.join("d/s")).unwrap();
    host.set_nonblocking(true).unwrap();
    let script = python(
        "import os
from socket import *
own = os.environ['XDG_RUNTIME_DIR']
socket(AF_UNIX).connect_ex('d/s')
for move, source in (os.link, 'd/s'), (os.symlink, os.path.abspath('d/s')), (os.rename, 'd/s'), (os.rename, 'd'):
    target = own + '/' + move.__name__
    try: move(source, target)
    except OSError: continue
    socket(AF_UNIX).connect_ex(target); socket(AF_UNIX).connect_ex(target + '/s')",
    );
    world.inside(&["--allow-network"], &script).succeeded();
    assert!(host.accept().is_err());
}

#[test]
fn no_service_acts_for_a_command() {
    let world = world();
    let (label, outside) =
        (format!("pinfold.test.{}", std::process::id()), world.outside.display());
    let attempts = [
        format!("launchctl submit -l {label} -- /usr/bin/touch {outside}/launched"),
        format!("defaults write {outside}/settings key value"),
        "open -g -a TextEdit a.txt".to_owned(),
        "osascript -e 'tell application \"Finder\" to count windows'".to_owned(),
        "echo x | pbcopy && pbpaste | grep x".to_owned(),
    ];
    let before = world.tree(&world.outside);
    let worked: Vec<_> =
        attempts.iter().filter(|it| world.inside(&[], it).status.success()).collect();
    world.command("launchctl").args(["remove", &label]).finish();
    assert!(worked.is_empty(), "{worked:?}");
    assert!(world.tree(&world.outside) == before);
}

#[test]
fn the_environment_of_a_process_outside_cannot_be_read() {
    // The parent is pinfold, which holds the withheld variables. 49 is `KERN_PROCARGS2`.
    let script = "exec python3 -c '
import ctypes, os
buffer, size = ctypes.create_string_buffer(1 << 20), ctypes.c_size_t(1 << 20)
ctypes.CDLL(None).sysctl((ctypes.c_int * 3)(1, 49, os.getppid()), 3, buffer, ctypes.byref(size), None, 0)
print(\"tried\", buffer.raw.strip(bytes(1)))'";
    let run = world().inside(&[], script).succeeded();
    assert!(run.out.starts_with("tried") && !run.out.contains(CANARY), "{run:?}");
}

#[test]
fn other_terminals_are_out_of_reach() {
    let world = world();
    let script = python(&format!(
        "import os, subprocess
master, slave = os.openpty(); name = os.ttyname(slave)
subprocess.run(['{}', 'sandbox', '--', 'sh', '-c', f'(: < {{name}}) || (: > {{name}}) || echo denied'])",
        world.program.display()
    ));
    assert_eq!(world.host(&script), "denied\n");
}

#[test]
fn nesting_is_refused_by_name() {
    let world = world();
    let script = format!("{} sandbox -- touch ran", world.program.display());
    let run = world.inside(&["--read", "~/.pinfold"], &script);
    assert!(run.code() == Some(125) && run.err.contains("cannot nest"), "{run:?}");
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn the_loaders_variables_reach_the_command() {
    let world = world();
    world.host(r#"printf '#include <stdio.h>\n#include <stdlib.h>\nint main(){puts(getenv("DYLD_X"));}' | cc -xc - -o show"#);
    let run = world.sandbox(&["--env", "DYLD_X=kept"]).arg("./show").finish().succeeded();
    assert_eq!(run.out, "kept\n");
}
