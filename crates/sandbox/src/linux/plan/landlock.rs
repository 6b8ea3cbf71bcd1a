//! The Landlock rules.
//!
//! With mounts, they close the gaps that those leave: a read-only mount does not stop writing to a
//! FIFO or connecting to a socket, and an inherited descriptor leads back to the host's own mounts.
//! Without mounts, the command may only read, and the supervisor makes every change for it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Kind, Policy};

use super::supervision::{FileDuty, Supervision};
use super::view::DEVICES;
use super::{Brief, fixed};

/// The `LANDLOCK_ACCESS_FS_*` rights.
pub(crate) mod right {
    pub const WRITE_FILE: u64 = 1 << 1;
    pub const READ_FILE: u64 = 1 << 2;
    pub const READ_DIR: u64 = 1 << 3;
    /// Removing entries, and making them of each kind.
    pub const CHANGE_ENTRIES: u64 = 0x1ff << 4;
    pub const MAKE_SOCKET: u64 = 1 << 9;
    pub const REFER: u64 = 1 << 13;
    pub const TRUNCATE: u64 = 1 << 14;
    pub const RESOLVE_UNIX: u64 = 1 << 16;

    pub const TO_READ: u64 = READ_FILE | READ_DIR;
    pub const TO_WRITE_A_FILE: u64 = WRITE_FILE | TRUNCATE;
    pub const TO_WRITE_A_FOLDER: u64 = TO_WRITE_A_FILE | CHANGE_ENTRIES | REFER;
}

const CONNECT_TCP: u64 = 1 << 1;
const CONNECT_SEND_UDP: u64 = 1 << 3;
const SCOPE_ABSTRACT_SOCKETS: u64 = 1 << 0;
const SCOPE_SIGNALS: u64 = 1 << 1;

/// The first level with each feature.
pub(crate) mod level {
    pub const REFER: u32 = 2;
    pub const TRUNCATE: u32 = 3;
    pub const TCP: u32 = 4;
    pub const SCOPES: u32 = 6;
    pub const RESOLVE_UNIX: u32 = 9;
    pub const UDP: u32 = 10;
}

pub(super) const NEWEST_LEVEL_USED: u32 = level::UDP;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ruleset {
    /// The rights that are denied unless granted. The kernel rejects one that it does not know.
    pub handled: u64,
    pub handled_network: u64,
    pub scoped: u64,
    pub grants: Vec<Grant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    pub path: PathUri,
    pub rights: u64,
    /// If there are any, the rights go to each entry of the folder except these. Rights are
    /// inherited downwards, so that is the only way to leave something out.
    pub except: BTreeSet<Vec<u8>>,
}

impl Brief<'_> {
    fn since(&self, level: u32, bits: u64) -> u64 {
        if self.host.landlock >= level { bits } else { 0 }
    }
}

impl Ruleset {
    pub(super) fn for_command(brief: &Brief, supervision: Option<&Supervision>) -> Self {
        let mut ruleset = match supervision {
            Some(supervision) if !brief.has_view => Self::reading(brief, supervision.files),
            _ => Self::writing(brief),
        };
        if let Some(gaps) = brief.gaps.filter(|gaps| !gaps.holes.is_empty()) {
            ruleset.leave_out(brief.policy, &gaps.holes);
        }
        ruleset.scoped |= brief.since(level::SCOPES, SCOPE_SIGNALS);
        // The supervisor makes the command's sockets, so then its domain is the one that counts.
        if supervision.is_none() {
            ruleset.keep_sockets_inside(brief);
        }
        ruleset
    }

    pub(super) fn for_supervisor(brief: &Brief) -> Self {
        let mut ruleset = Self::writing(brief);
        if !brief.has_view {
            // `bind` takes a path and no descriptor, so the kernel looks it up a second time.
            ruleset.handled |= right::MAKE_SOCKET;
        }
        ruleset.keep_sockets_inside(brief);
        ruleset
    }

    fn writing(brief: &Brief) -> Self {
        // Each right costs a walk up the tree in each call that needs it, so what the mounts or the
        // supervisor enforce is left to them. `TRUNCATE` would be looked up in every `open`.
        // Under `bwrap`, whatever the host mounts later comes into view, and is writable.
        let under_bwrap = brief.gaps.is_some();
        let truncate = if brief.host.reads_a_file || under_bwrap { right::TRUNCATE } else { 0 };
        let handled = right::WRITE_FILE
            | if under_bwrap { right::CHANGE_ENTRIES } else { 0 }
            | brief.since(level::REFER, right::REFER)
            | brief.since(level::TRUNCATE, truncate);
        let mut ruleset = Self { handled, ..Self::default() };

        let console = brief.host.terminal.as_ref().map(|_| "/dev/console");
        // In a view, `/dev` holds nothing else unless a rule has put it there.
        let dev = fixed("/dev");
        let devices = if brief.has_view && brief.policy.rules().any(|(path, _)| dev.contains(path))
        {
            DEVICES.iter().copied().chain(["/dev/pts"]).chain(console).collect()
        } else {
            vec!["/dev"]
        };
        for path in devices.into_iter().chain(["/proc"]) {
            ruleset.grant(fixed(path), right::TO_WRITE_A_FILE);
        }
        ruleset.grant(fixed("/dev/shm"), right::TO_WRITE_A_FOLDER);
        for (path, _) in brief.policy.boundaries().filter(|(_, rule)| rule.access == Access::Write)
        {
            ruleset.grant(path.clone(), right::TO_WRITE_A_FOLDER);
        }
        ruleset
    }

