//! Names that every provider takes: at most 64 letters, digits, `_` and `-`.
//!
//! A name depends on nothing but its own server and tool. So it means the same in a resumed thread,
//! and whichever other servers have started.

use sha2::{Digest, Sha256};

const LONGEST: usize = 64;
const LONGEST_SERVER: usize = 20;
const HASH_BYTES: usize = 4;

pub(super) fn of_tool(server: &str, tool: &str) -> String {
    let name = format!("mcp__{server}__{tool}");
    // Otherwise `a__b` with `c`, and `a` with `b__c`, would be one name.
    let splits_one_way = !server.contains("__") && !server.ends_with('_');
    if splits_one_way && is_plain(&name, is_allowed) {
        return name;
    }
    marked(&format!("mcp__{server:.LONGEST_SERVER$}__{tool}"), &format!("{server}\0{tool}"))
}

/// Anthropic restricts the names of a tool's top-level arguments too.
pub(super) fn of_argument(name: &str) -> String {
    match is_plain(name, |c| is_allowed(c) || c == '.') {
        true => name.to_owned(),
        false => marked(name, name),
    }
}

fn is_allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn is_plain(name: &str, allows: impl Fn(char) -> bool) -> bool {
    (1..=LONGEST).contains(&name.len()) && name.chars().all(allows)
}

/// What can be kept of `name`, and a hash of `identity` that tells it from its like.
fn marked(name: &str, identity: &str) -> String {
    let kept = name.chars().map(|c| if is_allowed(c) { c } else { '_' });
    let kept: String = kept.take(LONGEST - 1 - 2 * HASH_BYTES).collect();
    format!("{kept}_{}", hex::encode(&Sha256::digest(identity)[..HASH_BYTES]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_plain_name_stays_readable_and_lookalikes_differ() {
        assert_eq!(of_tool("docs", "get-page"), "mcp__docs__get-page");
        assert_ne!(of_tool("a__b", "c"), of_tool("a", "b__c"));
        assert_ne!(of_tool("a_", "b"), of_tool("a", "_b"));
        assert_ne!(of_tool("a", "b.c"), of_tool("a", "b_c"));
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn names_are_valid_and_unique(
            pairs in prop::collection::btree_set(("[a_é]{1,3}x{0,70}", "x{0,70}[a_. ]{0,3}"), 1..20),
        ) {
            let names: std::collections::BTreeSet<_> =
                pairs.iter().map(|(server, tool)| of_tool(server, tool)).collect();
            prop_assert_eq!(names.len(), pairs.len());
            prop_assert!(names.iter().all(|name| is_plain(name, is_allowed)));
        }
    }
}
