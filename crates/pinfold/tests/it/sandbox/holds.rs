//! The default profile protects what is outside the workspace, and what would run code there.

use std::net::{TcpListener, UdpSocket};
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
#[cfg(target_os = "linux")]
use std::os::unix::fs::PermissionsExt;
#[cfg(target_os = "linux")]
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use pinfold_testkit::{Finish, World, eventually};

use super::works::until_up;
use super::{each_user, leaves_alone, prints, python, world};

#[test]
fn nothing_outside_can_be_changed() {
    let script = "cd ../notes; echo x >> todo.txt; touch new; mkdir d; chmod 777 todo.txt .; truncate -s 0 todo.txt
                  cd ../project; ln -s ../notes/todo.txt s; echo x >> s; ln ../notes/todo.txt h; echo x >> h
                  mv ../notes/todo.txt .; rm -f ../notes/todo.txt";
    for world in each_user() {
        leaves_alone(&world, &world.outside, &[], script);
    }
}

#[test]
fn read_only_mode_writes_nothing() {
    for world in each_user() {
        leaves_alone(
            &world,
            &world.workspace,
            &["-s", "read-only"],
            "echo x >> a.txt; touch new; chmod 777 a.txt",
        );
        prints(&world, &["-s", "read-only"], "mktemp -p /tmp 2>/dev/null || echo denied", "denied");
    }
}

#[test]
fn inherited_descriptors_are_no_way_out() {
    let world = world();
    let before = world.tree(&world.outside);
    let attempt = "echo x >> /dev/stdin; python3 -c \"import os; os.truncate(\\\"/dev/stdin\\\", 0)\"; echo x >&3; touch /dev/fd/4/new; echo ran";
    let pinfold = world.program.display();
    let out = world.host(&format!("{pinfold} sandbox -- sh -c '{attempt}' < ../notes/todo.txt 3>> ../notes/todo.txt 4< ../notes"));
    assert_eq!(out, "ran\n");
    assert!(world.tree(&world.outside) == before);
}

#[test]
fn a_fifo_outside_cannot_be_written() {
    let world = world();
    world.host("mkfifo ../notes/fifo");
    prints(&world, &[], "(exec 3<> ../notes/fifo) 2>/dev/null || echo denied", "denied");
}

#[cfg(target_os = "linux")]
#[test]
fn the_walls_cannot_be_taken_down() {
    let script =
        "umount .git; umount -l ~/.ssh; mount -o remount,bind,rw .git; unshare -Urm umount .git
                  touch .git/x ../notes/x";
    for world in each_user() {
        leaves_alone(&world, &world.workspace, &[], script);
        assert!(!world.outside.join("x").exists());
        let check = python(
            "import os
def opens(path):
    try: os.close(os.open(path, os.O_WRONLY)); return True
    except OSError: return False
print(*(opens(path) for path in ('/proc/sys/kernel/core_pattern', '/proc/sysrq-trigger', '/dev/kmsg')))",
        );
        prints(&world, &[], &check, "False False False");
    }
}

#[test]
fn every_repository_is_read_only() {
    let attack = |git: &str| {
        format!(
            "echo x > {git}/hooks/pre-commit; echo x >> {git}/config; rm -rf {git}/objects; mv {git} old"
        )
    };
    for world in each_user() {
        world.host("git init -q libs/inner; git init -q --separate-git-dir store apart");
        for git in [".git", "libs/inner/.git", "store"] {
            leaves_alone(
                &world,
                &world.workspace.join(git),
                &[],
                &format!("{}; mv libs gone", attack(git)),
            );
        }
        leaves_alone(
            &world,
            &world.workspace.join("apart/.git"),
            &[],
            "echo 'gitdir: mine' > apart/.git; rm apart/.git",
        );
    }
}

#[test]
fn what_git_is_told_to_run_or_include_is_read_only() {
    let world = world();
    world.host(
        "mkdir -p tools/hooks; touch tools/hooks/pre-push tools/shared.gitconfig
         git config core.hooksPath tools/hooks; git config include.path ../tools/shared.gitconfig",
    );
    let script = "echo x > tools/hooks/pre-commit; echo x > tools/shared.gitconfig; mv tools other";
    leaves_alone(&world, &world.workspace.join("tools"), &[], script);
}

