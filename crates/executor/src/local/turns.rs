//! Snapshots are taken here, outside the walls. Only the helper writes a file back.

use pinfold_policy::{Policy, Profile};
use pinfold_undo::{Diff, Direction, History, Limits, OpenTurn, Report};

use super::{LocalExecutor, for_walls};
use crate::{Error, Result, Turns, lock};

#[derive(Default)]
pub(super) struct Snapshots {
    history: Option<History>,
    open: Option<(OpenTurn, Profile)>,
}

impl LocalExecutor {
    /// Starts no walls.
    fn with_history<T>(
        &self,
        profile: &Profile,
        work: impl FnOnce(&mut History, &Policy) -> pinfold_undo::Result<T>,
    ) -> Result<T> {
        let failed = |error: &dyn ToString| Error::Failed(error.to_string());
        let slot = &mut lock(&self.snapshots).history;
        let (history, policy) = {
            let resolver = &mut lock(&self.walls).0;
            let policy = resolver.resolve(&for_walls(profile)).map_err(|it| failed(&it))?;
            let history = match slot {
                Some(history) => history,
                None => {
                    let home = self.site.pinfold_home();
                    let home = home.ok_or_else(|| failed(&"set HOME or PINFOLD_HOME"))?;
                    let stores =
                        resolver.trusted_path(&home.join("undo")).map_err(|it| failed(&it))?;
                    slot.insert(History::new(stores, self.site.clone(), Limits::default()))
                }
            };
            (history, policy)
        };
        work(history, &policy).map_err(|error| failed(&error))
    }
}

impl Turns for LocalExecutor {
    fn begin_turn(&self, profile: &Profile, thread: &str, prompt: &str) -> Result<Vec<String>> {
        let (turn, left_out) =
            self.with_history(profile, |history, policy| history.begin(policy, thread, prompt))?;
        lock(&self.snapshots).open = Some((turn, profile.clone()));
        Ok(left_out.iter().map(ToString::to_string).collect())
    }

    fn end_turn(&self) -> Result<()> {
        let Some((turn, profile)) = lock(&self.snapshots).open.take() else { return Ok(()) };
        self.with_history(&profile, |history, policy| history.end(policy, turn))
    }

    fn restore(&self, profile: &Profile, direction: Direction) -> Result<Option<Report>> {
        let enclosure = self.enclosure(profile)?;
        self.with_history(profile, |history, _| {
            let write = |steps| enclosure.restore(steps).map_err(|error| error.to_string());
            history.restore(enclosure.policy(), direction, write)
        })
    }

    fn diff(&self, profile: &Profile) -> Result<Option<Diff>> {
        self.with_history(profile, |history, policy| history.diff(policy))
    }

    fn take_reports(&self, profile: &Profile, thread: &str) -> Result<Vec<String>> {
        self.with_history(profile, |history, policy| history.take_reports(policy, thread))
    }
}
