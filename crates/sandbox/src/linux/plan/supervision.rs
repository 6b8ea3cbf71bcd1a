//! Decides which calls need the supervisor: only those that the kernel cannot judge by itself.

use std::fmt;

use pinfold_paths::PathUri;
use pinfold_policy::Access;

use super::filter::{Action, Call, DATAGRAM_PAIR, Filter, When, errno, flag};
use super::landlock::{self, Ruleset, level};
use super::{Brief, Facility};
use crate::Refusal;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Supervision {
    pub files: FileDuty,
    /// Whether the kernel enforces every file rule, so that file calls are looked at only to log
    /// denials and are then left to it.
    pub observes_files: bool,
    /// It always has the sockets: for their own sake, or to bind them, which makes a name.
    pub sockets: SocketDuty,
    /// Where it copies a hard link before a change.
    pub linked_folders: Vec<PathUri>,
    /// The supervisor's own domain, which encloses the command's.
    pub ruleset: Ruleset,
    /// Holds for the command alone.
    pub filter: Filter,
}

/// Which file calls come to the supervisor. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FileDuty {
    None,
    /// Those that make a name, since no mount can sit on one that does not exist.
    NewNames,
    /// Those that change anything, since Landlock cannot take back part of a folder, and no mount
    /// can tell a hard link from a file of the command's own.
    Changes,
    /// Listing too, since the right to list a home folder would reach into its hidden folders.
    Listings,
    /// Every `open`, since something is hidden in `/dev`, or where new programs must run.
    Opens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SocketDuty {
    /// Whether Internet sockets live in the host's network although the network is closed.
    pub confines_internet: bool,
    /// Whether abstract names are the host's too.
    pub shares_abstract_names: bool,
    /// A filter cannot see the address in a `sendmsg`. Where the kernel does not check it either,
    /// datagram sockets of that kind are made unable to send.
    pub mutes_udp: bool,
    pub mutes_unix_datagrams: bool,
}

impl Supervision {
    pub(super) fn plan(brief: &Brief) -> Result<Option<Self>, Refusal> {
        let Brief { policy, host, has_view, log_denials, gaps } = *brief;
        let for_bwrap = gaps.map_or(FileDuty::None, |gaps| gaps.duty);
        let reserves =
            policy.reserved_names().next().is_some() || policy.reserving_globs().next().is_some();
        let has_links = !policy.linked_folders().is_empty();
        let checks_unix = host.landlock < level::RESOLVE_UNIX;
        let essential = if !has_view {
            Some("the landlock backend")
        } else if reserves {
            Some("a rule on a name that does not exist yet")
        } else if for_bwrap != FileDuty::None {
            Some("guarding a file or a link under bwrap")
        } else if log_denials {
            Some("--log-denials")
        } else if checks_unix && !policy.unix_sockets().is_empty() {
            Some("a Unix socket grant on this kernel")
        } else {
            None
        };
        match (available(brief), essential) {
            (Err(lack), Some(reason)) => {
                let condition = format!("{reason} needs the supervisor, but {}", lack.condition);
                return Err(Refusal::new(condition, lack.way_out));
            }
            // The plain filter then refuses what the supervisor would have judged.
            (Err(_), None) => return Ok(None),
            (Ok(()), None) if !checks_unix && !has_links => return Ok(None),
            (Ok(()), _) => {}
        }

        let files = match has_view {
            _ if log_denials => FileDuty::Opens,
            true if has_links => for_bwrap.max(FileDuty::Changes),
            true if reserves => for_bwrap.max(FileDuty::NewNames),
            true => for_bwrap,
            false => duty_without_view(brief),
        };
        let confines_internet = !has_view && brief.network_is_closed();
        let sockets = SocketDuty {
            confines_internet,
            shares_abstract_names: !has_view || !brief.network_is_closed(),
            mutes_udp: confines_internet && host.landlock < level::UDP,
            mutes_unix_datagrams: checks_unix,
        };
        Ok(Some(Self {
            files,
            observes_files: has_view && !reserves && !has_links && for_bwrap == FileDuty::None,
            sockets,
            linked_folders: policy.linked_folders().to_vec(),
            ruleset: Ruleset::for_supervisor(brief),
            filter: filter(brief, files, sockets),
        }))
    }
}

fn available(brief: &Brief) -> Result<(), Refusal> {
    // The same release brought `WAIT_KILLABLE_RECV`, without which a call could run twice.
    if brief.host.landlock < level::REFER {
        return Err(Refusal::new("this kernel is too old for it", "Use Linux 5.19 or later"));
    }
    brief.host.offers(Facility::Supervisor)
}

fn duty_without_view(brief: &Brief) -> FileDuty {
    let policy = brief.policy;
    let mut hidden = policy.boundaries().filter(|(_, rule)| rule.access == Access::Deny);
    if hidden.any(|(path, rule)| {
        landlock::lies_in_dev(path)
            || rule.kind().is_some() && landlock::lies_in_writable(policy, path)
    }) {
        FileDuty::Opens
    } else if landlock::holes(policy).any(|(_, may_be_folder)| may_be_folder) {
        FileDuty::Listings
    } else {
        FileDuty::Changes
    }
}

