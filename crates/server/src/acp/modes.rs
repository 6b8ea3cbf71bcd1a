//! Permission profiles, as a session's modes. A mode's id is its profile's name.

use pinfold_agent::{Choices, Launch};
use pinfold_config::Settings;
use pinfold_policy::BuiltIn;
use pinfold_rpc::parameters;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Server, choices, refused};

/// Each with its name for `--sandbox`, under which `sandbox_workspace_write` applies.
const BUILT_IN: [(BuiltIn, &str, &str, &str); 3] = [
    (BuiltIn::ReadOnly, "read-only", "Read only", "Commands can change nothing"),
    (BuiltIn::Workspace, "workspace-write", "Workspace", "Commands can change this project"),
    (BuiltIn::DangerFullAccess, "danger-full-access", "Full access", "No sandbox at all"),
];

pub(super) struct Modes {
    /// What the session began with, and the profile that this gave.
    launch: Launch,
    first: String,
    current: String,
    offered: Vec<String>,
}

impl Modes {
    pub fn new(launch: Launch, settings: &Settings) -> Self {
        let first = settings.profile.name.clone();
        let mut offered = BUILT_IN.map(|(profile, ..)| profile.name().to_owned()).to_vec();
        offered.extend(settings.profile_names.iter().cloned());
        if !offered.contains(&first) {
            offered.insert(0, first.clone());
        }
        Self { launch, current: first.clone(), first, offered }
    }

    pub fn shape(&self) -> Value {
        let modes = self.offered.iter().map(|id| match built_in(id) {
            Some((_, name, what)) => json!({ "id": id, "name": name, "description": what }),
            None => json!({ "id": id, "name": id }),
        });
        json!({ "currentModeId": self.current, "availableModes": Value::from_iter(modes) })
    }

    fn launch_for(&self, id: &str) -> Launch {
        let mut launch = self.launch.clone();
        if id != self.first {
            launch.flags.sandbox = built_in(id).map(|(mode, ..)| mode.to_owned());
            launch.flags.permission_profile = built_in(id).is_none().then(|| id.to_owned());
        }
        launch
    }
}

fn built_in(id: &str) -> Option<(&'static str, &'static str, &'static str)> {
    let found = BUILT_IN.into_iter().find(|(profile, ..)| profile.name() == id);
    found.map(|(_, mode, name, what)| (mode, name, what))
}

impl Server {
    /// Refused during a turn: the editor would show a mode that does not hold yet.
    pub(super) async fn set_mode(&self, params: Value) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            session_id: String,
            mode_id: String,
        }
        let Params { session_id, mode_id } = parameters(params)?;
        let session = self.sessions.get(&session_id)?;
        let mut modes = session.modes.lock().await;
        if !modes.offered.contains(&mode_id) {
            let offered = modes.offered.join(", ");
            return Err(refused(format_args!("{mode_id:.64} is not among the modes: {offered}")));
        }
        let chosen = choices(modes.launch_for(&mode_id)).await?;
        let changed = session.thread.change(Choices { picks_profile: true, ..chosen }).await;
        if changed.is_ok() {
            modes.current = mode_id;
        }
        // Also after a refusal, for an editor that has moved its selector already.
        let current = json!({ "currentModeId": modes.current });
        self.update(&session_id, "current_mode_update", current).await;
        changed.map_err(|why| refused(format_args!("the mode stays {}: {why}", modes.current)))?;
        Ok(json!({}))
    }
}
