//! Builds a plan's walls around init, ready for the command to be started within them.

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::thread::UnshareFlags;

use super::channel::{Channel, FromInit, ToInit};
use super::error::{Context, StepError};
use super::landlock::Domain;
use super::seccomp::Program;
use super::{mounts, namespaces, probe, stdio};
use crate::Backend;
use crate::linux::LinuxPlan;
use crate::linux::plan::landlock::right;
use crate::linux::plan::view::Step;
use crate::linux::plan::{Facility, Tmpdir};

/// What is left to enter.
pub(super) struct Domains {
    pub command: Domain,
    pub supervisor: Option<Domain>,
}

/// For the steps that fail when the host does not allow namespaces.
pub(super) fn without_namespaces(error: StepError) -> FromInit {
    if error.is_forbidden() {
        let refusal = error.with_way_out(probe::way_to_namespaces(Backend::Namespaces));
        FromInit::Unavailable(Facility::Backend(Backend::Namespaces), refusal)
    } else {
        error.into()
    }
}

/// With `awaits_network`, the outer process makes the private network meanwhile.
pub(super) fn build_in_namespaces(
    plan: &LinuxPlan,
    awaits_network: bool,
    outer: &Channel,
) -> Result<Domains, FromInit> {
    namespaces::unshare(UnshareFlags::NEWIPC)
        .step("make an IPC namespace")
        .map_err(without_namespaces)?;
    build_view(plan, outer)?;
    let domains = build_in_place(plan, None)?;
    if awaits_network {
        let network = outer.receive_with::<ToInit>().and_then(|(_, mut shared)| shared.pop());
        let network = network.ok_or(rustix::io::Errno::PIPE).step("wait for the network")?;
        namespaces::enter_network(network.as_fd()).step("enter the private network")?;
    }
    Ok(domains)
}

/// Builds what needs no namespace. `scratch` is the private temporary folder, if that is on the host.
pub(super) fn build_in_place(
    plan: &LinuxPlan,
    scratch: Option<&Path>,
) -> Result<Domains, FromInit> {
    install_filter(plan)?;
    build_domains(plan, scratch)
}

/// The command's `$TMPDIR`, if it gets one of its own.
pub(super) fn tmpdir(plan: &LinuxPlan, scratch: Option<&Path>) -> Option<PathBuf> {
    match &plan.tmpdir {
        Tmpdir::Inherited => None,
        Tmpdir::InView(path) => path.to_native().ok(),
        Tmpdir::Scratch => scratch.map(Path::to_owned),
    }
}

/// The command inherits it, and init needs nothing that it refuses.
fn install_filter(plan: &LinuxPlan) -> Result<(), FromInit> {
    rustix::thread::set_no_new_privs(true).step("set no_new_privs")?;
    Ok(Program::assemble(&plan.filter).install().step("install the seccomp filter")?)
}

fn build_view(plan: &LinuxPlan, outer: &Channel) -> Result<(), FromInit> {
    mounts::isolate().map_err(without_namespaces)?;
    let mut sources = mounts::begin(&plan.view).map_err(without_namespaces)?;
    protect_input(plan)?;
    outer.receive::<ToInit>().ok_or(rustix::io::Errno::PIPE).step("wait for the ID maps")?;
    let umask = rustix::process::umask(Mode::empty());
    for step in &plan.view {
        mounts::run(step, &mut sources).map_err(|error| match step {
            Step::Proc { .. } => without_namespaces(error),
            _ => error.into(),
        })?;
    }
    rustix::process::umask(umask);
    Ok(())
}

/// For when the host's files are in view, read-only.
pub(super) fn protect_input(plan: &LinuxPlan) -> Result<(), StepError> {
    if plan.ruleset.handled & right::TRUNCATE != 0 {
        return Ok(());
    }
    stdio::reopen_input_read_only().step("protect the file on standard input")
}

fn build_domains(plan: &LinuxPlan, scratch: Option<&Path>) -> Result<Domains, FromInit> {
    let build = |ruleset, rights| {
        let domain = Domain::build(ruleset)?;
        scratch
            .map_or(Ok(()), |scratch| domain.grant_path(scratch, rights))
            .step("open the temporary folder")?;
        Ok::<_, StepError>(domain)
    };
    let supervisor = plan
        .supervision
        .as_ref()
        .map(|supervision| build(&supervision.ruleset, right::TO_WRITE_A_FOLDER));
    Ok(Domains {
        command: build(&plan.ruleset, right::TO_READ)?,
        supervisor: supervisor.transpose()?,
    })
}
