//! The mounts that make the file system look as the policy says.
//!
//! The steps start from a copy of the host's mounts that has been made read-only. A mount is
//! added only where the access changes, so that files move freely everywhere else.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt;

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Kind, Origin, Policy};

use super::{LinuxHost, fixed};

pub(super) const PRIVATE_TMP: &str = "/dev/shm/tmp";
pub(crate) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// Lets a path be followed through a hidden folder, which still cannot be listed.
const PASS_THROUGH: u32 = 0o111;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Makes a name a mount point, which cannot be renamed. A writable mount then goes over it,
    /// so that it is out of sight and no obstacle to moving files in and out.
    Pin(PathUri),
    /// Shows the host's `source` at `path`.
    Bind {
        source: PathUri,
        path: PathUri,
        mode: BindMode,
    },
    /// Makes what is in view at the path read-only.
    Protect(PathUri),
    /// Covers a file with a device that cannot be opened.
    HideFile(PathUri),
    /// Covers a folder with one that cannot be opened.
    HideFolder(PathUri),
    /// Covers a folder with an empty one, which the following steps furnish.
    Tmpfs {
        path: PathUri,
        mode: u32,
    },
    MakeFolder {
        path: PathUri,
        mode: u32,
    },
    MakeFile(PathUri),
    MakeLink {
        path: PathUri,
        text: OsString,
    },
    /// Makes a furnished cover read-only.
    Seal(PathUri),
    /// The sandbox's own processes. Root needs no capability to write the kernel's settings
    /// there, so for root those are made read-only.
    Proc {
        protect_settings: bool,
    },
    /// The sandbox's own terminals.
    Terminals,
}

impl Step {
    /// Where it leaves a mount of the host's files, or a cover, in view.
    pub(crate) fn mount_point(&self) -> Option<&PathUri> {
        match self {
            Self::Bind { path, .. }
            | Self::Protect(path)
            | Self::HideFile(path)
            | Self::HideFolder(path)
            | Self::Tmpfs { path, .. } => Some(path),
            _ => None,
        }
    }
}

/// Whether every sandbox has this device, or this link to one.
pub(super) fn is_standard_device(path: &PathUri) -> bool {
    DEVICES.into_iter().chain(DEVICE_LINKS.map(|(link, _)| link)).any(|known| fixed(known) == *path)
}

