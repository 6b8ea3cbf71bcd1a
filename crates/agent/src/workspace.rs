//! The blocking executor, as seen from async code, and the profile that it works under.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pinfold_executor::{Description, Error, Executor, Result};
use pinfold_paths::PathUri;
use pinfold_policy::Profile;
use tokio::sync::{Mutex, watch};
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::timeout;

use crate::context::Context;
use crate::link::Link;

const INTERRUPT_AGAIN_AFTER: Duration = Duration::from_millis(50);

pub(crate) struct Workspace {
    executor: Arc<dyn Executor>,
    /// The profile, and what the sandbox enforces under it.
    current: watch::Sender<(Arc<Profile>, Arc<Description>)>,
    /// Read once, so that the system prompt stays the same.
    pub context: Context,
    /// Held while the profile changes, since a grant can come at any moment.
    chosen: Mutex<Chosen>,
}

/// What the profile is made from.
#[derive(Clone)]
pub(crate) struct Chosen {
    /// The user's choice, with the thread's grants.
    pub profile: Profile,
    /// Whether a review has suspended its writes.
    pub is_read_only: bool,
}

impl Workspace {
    /// Blocks. Fails if the profile cannot be enforced.
    pub fn open(
        executor: Arc<dyn Executor>,
        profile: Profile,
        home: Option<&Path>,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let (place, guides) = executor.survey(&profile)?;
        let context = Context::load(guides, home, notices);
        Ok(Self {
            executor,
            current: watch::Sender::new((profile.clone().into(), place.into())),
            context,
            chosen: Mutex::new(Chosen { profile, is_read_only: false }),
        })
    }

    pub fn profile(&self) -> Arc<Profile> {
        Arc::clone(&self.current.borrow().0)
    }

    pub fn place(&self) -> Arc<Description> {
        Arc::clone(&self.current.borrow().1)
    }

    /// Puts later calls under a changed profile and tells the front end, unless it cannot be
    /// enforced.
    pub async fn change(&self, link: &Link, change: impl FnOnce(&mut Chosen)) -> Result<()> {
        let mut chosen = self.chosen.lock().await;
        let mut wanted = chosen.clone();
        change(&mut wanted);
        let profile = Arc::new(match wanted.is_read_only {
            true => wanted.profile.without_writes(),
            false => wanted.profile.clone(),
        });
        let asked = Arc::clone(&profile);
        let place = self.query(move |executor, _| executor.describe(&asked)).await?;
        *chosen = wanted;
        let name = profile.name.clone();
        self.current.send_replace((profile, place.clone().into()));
        link.announce(|info| (info.profile, info.place) = (name, place)).await;
        Ok(())
    }

    /// Makes a call that is no part of a turn, so that no interruption touches it.
    pub async fn query<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn Executor, &Profile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (executor, profile) = (Arc::clone(&self.executor), self.profile());
        spawn_blocking(move || call(&*executor, &profile)).await.map_err(crashed)?
    }

    /// Makes one call. An interruption hurries it but does not abandon it, so its result is true.
    pub async fn call<T: Send + 'static>(
        &self,
        link: &Link,
        call: impl FnOnce(&dyn Executor, &Profile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut running = std::pin::pin!(self.query(call));
        tokio::select! {
            biased;
            result = &mut running => return result,
            () = link.interrupted() => {}
        }
        // An interrupt misses a command that is only just starting, so it is repeated.
        loop {
            self.query(|executor, _| executor.interrupt()).await?;
            if let Ok(result) = timeout(INTERRUPT_AGAIN_AFTER, &mut running).await {
                return result;
            }
        }
    }

    pub fn executor(&self) -> Arc<dyn Executor> {
        Arc::clone(&self.executor)
    }

    /// The path that the model means: absolute, or relative to the workspace.
    pub fn path(&self, spelling: &str) -> Result<PathUri> {
        let path = self.place().workspace.join_typed(spelling);
        path.map_err(|error| Error::Failed(error.to_string()))
    }
}

pub(crate) fn crashed(error: JoinError) -> Error {
    Error::Lost(format!("the executor stopped: {error}"))
}
