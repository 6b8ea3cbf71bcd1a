//! Runs a plan's mount steps.
//!
//! Paths are opened without following links and then used by descriptor, so a command that is
//! already running elsewhere cannot steer a mount by swapping a name.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use pinfold_paths::PathUri;
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags};
use rustix::io::Errno;
use rustix::mount::{FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags};

use super::error::{Context, Result, checked};
use crate::linux::plan::view::{BindMode, Step, holds_devices};

const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
const NO_DEVICES: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NODEV;

/// What root could change in `/proc` by its user ID alone.
const KERNEL_SETTINGS: [&str; 10] = [
    "sys",
    "sysrq-trigger",
    "irq",
    "bus",
    "fs",
    "acpi",
    "scsi",
    "driver",
    "asound",
    "dynamic_debug",
];

/// Cuts this mount namespace off from the host's. It fails if the host forbids mounting.
pub(super) fn isolate() -> Result<()> {
    let private = MountAttributes { propagation: libc::MS_PRIVATE, ..MountAttributes::default() };
    private.apply(CWD, c"/", libc::AT_RECURSIVE).step("make the mounts private")
}

/// What the steps take their mounts from.
#[derive(Default)]
pub(super) struct Sources {
    /// The host's files as they were before the view was built, in the order of the binds.
    captured: std::vec::IntoIter<OwnedFd>,
    /// The first cover of each kind. Copying one is quicker than making another.
    file_cover: Option<OwnedFd>,
    folder_cover: Option<OwnedFd>,
}

/// Takes hold of what the steps will show, then makes everything in view read-only.
pub(super) fn begin(steps: &[Step]) -> Result<Sources> {
    let mut sources = Vec::new();
    for step in steps {
        if let Step::Bind { source, mode, .. } = step {
            sources.push(capture(source, *mode).step(format_args!("share {source}"))?);
        }
    }
    MountAttributes::set(READ_ONLY | NO_DEVICES)
        .apply(CWD, c"/", libc::AT_RECURSIVE)
        .step("make the file system read-only")?;
    Ok(Sources { captured: sources.into_iter(), ..Sources::default() })
}

fn capture(source: &PathUri, mode: BindMode) -> io::Result<OwnedFd> {
    let path = source.to_native()?;
    let devices = if holds_devices(source) { MountAttrFlags::empty() } else { NO_DEVICES };
    let attributes = match mode {
        BindMode::ReadOnly => READ_ONLY | NO_DEVICES,
        BindMode::Writable => devices,
        BindMode::Device => READ_ONLY,
    };
    copy_of(&open_exactly(&path)?, attributes)
}

pub(super) fn run(step: &Step, sources: &mut Sources) -> Result<()> {
    try_step(step, sources).step(format_args!("set up the mount `{step}`"))
}

fn try_step(step: &Step, sources: &mut Sources) -> io::Result<()> {
    match step {
        Step::Bind { path, .. } => {
            attach_at(&sources.captured.next().expect("each bind has its source"), path)
        }
        Step::Pin(path) => rebind(&path.to_native()?, MountAttrFlags::empty()),
        Step::Protect(path) => rebind(&path.to_native()?, READ_ONLY),
        Step::HideFile(path) => cover(path, &mut sources.file_cover, || {
            copy_of(&open_exactly(Path::new("/dev/null"))?, READ_ONLY | NO_DEVICES)
        }),
        Step::HideFolder(path) => cover(path, &mut sources.folder_cover, locked_folder),
        Step::Tmpfs { path, mode } => attach_at(&tmpfs(*mode, MountAttrFlags::empty())?, path),
        Step::MakeFolder { path, mode } => {
            Ok(rustix::fs::mkdir(path.to_native()?, Mode::from_raw_mode(*mode))?)
        }
        Step::MakeFile(path) => Ok(rustix::fs::mknodat(
            CWD,
            path.to_native()?,
            FileType::RegularFile,
            Mode::empty(),
            0,
        )?),
        Step::MakeLink { path, text } => Ok(rustix::fs::symlink(text, path.to_native()?)?),
        Step::Seal(path) => MountAttributes::set(READ_ONLY).apply(
            open_exactly(&path.to_native()?)?,
            c"",
            libc::AT_EMPTY_PATH,
        ),
        Step::Proc { protect_settings } => {
            let attributes = NO_DEVICES | MountAttrFlags::MOUNT_ATTR_NOEXEC;
            attach(
                &new_file_system(c"proc", &[], attributes)?,
                &open_exactly(Path::new("/proc"))?,
            )?;
            for name in KERNEL_SETTINGS.iter().filter(|_| *protect_settings) {
                match rebind(&Path::new("/proc").join(name), READ_ONLY) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    result => result?,
                }
            }
            Ok(())
        }
        Step::Terminals => {
            let terminals =
                new_file_system(c"devpts", &[(c"ptmxmode", "666")], MountAttrFlags::empty())?;
            attach(&terminals, &open_exactly(Path::new("/dev/pts"))?)
        }
    }
}

