//! The view as arguments for `bwrap`, and what has to be enforced in some other way.
//!
//! On a host that needs this backend, whatever `bwrap` starts has no capabilities. So nothing can
//! be mounted once it has finished.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Kind, Policy};

use super::landlock::{lies_in_dev, lies_in_writable};
use super::supervision::FileDuty;
use super::view::{self, BindMode, Step};
use super::{Brief, LinuxHost, fixed};
use crate::Refusal;

/// `bwrap` takes 9,000, and the launcher adds a few.
const MAX_ARGUMENTS: usize = 8_990;
const USE_ANOTHER: &str = "Use `--backend auto`";

/// What `bwrap`'s mounts leave open. A mount falls off a file that the host replaces, and cannot
/// sit on a link at all.
pub(super) struct Gaps {
    /// What the supervisor does about those in writable folders.
    pub duty: FileDuty,
    /// The hidden files elsewhere, which Landlock can leave out.
    pub holes: Vec<PathUri>,
}

impl Gaps {
    pub fn find(policy: &Policy, host: &LinuxHost, view: &[Step]) -> Result<Self, Refusal> {
        if host.is_root {
            let condition = "under bwrap, root could change the host's device nodes";
            return Err(Refusal::new(
                condition,
                "Run as an ordinary user, or use `--backend auto`",
            ));
        }
        let mut gaps = Self { duty: FileDuty::None, holes: Vec::new() };
        for step in view {
            match step {
                Step::HideFile(path) if lies_in_writable(policy, path) || lies_in_dev(path) => {
                    gaps.need(FileDuty::Opens)
                }
                Step::HideFile(path) => gaps.holes.push(path.clone()),
                // Nothing can be put beneath the root's own mount.
                Step::Pin(path)
                    if policy.is_guarding_link(path) || is_writable_from_root(policy, path) =>
                {
                    gaps.need(FileDuty::Changes)
                }
                _ => {}
            }
        }
        if policy.boundaries().any(|(path, rule)| {
            (rule.access, rule.kind()) == (Access::Read, Some(Kind::File))
                && policy.access_around(path) == Access::Write
        }) {
            gaps.need(FileDuty::Changes);
        }
        Ok(gaps)
    }

    fn need(&mut self, duty: FileDuty) {
        self.duty = self.duty.max(duty);
    }
}

fn is_writable_from_root(policy: &Policy, path: &PathUri) -> bool {
    path.ancestors().all(|folder| policy.access(&folder) == Access::Write)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Path(PathUri),
    Text(OsString),
}

/// How `bwrap` is called.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Invocation {
    /// Each option with its values.
    pub options: Vec<(&'static str, Vec<Word>)>,
    /// The folders that are pinned beneath each writable mount.
    pub pins: BTreeMap<PathUri, Vec<PathUri>>,
    /// If it must start inside the thread's private network, the call that makes that once.
    pub shared_network: Option<Box<Self>>,
}

impl Invocation {
    /// Makes a private network and nothing else.
    fn for_a_network() -> Self {
        let (mut call, root) = (Self::default(), fixed("/"));
        call.add("--unshare-user", []);
        call.add("--unshare-net", []);
        call.add("--ro-bind", [&root, &root]);
        call
    }

    pub(super) fn plan(brief: &Brief, view: &[Step], gaps: &Gaps) -> Result<Self, Refusal> {
        let mut call = Self::default();
        let mut network = brief.network_is_closed().then_some("--unshare-net");
        if network.take_if(|_| brief.host.for_a_thread).is_some() {
            call.shared_network = Some(Box::new(Self::for_a_network()));
        }
        // A supervisor that judges every change keeps the names in place too.
        if gaps.duty < FileDuty::Changes {
            call.pins = pins_by_mount(view);
        }
        for option in ["--unshare-pid", "--unshare-ipc", "--as-pid-1"].into_iter().chain(network) {
            call.add(option, []);
        }
        let root = fixed("/");
        call.add("--chdir", [&root]);
        if !view.iter().any(|step| step.mount_point() == Some(&root)) {
            call.add("--ro-bind", [&root, &root]);
        }
        view.iter().for_each(|step| call.translate(step));

        if call.options.iter().map(|(_, values)| 1 + values.len()).sum::<usize>() > MAX_ARGUMENTS {
            return Err(Refusal::new("the policy needs more mounts than bwrap takes", USE_ANOTHER));
        }
        Ok(call)
    }

