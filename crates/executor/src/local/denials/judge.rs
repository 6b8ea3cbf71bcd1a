//! Holds a path against the oracle, and tells the sandbox's refusals from the system's own.

use std::io;
use std::path::Path;

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Denial, Network, Origin, Policy, is_socket};
use pinfold_shell::analysis::{Disk, Entry, RealPaths};

use super::complaints::{Cause, Complaint, Deed};
use crate::local::unenforced::ThisMachine;

pub(super) struct Judge<'a> {
    policy: &'a Policy,
}

impl<'a> Judge<'a> {
    pub(super) fn new(policy: &'a Policy) -> Self {
        Self { policy }
    }

    pub(super) fn read(&self, path: &PathUri) -> Option<Denial> {
        self.policy.denial(&self.paths().of(path).ok()?, Access::Read)
    }

    pub(super) fn write(&self, path: &PathUri) -> Option<Denial> {
        self.policy.denial(&self.paths().of(path).ok()?, Access::Write)
    }

    pub(super) fn name(&self, path: &PathUri) -> Option<Denial> {
        self.policy.denial_of_name(&self.paths().of_name(path).ok()?)
    }

    /// The denial behind a complaint of the command `line`, which ran in one of `folders`.
    pub(super) fn complaint(
        &self,
        complaint: &Complaint,
        line: &str,
        folders: &[PathUri],
    ) -> Option<Denial> {
        let workspace = std::slice::from_ref(self.policy.workspace());
        complaint.names.iter().find_map(|name| {
            // git names its own files from the top of the work tree.
            let is_anchored = Path::new(name).is_absolute() || name.starts_with(".git/");
            let folders = if is_anchored { workspace } else { folders };
            let is_a_name = name.contains(['/', '\\'])
                || line.split(|c: char| " \t\n'\";<>|&()=".contains(c)).any(|word| word == name)
                || complaint.is_quoted
                    && (complaint.cause == Cause::ReadOnly || complaint.deed == Deed::Write);
            folders.iter().find_map(|folder| {
                let path = match complaint.deed {
                    Deed::Rename => self.paths().of_name(&folder.join(name).ok()?).ok()?,
                    _ => self.paths().follow(folder, name).ok()?,
                };
                let is_known = self.is_hidden(&path) || exists(&path);
                let deed = match complaint.deed {
                    Deed::Unknown => deed_in(line, name).unwrap_or(Deed::Unknown),
                    said => said,
                };
                (is_a_name || is_known).then(|| self.verdict(&path, complaint.cause, deed))?
            })
        })
    }

    fn verdict(&self, path: &PathUri, cause: Cause, deed: Deed) -> Option<Denial> {
        let (policy, native) = (self.policy, path.to_native().ok()?);
        let is_hidden = self.is_hidden(path);
        if !is_hidden && deed != Deed::Rename && is_socket(&native) {
            return self.socket(path, cause);
        }
        let is_closed = policy.access(path) == Access::Deny;
        let is_new = !is_hidden && !exists(path);
        let changes_name = is_new || deed == Deed::Rename || cause == Cause::Busy;
        let of_writing = || match changes_name {
            true => policy.denial_of_name(path),
            false => policy.denial(path, Access::Write),
        };
        let writes = matches!(deed, Deed::Write | Deed::Rename);
        let written = native.ancestors().skip(changes_name.into()).find(|place| place.exists())?;
        match cause {
            Cause::Unreachable => None,
            // Under some backends, what is closed is not there at all.
            Cause::Missing if !is_closed || !writes && self.is_known_missing(path) => None,
            Cause::ReadOnly | Cause::Busy => {
                of_writing().filter(|_| !system::is_read_only(written))
            }
            _ if is_closed && writes => of_writing(),
            _ if is_closed => policy.denial(path, Access::Read),
            // Reading is allowed here, so only a write can have been the sandbox's to refuse.
            _ => {
                let could_only_write = deed == Deed::Unknown
                    && (is_new || system::allows_reading(&native) && !is_run(&native));
                of_writing()
                    .filter(|_| (writes || could_only_write) && system::allows_writing(written))
            }
        }
    }