fn cover(
    path: &PathUri,
    first: &mut Option<OwnedFd>,
    make: impl FnOnce() -> io::Result<OwnedFd>,
) -> io::Result<()> {
    match first {
        Some(first) => attach_at(&copy_of(first, MountAttrFlags::empty())?, path),
        None => attach_at(first.insert(make()?), path),
    }
}

/// No mode stops root, who keeps the right to work on other users' files. But this folder opens
/// only to those who may trace init, and no command may.
fn locked_folder() -> io::Result<OwnedFd> {
    match rustix::process::geteuid().is_root() {
        true => copy_of(&open_exactly(Path::new("/proc/1/fdinfo"))?, READ_ONLY | NO_DEVICES),
        false => tmpfs(0, READ_ONLY),
    }
}

/// Puts back the covers that fell off because the host replaced what they were on.
pub(super) fn restore_covers(steps: &[Step]) {
    for step in steps {
        let (Step::Protect(path) | Step::HideFile(path) | Step::HideFolder(path)) = step else {
            continue;
        };
        let status =
            |path| rustix::fs::statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty());
        if let Ok(Ok(status)) = path.to_native().map(status)
            && !status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)
        {
            _ = try_step(step, &mut Sources::default());
        }
    }
}

/// Opens a path that holds no link, except perhaps as its last name, which is not followed.
pub(super) fn open_exactly(path: &Path) -> std::result::Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

/// A loose copy of the mounts at `place`.
fn copy_of(place: &OwnedFd, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    let copy = rustix::mount::open_tree(place, c"", flags)?;
    if !attributes.is_empty() {
        MountAttributes::set(attributes).apply(
            &copy,
            c"",
            libc::AT_EMPTY_PATH | libc::AT_RECURSIVE,
        )?;
    }
    Ok(copy)
}

fn rebind(path: &Path, attributes: MountAttrFlags) -> io::Result<()> {
    let place = open_exactly(path)?;
    attach(&copy_of(&place, attributes)?, &place)
}

fn tmpfs(mode: u32, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    new_file_system(c"tmpfs", &[(c"mode", &format!("{mode:o}"))], attributes | NO_DEVICES)
}

fn new_file_system(
    kind: &CStr,
    options: &[(&CStr, &str)],
    attributes: MountAttrFlags,
) -> io::Result<OwnedFd> {
    let context = rustix::mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for (key, value) in options {
        rustix::mount::fsconfig_set_string(&context, *key, *value)?;
    }
    rustix::mount::fsconfig_create(&context)?;
    let attributes = attributes | MountAttrFlags::MOUNT_ATTR_NOSUID;
    Ok(rustix::mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?)
}

fn attach(mount: &OwnedFd, place: &OwnedFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(rustix::mount::move_mount(mount, c"", place, c"", flags)?)
}

fn attach_at(mount: &OwnedFd, path: &PathUri) -> io::Result<()> {
    attach(mount, &open_exactly(&path.to_native()?)?)?;
    if path.parent().is_none() {
        // A process keeps its root when something is mounted over it. The old tree stays beneath,
        // out of reach, because the pins are on it.
        rustix::process::fchdir(mount)?;
        rustix::process::chroot(c".")?;
    }
    Ok(())
}

/// The kernel's `struct mount_attr`.
#[derive(Default)]
#[repr(C)]
struct MountAttributes {
    set: u64,
    clear: u64,
    propagation: u64,
    user_namespace: u64,
}

impl MountAttributes {
    fn set(attributes: MountAttrFlags) -> Self {
        Self { set: attributes.bits().into(), ..Self::default() }
    }

    fn apply(&self, base: impl AsFd, path: &CStr, flags: libc::c_int) -> io::Result<()> {
        let base = base.as_fd().as_raw_fd();
        // SAFETY: the path and the structure outlive the call, which only reads them.
        let result = unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                base,
                path.as_ptr(),
                flags,
                &raw const *self,
                size_of::<Self>(),
            )
        };
        checked(result).map(drop)
    }
}
