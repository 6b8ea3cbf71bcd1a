//! Hosts that withhold things, as wrappers around a command.

use std::path::Path;
use std::process::Command;

use pinfold_testkit::{Prerequisite, World};

pub const BWRAP: Prerequisite = Prerequisite { name: "bubblewrap", installed_by_ci: true };
pub const BWRAP_PATH: &str = "/usr/bin/bwrap";

pub fn has_bwrap() -> bool {
    Path::new(BWRAP_PATH).exists()
}

/// Runs its further arguments with the calls in the first failing. With `clone` among them, that
/// fails only for new namespaces.
const REFUSING: &str = "
import ctypes, os, struct, sys
(refused, errno), clone = eval(sys.argv[1]), int(sys.argv[2])
load, equal, any_bit, give, eperm = 0x20, 0x15, 0x45, 6, 0x50000 + errno
steps = [(load, 0, 0, 0)]
for call in refused:
    if call != clone: steps += [(equal, 0, 1, call), (give, 0, 0, 0x50026 if call == 435 else eperm)]
if clone in refused:
    steps += [(equal, 0, 3, clone), (load, 0, 0, 16), (any_bit, 0, 1, 0x7e020000), (give, 0, 0, eperm)]
steps += [(give, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack('HP', len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[3], sys.argv[3:])";

pub fn refusing(world: &World, calls: &[libc::c_long]) -> Command {
    answering(world, calls, libc::EPERM)
}

/// pinfold where Landlock reports success and enforces nothing.
pub fn with_a_hollow_landlock(world: &World) -> Command {
    answering(world, &[libc::SYS_landlock_restrict_self], 0)
}

fn answering(world: &World, calls: &[libc::c_long], errno: i32) -> Command {
    let mut command = world.command("python3");
    command.args(["-c", REFUSING, &format!("{calls:?}, {errno}"), &libc::SYS_clone.to_string()]);
    command.arg(&world.program);
    command
}

/// pinfold under a filter like Docker's default.
pub fn in_a_container(world: &World) -> Command {
    use libc::*;
    let namespaces = [SYS_clone, SYS_clone3, SYS_unshare, SYS_setns];
    let mounts = [SYS_mount, SYS_open_tree, SYS_move_mount, SYS_fsopen, SYS_mount_setattr];
    refusing(world, &[&namespaces[..], &mounts, &[SYS_pidfd_getfd]].concat())
}

/// pinfold where `bwrap` can mount and it cannot. It stands in for AppArmor by refusing a call
/// that only pinfold makes.
pub fn where_only_bwrap_mounts(world: &World) -> Command {
    refusing(world, &[libc::SYS_fsopen])
}

/// pinfold where a part of `/proc` is covered, so that the kernel gives out no fresh one.
pub fn with_a_masked_proc(world: &World) -> Command {
    let mut command = world.command(BWRAP_PATH);
    command.args(["--dev-bind", "/", "/", "--ro-bind", "/dev/null", "/proc/uptime"]);
    command.arg(&world.program);
    command
}
