//! The blocking executor, as seen from async code.

use std::sync::Arc;
use std::time::Duration;

use pinfold_executor::{Description, Error, Executor, Result};
use pinfold_paths::PathUri;
use pinfold_policy::Profile;
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::timeout;

use crate::link::Link;

const INTERRUPT_AGAIN_AFTER: Duration = Duration::from_millis(50);

pub(crate) struct Workspace {
    executor: Arc<dyn Executor>,
    profile: Arc<Profile>,
    pub place: Description,
}

impl Workspace {
    pub async fn open(executor: Arc<dyn Executor>, profile: Profile) -> Result<Self> {
        let opened = spawn_blocking(move || {
            let place = executor.describe(&profile)?;
            Ok(Self { executor, profile: Arc::new(profile), place })
        });
        opened.await.map_err(crashed)?
    }

    /// Makes one call. An interruption hurries it but does not abandon it, so its result is true.
    pub async fn call<T: Send + 'static>(
        &self,
        link: &Link,
        call: impl FnOnce(&dyn Executor, &Profile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (executor, profile) = (Arc::clone(&self.executor), Arc::clone(&self.profile));
        let mut running = spawn_blocking(move || call(&*executor, &profile));
        tokio::select! {
            result = &mut running => return result.map_err(crashed)?,
            () = link.interrupted() => {}
        }
        // An interrupt misses a command that is only just starting, so it is repeated.
        loop {
            let executor = Arc::clone(&self.executor);
            spawn_blocking(move || executor.interrupt()).await.map_err(crashed)??;
            if let Ok(result) = timeout(INTERRUPT_AGAIN_AFTER, &mut running).await {
                return result.map_err(crashed)?;
            }
        }
    }

    pub fn executor(&self) -> Arc<dyn Executor> {
        Arc::clone(&self.executor)
    }

    /// The path that the model means: absolute, or relative to the workspace.
    pub fn path(&self, spelling: &str) -> Result<PathUri> {
        let path = self.place.workspace.join_typed(spelling);
        path.map_err(|error| Error::Failed(error.to_string()))
    }
}

fn crashed(error: JoinError) -> Error {
    Error::Lost(format!("the executor stopped: {error}"))
}
