//! Permission profiles, as a session's modes. A mode's id is its profile's name.

use pinfold_agent::{Choices, Launch, Profiles};
use pinfold_config::Settings;
use pinfold_rpc::parameters;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Server, choices, refused};

pub(super) struct Modes {
    /// What the session began with.
    launch: Launch,
    profiles: Profiles,
    current: String,
}

impl Modes {
    pub fn new(launch: Launch, settings: &Settings) -> Self {
        let profiles = Profiles::new(&launch.flags, settings);
        Self { launch, profiles, current: settings.profile.name.clone() }
    }

    pub fn shape(&self) -> Value {
        let modes = self.profiles.offered.iter();
        let modes =
            modes.map(|it| json!({ "id": it.name, "name": it.label, "description": it.summary }));
        json!({ "currentModeId": self.current, "availableModes": Value::from_iter(modes) })
    }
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
        let offered = Vec::from_iter(modes.profiles.offered.iter().map(|offer| &*offer.name));
        if !offered.contains(&&*mode_id) {
            let offered = offered.join(", ");
            return Err(refused(format_args!("{mode_id:.64} is not among the modes: {offered}")));
        }
        let mut launch = modes.launch.clone();
        modes.profiles.choose(&mode_id, &mut launch.flags);
        let chosen = choices(launch).await?;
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
