//! Asks the kernel what it offers. Whether namespaces are allowed shows only when they are tried.

use pinfold_paths::{PathUri, Wsl};

use rustix::thread::CapabilitySet;

use super::error::{Context, checked};
use super::{landlock, stdio};
use crate::{Backend, Host, LinuxHost, Refusal};

pub fn probe() -> Host {
    Host::Linux(linux())
}

/// Makes pinfold use no more of Landlock than that level, as it would on an older kernel.
pub(super) const LEVEL_VARIABLE: &str = "PINFOLD_LANDLOCK_LEVEL";

pub(super) fn linux() -> LinuxHost {
    let most = std::env::var(LEVEL_VARIABLE).ok().and_then(|level| level.parse().ok());
    let landlock = landlock::level().min(most.unwrap_or(u32::MAX));
    LinuxHost {
        landlock,
        is_root: rustix::process::geteuid().is_root(),
        is_wsl1: landlock == 0
            && Wsl::detect(&rustix::system::uname().release().to_string_lossy(), false)
                == Some(Wsl::One),
        reads_a_file: stdio::files_to_read().next().is_some(),
        terminal: stdio::terminal_path().and_then(|path| PathUri::from_native(&path).ok()),
        for_a_thread: false,
        lacks: Vec::new(),
    }
}

/// What the user can do about a host that has just withheld namespaces from `maker`.
pub(super) fn way_to_namespaces(maker: Backend) -> &'static str {
    if setting("kernel/apparmor_restrict_unprivileged_userns").trim() == "1" {
        match maker {
            Backend::Bubblewrap => {
                "AppArmor restricts user namespaces here: load the profile `bwrap-userns-restrict`, \
                 from the package apparmor-profiles"
            }
            _ => {
                "AppArmor restricts user namespaces here: give pinfold a profile with the `userns` rule"
            }
        }
    } else if setting("kernel/unprivileged_userns_clone").trim() == "0" {
        "Allow user namespaces with `sysctl kernel.unprivileged_userns_clone=1`"
    } else if setting("user/max_user_namespaces").trim() == "0" {
        "Allow user namespaces with `sysctl user.max_user_namespaces=15000`"
    } else {
        "In a container, allow namespaces and a fresh /proc, as with Docker's `--security-opt \
         seccomp=unconfined --security-opt apparmor=unconfined --security-opt \
         systempaths=unconfined`"
    }
}

/// Whether this thread will be able to read its children's memory, as the supervisor must.
pub(super) fn check_tracing() -> Result<(), Refusal> {
    let may_trace_all = rustix::thread::capabilities(None)
        .is_ok_and(|sets| sets.effective.contains(CapabilitySet::SYS_PTRACE));
    let scope = setting("kernel/yama/ptrace_scope");
    if scope.trim() == "3" || scope.trim() == "2" && !may_trace_all {
        return Err(Refusal::new(
            "Yama forbids looking into child processes",
            "Set `sysctl kernel.yama.ptrace_scope=1`",
        ));
    }
    // SAFETY: with no buffers the call touches no memory.
    let read = unsafe { libc::process_vm_readv(0, std::ptr::null(), 0, std::ptr::null(), 0, 0) };
    checked(read)
        .step("call process_vm_readv")
        .map(drop)
        .map_err(|error| error.with_way_out("Allow it in the container's seccomp profile"))
}

fn setting(name: &str) -> String {
    std::fs::read_to_string(format!("/proc/sys/{name}")).unwrap_or_default()
}
