//! Builds the walls around one command, and takes them down.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::OwnedHandle;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pinfold_policy::{Access, Kind, Limits, Network, Policy};
use pinfold_process::win32::{self, CommandLine, Job};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_READ, FILE_SHARE_WRITE,
};

use super::create::{Child, Confinement, Fault, Request};
use super::desktop::Desktop;
use super::ssh_agent::Relay;
use super::state::State;
use super::{Step, file_lists, runner, session, unique_name};
use crate::gateway::Plain;
use crate::windows::identity::Sid;
use crate::windows::plan::WindowsPlan;
use crate::{Failure, Gateway, Outcome, Refusal};

pub(super) struct Command<'a> {
    pub program: &'a Path,
    pub arguments: &'a [OsString],
    pub stdio: [OwnedHandle; 3],
    pub shares_console: bool,
    pub limits: Limits,
    pub gateway: Option<&'a Gateway>,
}

/// Dropping it ends every process inside.
pub(crate) struct Running {
    job: Job,
    child: Child,
    _site: Option<Site>,
}

impl Running {
    /// With no plan, the command gets a job and no walls.
    pub(super) fn start(
        pinfold: &Path,
        policy: &Policy,
        plan: Option<&WindowsPlan>,
        command: Command<'_>,
    ) -> Result<Self, Failure> {
        let cannot_execute =
            |cause| Failure::CannotExecute { program: command.program.into(), cause };
        let windows = win32::windows_folder().step("find the Windows folder")?;
        let line = CommandLine::new(command.program, command.arguments, &windows);
        let CommandLine { application, line } = line.map_err(cannot_execute)?;
        let folder = policy.workspace().to_native().and_then(win32::terminated);
        let folder = folder.step("enter the working folder")?;

        let site = plan.map(|plan| Site::prepare(plan, policy)).transpose()?;
        let variables = match plan.zip(site.as_ref()) {
            Some((plan, site)) => {
                let announced = site.connect(plan, policy, command.gateway)?;
                let policy = &policy.clone().with_variables(announced);
                let agent = site.ssh_agent.as_ref().map(Relay::name);
                plan.variables(policy, site.temporary.clone().map(Into::into), agent)
            }
            None => policy.variables().to_vec(),
        };
        let request = Request {
            application,
            line,
            folder,
            environment: win32::environment_block(&variables, &windows).map_err(cannot_execute)?,
            shares_console: command.shares_console,
            limits: command.limits,
            confinement: plan.zip(site.as_ref()).map(|(plan, site)| Confinement {
                token: plan.token.clone(),
                sandbox: site.sandbox.clone(),
                desktop: site.desktop.name().to_owned(),
            }),
        };
        let logon = plan.and_then(|plan| Some((&plan.token, plan.token.logon.as_ref()?.account)));
        let created = match logon {
            Some((token, account)) => {
                runner::create(pinfold, token, account, request, &command.stdio)
            }
            None => request.create(&command.stdio),
        };
        let (job, child) = created.map_err(|fault| match fault {
            Fault::Refused(refusal) => refusal.into(),
            Fault::CannotExecute(code) => cannot_execute(std::io::Error::from_raw_os_error(code)),
        })?;
        child.resume().step("start the command")?;
        Ok(Self { job, child, _site: site })
    }

    /// Waits for the command, and then ends whatever it left running.
    pub(super) fn wait(self, timeout: Option<Duration>) -> Outcome {
        self.child.wait(timeout).map_or(Outcome::TimedOut, Outcome::Exited)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.job.terminate();
    }
}

/// What a confined command needs around it.
struct Site {
    /// Opens this launch's own objects, and nothing else.
    sandbox: Sid,
    desktop: Desktop,
    ssh_agent: Option<Relay>,
    temporary: Option<PathBuf>,
    /// It is made only if the proxy has files for the command.
    proxy_files: PathBuf,
    /// The folders that were made for the user's rules, parents first.
    made: Vec<PathBuf>,
    /// The folders of the user's rules, so that no other sandbox takes one back from under this.
    held: Vec<File>,
    _in_use: File,
}

