//! `apply_patch` and `view_image`.

use pinfold_executor::{Error, Executor, Result};
use pinfold_model::Image;
use serde::Deserialize;

use super::{Answer, Tools};
use crate::{Detail, Event, Item, PatchRun, Subject};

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
        let id = self.link.new_id();
        let applied = match self.approvals.admit_patch(id, &text).await {
            Ok(()) => {
                self.approvals.with_files(Some(id), Subject::Patch(text.clone()), apply).await
            }
            Err(error) => Err(error),
        };
        let result = applied.clone().map_err(|error| error.to_string());
        let detail = Detail::Patch(PatchRun { text, result });
        self.link.emit(Event::ItemCompleted(Item { id, detail })).await;
        Ok(pinfold_patch::summary(&applied?, &self.workspace.place().workspace).into())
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
