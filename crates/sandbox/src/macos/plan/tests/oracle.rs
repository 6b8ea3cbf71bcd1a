//! Random policies, with the generated profile held against `Policy::access`.

use pinfold_policy::Access::{Deny, Read, Write};
use pinfold_policy::{Glob, Origin};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// What exists. Names that end in `f` or `pem` are files.
#[rustfmt::skip]
const TREE: &[&str] = &[
    "/h", "/h/w", "/h/w/a", "/h/w/a/b", "/h/w/a/b/a", "/h/w/a/b/a/k.pem", "/h/w/a/b/f", "/h/w/a/f",
    "/h/w/ab", "/h/w/k.pem", "/h/w/Dé [1].\"(x)\\", "/h/w/Dé [1].\"(x)\\/f", "/h/n", "/h/n/a", "/h/n/f",
];
const NEW_NAMES: &[&str] =
    &["new", "NEW", "new/deep", "New/Deep", "x.pem", "X.PEM", "line\nend.pem", "é", "É"];
#[rustfmt::skip]
const PATTERNS: &[&str] = &[
    "*.pem", "**/*.pem", "**/a", "a/**", "*/b", "**/b/*/*.pem", "a/**/f", "**", "?", "[a-c]", "{a,new}",
    "n[e-]w", "*.{pem,p12}", "*é*", "**/{f,b}",
];

fn places() -> Vec<String> {
    let folders = TREE.iter().filter(|path| kind_of(path) == Kind::Folder);
    let new =
        folders.flat_map(|folder| NEW_NAMES.iter().map(move |name| format!("{folder}/{name}")));
    // On Windows, where no name can hold one, the pattern library takes a backslash for a separator.
    let possible = |place: &String| !(cfg!(windows) && place.contains('\\'));
    TREE.iter().map(ToString::to_string).chain(new).filter(possible).collect()
}

fn kind_of(path: &str) -> Kind {
    if path.ends_with("/f") || path.ends_with("pem") { Kind::File } else { Kind::Folder }
}

fn found(place: &str) -> Found {
    match path(place).ancestors().find(|at| TREE.contains(&at.to_string().as_str())).unwrap() {
        at if at == path(place) => {
            Found::Present { kind: kind_of(place), identity: Identity::default() }
        }
        nearest_existing => Found::Missing { nearest_existing },
    }
}

fn policies() -> impl Strategy<Value = (Policy, bool)> {
    let place = || prop_oneof![3 => select(TREE).prop_map(str::to_owned), 1 => select(places())];
    let rules = prop::collection::vec((place(), select(vec![Deny, Read, Write, Write])), 0..8);
    let globs = prop::collection::vec(
        (select(&["/h", "/h/w", "/h/w/a", "/h/w/new"][..]), select(PATTERNS)),
        0..3,
    );
    (select(vec![Deny, Read]), rules, globs, any::<bool>()).prop_map(
        |(fallback, rules, globs, caseless)| {
            let origin = Origin::User("test".into());
            let rules = rules.iter().map(|(place, access)| {
                (path(place), Rule { access: *access, origin: origin.clone(), found: found(place) })
            });
            let globs = globs.iter().map(|(base, pattern)| Glob {
                base: path(base),
                pattern: pattern.to_string(),
                ignore_case: caseless,
                origin: origin.clone(),
            });
            let policy = Policy::from_rules(path("/h/w"), fallback, rules);
            (policy.with_globs(globs.collect()).unwrap().ignoring_case(|_| caseless), caseless)
        },
    )
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(160))]

    /// The evaluator matches exactly, so this assumes no help from Seatbelt with letter case.
    #[test]
    fn the_profile_agrees_with_the_oracle((policy, caseless) in policies()) {
        let seatbelt = seatbelt(&policy);
        let same = |a: &PathUri, b: &PathUri| {
            a == b || caseless && a.to_string().to_lowercase() == b.to_string().to_lowercase()
        };
        for place in places() {
            let (at, allows) = (path(&place), |operation| seatbelt.allows_on(operation, &place));
            let access = policy.access(&at);
            for operation in ["file-read-data", "process-exec"] {
                prop_assert_eq!(allows(operation), access >= Read, "{} {:?}", operation, place);
            }
            for operation in ["file-write-data", "file-link"] {
                prop_assert_eq!(allows(operation), access == Write, "{} {:?}", operation, place);
            }
            // The launcher makes these, so from then on the kernel reports the rule's spelling.
            let made = policy.folders_to_make().flat_map(|(made, _)| made.ancestors());
            if made.into_iter().any(|made| made != at && same(&made, &at)) {
                continue;
            }
            let above_reserved = !TREE.contains(&place.as_str())
                && policy.reserved_names().any(|(name, _)| name.ancestors().any(|up| same(&up, &at)));
            let may_change = policy.may_change_name(&at) && !above_reserved;
            for operation in ["file-write-create", "file-write-unlink"] {
                prop_assert_eq!(allows(operation), may_change, "{} {:?}", operation, place);
            }
        }
    }

    #[test]
    fn no_folder_can_be_cloned_with_something_hidden_in_it((policy, _) in policies()) {
        let seatbelt = seatbelt(&policy);
        for hidden in places().iter().map(|place| path(place)).filter(|at| policy.access(at) == Deny) {
            for folder in hidden.ancestors().skip(1).map(|folder| folder.to_string()) {
                let facts = [("path", folder.as_str()), ("vnode-type", "DIRECTORY")];
                let cloned = TREE.contains(&folder.as_str()) && seatbelt.allows("file-clone", &facts);
                prop_assert!(!cloned, "{} holds {}", folder, hidden);
            }
        }
    }

    #[test]
    fn the_oracle_ignores_case_where_the_volume_does((policy, caseless) in policies()) {
        for place in places().iter().filter(|_| caseless) {
            let (spelt, shouted) = (path(place), path(&place.to_ascii_uppercase()));
            prop_assert_eq!(policy.access(&spelt), policy.access(&shouted), "{:?}", place);
            prop_assert_eq!(policy.may_change_name(&spelt), policy.may_change_name(&shouted));
        }
    }
}
