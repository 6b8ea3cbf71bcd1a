//! Where commands run: on this machine, or on another behind `--executor`.

use std::error::Error;
use std::process::Command;
use std::sync::Arc;

use pinfold_config::{Project, Settings};
use pinfold_executor::{Executor, LocalExecutor, Opening, ProjectFiles, RemoteExecutor};
use pinfold_policy::Site;

use crate::StartError;

/// It has been checked, and no command has been started.
pub enum Machine {
    Ready(Arc<dyn Executor>),
    Remote(Box<Command>, Opening),
    /// Another machine, for a front end that has looked at its projects first.
    Connected(Reached),
}

/// A machine that has been reached.
pub struct Reached {
    pub executor: Arc<dyn Executor>,
    /// Another machine's `.pinfold` folders, as they were at that moment. `None` for this machine.
    pub far_projects: Option<Arc<[Project]>>,
    /// What the user should know, a sentence each.
    pub notices: Vec<String>,
}

impl Machine {
    pub(crate) fn is_far(&self) -> bool {
        !matches!(self, Self::Ready(_))
    }

    /// Blocks while it connects. Then `settings` take in the far machine's project.
    pub fn start(self, settings: Settings) -> Result<(Reached, Settings), StartError> {
        let mut reached = self.reach()?;
        let Some(projects) = &reached.far_projects else { return Ok((reached, settings)) };
        let settings = with_far_projects(settings, projects)?;
        reached.notices.extend(settings.warnings.iter().cloned());
        Ok((reached, settings))
    }

    /// Only connects. Nothing may run under settings that lack the projects.
    pub fn reach(self) -> pinfold_executor::Result<Reached> {
        let (transport, opening) = match self {
            Self::Remote(transport, opening) => (transport, opening),
            Self::Connected(reached) => return Ok(reached),
            Self::Ready(executor) => {
                return Ok(Reached { executor, far_projects: None, notices: Vec::new() });
            }
        };
        let words = [transport.get_program()].into_iter().chain(transport.get_args());
        let machine = words.map(|word| word.as_encoded_bytes()).collect::<Vec<_>>().join(&0);
        let (executor, welcome) = RemoteExecutor::connect(*transport, opening)?;
        let project = |ProjectFiles { folder, config, rules }| {
            let rules = rules.into_iter().map(|(name, bytes)| (name, bytes.0)).collect();
            Project::far(&machine, folder.to_string(), config.map(|bytes| bytes.0), rules)
        };
        let notice = |it: &String| format!("on the far machine: {}", it.replace('\n', " "));
        Ok(Reached {
            executor: Arc::new(executor),
            far_projects: Some(welcome.projects.into_iter().map(project).collect()),
            notices: welcome.warnings.iter().map(notice).collect(),
        })
    }
}

/// Blocks. A mistake's path alone would not say which machine it is on.
pub(crate) fn with_far_projects(
    settings: Settings,
    projects: &[Project],
) -> Result<Settings, StartError> {
    settings.with_far_projects(projects).map_err(|error| match projects {
        [] => error.into(),
        _ => StartError::Usage(format!("with the far machine's project: {error}")),
    })
}

pub fn local_executor(settings: &Settings) -> Result<LocalExecutor, Box<dyn Error>> {
    let options = sandbox_options(settings)?;
    Ok(LocalExecutor::new(Site::here(&settings.workspace)?, std::env::current_exe()?, options))
}

/// The settings that say how this machine enforces a policy.
pub fn sandbox_options(settings: &Settings) -> Result<pinfold_sandbox::Options, String> {
    Ok(pinfold_sandbox::Options {
        backend: settings.backend.as_deref().map(str::parse).transpose()?,
        windows: settings.windows,
        ..Default::default()
    })
}
