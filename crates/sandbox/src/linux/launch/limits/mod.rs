//! `--memory` and `--max-processes`: cgroups that hold the command and all that it starts.
//!
//! Init stays outside them, so it is neither counted nor killed. A command cannot leave or change
//! them, because it may not write the cgroup file system.

mod hierarchy;
mod systemd;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Policy};
use rustix::process::Pid;

use self::hierarchy::{Controller, Own};
use super::error::{Context, Result as StepResult};
use super::janitor::Janitor;
use super::mount_table::{self, Mount};
use super::signals;
use crate::{MemoryKills, Refusal};

/// The most that `pids.max` takes, and more than a kernel can have.
const MAX_PROCESSES: u64 = 4 << 20;
/// How long killed processes get to leave their cgroup.
const PATIENCE: Duration = Duration::from_secs(10);
const WAY_TO_VERSION_1: &str = "Run as root, or start pinfold in a cgroup that is delegated to you. In a \
                                container, set the limit on the container";
const WAY_TO_VERSION_2: &str = "Log in to a systemd session, or start pinfold as the only process of a cgroup \
                       that is delegated to you. In a container, set the limit on the container";

/// They are removed when this is dropped, or else when this process and init are gone.
#[derive(Default)]
pub(super) struct Cgroups {
    /// A process joins by writing to each.
    pub entrances: Vec<OwnedFd>,
    pub memory_kills: Option<MemoryKills>,
    made: Made,
    janitor: Option<Janitor>,
}

impl Cgroups {
    pub fn make(policy: &Policy) -> Result<Self, Refusal> {
        let limits = policy.limits();
        let processes = limits.max_processes.map(|count| u64::from(count).min(MAX_PROCESSES));
        let asked = [(Controller::Memory, limits.memory_bytes), (Controller::Pids, processes)];
        let asked: Vec<_> =
            asked.into_iter().filter_map(|(kind, limit)| Some((kind, limit?))).collect();
        if asked.is_empty() {
            return Ok(Self::default());
        }
        let refuse = |refusal: Refusal| {
            let flags: Vec<_> = asked.iter().map(|(controller, _)| controller.flag()).collect();
            let condition =
                format!("no cgroup can enforce {}: {}", flags.join(" and "), refusal.condition);
            Refusal::new(condition, refusal.way_out)
        };
        let mounts = mount_table::read().step("list the mounts")?;
        check_out_of_reach(policy, &mounts).map_err(refuse)?;

        let stamp = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
        let name = format!("pinfold-{}-{stamp:x}", std::process::id());
        let attempt = || Self::below_own(&asked, &mounts, &name);
        let is_unified =
            |(controller, _): &_| Own::find(*controller, &mounts).is_ok_and(|own| own.is_unified);
        let is_unified = asked.iter().all(is_unified);
        let way_out = if is_unified { WAY_TO_VERSION_2 } else { WAY_TO_VERSION_1 };
        attempt()
            .or_else(|error| {
                let moved = is_unified && systemd::enter_scope(&name, policy);
                if moved { attempt() } else { Err(error) }
            })
            .map_err(|error| refuse(error.with_way_out(way_out)))
    }

    fn below_own(asked: &[(Controller, u64)], mounts: &[Mount], name: &str) -> StepResult<Self> {
        // All are found first, since making one can move this process.
        let find = |(controller, _): &(Controller, _)| {
            Own::find(*controller, mounts).step(format_args!("find the {controller} controller"))
        };
        let parents = asked.iter().map(find).collect::<StepResult<Vec<_>>>()?;
        let mut cgroups = Self::default();
        for (&(controller, _), own) in asked.iter().zip(&parents).filter(|it| it.1.is_unified) {
            cgroups.made.hand_down(controller, &own.folder, name).step(format_args!(
                "use the {controller} controller below {}",
                own.folder.display()
            ))?;
        }
        cgroups.made.folders = parents.iter().map(|own| own.folder.join(name)).collect();
        cgroups.made.folders.dedup();
        // Before the folders, or a kill could leave them. Any sooner, it would keep `hand_down`
        // from emptying this process's cgroup.
        cgroups.janitor = Some(Janitor::start(|| cgroups.made.remove()).step("start a process")?);
        for folder in &cgroups.made.folders {
            let parent = folder.parent().unwrap_or(folder).display();
            let entrance = enclose(folder).step(format_args!("make a cgroup in {parent}"))?;
            cgroups.entrances.push(entrance);
        }
        for (&(controller, limit), own) in asked.iter().zip(parents) {
            let folder = own.folder.join(name);
            cgroups.limit(controller, limit, &folder, own.is_unified).step("set the limit")?;
        }
        Ok(cgroups)
    }

