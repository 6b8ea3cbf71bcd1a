//! What is known of a model from its name.

/// The tokens of input that each family takes. The first match counts.
const CONTEXT_WINDOWS: &[(&str, u64)] = &[
    ("gpt-6", 272_000),
    ("gpt-5", 272_000),
    ("gpt-4.1", 1_000_000),
    ("gpt-4o", 128_000),
    ("o3", 200_000),
    ("o4", 200_000),
    ("claude-", 200_000),
    ("gemini-", 1_000_000),
];

pub(crate) fn context_window(model: &str) -> Option<u64> {
    let name = bare_name(model);
    CONTEXT_WINDOWS.iter().find(|(family, _)| name.starts_with(family)).map(|&(_, tokens)| tokens)
}

/// Without the maker's name that routers put before it.
fn bare_name(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}