    fn translate(&mut self, step: &Step) {
        match step {
            Step::Tmpfs { path, .. } if *path == fixed("/dev") => self.add("--dev", [path]),
            Step::Bind { path, mode: BindMode::Device, .. } | Step::MakeLink { path, .. }
                if view::is_standard_device(path) => {}
            // `--dev` brings its terminals, a bind makes its own file, and pins go with their bind.
            Step::Terminals | Step::MakeFile(_) | Step::Pin(_) => {}

            Step::Bind { source, path, mode: BindMode::Writable } => {
                self.pin_beneath(path);
                let option = if view::holds_devices(path) { "--dev-bind" } else { "--bind" };
                self.add(option, [source, path]);
            }
            Step::Bind { source, path, mode: BindMode::Device } => {
                self.add("--dev-bind", [source, path])
            }
            Step::Bind { source, path, mode: BindMode::ReadOnly } => {
                self.add("--ro-bind", [source, path])
            }
            Step::Protect(path) => self.add("--ro-bind", [path, path]),
            // Only `--dev-bind` lets a device be opened.
            Step::HideFile(path) => self.add("--ro-bind", [&fixed("/dev/null"), path]),
            Step::HideFolder(path) => {
                self.make("--tmpfs", path, 0);
                self.add("--remount-ro", [path]);
            }
            Step::Tmpfs { path, mode } => self.make("--tmpfs", path, *mode),
            // `--dev` has made this one already.
            Step::MakeFolder { path, mode } if *path == fixed("/dev/shm") => {
                self.options.push(("--chmod", vec![octal(*mode), Word::Path(path.clone())]))
            }
            Step::MakeFolder { path, mode } => self.make("--dir", path, *mode),
            Step::MakeLink { path, text } => self
                .options
                .push(("--symlink", vec![Word::Text(text.clone()), Word::Path(path.clone())])),
            Step::Seal(path) => self.add("--remount-ro", [path]),
            Step::Proc { .. } => self.add("--proc", [&fixed("/proc")]),
        }
    }

    /// Mounts something on each pinned folder, in a copy of `mount` that the real one then covers.
    fn pin_beneath(&mut self, mount: &PathUri) {
        let Some(pins) = self.pins.get(mount).cloned() else { return };
        self.add("--ro-bind", [mount, mount]);
        // Each would hide those below it.
        pins.iter().rev().for_each(|pin| self.add("--tmpfs", [pin]));
    }

    fn make(&mut self, option: &'static str, path: &PathUri, mode: u32) {
        self.options.push(("--perms", vec![octal(mode)]));
        self.add(option, [path]);
    }

    fn add<const N: usize>(&mut self, option: &'static str, paths: [&PathUri; N]) {
        self.options.push((option, paths.map(|path| Word::Path(path.clone())).into()));
    }
}

fn octal(mode: u32) -> Word {
    Word::Text(format!("{mode:04o}").into())
}

fn pins_by_mount(view: &[Step]) -> BTreeMap<PathUri, Vec<PathUri>> {
    let mut pins: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for step in view {
        if let Step::Bind { path, mode: BindMode::Writable, .. } = step {
            pins.insert(path.clone(), Vec::new());
        }
    }
    for step in view {
        if let Step::Pin(pin) = step
            && let Some(mount) = pin.ancestors().find(|folder| pins.contains_key(folder))
        {
            pins.entry(mount).or_default().push(pin.clone());
        }
    }
    pins.retain(|_, below| !below.is_empty());
    pins
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (option, values) in &self.options {
            write!(f, "  {option}")?;
            for value in values {
                match value {
                    Word::Path(path) => write!(f, " {path}")?,
                    Word::Text(text) => write!(f, " {}", text.display())?,
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
