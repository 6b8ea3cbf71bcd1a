//! The protocol's content blocks.

use pinfold_agent::Input;
use pinfold_paths::PathUri;
use pinfold_rpc::Error;
use serde::Deserialize;
use serde_json::{Value, json};

use super::markdown;
use crate::image;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text { text: String },
    Image { data: String },
    ResourceLink { uri: String },
    Resource { resource: Resource },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Resource {
    uri: String,
    text: Option<String>,
    blob: Option<String>,
    mime_type: Option<String>,
}

pub(super) fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// A mention stays in its sentence, and what the editor embedded follows the whole text. A link is
/// only named, so the model reads its file inside the sandbox.
pub(super) fn join(blocks: Vec<Block>) -> Result<Input, Error> {
    let (mut input, mut embedded, mut follows_text) = (Input::default(), String::new(), false);
    for block in blocks {
        let is_text = matches!(block, Block::Text { .. });
        let words = match block {
            Block::Text { text } => text,
            Block::Image { data } => {
                input.images.push(image::from_base64(&data)?);
                continue;
            }
            Block::ResourceLink { uri } => named(&uri),
            Block::Resource { resource: Resource { uri, text, blob, mime_type } } => {
                let name = named(&uri);
                if let Some(text) = text {
                    embedded += &format!("\n\n{name}:\n{}", markdown::fenced("", &text));
                } else if let Some(blob) = blob
                    && mime_type.is_some_and(|it| it.starts_with("image/"))
                {
                    input.images.push(image::from_base64(&blob)?);
                }
                name
            }
        };
        let ends_in_word = input.text.ends_with(|c: char| !c.is_whitespace());
        if ends_in_word && words.starts_with(|c: char| !c.is_whitespace()) {
            input.text.push(if is_text && follows_text { '\n' } else { ' ' });
        }
        input.text += &words;
        follows_text = is_text;
    }
    input.text += &embedded;
    Ok(input)
}

/// A file by its path, with the lines that a selection names after `#`. Anything else by its URI.
fn named(uri: &str) -> String {
    let (file, lines) = uri.split_at(uri.find('#').unwrap_or(uri.len()));
    file.parse::<PathUri>().map_or_else(|_| uri.to_owned(), |path| format!("{path}{lines}"))
}