    fn reading(brief: &Brief, files: FileDuty) -> Self {
        let policy = brief.policy;
        let closed =
            |level, right| if brief.network_is_closed() { brief.since(level, right) } else { 0 };
        let mut ruleset = Self {
            // No grant gives the rights to write. They back up the filter.
            handled: right::TO_READ | right::WRITE_FILE | right::CHANGE_ENTRIES | right::REFER,
            handled_network: closed(level::TCP, CONNECT_TCP) | closed(level::UDP, CONNECT_SEND_UDP),
            ..Self::default()
        };
        let dev = fixed("/dev");

        // The host's disks and terminals are one more thing to leave out.
        for grant in reading_around(policy, holes(policy).map(|(path, _)| path).chain([&dev])) {
            let Grant { path, except, .. } = &grant;
            let no_folder_hidden =
                || !holes(policy).any(|(hole, folder)| folder && path.contains(hole));
            if !except.is_empty() && files != FileDuty::Opens && no_folder_hidden() {
                ruleset.grant(path.clone(), right::READ_DIR);
            }
            ruleset.grants.push(grant);
        }

        let own = DEVICES.into_iter().chain(["/dev/shm", "/proc"]).map(fixed);
        let holds_no_hole = |path: &PathUri| !holes(policy).any(|(hole, _)| path.contains(hole));
        for path in own.chain(brief.host.terminal.clone()).filter(holds_no_hole) {
            ruleset.grant(path, right::TO_READ);
        }
        ruleset.grant(dev, right::READ_DIR);
        ruleset
    }

    /// Keeps hidden files unreadable when the host replaces them and their covers fall off.
    fn leave_out(&mut self, policy: &Policy, files: &[PathUri]) {
        self.handled |= right::READ_FILE;
        self.grants.extend(reading_around(policy, files.iter()));
        for own in ["/dev", "/proc"] {
            self.grant(fixed(own), right::TO_READ);
        }
    }

    fn keep_sockets_inside(&mut self, brief: &Brief) {
        self.handled |= brief.since(level::RESOLVE_UNIX, right::RESOLVE_UNIX);
        self.scoped |= brief.since(level::SCOPES, SCOPE_ABSTRACT_SOCKETS);
        for socket in brief.policy.unix_sockets() {
            self.grant(socket.clone(), right::RESOLVE_UNIX);
        }
    }

    fn grant(&mut self, path: PathUri, rights: u64) {
        if rights & self.handled != 0 {
            self.grants.push(Grant { path, rights, except: BTreeSet::new() });
        }
    }
}

/// Grants reading all that the policy shows, in a way that leaves out the `holes`.
fn reading_around<'a>(policy: &Policy, holes: impl Iterator<Item = &'a PathUri>) -> Vec<Grant> {
    let mut on_the_way: BTreeMap<PathUri, BTreeSet<Vec<u8>>> = BTreeMap::new();
    for path in holes.flat_map(PathUri::ancestors) {
        if let Some((folder, name)) = path.parent().zip(path.file_name()) {
            on_the_way.entry(folder).or_default().insert(name.to_vec());
        }
    }
    let root = fixed("/");
    let readable = |path: &&PathUri| policy.access(path) != Access::Deny;
    let named = policy.rules().map(|(path, _)| path);
    let places: BTreeSet<_> =
        named.chain([&root]).chain(on_the_way.keys()).filter(readable).collect();
    let grant = |path: &PathUri| {
        let except = on_the_way.get(path).cloned().unwrap_or_default();
        Grant { path: path.clone(), rights: right::TO_READ, except }
    };
    places.into_iter().map(grant).collect()
}

pub(crate) fn lies_in_writable(policy: &Policy, path: &PathUri) -> bool {
    path.ancestors().any(|folder| policy.access(&folder) == Access::Write)
}

/// Commands read their devices and shared memory by grants that can leave nothing out.
pub(super) fn lies_in_dev(path: &PathUri) -> bool {
    path.segments().next() == Some(b"dev")
}

/// The hidden paths that Landlock can leave out, each with whether it is or may become a folder.
pub(super) fn holes(policy: &Policy) -> impl Iterator<Item = (&PathUri, bool)> {
    let hidden = policy.boundaries().filter(|(_, rule)| rule.access == Access::Deny);
    let outside = hidden.filter(|(path, _)| !lies_in_writable(policy, path));
    outside.map(|(path, rule)| (path, rule.kind() != Some(Kind::File)))
}

impl fmt::Display for Ruleset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Grant { path, rights, except } in &self.grants {
            let action = match *rights {
                right::READ_DIR => "list",
                right::TO_READ => "read",
                right::RESOLVE_UNIX => "connect",
                _ => "write",
            };
            let names: Vec<_> = except.iter().map(|name| String::from_utf8_lossy(name)).collect();
            let but = if names.is_empty() { "" } else { " except " };
            writeln!(f, "  {action:<9} {path}{but}{}", names.join(", "))?;
        }
        let confined = [
            (self.scoped & SCOPE_SIGNALS, "signals"),
            (self.scoped & SCOPE_ABSTRACT_SOCKETS, "abstract sockets"),
            (self.handled & right::RESOLVE_UNIX, "Unix sockets"),
            (self.handled_network & CONNECT_TCP, "TCP"),
            (self.handled_network & CONNECT_SEND_UDP, "UDP"),
        ];
        let mut confined = confined.into_iter().filter(|(bits, _)| *bits != 0);
        confined.try_for_each(|(_, what)| writeln!(f, "  {:<9} {what}", "confine"))
    }
}
