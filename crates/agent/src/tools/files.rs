//! `apply_patch` and `view_image`.

use pinfold_executor::{Error, Executor, Result};
use pinfold_model::Image;
use serde::Deserialize;

use super::{Answer, Tools};
use crate::{Detail, Event, Findings, Item, PatchRun, Subject};

/// Only so many files of a patch, of at most this size, are read for what front ends show.
const EXAMINED_FILES: usize = 32;
const EXAMINED_BYTES: u64 = 2 << 20;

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
        let (id, findings) = (self.link.new_id(), self.examine(text.clone()).await);
        let applied = match self.approvals.admit_patch(id, &text, &findings).await {
            Ok(()) => {
                let subject = Subject::Patch(text.clone(), findings.clone());
                self.approvals.with_files(Some(id), subject, apply).await
            }
            Err(error) => Err(error),
        };
        let result = applied.clone().map_err(|error| error.to_string());
        let detail = Detail::Patch(PatchRun { text, findings, result });
        self.link.emit(Event::ItemCompleted(Item { id, detail })).await;
        Ok(pinfold_patch::summary(&applied?, &self.workspace.place().workspace).into())
    }

    /// This is for someone who watches, so a script does not pay for it.
    async fn examine(&self, patch: String) -> Findings {
        if !self.live_output {
            return Findings::default();
        }
        let (folder, mut turns) = (self.workspace.place().workspace.clone(), 0..EXAMINED_FILES);
        let found = self.workspace.query(move |executor, profile| {
            Ok(pinfold_patch::examine(&patch, &folder, |path| {
                turns.next().and_then(|_| executor.read_file(profile, path, EXAMINED_BYTES).ok())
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
