//! Gathers what the planner needs to know.

use std::path::Path;
use std::{env, io};

use pinfold_paths::PathUri;
use pinfold_process::win32;

use super::state::State;
use super::{Step, token};
use crate::windows::host::{Home, Setup, WindowsHost};
use crate::windows::journal::Journal;
use crate::{Host, Refusal};

pub fn probe() -> Host {
    let host = windows(&env::current_exe().unwrap_or_default()).unwrap_or_else(|refusal| {
        WindowsHost { setup: Setup::Unknown(refusal.condition), ..WindowsHost::typical() }
    });
    Host::Windows(host.into())
}

pub(super) fn windows(pinfold: &Path) -> Result<WindowsHost, Refusal> {
    let state = State::locate().ok();
    let (setup, journal) = match state.as_ref().map(State::journal) {
        None => (Setup::Absent, Journal::default()),
        Some(Ok(journal)) => (journal.setup(), journal),
        Some(Err(error)) => (Setup::Unknown(error.to_string()), Journal::default()),
    };
    let ssh_agent = env::var_os("SSH_AUTH_SOCK").filter(|named| !named.is_empty());
    let home = env::home_dir().map(|folder| Home::list(&folder, real(&folder)?));
    let system = ["SystemRoot", "ProgramFiles", "ProgramFiles(x86)", "ProgramData"];
    let system = system.into_iter().filter_map(env::var_os);
    Ok(WindowsHost {
        user: token::current_user().step("tell who is running pinfold")?,
        setup,
        home: home.transpose().step("list your profile folder")?,
        state_folder: state.and_then(|state| PathUri::from_native(state.folder()).ok()),
        program: real(pinfold).ok(),
        system_folders: system.filter_map(|folder| real(folder.as_ref()).ok()).collect(),
        applied: journal.applied(),
        openings: journal.openings(),
        ssh_agent: ssh_agent.map(|named| named.to_string_lossy().into_owned()),
    })
}

/// Changes when Windows is updated, and with each set-up.
pub(super) fn version(state: &State) -> io::Result<String> {
    let library = win32::windows_folder()?.join(r"System32\ntdll.dll").metadata()?;
    let generation = state.journal()?.generation;
    Ok(format!("ntdll of {} bytes, {:?}; set-up {generation}", library.len(), library.modified()?))
}

fn real(path: &Path) -> io::Result<PathUri> {
    PathUri::from_native(&path.canonicalize()?)
}
