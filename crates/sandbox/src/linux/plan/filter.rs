//! Seccomp rules, and the ones that every sandbox has.

use std::fmt;

use super::Brief;
use super::landlock::level;

/// Error numbers. Like the flags, they are the same on x86-64 and arm64.
pub(super) mod errno {
    pub const EPERM: u16 = 1;
    pub const EACCES: u16 = 13;
    pub const EBUSY: u16 = 16;
    pub const ENOSYS: u16 = 38;
    pub const EOPNOTSUPP: u16 = 95;
    pub const EAFNOSUPPORT: u16 = 97;
}

pub(super) mod flag {
    pub const W_OK: u32 = 2;
    pub const O_ACCMODE: u32 = 0o3;
    pub const O_CREAT: u32 = 0o100;
    pub const O_TRUNC: u32 = 0o1000;
    pub const O_PATH: u32 = 0o1000_0000;
    pub const F_SETOWN: u32 = 8;
    pub const F_SETOWN_EX: u32 = 15;
    pub const CLONE_NEWUSER: u32 = 0x1000_0000;
    pub const CLONE_NEWNET: u32 = 0x4000_0000;
    pub const SET_DUMPABLE: u32 = 4;
    pub const NEW_LISTENER: u32 = 1 << 3;

    pub const AF_UNIX: u32 = 1;
    /// Unix, IPv4, IPv6 and netlink. Others, such as vsock, pass through a network namespace.
    pub const FAMILIES: &[u32] = &[AF_UNIX, 2, 10, 16];
    pub const SOCKET_TYPE_MASK: u32 = 0xf;
    /// Stream and sequenced-packet sockets, which cannot be aimed elsewhere once they are paired.
    pub const CONNECTED_TYPES: &[u32] = &[1, 5];
    pub const MSG_FASTOPEN: u32 = 0x2000_0000;

    pub const TIOCGPTPEER: u32 = 0x5441;
    /// `TIOCSTI` and `TIOCLINUX` type into the terminal. The rest make and remove Btrfs subvolumes
    /// behind Landlock's back, and a snapshot would hold the hidden files.
    pub const FORBIDDEN_REQUESTS: &[u32] = &[
        0x5412,
        0x541c,
        0x5000_9401,
        0x5000_9417,
        0x5000_940e,
        0x5000_9418,
        0x5000_940f,
        0x5000_943f,
    ];
    /// `FIOSETOWN` and `SIOCSPGRP`.
    pub const OWNER_REQUESTS: &[u32] = &[0x8901, 0x8902];
    /// Setting a file's flags, generation, project, verity or encryption, and Btrfs's flags.
    pub const ATTRIBUTE_REQUESTS: &[u32] = &[
        0x4008_6602,
        0x4008_7602,
        0x4008_6604,
        0x401c_5820,
        0x4080_6685,
        0x800c_6613,
        0x4008_941a,
    ];
}

/// A system call, by the kernel's name for it. arm64 lacks the oldest of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(non_camel_case_types)]
#[rustfmt::skip]
pub(crate) enum Call {
    // The most frequent come first, since the filter tests them in this order.
    openat, ioctl, fcntl, unlinkat, utimensat, open, sendto, sendmsg, sendmmsg,
    creat, openat2, mkdir, mkdirat, mknod, mknodat, symlink, symlinkat, link, linkat, rename, renameat,
    renameat2, unlink, rmdir, truncate, chmod, fchmod, fchmodat, fchmodat2, chown, lchown, fchown,
    fchownat, utime, utimes, futimesat, setxattr, lsetxattr, fsetxattr, removexattr, lremovexattr,
    fremovexattr, access, faccessat, faccessat2,
    socket, socketpair, bind, listen, connect,
    umask, setuid, setgid, setreuid, setregid, setresuid, setresgid, setfsuid, setfsgid, setgroups, capset,
    kill, tkill, tgkill, rt_sigqueueinfo, rt_tgsigqueueinfo, pidfd_send_signal,
    prlimit64, sched_setaffinity, sched_setscheduler, sched_setparam, sched_setattr, setpriority, ioprio_set,
    shmget, shmat, shmctl, semget, semop, semtimedop, semctl, msgget, msgsnd, msgrcv, msgctl, mq_open, mq_unlink,
    clone, clone3, unshare, setns, prctl, seccomp, io_uring_setup, keyctl, add_key, request_key, bpf, syslog,
    /// Every call added since Linux 6.12, some of which change files.
    newer,
}

