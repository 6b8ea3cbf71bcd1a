//! `read_skill`, which is offered only when there are skills.

use pinfold_executor::Result;
use pinfold_model::Tool;
use serde::Deserialize;
use serde_json::json;

use super::offer::{field, object, tool};
use super::{Answer, Tools};

#[derive(Clone, Deserialize)]
pub(super) struct Read {
    name: String,
    file: Option<String>,
}

impl Tools {
    pub(super) fn skill_tool(&self) -> Option<Tool> {
        let arguments = json!({
            "name": field("string", "The skill's name."),
            "file": field("string", "Another file, by its path in the skill's folder."),
        });
        let description = "Returns a skill's instructions, or a file that they mention.";
        let is_offered = !self.workspace.context.skills.is_empty();
        is_offered.then(|| tool("read_skill", description, object(arguments, &["name"])))
    }

    pub(super) async fn read_skill(&self, read: &Read) -> Result<Answer> {
        let (Read { name, file }, skills) = (read.clone(), self.workspace.context.skills.clone());
        let read = self.workspace.call(&self.link, move |executor, profile| {
            skills.read(executor, profile, &name, file.as_deref().filter(|file| !file.is_empty()))
        });
        Ok(read.await?.into())
    }
}
