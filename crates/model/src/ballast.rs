//! What a history can do without, when a provider refuses it.
//!
//! Sealed reasoning may be bound to the key and to everything before it, which a compaction or a
//! new system prompt changes. An image may be too large, or the model blind. Either would
//! otherwise fail every later request of the thread.

use serde_json::{Value, json};

use crate::wire::Wire;

const NO_IMAGE: &str = "[An image is left out here, since the provider refused it.]";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ballast {
    Reasoning,
    Images,
}

impl Ballast {
    /// What a provider's complaint is about, going by its words.
    pub fn blamed_in(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let reasoning = [
            "signature",
            "encrypted",
            "`thinking`",
            "'reasoning'",
            "reasoning_content",
            "reasoning_details",
        ];
        if has(&reasoning) {
            return Some(Self::Reasoning);
        }
        has(&["image", "multimodal"]).then_some(Self::Images)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reasoning => "earlier reasoning",
            Self::Images => "images",
        }
    }

    /// What is left of an item of the history.
    pub fn remove_from(self, mut item: Value, wire: &dyn Wire) -> Option<Value> {
        match self {
            Self::Reasoning => wire.without_reasoning(item),
            Self::Images => {
                replace_images(&mut item);
                Some(item)
            }
        }
    }
}

/// All three formats keep an image as a typed part in a list of content.
fn replace_images(holder: &mut Value) {
    for key in ["content", "output"] {
        for part in holder.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
            match part["type"].as_str() {
                Some("input_image") => *part = json!({ "type": "input_text", "text": NO_IMAGE }),
                Some("image" | "image_url") => *part = json!({ "type": "text", "text": NO_IMAGE }),
                _ => replace_images(part),
            }
        }
    }
}
