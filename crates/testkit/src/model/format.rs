//! The three wire formats, and what their streams share.

use super::step::Reply;
use super::{chat, messages, responses};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Responses,
    Chat,
    Messages,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Responses, Self::Chat, Self::Messages];

    /// As `wire_api` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Messages => "messages",
        }
    }

    pub(super) fn at(path: &str) -> Option<Self> {
        let paths = ["/responses", "/chat/completions", "/messages"];
        Self::ALL.into_iter().zip(paths).find_map(|(f, end)| path.ends_with(end).then_some(f))
    }

    /// The whole event stream of a reply. `number` makes its ids unique.
    pub(super) fn stream(self, reply: &Reply, number: usize) -> String {
        match self {
            Self::Responses => responses::stream(reply, number),
            Self::Chat => chat::stream(reply, number),
            Self::Messages => messages::stream(reply, number),
        }
    }

    pub(super) fn overflow_message(self) -> &'static str {
        match self {
            Self::Responses => "Your input exceeds the context window of this model.",
            Self::Chat => "This model's maximum context length is 128000 tokens.",
            Self::Messages => "prompt is too long: 200001 tokens > 200000 maximum",
        }
    }
}

pub(super) fn seal(reasoning: &str) -> String {
    format!("sealed:{reasoning}")
}

pub(super) fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks((characters.len() / 4).max(7)).map(String::from_iter).collect()
}

pub(super) fn all_but_last_event(stream: &str) -> &str {
    &stream[..stream.trim_end().rfind("\n\n").map_or(0, |end| end + 2)]
}