/// A rule on something in `/dev` is a rule on a device.
pub(crate) fn holds_devices(path: &PathUri) -> bool {
    let mut names = path.segments();
    names.next() == Some(b"dev") && names.next() != Some(b"shm")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BindMode {
    ReadOnly,
    Writable,
    /// The device can be used, but its node cannot be changed.
    Device,
}

/// Something to show or hide.
enum Item<'a> {
    Boundary(Access, Kind),
    Device,
    Link(&'a OsString),
}

pub(super) fn plan(policy: &Policy, host: &LinuxHost) -> Vec<Step> {
    let root = fixed("/");
    let (proc, dev) = (fixed("/proc"), fixed("/dev"));
    let mut items = BTreeMap::new();
    items.extend(policy.links().map(|(path, text)| (path, Item::Link(text))));
    items.extend(
        policy
            .folders_to_make()
            .map(|(path, rule)| (path, Item::Boundary(rule.access, Kind::Folder))),
    );
    for (path, rule) in policy.rules() {
        // Nothing of the host's `/dev` is in view unless a rule asks for it.
        if let Some(kind) = rule.kind()
            && (rule.access != policy.access_around(path) || dev.contains(path))
        {
            let is_device = rule.origin == Origin::Gpu;
            items.insert(
                path,
                if is_device { Item::Device } else { Item::Boundary(rule.access, kind) },
            );
        }
    }
    items.retain(|path, _| **path != root && !proc.contains(path));

    let mut view =
        View { steps: policy.pins().into_iter().map(Step::Pin).collect(), ..View::default() };
    match policy.access(&root) {
        Access::Read => {}
        Access::Write => view.bind(&root, Access::Write),
        Access::Deny => view.cover(&root),
    }
    view.enter_own(&proc);
    view.steps.push(Step::Proc { protect_settings: host.is_root });
    view.enter_own(&dev);
    view.add_devices(policy, host);

    let mut items = items.into_iter().peekable();
    while let Some((path, item)) = items.next() {
        let reopened = items.peek().is_some_and(|(next, _)| path.contains(next));
        view.add(path, &item, reopened);
    }
    view.steps.extend(view.to_seal.into_iter().map(Step::Seal));
    view.steps
}

#[derive(Default)]
struct View {
    steps: Vec<Step>,
    /// Each mount so far, and whether it is a cover of ours rather than the host's files.
    mounts: BTreeMap<PathUri, bool>,
    /// What has been made in the covers.
    made: BTreeSet<PathUri>,
    to_seal: Vec<PathUri>,
}

impl View {
    fn add(&mut self, path: &PathUri, item: &Item, reopened: bool) {
        let covered = self.cover_around(path).is_some();
        match *item {
            Item::Link(text) if covered && !self.made.contains(path) => {
                self.make_way_to(path);
                self.steps.push(Step::MakeLink { path: path.clone(), text: text.clone() });
            }
            Item::Link(_) => {}
            Item::Device => {
                self.make_mount_point(path, Kind::File);
                let (source, path) = (path.clone(), path.clone());
                self.steps.push(Step::Bind { source, path, mode: BindMode::Device });
            }
            Item::Boundary(Access::Deny, _) if covered && !self.made.contains(path) => {}
            Item::Boundary(Access::Deny, Kind::File) => {
                self.steps.push(Step::HideFile(path.clone()))
            }
            Item::Boundary(Access::Deny, Kind::Folder) if reopened => self.cover(path),
            Item::Boundary(Access::Deny, Kind::Folder) => {
                self.steps.push(Step::HideFolder(path.clone()))
            }
            Item::Boundary(Access::Read, _) if !covered => {
                self.mounts.insert(path.clone(), false);
                self.steps.push(Step::Protect(path.clone()));
            }
            // The devices that every sandbox has stay usable, whatever a rule adds.
            Item::Boundary(_, Kind::File) if self.made.contains(path) => {}
            Item::Boundary(access, kind) => {
                self.make_mount_point(path, kind);
                self.bind(path, access);
            }
        }
    }

    fn bind(&mut self, path: &PathUri, access: Access) {
        let mode = if access == Access::Write { BindMode::Writable } else { BindMode::ReadOnly };
        self.mounts.insert(path.clone(), false);
        self.steps.push(Step::Bind { source: path.clone(), path: path.clone(), mode });
    }

    fn cover(&mut self, path: &PathUri) {
        self.mounts.insert(path.clone(), true);
        self.steps.push(Step::Tmpfs { path: path.clone(), mode: PASS_THROUGH });
        self.to_seal.push(path.clone());
    }

    fn cover_around(&self, path: &PathUri) -> Option<PathUri> {
        let mut above = path.ancestors().skip(1);
        let (mount, is_cover) = above.find_map(|folder| self.mounts.get_key_value(&folder))?;
        is_cover.then(|| mount.clone())
    }

    /// Makes the folders that lead from the cover around `path` down to it.
    fn make_way_to(&mut self, path: &PathUri) {
        let Some(cover) = self.cover_around(path) else { return };
        let folders: Vec<_> =
            path.ancestors().skip(1).take_while(|folder| *folder != cover).collect();
        for folder in folders.into_iter().rev() {
            // Drivers list `/dev/dri`, and nothing hidden is in view there.
            self.make_folder(folder, if cover == fixed("/dev") { 0o555 } else { PASS_THROUGH });
        }
    }

    fn make_folder(&mut self, path: PathUri, mode: u32) {
        if self.made.insert(path.clone()) {
            self.steps.push(Step::MakeFolder { path, mode });
        }
    }

    fn make_mount_point(&mut self, path: &PathUri, kind: Kind) {
        if self.cover_around(path).is_none() {
            return;
        }
        self.make_way_to(path);
        match kind {
            Kind::Folder => self.make_folder(path.clone(), PASS_THROUGH),
            Kind::File => {
                self.made.insert(path.clone());
                self.steps.push(Step::MakeFile(path.clone()));
            }
        }
    }

    fn enter_own(&mut self, path: &PathUri) {
        self.make_mount_point(path, Kind::Folder);
        self.mounts.insert(path.clone(), true);
    }

    /// A `/dev` without the host's disks and terminals.
    fn add_devices(&mut self, policy: &Policy, host: &LinuxHost) {
        self.steps.push(Step::Tmpfs { path: fixed("/dev"), mode: 0o555 });
        // `ttyname` finds the inherited terminal by searching `/dev`.
        let console = host.terminal.clone().map(|terminal| (terminal, fixed("/dev/console")));
        for (source, path) in
            DEVICES.map(|path| (fixed(path), fixed(path))).into_iter().chain(console)
        {
            self.made.insert(path.clone());
            self.steps.push(Step::MakeFile(path.clone()));
            self.steps.push(Step::Bind { source, path, mode: BindMode::Device });
        }
        for (path, text) in DEVICE_LINKS {
            self.made.insert(fixed(path));
            self.steps.push(Step::MakeLink { path: fixed(path), text: text.into() });
        }
        self.make_folder(fixed("/dev/pts"), 0o755);
        self.steps.push(Step::Terminals);
        self.make_folder(fixed("/dev/shm"), 0o1777);
        if policy.needs_private_tmp() {
            self.make_folder(fixed(PRIVATE_TMP), 0o1777);
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (action, path) = match self {
            Self::Pin(path) => ("pin", path),
            Self::Bind { path, mode: BindMode::ReadOnly, .. } | Self::Protect(path) => {
                ("read-only", path)
            }
            Self::Bind { path, mode: BindMode::Writable, .. } => ("writable", path),
            Self::Bind { path, mode: BindMode::Device, .. } => ("device", path),
            Self::HideFile(path) | Self::HideFolder(path) => ("hide", path),
            Self::Tmpfs { path, .. } => ("empty", path),
            Self::MakeFolder { path, .. } => ("folder", path),
            Self::MakeFile(path) => ("file", path),
            Self::MakeLink { path, .. } => ("link", path),
            Self::Seal(path) => ("seal", path),
            Self::Proc { .. } => ("own", &fixed("/proc")),
            Self::Terminals => ("own", &fixed("/dev/pts")),
        };
        write!(f, "{action:<9} {path}")
    }
}
