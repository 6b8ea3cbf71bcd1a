//! Makes and joins namespaces.

use std::fs;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::{Pid, PidfdFlags, WaitOptions};
use rustix::thread::{
    LinkNameSpaceType, ThreadNameSpaceType, UnshareFlags, move_into_link_name_space,
    move_into_thread_name_spaces,
};

use super::error::{Context, Result, checked};
use super::vfork;

/// A private network, with the user namespace that owns it.
pub(super) struct Network {
    user: OwnedFd,
    net: OwnedFd,
}

impl Network {
    /// The one that this process is in.
    pub fn current() -> Result<Self> {
        let open =
            |name| fs::File::open(format!("/proc/self/ns/{name}")).step("keep the private network");
        Ok(Self { user: open("user")?.into(), net: open("net")?.into() })
    }

    pub fn from_descriptors(descriptors: Vec<OwnedFd>) -> Option<Self> {
        let [user, net] = descriptors.try_into().ok()?;
        Some(Self { user, net })
    }

    pub fn descriptors(&self) -> [BorrowedFd<'_>; 2] {
        [self.user.as_fd(), self.net.as_fd()]
    }

    pub fn join(&self) -> Result<()> {
        self.enter().step("join the thread's network")
    }

    /// Makes `command` start in it, while this process stays where it is.
    pub fn impose_on(&self, command: &mut Command) -> io::Result<()> {
        let copy = Self { user: self.user.try_clone()?, net: self.net.try_clone()? };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(move || copy.enter()) };
        Ok(())
    }

    fn enter(&self) -> io::Result<()> {
        move_into_link_name_space(self.user.as_fd(), Some(LinkNameSpaceType::User))?;
        enter_network(self.net.as_fd())
    }
}

/// Forks into the namespaces that `flags` ask for. The child gets `None`.
pub(super) fn fork(flags: libc::c_int) -> io::Result<Option<Pid>> {
    clone(flags | libc::SIGCHLD)
}

/// Forks a child that an ordinary `wait` overlooks.
pub(super) fn fork_unnoticed() -> io::Result<Option<Pid>> {
    clone(0)
}

fn clone(flags: libc::c_int) -> io::Result<Option<Pid>> {
    let flags = libc::c_long::from(flags);
    // SAFETY: without a new stack or shared memory this is `fork`, and the caller has one thread,
    // so the child inherits no lock that is held.
    let pid =
        checked(unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) })?;
    Ok(Pid::from_raw(pid as i32))
}

/// Lets `child` keep its IDs in its new user namespace. Root keeps everyone's, so that it can
/// work on other users' files and unpack archives as it does outside.
pub(super) fn map_ids(child: Pid, is_root: bool) -> Result<()> {
    let write =
        |name: &str, text: &str| fs::write(format!("/proc/{}/{name}", child.as_raw_pid()), text);
    let map_all = |name: &str| {
        let own = fs::read_to_string(format!("/proc/self/{name}"))?;
        let ranges = own.lines().filter_map(|line| {
            let mut fields = line.split_whitespace();
            let (first, count) = (fields.next()?, fields.nth(1)?);
            Some(format!("{first} {first} {count}\n"))
        });
        write(name, &ranges.collect::<String>())
    };
    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    if !is_root || map_all("uid_map").is_err() {
        write("uid_map", &format!("{uid} {uid} 1")).step("map the user's ID")?;
    }
    if !is_root || map_all("gid_map").is_err() {
        write("setgroups", "deny").step("fix the user's groups")?;
        write("gid_map", &format!("{gid} {gid} 1")).step("map the user's group")?;
    }
    Ok(())
}

pub(super) fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: the flags name namespaces only, never the descriptor table.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Makes a network with nothing but loopback, for `init` to enter. This process stays where it is.
pub(super) fn make_network_for(init: Pid, hand_over: impl FnOnce(BorrowedFd)) -> Result<()> {
    const STEP: &str = "make a network namespace";
    let init = rustix::process::pidfd_open(init, PidfdFlags::empty()).step(STEP)?;
    let make = || {
        // A network belongs to the user namespace of its maker.
        match move_into_thread_name_spaces(init.as_fd(), ThreadNameSpaceType::USER) {
            // Init has given up, and has said why.
            Err(Errno::SRCH) => return Ok(()),
            joined => joined.step(STEP)?,
        }
        unshare(UnshareFlags::NEWNET).step(STEP)?;
        let socket = bring_up_loopback()?;
        // SAFETY: this request takes no argument, and returns a new descriptor.
        let network = unsafe {
            checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCGSKNS as _))
                .map(|descriptor| OwnedFd::from_raw_fd(descriptor))
        };
        hand_over(network.step(STEP)?.as_fd());
        Ok(())
    };
    let (maker, made) = vfork::run(0, make).step(STEP)?;
    _ = retry_on_intr(|| rustix::process::waitpid(Some(maker), WaitOptions::empty()));
    made.unwrap_or_else(|| Err(Errno::INTR).step(STEP))
}

pub(super) fn enter_network(network: BorrowedFd) -> io::Result<()> {
    Ok(move_into_link_name_space(network, Some(LinkNameSpaceType::Network))?)
}

/// Returns a socket in that network.
fn bring_up_loopback() -> Result<OwnedFd> {
    let socket = rustix::net::socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )
    .step("open a socket in the private network")?;
    // SAFETY: `ifreq` is plain data, for which zeroes are valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request reads one `ifreq`, which outlives the call.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })
        .step("bring up loopback")
        .map(|_| socket)
}
