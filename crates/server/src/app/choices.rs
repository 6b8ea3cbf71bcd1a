//! A thread's model, profile and approval policy, as the user changes them. Nothing goes to disk.

use std::collections::HashMap;

use pinfold_agent::{Choices, Launch, Offer, Origin, Profiles, choose_model};
use pinfold_config::{ApprovalPolicy, Settings};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::threads::Loaded;
use super::{Answer, Refusal};
use crate::threads::blocking;

#[derive(Deserialize)]
#[serde(tag = "of", rename_all = "snake_case")]
pub(super) enum Change {
    Model { name: String, effort: Option<String> },
    Profile { name: String },
    Approvals { name: String },
}

pub(super) struct Menu {
    /// What a new thread starts with.
    launch: Launch,
    profiles: Profiles,
    /// The threads that differ from that. One that was made read-only must stay so when it is
    /// closed to make room, and opened again. Locked during a change, so that two do not cross.
    changed: Mutex<HashMap<String, Launch>>,
}

impl Menu {
    pub fn new(launch: Launch, settings: &Settings) -> Self {
        Self { profiles: Profiles::new(&launch.flags, settings), launch, changed: Mutex::default() }
    }

    pub async fn launch_for(&self, origin: &Origin) -> Launch {
        match origin {
            Origin::New => self.launch.clone(),
            Origin::Resume(id) | Origin::Fork(id) => {
                self.changed.lock().await.get(id).unwrap_or(&self.launch).clone()
            }
        }
    }

    pub async fn is_changed(&self, id: &str) -> bool {
        self.changed.lock().await.contains_key(id)
    }

    pub async fn keep(&self, id: &str, launch: Launch) {
        if launch.flags != self.launch.flags {
            self.changed.lock().await.insert(id.to_owned(), launch);
        }
    }

    pub fn offers(&self) -> Value {
        let shape =
            |it: &Offer| json!({ "name": it.name, "label": it.label, "summary": it.summary });
        json!({
            "profiles": Value::from_iter(self.profiles.offered.iter().map(shape)),
            "approvals": ApprovalPolicy::ALL.map(|policy| shape(&Offer::of_policy(policy))),
        })
    }

    pub async fn models(&self, loaded: &Loaded) -> Answer {
        let launch = self.launch_for(&Origin::Resume(loaded.id.clone())).await;
        let choices = blocking(move || Ok(launch.choices()?)).await?;
        Ok(pinfold_model::list_models(&choices.provider).await?.into())
    }

    /// Returns once the change holds. It is refused during a turn, which would not be under it.
    pub async fn change(&self, loaded: &Loaded, change: Change) -> Result<(), Refusal> {
        let mut changed = self.changed.lock().await;
        let mut launch = changed.get(&loaded.id).unwrap_or(&self.launch).clone();
        let (flags, picks_profile) = (&mut launch.flags, matches!(change, Change::Profile { .. }));
        match change {
            Change::Model { name, effort } => choose_model(&name, effort.as_deref(), flags),
            Change::Profile { name } => self.profiles.choose(&name, flags),
            Change::Approvals { name } => flags.ask_for_approval = Some(name),
        }
        let (choices, launch) = blocking(move || Ok((launch.choices()?, launch))).await?;
        let choices = Choices { picks_profile, ..choices };
        loaded.thread.change(choices).await.map_err(|why| format!("nothing changed: {why}"))?;
        changed.insert(loaded.id.clone(), launch);
        Ok(())
    }
}
