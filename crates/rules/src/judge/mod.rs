//! Holds a command line against the rules.
//!
//! The two directions err on opposite sides. A rule that objects looks through paths, wrappers and
//! options for anything that may be its command. A rule that allows covers only a plain line whose
//! every command starts with its exact words.

mod calls;
mod cover;
mod objection;
mod prefix;
mod typing;
mod variables;

pub use cover::{Cover, cover};
pub use objection::Objection;
pub use prefix::prefix_to_offer;
pub use typing::Typing;

/// A program's name without its folder, letter case or Windows extension.
pub fn program_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    let bare = [".exe", ".cmd", ".bat", ".com"].iter().find_map(|end| name.strip_suffix(end));
    bare.unwrap_or(&name).to_owned()
}

/// `+nightly` is one too.
fn is_option(word: &str) -> bool {
    word.starts_with(['-', '+'])
}

/// Splits `NAME=value`.
fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').filter(|(name, _)| !name.is_empty() && is_name(name))
}