fn filter(brief: &Brief, files: FileDuty, sockets: SocketDuty) -> Filter {
    let mut filter = Filter::default();
    // A listener of the command's own would get its calls if the supervisor died.
    filter.fail(
        &[Call::seccomp],
        When::AnyBit { argument: 1, bits: flag::NEW_LISTENER },
        errno::EBUSY,
    );
    filter.notify(&[Call::prctl], When::OneOf { argument: 0, values: &[flag::SET_DUMPABLE] });
    filter.notify(Call::IDENTITY_CHANGES, When::Always);

    add_file_calls(&mut filter, files);
    add_socket_calls(&mut filter, sockets);
    if brief.host.landlock < level::SCOPES {
        add_signal_calls(&mut filter, brief.has_view);
    }
    if !brief.has_view {
        add_calls_on_shared_things(&mut filter);
    }
    filter
}

fn add_file_calls(filter: &mut Filter, duty: FileDuty) {
    if duty == FileDuty::None {
        return;
    }
    // Their flags are out of a filter's sight. Programs fall back to the older calls.
    filter.fail(&[Call::openat2], When::Always, errno::ENOSYS);
    filter.notify(Call::NEW_NAMES, When::Always);
    for (call, argument) in [(Call::open, 1), (Call::openat, 2)] {
        // Such a descriptor gives access to nothing.
        filter.add(&[call], When::AnyBit { argument, bits: flag::O_PATH }, Action::Allow);
        let when = match duty {
            FileDuty::Opens => When::Always,
            FileDuty::NewNames => When::AnyBit { argument, bits: flag::O_CREAT },
            _ => When::AnyBit { argument, bits: flag::O_CREAT | flag::O_TRUNC | flag::O_ACCMODE },
        };
        filter.notify(&[call], when);
        if duty == FileDuty::Listings {
            filter.notify(&[call], When::OpensFolder { argument });
        }
    }
    if duty >= FileDuty::Changes {
        filter.notify(Call::OTHER_CHANGES, When::Always);
        filter.add(&[Call::newer], When::Always, Action::Fail(errno::ENOSYS));
    }
}

fn add_socket_calls(filter: &mut Filter, duty: SocketDuty) {
    filter.notify(&[Call::socket, Call::bind, Call::listen, Call::connect], When::Always);
    if duty.mutes_unix_datagrams {
        filter.notify(&[Call::socketpair], DATAGRAM_PAIR);
    }
    if duty.confines_internet {
        // TCP Fast Open connects without `connect`.
        for (call, argument) in [(Call::sendto, 3), (Call::sendmsg, 2), (Call::sendmmsg, 3)] {
            filter.fail(
                &[call],
                When::AnyBit { argument, bits: flag::MSG_FASTOPEN },
                errno::EOPNOTSUPP,
            );
        }
        if !duty.mutes_udp {
            // Landlock stops the command from addressing a datagram, so the supervisor sends it.
            filter.notify(&[Call::sendto], When::AnyBit { argument: 5, bits: !0 });
            filter.notify(&[Call::sendmsg, Call::sendmmsg], When::Always);
        }
    }
}

fn add_signal_calls(filter: &mut Filter, has_view: bool) {
    if has_view {
        // Only the caller's own process group can have members outside a PID namespace.
        return filter.notify(&[Call::kill], When::OneOf { argument: 0, values: &[0] });
    }
    filter.notify(Call::SIGNALS, When::Always);
    filter.notify(&[Call::fcntl], When::OneOf { argument: 1, values: &[flag::F_SETOWN] });
    // These name their target in memory, or by a descriptor that could be swapped.
    filter.fail(
        &[Call::fcntl],
        When::OneOf { argument: 1, values: &[flag::F_SETOWN_EX] },
        errno::EPERM,
    );
    filter.fail(
        &[Call::ioctl],
        When::OneOf { argument: 1, values: flag::OWNER_REQUESTS },
        errno::EPERM,
    );
    filter.fail(&[Call::pidfd_send_signal], When::Always, errno::ENOSYS);
}

/// What namespaces would have made private.
fn add_calls_on_shared_things(filter: &mut Filter) {
    filter.notify(Call::ON_A_PROCESS, When::AnyBit { argument: 0, bits: !0 });
    filter.notify(&[Call::setpriority, Call::ioprio_set], When::Always);
    filter.notify(Call::SYSTEM_V, When::Always);
    filter.fail(&[Call::mq_open, Call::mq_unlink], When::Always, errno::ENOSYS);
    // Landlock has no say in these, and tools ask them before they decide to write a cache.
    for (call, argument) in [(Call::access, 1), (Call::faccessat, 2), (Call::faccessat2, 2)] {
        filter.notify(&[call], When::AnyBit { argument, bits: flag::W_OK });
    }
    // A descriptor that is open for reading is enough for these.
    filter.fail(
        &[Call::ioctl],
        When::OneOf { argument: 1, values: flag::ATTRIBUTE_REQUESTS },
        errno::EPERM,
    );
    // Programs then open the new terminal by name, which the supervisor can judge.
    filter.fail(
        &[Call::ioctl],
        When::OneOf { argument: 1, values: &[flag::TIOCGPTPEER] },
        errno::ENOSYS,
    );
}

impl fmt::Display for Supervision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "supervisor's landlock:\n{}supervisor:\n{}", self.ruleset, self.filter)?;
        let mut linked = self.linked_folders.iter();
        linked.try_for_each(|it| writeln!(f, "  hard links are copied before a change in {it}"))
    }
}