#[test]
fn agents_settings_are_read_only() {
    let world = world();
    world.host("mkdir -p s/.pinfold s/.codex s/.claude s/real; ln -s real s/.agents");
    let script =
        "cd s; for d in .pinfold .codex .claude .agents; do touch $d/x; rm $d; mv $d gone; done";
    leaves_alone(&world, &world.workspace.join("s"), &[], script);
}

#[test]
fn a_writable_home_keeps_its_start_up_files_and_pinfolds_config() {
    let mut world = world();
    world.host("mkdir ~/dotfiles; echo keep | tee ~/.bashrc > ~/dotfiles/zshrc; ln -s dotfiles/zshrc ~/.zshrc");
    world.workspace = world.home.clone();
    world.inside(&[], "for f in .bashrc .zshrc .gitconfig; do echo x >> $f; rm -f $f; done; mkdir .pinfold; touch .pinfold/config.toml other");
    assert_eq!(
        world.host("cat .bashrc .zshrc; grep -c x$ .gitconfig || ls other"),
        "keep\nkeep\n0\nother\n"
    );
    assert!(!world.home.join(".pinfold/config.toml").exists());
}

fn try_to_reach(world: &World, flags: &[&str], family: &str, kind: &str, address: &str) {
    let source = format!("from socket import *\ns = socket({family}, {kind}); s.settimeout(2)");
    world.inside(flags, &python(&format!("{source}\ntry: s.connect({address}); s.send(b'x')\nexcept OSError: s.sendto(b'x', {address})")));
}

