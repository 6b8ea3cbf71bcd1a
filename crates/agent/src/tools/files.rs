//! `apply_patch` and `view_image`.

use pinfold_executor::{Error, Executor, Result};
use pinfold_model::Image;
use serde::Deserialize;

use super::{Answer, Tools};
use crate::{Detail, Event, Item, PatchRun, Starts, Subject};

/// Only so many files of a patch, of at most this size, are read for their line numbers.
const NUMBERED_FILES: usize = 32;
const NUMBERED_BYTES: u64 = 2 << 20;

#[derive(Deserialize)]
pub(super) struct Patch {
    #[serde(alias = "patch")]
    pub input: String,
}

#[derive(Deserialize)]
pub(super) struct View {
    path: String,
}

impl Tools {
    pub(super) async fn apply_patch(&self, patch: &Patch) -> Result<Answer> {
        let text = patch.input.clone();
        let (folder, patch) = (self.workspace.place().workspace.clone(), text.clone());
        let apply = move |executor: &dyn Executor, profile: &_| {
            executor.apply_patch(profile, &folder, &patch)
        };
        let (id, starts) = (self.link.new_id(), self.find_starts(text.clone()).await);
        let applied = match self.approvals.admit_patch(id, &text, &starts).await {
            Ok(()) => {
                let subject = Subject::Patch(text.clone(), starts.clone());
                self.approvals.with_files(Some(id), subject, apply).await
            }
            Err(error) => Err(error),
        };
        let result = applied.clone().map_err(|error| error.to_string());
        let detail = Detail::Patch(PatchRun { text, starts, result });
        self.link.emit(Event::ItemCompleted(Item { id, detail })).await;
        Ok(pinfold_patch::summary(&applied?, &self.workspace.place().workspace).into())
    }

    /// Line numbers are for someone who watches, so a script does not pay for them.
    async fn find_starts(&self, patch: String) -> Starts {
        if !self.live_output {
            return Starts::default();
        }
        let (folder, mut turns) = (self.workspace.place().workspace.clone(), 0..NUMBERED_FILES);
        let found = self.workspace.query(move |executor, profile| {
            Ok(pinfold_patch::find_starts(&patch, &folder, |path| {
                turns.next().and_then(|_| executor.read_file(profile, path, NUMBERED_BYTES).ok())
            }))
        });
        found.await.unwrap_or_default()
    }

    pub(super) async fn view_image(&self, view: &View) -> Result<Answer> {
        let path = self.workspace.path(&view.path)?;
        let file = path.clone();
        let read = self.approvals.with_files(
            None,
            Subject::Read(path.clone()),
            move |executor, profile| executor.read_file(profile, &file, Image::MAX_BYTES),
        );
        let image = Image::from_bytes(read.await?)
            .map_err(|error| Error::Failed(format!("{path} {error}")))?;
        let text = format!("{path}: an image of {} by {} pixels", image.width, image.height);
        self.link.complete(Detail::ImageViewed(path)).await;
        Ok(Answer { text, image: Some(image) })
    }
}