    fn limit(
        &mut self,
        controller: Controller,
        limit: u64,
        folder: &Path,
        is_unified: bool,
    ) -> io::Result<()> {
        if controller == Controller::Pids {
            return set(folder, "pids.max", limit);
        }
        let (memory, (swap, most), events) = match is_unified {
            true => ("memory.max", ("memory.swap.max", 0), "memory.events"),
            false => (
                "memory.limit_in_bytes",
                ("memory.memsw.limit_in_bytes", limit),
                "memory.oom_control",
            ),
        };
        self.memory_kills = Some(MemoryKills::counted_in(folder.join(events)));
        set(folder, memory, limit)?;
        // Without this the command would go on growing, into swap.
        match set(folder, swap, most) {
            Err(error) if error.kind() == ErrorKind::NotFound && !is_unified => {
                set(folder, "memory.swappiness", 0)
            }
            Err(error) if error.kind() == ErrorKind::NotFound && !has_swap() => Ok(()),
            result => result,
        }
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        // The janitor stays until these are gone, but it may itself be in the refuge.
        self.made.folders.drain(..).for_each(|folder| empty_and_remove(&folder));
        self.janitor = None;
        self.made.remove();
    }
}

/// What has been changed on the host.
#[derive(Default)]
struct Made {
    folders: Vec<PathBuf>,
    /// The cgroup that this process has moved into, and the controllers that were turned on above it.
    refuge: Option<(PathBuf, Vec<Controller>)>,
}

impl Made {
    /// Turns a controller on for the children of a version 2 cgroup. Only the root may hold
    /// processes then, so this process steps aside, which helps if it was the only one.
    fn hand_down(&mut self, controller: Controller, own: &Path, name: &str) -> io::Result<()> {
        let lists = |file| {
            let list = fs::read_to_string(own.join(file))?;
            io::Result::Ok(list.split_whitespace().any(|word| word == controller.name()))
        };
        if lists("cgroup.subtree_control")? {
            return Ok(());
        } else if !lists("cgroup.controllers")? {
            return Err(io::Error::other("it is not delegated"));
        }
        let is_root = !own.join("cgroup.type").exists();
        if !is_root && self.refuge.is_none() {
            if fs::read_to_string(own.join("cgroup.procs"))?.lines().count() > 1 {
                return Err(io::Error::other("other processes are in that cgroup"));
            }
            let refuge = own.join(format!("{name}-outer"));
            fs::create_dir(&refuge)?;
            set(&self.refuge.insert((refuge, Vec::new())).0, "cgroup.procs", 0)?;
        }
        self.refuge.iter_mut().for_each(|(_, turned_on)| turned_on.push(controller));
        set(own, "cgroup.subtree_control", format_args!("+{controller}"))
    }

    fn remove(&self) {
        self.folders.iter().for_each(|folder| empty_and_remove(folder));
        if let Some((refuge, turned_on)) = &self.refuge
            && let Some(own) = refuge.parent()
        {
            for controller in turned_on {
                _ = set(own, "cgroup.subtree_control", format_args!("-{controller}"));
            }
            _ = set(own, "cgroup.procs", 0);
            empty_and_remove(refuge);
        }
    }
}

/// Makes a cgroup, and returns its entrance.
fn enclose(folder: &Path) -> io::Result<OwnedFd> {
    fs::create_dir(folder)?;
    Ok(File::options().write(true).open(folder.join("cgroup.procs"))?.into())
}

fn empty_and_remove(cgroup: &Path) {
    let start = Instant::now();
    while fs::remove_dir(cgroup).is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
        && start.elapsed() < PATIENCE
    {
        let members = fs::read_to_string(cgroup.join("cgroup.procs")).unwrap_or_default();
        let members = members.lines().filter_map(|id| Pid::from_raw(id.parse().ok()?));
        for member in members.filter(|member| *member != rustix::process::getpid()) {
            signals::send(member, libc::SIGKILL);
        }
        // Version 1 has no event for a cgroup that has become empty.
        thread::sleep(Duration::from_millis(5));
    }
}

fn set(cgroup: &Path, file: &str, value: impl std::fmt::Display) -> io::Result<()> {
    let mut file = File::options().write(true).open(cgroup.join(file))?;
    io::Write::write_all(&mut file, value.to_string().as_bytes())
}

fn has_swap() -> bool {
    rustix::system::sysinfo().totalswap > 0
}

fn check_out_of_reach(policy: &Policy, mounts: &[Mount]) -> Result<(), Refusal> {
    let points = mounts.iter().filter(|mount| mount.kind.starts_with("cgroup"));
    let mut points = points.filter_map(|mount| PathUri::from_native(&mount.point).ok());
    let writable = policy.writable_roots();
    let open = points.find(|point| {
        policy.access(point) == Access::Write || writable.iter().any(|root| point.contains(root))
    });
    // Full access promises nothing against a command that tries.
    match open.filter(|_| !policy.is_unconfined()) {
        Some(point) => Err(Refusal::new(
            format!("the command may write in {point}"),
            "Add `--read /sys/fs/cgroup`, and remove any rule below it",
        )),
        None => Ok(()),
    }
}
