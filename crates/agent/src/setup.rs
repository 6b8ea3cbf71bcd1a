//! From flags to everything that a thread starts with. Every front end takes this way.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use pinfold_config::{Entry, Flags, Provider, Settings};
use pinfold_executor::Opening;
use pinfold_model::Client;

use crate::threads::{self, Place};
use crate::{Machine, Reached, local_executor};

/// How pinfold was asked to work, before any file is read.
#[derive(Clone, Debug)]
pub struct Launch {
    pub flags: Flags,
    pub entry: Entry,
    /// The command that reaches `pinfold exec-server` on another machine.
    pub executor: Option<String>,
}

/// What can change while a thread runs. To change it, adjust a [`Launch`]'s flags and ask again.
#[derive(Clone, Debug)]
pub struct Choices {
    pub provider: Provider,
    pub model: String,
    pub settings: Settings,
    /// Whether the user has just picked the profile. That drops what they have allowed in the
    /// thread, as another profile does, even if it is the same one.
    pub picks_profile: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    New,
    /// Goes on with the stored thread of this id.
    Resume(String),
    /// Starts from a copy of it.
    Fork(String),
}

pub struct Setup {
    pub choices: Choices,
    pub machine: Machine,
    /// What the thread is listed under.
    pub place: Place,
    pub origin: Origin,
    /// Whether to keep no record of the thread.
    pub ephemeral: bool,
    /// Whether the front end shows `Event::CommandOutput`. If not, there is none.
    pub live_output: bool,
    /// The front end's own additions to the system prompt.
    pub instructions: Vec<String>,
    /// MCP servers for this thread alone. One replaces the config's of the same name.
    pub mcp_servers: Vec<(String, pinfold_config::McpServer)>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] pinfold_config::Error),
    #[error(transparent)]
    Provider(#[from] pinfold_model::Error),
    /// A flag is wrong, or the folder cannot be worked in.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Stored(#[from] threads::Error),
    #[error(transparent)]
    Sandbox(#[from] pinfold_executor::Error),
}

impl Launch {
    /// Reads the config. Front ends show its `warnings`. Another machine's project joins it later.
    pub fn settings(&self) -> Result<Settings, pinfold_config::Error> {
        let Self { flags, entry, executor } = self;
        let home = pinfold_policy::pinfold_home();
        match executor {
            Some(_) => pinfold_config::load_for_far_machine(flags, *entry, home.as_deref()),
            None => pinfold_config::load_with_home(flags, *entry, home.as_deref()),
        }
    }

    pub fn choices(&self) -> Result<Choices, pinfold_config::Error> {
        Choices::of(self.settings()?)
    }

    /// For a new thread that is recorded. It reads the config, and starts nothing.
    pub fn setup(&self) -> Result<Setup, StartError> {
        self.setup_with(self.choices()?)
    }

    pub fn setup_with(&self, choices: Choices) -> Result<Setup, StartError> {
        let (machine, place) = (self.machine(&choices.settings)?, self.place(&choices.settings));
        Ok(Setup {
            choices,
            machine,
            place,
            origin: Origin::New,
            ephemeral: false,
            live_output: true,
            instructions: Vec::new(),
            mcp_servers: Vec::new(),
        })
    }

    pub fn place(&self, settings: &Settings) -> Place {
        Place::new(self.executor.as_deref(), &settings.workspace)
    }

    /// The place of another folder, as a user spells it.
    pub fn place_of(&self, folder: &Path) -> Place {
        let real =
            self.executor.is_none().then(|| pinfold_config::working_folder(Some(folder)).ok());
        Place::new(self.executor.as_deref(), real.flatten().as_deref().unwrap_or(folder))
    }

    /// Blocks while it connects, only to see what is there.
    pub fn reach(&self, settings: &Settings) -> Result<Reached, StartError> {
        Ok(self.machine(settings)?.reach()?)
    }

    pub fn machine(&self, settings: &Settings) -> Result<Machine, StartError> {
        let machine = match &self.executor {
            Some(line) => self.remote(line, settings),
            None => local_executor(settings).map(|local| Machine::Ready(Arc::new(local))),
        };
        machine.map_err(|error| StartError::Usage(error.to_string()))
    }

    fn remote(&self, line: &str, settings: &Settings) -> Result<Machine, Box<dyn Error>> {
        if self.flags.backend.is_some() {
            return Err("the far machine chooses its own backend; put --backend after \
                        `exec-server`, inside the --executor command"
                .into());
        }
        let folder = self.flags.cd.as_ref().map(|folder| folder.to_str().map(str::to_owned));
        let folder = folder.map(|text| text.ok_or("with --executor, -C must be valid Unicode"));
        let keys = &settings.profile.environment.provider_keys;
        let opening = Opening { folder: folder.transpose()?, ..Opening::default() };
        Ok(Machine::Remote(pinfold_executor::transport_command(line, keys)?.into(), opening))
    }
}

impl Choices {
    pub fn of(settings: Settings) -> Result<Self, pinfold_config::Error> {
        let (provider, model) = settings.model.provider()?;
        Ok(Self { provider, model, settings, picks_profile: false })
    }

    /// With the settings that another machine's project has joined, which may allow less search.
    pub(crate) fn under(mut self, settings: Settings) -> Self {
        self.provider.live_search &= settings.model.allows_live_search();
        Self { settings, ..self }
    }

    pub(crate) fn client(&self) -> Result<Client, pinfold_model::Error> {
        let effort = self.settings.model.reasoning_effort.clone();
        Client::new(self.provider.clone(), self.model.clone(), effort)
    }
}