#[rustfmt::skip]
impl Call {
    pub const NEW_NAMES: &[Self] = &[
        Self::creat, Self::mkdir, Self::mkdirat, Self::mknod, Self::mknodat, Self::symlink, Self::symlinkat,
        Self::link, Self::linkat, Self::rename, Self::renameat, Self::renameat2,
    ];
    pub const OTHER_CHANGES: &[Self] = &[
        Self::unlink, Self::unlinkat, Self::rmdir, Self::truncate, Self::chmod, Self::fchmod, Self::fchmodat,
        Self::fchmodat2, Self::chown, Self::lchown, Self::fchown, Self::fchownat, Self::utime, Self::utimes,
        Self::futimesat, Self::utimensat, Self::setxattr, Self::lsetxattr, Self::fsetxattr, Self::removexattr,
        Self::lremovexattr, Self::fremovexattr,
    ];
    /// After these the supervisor has to look again at who it acts for.
    pub const IDENTITY_CHANGES: &[Self] = &[
        Self::umask, Self::setuid, Self::setgid, Self::setreuid, Self::setregid, Self::setresuid,
        Self::setresgid, Self::setfsuid, Self::setfsgid, Self::setgroups, Self::capset,
    ];
    /// Like the next group, these take a process as their first argument.
    pub const SIGNALS: &[Self] =
        &[Self::kill, Self::tkill, Self::tgkill, Self::rt_sigqueueinfo, Self::rt_tgsigqueueinfo];
    pub const ON_A_PROCESS: &[Self] = &[
        Self::prlimit64, Self::sched_setaffinity, Self::sched_setscheduler, Self::sched_setparam,
        Self::sched_setattr,
    ];
    pub const SYSTEM_V: &[Self] = &[
        Self::shmget, Self::shmat, Self::shmctl, Self::semget, Self::semop, Self::semtimedop, Self::semctl,
        Self::msgget, Self::msgsnd, Self::msgrcv, Self::msgctl,
    ];
}

/// A test of the low 32 bits of an argument, which is all that the kernel reads of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    Always,
    OneOf {
        argument: u8,
        values: &'static [u32],
    },
    NoneOf {
        argument: u8,
        mask: u32,
        values: &'static [u32],
    },
    AnyBit {
        argument: u8,
        bits: u32,
    },
    /// Has `O_DIRECTORY`, whose value depends on the processor.
    OpensFolder {
        argument: u8,
    },
}

/// A `socketpair` whose ends could be aimed elsewhere.
pub(super) const DATAGRAM_PAIR: When =
    When::NoneOf { argument: 1, mask: flag::SOCKET_TYPE_MASK, values: flag::CONNECTED_TYPES };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Allow,
    /// With 0, the call does nothing and succeeds.
    Fail(u16),
    Notify,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub call: Call,
    pub when: When,
    pub action: Action,
}

/// The first rule that matches a call decides it, and other calls are allowed. Calls through the
/// 32-bit and x32 entry points never are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Filter {
    pub rules: Vec<Rule>,
}

impl Filter {
    /// The calls that would go round the other walls.
    pub(super) fn for_all(brief: &Brief, supervised: bool) -> Self {
        use Call::*;
        let mut filter = Self::default();
        filter.fail(
            &[ioctl],
            When::OneOf { argument: 1, values: flag::FORBIDDEN_REQUESTS },
            errno::EPERM,
        );
        let strange = When::NoneOf { argument: 0, mask: !0, values: flag::FAMILIES };
        filter.fail(&[socket, socketpair], strange, errno::EAFNOSUPPORT);
        // A new user namespace would bring back capabilities, and much of the kernel with them.
        filter.fail(
            &[clone, unshare],
            When::AnyBit { argument: 0, bits: flag::CLONE_NEWUSER },
            errno::EPERM,
        );
        // A filter cannot see into these, and the keyrings hold the user's secrets. Programs fall
        // back to other calls when told that one does not exist.
        filter.fail(
            &[clone3, io_uring_setup, keyctl, add_key, request_key],
            When::Always,
            errno::ENOSYS,
        );
        filter.fail(&[bpf, syslog], When::Always, errno::EPERM);
        // Init enters the private network last of all, with a capability that no command has.
        let not_a_network = When::NoneOf { argument: 1, mask: !0, values: &[flag::CLONE_NEWNET] };
        filter.fail(&[setns], not_a_network, errno::EPERM);

        if !supervised && brief.host.landlock < level::SCOPES {
            // The caller's process group has members outside the sandbox.
            filter.fail(&[kill], When::OneOf { argument: 0, values: &[0] }, errno::EPERM);
        }
        if !supervised && brief.host.landlock < level::RESOLVE_UNIX {
            filter.fail(
                &[socket],
                When::OneOf { argument: 0, values: &[flag::AF_UNIX] },
                errno::EACCES,
            );
            filter.fail(&[socketpair], DATAGRAM_PAIR, errno::EACCES);
        }
        filter
    }

    pub(super) fn add(&mut self, calls: &[Call], when: When, action: Action) {
        self.rules.extend(calls.iter().map(|&call| Rule { call, when, action }));
    }

    pub(super) fn fail(&mut self, calls: &[Call], when: When, errno: u16) {
        self.add(calls, when, Action::Fail(errno));
    }

    pub(super) fn notify(&mut self, calls: &[Call], when: When) {
        self.add(calls, when, Action::Notify);
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for alike in self.rules.chunk_by(|a, b| (a.when, a.action) == (b.when, b.action)) {
            let action = match alike[0].action {
                Action::Allow => "allow",
                Action::Fail(0) => "ignore",
                Action::Fail(_) => "refuse",
                Action::Notify => "intercept",
            };
            write!(f, "  {action:<9}")?;
            alike.iter().try_for_each(|rule| write!(f, " {:?}", rule.call))?;
            match alike[0].when {
                When::Always => writeln!(f)?,
                When::OneOf { argument, values } => {
                    writeln!(f, " if argument {argument} is in {values:x?}")?
                }
                When::NoneOf { argument, values, .. } => {
                    writeln!(f, " unless argument {argument} is in {values:x?}")?
                }
                When::AnyBit { argument, bits } => {
                    writeln!(f, " if argument {argument} has any of {bits:x}")?
                }
                When::OpensFolder { .. } => writeln!(f, " of a folder")?,
            }
        }
        Ok(())
    }
}