    fn socket(&self, path: &PathUri, cause: Cause) -> Option<Denial> {
        let policy = self.policy;
        let is_granted = *policy.network() == Network::Open || policy.unix_sockets().contains(path);
        // In a writable folder it may be a command's own, whose server has ended.
        let is_the_hosts = cause == Cause::Forbidden || policy.access(path) != Access::Write;
        let would_connect = system::allows_writing(&path.to_native().ok()?);
        (!is_granted && is_the_hosts && would_connect).then(|| Denial::of_socket(path))
    }

    /// Whether even the existence of what lies there is to be kept from the model.
    fn is_hidden(&self, path: &PathUri) -> bool {
        let decision = self.policy.decide(path);
        decision.access == Access::Deny && *decision.origin != Origin::Unlisted
    }

    /// Within a hidden folder that is there, every name counts as present.
    fn is_known_missing(&self, path: &PathUri) -> bool {
        let outermost = path.ancestors().take_while(|place| self.is_hidden(place)).last();
        !exists(outermost.as_ref().unwrap_or(path))
    }

    fn paths(&self) -> RealPaths<'_> {
        RealPaths::new(self.policy, self)
    }
}

/// The disk without what is hidden, so that a made-up complaint cannot read a link in there.
impl Disk for Judge<'_> {
    fn entry(&self, path: &PathUri) -> io::Result<Entry> {
        if self.is_hidden(path) { Ok(Entry::Missing) } else { ThisMachine.entry(path) }
    }

    fn names(&self, _: &PathUri, _: usize) -> io::Result<Vec<String>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn read(&self, _: &PathUri, _: u64) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn true_spelling(&self, path: &PathUri) -> io::Result<PathUri> {
        ThisMachine.true_spelling(path)
    }
}

fn exists(path: &PathUri) -> bool {
    path.to_native().is_ok_and(|path| path.symlink_metadata().is_ok())
}

/// A shell words a failed redirect as it does a failure to run the file, so the line has to tell.
fn deed_in(line: &str, name: &str) -> Option<Deed> {
    let is_next = |rest: &str| rest.trim_start_matches([' ', '\'', '"']).starts_with(name);
    let is_written = line.split('>').skip(1).any(is_next);
    let is_run = || line.split([';', '&', '|', '\n']).any(|it| it.trim_start().starts_with(name));
    is_written.then_some(Deed::Write).or_else(|| is_run().then_some(Deed::Execute))
}

/// Whether a bare "permission denied" more likely comes from an attempt to run or enter this.
fn is_run(path: &Path) -> bool {
    !path.is_file() || path.extension().is_none_or(|it| it == "sh")
}

/// What the system would answer if there were no sandbox.
#[cfg(unix)]
mod system {
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    use rustix::fs::{Access, access};

    pub(super) fn is_read_only(path: &Path) -> bool {
        access(path, Access::WRITE_OK) == Err(rustix::io::Errno::ROFS)
    }

    pub(super) fn allows_reading(path: &Path) -> bool {
        allows(path, Access::READ_OK, 0o4)
    }

    pub(super) fn allows_writing(path: &Path) -> bool {
        allows(path, Access::WRITE_OK, 0o2)
    }

    fn allows(path: &Path, wanted: Access, bit: u32) -> bool {
        // Root's commands have no capabilities, so a file's mode binds them too.
        let mode_allows_root = |found: std::fs::Metadata| {
            let shift = if found.uid() == 0 {
                6
            } else if found.gid() == 0 {
                3
            } else {
                0
            };
            found.mode() >> shift & bit != 0
        };
        access(path, wanted).is_ok()
            && (!rustix::process::geteuid().is_root()
                || path.metadata().is_ok_and(mode_allows_root))
    }
}

#[cfg(windows)]
mod system {
    use std::path::Path;

    pub(super) fn is_read_only(_: &Path) -> bool {
        false
    }

    pub(super) fn allows_reading(path: &Path) -> bool {
        std::fs::File::open(path).is_ok()
    }

    pub(super) fn allows_writing(path: &Path) -> bool {
        path.metadata().is_ok_and(|found| found.is_dir() || !found.permissions().readonly())
    }
}
