use std::hash::{BuildHasher, RandomState};

use proptest::prelude::*;

use super::*;

/// Few and awkward names, so that paths often nest, tie or nearly tie.
fn path() -> impl Strategy<Value = PathUri> {
    let spellings = prop_oneof![
        (Just(Posix), r"(/(a|A|a-|a\x01|\.\.|C:|é|%2F|\\)){1,4}"),
        (
            Just(Windows),
            r"(c:|C:|\\\\s\\[tT]2?|//localhost/t|\\\\[.?]\\C:)([\\/](a|A|a-|\.\.|é|%5C|nul)){1,3}"
        ),
    ];
    spellings
        .prop_map(|(convention, spelling)| PathUri::from_spelling(convention, &spelling).unwrap())
}

#[cfg(unix)]
fn native_name() -> impl Strategy<Value = std::ffi::OsString> {
    prop::collection::vec(b'0'..=u8::MAX, 1..8).prop_map(std::os::unix::ffi::OsStringExt::from_vec)
}

#[cfg(windows)]
fn native_name() -> impl Strategy<Value = std::ffi::OsString> {
    let units = prop::collection::vec(prop_oneof![0x61..0x7B_u16, 0xD7F0..0xE010_u16], 1..8);
    units.prop_map(|units| std::os::windows::ffi::OsStringExt::from_wide(&units))
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(500))]

    #[test]
    fn json_and_spelling_round_trip(path in path()) {
        let copy: PathUri = serde_json::from_str(&serde_json::to_string(&path)?)?;
        prop_assert_eq!(copy.to_string(), path.to_string());
        prop_assert_eq!(&PathUri::from_spelling(path.convention(), &path.to_string())?, &path);
        prop_assert_eq!(copy, path);
    }

    #[test]
    fn any_native_name_survives_the_uri(name in native_name()) {
        let native = std::env::temp_dir().join(name);
        prop_assert_eq!(uri(&PathUri::from_native(&native)?.to_uri()).to_native()?, native);
    }

    #[test]
    fn whatever_parses_round_trips(
        text in r"(file:/{1,4}|opaque-posix:|opaque-windows:)([/./a:?]|C:|UNC|%5C|%5C%5C%3F%5C|%2F|%E9|%ED%A0%80|%){0,8}"
    ) {
        if let Ok(path) = text.parse::<PathUri>() {
            prop_assert_eq!(uri(&path.to_uri()), path);
        }
    }

    #[test]
    fn containing_is_being_an_ancestor(folder in path(), path in path()) {
        prop_assert_eq!(folder.contains(&path), path.ancestors().any(|ancestor| ancestor == folder));
        let depth = path.segments_below(&folder).map(Iterator::count);
        prop_assert_eq!(depth, path.ancestors().position(|ancestor| ancestor == folder));
        prop_assert_eq!(path.common_ancestor(&folder), path.ancestors().find(|above| above.contains(&folder)));
    }

    #[test]
    fn a_subtree_sorts_together_behind_its_folder(mut paths in prop::collection::vec(path(), 12)) {
        paths.sort();
        let hasher = RandomState::new();
        for (at, folder) in paths.iter().enumerate() {
            let mut after_subtree = paths[at..].iter().skip_while(|path| folder.contains(path));
            prop_assert!(!after_subtree.any(|path| folder.contains(path)));
            for earlier in paths[..at].iter().filter(|path| folder.contains(path)) {
                prop_assert_eq!(earlier, folder);
                prop_assert_eq!(hasher.hash_one(earlier), hasher.hash_one(folder));
            }
        }
    }
}