impl Site {
    fn prepare(plan: &WindowsPlan, policy: &Policy) -> Result<Self, Refusal> {
        let mut state = State::locate().step("find the sandbox's records")?;
        let in_use = state.enter().step("open the sandbox's records")?;
        let name = unique_name().step("name the sandbox")?;
        let sandbox = Sid::capability(&name);
        session::admit(&plan.token, plan.private_desktop)
            .step("let the sandbox into this session")?;
        let desktop = match plan.private_desktop {
            true => Desktop::private(&name, &plan.token.desktop_list(&sandbox)),
            false => Desktop::shared(),
        };
        let desktop = desktop.step("make the sandbox's desktop")?;
        let relay = |agent| Relay::start(agent, &plan.token.object_list(Some(&sandbox)));
        let ssh_agent = plan.ssh_agent.as_deref().map(relay).transpose();
        let ssh_agent = ssh_agent.step("open a pipe to the SSH agent")?;
        let proxy_files = state.temporary_folders().join(format!("{name}-network"));
        let mut site = Self {
            sandbox,
            desktop,
            ssh_agent,
            temporary: None,
            proxy_files,
            made: Vec::new(),
            held: Vec::new(),
            _in_use: in_use,
        };

        for (folder, take_back) in &plan.folders {
            let path = folder.to_native().step("name a folder")?;
            let missing = path.ancestors().take_while(|path| *take_back && !path.exists());
            site.made.extend(missing.map(Path::to_owned).collect::<Vec<_>>().into_iter().rev());
            fs::create_dir_all(&path).step(format_args!("make the folder {folder}"))?;
        }
        let granted = policy.rules().filter(|(_, rule)| {
            rule.origin.is_user() && rule.access == Access::Write && rule.kind() != Some(Kind::File)
        });
        site.held = granted.filter_map(|(it, _)| hold_if_empty(&it.to_native().ok()?)).collect();
        state.edit(|journal, state| journal.apply(state, &plan.edits)).map_err(|error| {
            Refusal::new(error, "Name only paths that you own, on a local NTFS or ReFS drive")
        })?;
        if plan.private_tmp {
            let folder = site.temporary.insert(state.temporary_folders().join(&name));
            let entries = plan.token.temporary_entries(&site.sandbox);
            file_lists::create_folder(folder, &entries).step("make a private temporary folder")?;
        }
        Ok(site)
    }

    /// The policy's variables, with those that lead to the proxy if it has one.
    fn connect(
        &self,
        plan: &WindowsPlan,
        policy: &Policy,
        gateway: Option<&Gateway>,
    ) -> Result<Vec<(OsString, OsString)>, Refusal> {
        let (Network::Managed { .. }, Some(port)) = (policy.network(), plan.proxy_port) else {
            return Ok(policy.variables().to_vec());
        };
        let folder = || {
            let entries = plan.token.temporary_entries(&self.sandbox);
            file_lists::create_folder(&self.proxy_files, &entries)?;
            Ok(self.proxy_files.as_path().into())
        };
        Ok(Gateway::required(gateway)?.outfit(policy, Arc::new(loopback(port)), folder)?.variables)
    }
}

/// A folder cannot be removed while it is open like this. One with something in it is safe anyway.
fn hold_if_empty(folder: &Path) -> Option<File> {
    let mut options = File::options();
    options.read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE);
    let held = options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(folder).ok()?;
    folder.read_dir().ok()?.next().is_none().then_some(held)
}

pub(super) fn loopback(proxy_port: u16) -> Plain {
    Plain(crate::windows::proxy_addresses(proxy_port).collect())
}

impl Drop for Site {
    fn drop(&mut self) {
        _ = self.temporary.as_ref().map(fs::remove_dir_all);
        _ = fs::remove_dir_all(&self.proxy_files);
        self.held.clear();
        // Only those that are still empty go.
        self.made.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_folder_stays_for_as_long_as_a_sandbox_holds_it() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("out");
        fs::create_dir(&folder).unwrap();
        assert!(hold_if_empty(scratch.path()).is_none());
        let held = hold_if_empty(&folder).unwrap();
        assert!(fs::remove_dir(&folder).is_err());
        drop(held);
        fs::remove_dir(&folder).unwrap();
    }
}
