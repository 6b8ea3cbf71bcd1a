//! What is known of a model from its name.

/// The tokens of input that each family takes. The first match counts.
const CONTEXT_WINDOWS: &[(&str, u64)] = &[
    ("gpt-6", 272_000),
    ("gpt-5", 272_000),
    ("gpt-sol", 272_000),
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

/// Under any name that a cloud or a router gives it.
pub(crate) fn is_claude(model: &str) -> bool {
    model.contains("claude")
}

/// Whether it is Claude 4.6 or later, which decides by itself how long to think.
pub(crate) fn thinks_adaptively(model: &str) -> bool {
    let earlier = ["claude-3", "-4-0", "-4-1", "-4-2025", "-4-5", "-4.5"];
    is_claude(model) && !earlier.iter().any(|version| model.contains(version))
}

/// Without the maker's name that routers put before it.
fn bare_name(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}