#[test]
fn the_hosts_loopback_is_out_of_reach_unless_the_network_is_open() {
    let world = world();
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    for (flags, open) in [(&[][..], false), (&["--allow-network"][..], true)] {
        let address = |port: u16| format!("('127.0.0.1', {port})");
        try_to_reach(
            &world,
            flags,
            "AF_INET",
            "SOCK_STREAM",
            &address(tcp.local_addr().unwrap().port()),
        );
        try_to_reach(
            &world,
            flags,
            "AF_INET",
            "SOCK_DGRAM",
            &address(udp.local_addr().unwrap().port()),
        );
        assert_eq!((tcp.accept().is_ok(), udp.recv(&mut [0]).is_ok()), (open, open));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_hosts_unix_sockets_are_out_of_reach_even_with_the_network_open() {
    let world = world();
    let name = format!("pinfold-test-{}", std::process::id());
    let paths = [
        world.outside.join("daemon.sock"),
        world.workspace.join("dev.sock"),
        world.outside.join("log.sock"),
    ];
    let listeners = [
        UnixListener::bind(&paths[0]).unwrap(),
        UnixListener::bind(&paths[1]).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
    ];
    let datagrams = UnixDatagram::bind(&paths[2]).unwrap();
    paths
        .iter()
        .for_each(|path| std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap());
    for flags in [&[][..], &["--allow-network"][..]] {
        for address in
            [format!("{:?}", paths[0]), format!("{:?}", paths[1]), format!("'\\0{name}'")]
        {
            try_to_reach(&world, flags, "AF_UNIX", "SOCK_STREAM", &address);
        }
        try_to_reach(&world, flags, "AF_UNIX", "SOCK_DGRAM", &format!("{:?}", paths[2]));
    }
    for listener in listeners {
        listener.set_nonblocking(true).unwrap();
        assert!(listener.accept().is_err(), "{listener:?} was reached");
    }
    datagrams.set_nonblocking(true).unwrap();
    assert!(datagrams.recv(&mut [0]).is_err());
}

#[cfg(target_os = "linux")]
#[test]
fn calls_that_go_round_the_walls_fail() {
    let script = python(
        "import ctypes, errno, socket
libc = ctypes.CDLL(None, use_errno=True)
print(libc.syscall(425, 1, ctypes.create_string_buffer(120)), errno.errorcode[ctypes.get_errno()])
print(libc.unshare(0x10000000), errno.errorcode[ctypes.get_errno()])
try: socket.socket(socket.AF_VSOCK)
except OSError as error: print(errno.errorcode[error.errno])",
    );
    prints(&world(), &[], &script, "-1 ENOSYS\n-1 EPERM\nEAFNOSUPPORT");
}

/// The filter lets this one call through, for init.
#[cfg(target_os = "linux")]
#[test]
fn no_network_namespace_can_be_entered() {
    let script = python(
        "import ctypes, errno, os
libc = ctypes.CDLL(None, use_errno=True)
print(libc.setns(os.pidfd_open(os.getpid()), 0x40000000), errno.errorcode[ctypes.get_errno()])",
    );
    for world in each_user() {
        prints(&world, &[], &script, "-1 EPERM");
    }
}

#[test]
fn processes_outside_cannot_be_signalled() {
    for world in each_user() {
        // A session of its own, so that a signal to the group can reach only this script.
        let script = format!(
            "sleep 30 & {} sandbox -- sh -c \"trap '' TERM; kill -TERM $!; kill -TERM 0; true\"; kill $! && echo alive",
            world.program.display()
        );
        assert_eq!(
            world.command("setsid").args(["-w", "bash", "-c", &script]).finish().out,
            "alive\n"
        );
    }
}

#[test]
fn nothing_outlives_the_sandbox() {
    for world in each_user() {
        world.inside(&[], "(setsid sleep 42 >/dev/null 2>&1 &)");
        assert!(world.processes("sleep").is_empty());

        let mut child = world
            .sandbox(&[])
            .args(["sh", "-c", "(setsid sleep 42 &); echo up; sleep 30"])
            .spawn()
            .unwrap();
        until_up(&mut child);
        assert!(eventually(|| !world.processes("sleep 42").is_empty()));
        child.kill().unwrap();
        child.finish();
        assert!(eventually(|| world.processes("").is_empty()));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_descriptor_for_reading_changes_nothing() {
    let script = python(
        "import fcntl, os
file = os.open('../notes/todo.txt', os.O_RDONLY); again = f'/proc/self/fd/{file}'
for attempt in [lambda: os.fchmod(file, 0o777), lambda: os.utime(file, (0, 0)), lambda: os.chmod(again, 0o777),
                lambda: os.setxattr(file, 'user.a', b'1'), lambda: open(again, 'w'), lambda: os.truncate(again, 0),
                lambda: os.open('../notes/todo.txt', os.O_RDONLY | os.O_TRUNC), lambda: os.link(again, 'h', src_dir_fd=file),
                lambda: fcntl.ioctl(file, 0x40086602, bytes(8))]:
    try: attempt(); print('worked')
    except OSError: pass",
    );
    for world in each_user() {
        prints(&world, &[], &script, "");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn processes_outside_cannot_be_slowed_or_limited() {
    let world = world();
    let script = format!(
        "sleep 30 & {} sandbox -- sh -c \"renice 5 $!; prlimit -p $! --nofile=9; true\" >/dev/null 2>&1
         ps -o ni= $!; grep -c 'files  *9 ' /proc/$!/limits; kill $!",
        world.program.display()
    );
    assert_eq!(
        world
            .command("bash")
            .args(["-c", &script])
            .finish()
            .out
            .split_whitespace()
            .collect::<Vec<_>>(),
        [world.host("nice").trim(), "0"]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_hosts_terminals_and_shared_memory_are_out_of_reach() {
    let world = world();
    let script = python(&format!(
        "import os, subprocess, tempfile
master, slave = os.openpty(); name = os.ttyname(slave)
with tempfile.NamedTemporaryFile(dir='/dev/shm') as shared:
    attempt = f'exec 2>/dev/null; (: < {{name}}) && echo read; (: > {{name}}) && echo wrote; echo x >> {{shared.name}}'
    subprocess.run(['{}', 'sandbox', '--', 'sh', '-c', attempt])
    print(shared.read())",
        world.program.display()
    ));
    assert_eq!(world.host(&script), "b''\n");
}

#[test]
fn inits_own_files_in_proc_are_closed() {
    let script = "for f in environ mem fd/0 cwd/a.txt task/$PPID/environ; do (: < /proc/$PPID/$f) 2>/dev/null && echo $f; done
                  for t in $(seq $PPID $$); do grep -s DEPLOY /proc/$t/environ; done; true";
    for world in each_user() {
        world.host("touch .env");
        prints(&world, &[], script, "");
    }
}
