//! The command that starts a stdio server.
//!
//! ```text
//! agent ─► pinfold TETHER_ARGUMENT ─► server
//! agent ─► pinfold TETHER_ARGUMENT ─► pinfold CONFINED_ARGUMENT ─► the sandbox ─► server
//! ```

use std::path::PathBuf;
use std::process::Command;

use pinfold_config::McpProgram;
use pinfold_policy::{EnvironmentFilter, Inherit, Profile, Site, WindowsSettings};
use serde::{Deserialize, Serialize};

use super::Fault;

/// The first argument that makes pinfold run the others for as long as its input is open.
pub const TETHER_ARGUMENT: &str = "--pinfold-tether";
/// The first argument that makes pinfold run the others under an inherited [`Confinement`].
pub const CONFINED_ARGUMENT: &str = "--pinfold-confined";
/// Not an argument, which other users could read: it holds the server's variables.
const CONFINEMENT_VARIABLE: &str = "PINFOLD_CONFINEMENT";

/// What starting a server takes from the agent's machine and settings.
#[derive(Clone, Debug)]
pub struct Host {
    /// Where servers start, unless they have a `cwd`.
    pub folder: PathBuf,
    /// The variables that hold the keys of models and of HTTP servers.
    pub key_variables: Vec<String>,
    pub backend: Option<String>,
    pub windows: WindowsSettings,
}

/// The sandbox for one server, whose working folder is its workspace.
#[derive(Serialize, Deserialize)]
pub struct Confinement {
    pub profile: Profile,
    pub backend: Option<String>,
    pub windows: WindowsSettings,
}

impl Confinement {
    pub fn inherited() -> Result<Self, String> {
        let text = std::env::var(CONFINEMENT_VARIABLE).unwrap_or_default();
        serde_json::from_str(&text).map_err(|cause| format!("{CONFINEMENT_VARIABLE}: {cause}"))
    }
}

pub(super) fn command(
    program: &McpProgram,
    host: &Host,
    secrets: &mut Vec<(String, String)>,
) -> Result<Command, Fault> {
    let fail = |cause: String| Fault::Other(format!("cannot start: {cause}"));
    let folder = program.cwd.as_ref().map_or(host.folder.clone(), |cwd| host.folder.join(cwd));
    let site = Site::here(&folder).map_err(|cause| fail(cause.to_string()))?;
    let pinfold = site.program.clone().ok_or_else(|| fail("pinfold's own file is gone".into()))?;

    let filter = filter(program, host);
    let variables = filter.apply(&site);
    let granted = |name: &&str| filter.granted.contains_key(*name);
    secrets.extend(variables.iter().filter_map(|(name, value)| {
        Some((value.to_str()?.to_owned(), format!("${}", name.to_str().filter(granted)?)))
    }));
    let path = variables.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let file = which::which_in(&program.command, path.map(|(_, path)| path), &site.workspace);
    let file = file.map_err(|_| {
        let name = &program.command;
        fail(format!("there is no program `{name}`. Install it, or give its path as `command`"))
    })?;

    let mut command = Command::new(&pinfold);
    command.arg(TETHER_ARGUMENT).current_dir(&site.workspace);
    if let Some(profile) = &program.permissions {
        // The launcher keeps the user's variables and gets none of the server's, which could
        // load code into it, or move the home whose secrets it hides.
        let is_asked_for = |name: &&String| {
            filter.granted.contains_key(*name) || profile.grants.credentials.contains_key(*name)
        };
        for name in host.key_variables.iter().filter(|name| !is_asked_for(name)) {
            command.env_remove(name);
        }
        let confinement = Confinement {
            profile: Profile { environment: filter, ..Profile::clone(profile) },
            backend: host.backend.clone(),
            windows: host.windows,
        };
        let text = serde_json::to_string(&confinement).map_err(|cause| fail(cause.to_string()))?;
        command.env(CONFINEMENT_VARIABLE, text).arg(&pinfold).arg(CONFINED_ARGUMENT);
    } else {
        command.env_clear().envs(variables);
    }
    command.arg(file).args(&program.args);
    // With a console of its own, it does not hear the Ctrl-C that interrupts a turn.
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    }
    Ok(command)
}

/// The few variables that any program needs, and those that the user named for this one.
fn filter(program: &McpProgram, host: &Host) -> EnvironmentFilter {
    let by_profile = program.permissions.iter().flat_map(|it| it.environment.granted.clone());
    let passed_on = program.env_vars.iter().map(|name| (name.clone(), None));
    let set = program.env.iter().map(|(name, value)| (name.clone(), Some(value.expose().into())));
    EnvironmentFilter {
        inherit: Inherit::Core,
        provider_keys: host.key_variables.clone(),
        granted: by_profile.chain(passed_on).chain(set).collect(),
        ..EnvironmentFilter::default()
    }
}
