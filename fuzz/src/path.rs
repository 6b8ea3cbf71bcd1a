//! The input is two lines: a path in any spelling or as a URI, and a path to follow from there.

use std::hash::{BuildHasher, RandomState};

use pinfold_paths::{Convention, PathUri};

pub fn check(input: &[u8]) -> Option<()> {
    let (first, second) = str::from_utf8(input).ok()?.split_once('\n')?;
    let spelt = |convention| PathUri::from_spelling(convention, first);
    let readings = [first.parse(), spelt(Convention::Posix), spelt(Convention::Windows)];
    let mut verdict = None;
    for reading in readings {
        let Ok(path) = reading.inspect_err(|error| crate::assert_fit_to_show(error)) else {
            continue;
        };
        check_round_trips(&path);
        if let Ok(other) = path.join(second.trim_end_matches('\n')) {
            check_round_trips(&other);
            check_relation(&path, &other);
            check_relation(&other, &path);
            verdict = Some(());
        }
    }
    verdict
}

fn check_round_trips(path: &PathUri) {
    let (uri, spelling) = (path.to_uri(), path.to_string());
    assert!(uri.bytes().all(|byte| byte.is_ascii_graphic()), "{uri:?}");
    let copy: PathUri = uri.parse().unwrap();
    assert_eq!((&copy, copy.to_string()), (path, spelling.clone()));
    if !spelling.contains(char::REPLACEMENT_CHARACTER) {
        assert_eq!(&PathUri::from_spelling(path.convention(), &spelling).unwrap(), path);
    }
    if let Ok(native) = path.to_native() {
        assert_eq!(&PathUri::from_native(&native).unwrap(), path);
    }
    assert!(path.segments().all(|name| name != b"." && name != b".." && !name.contains(&b'/')));
    assert_eq!(path.ancestors().count(), path.segments().count() + 1);
}

fn check_relation(folder: &PathUri, path: &PathUri) {
    let depth = path.ancestors().position(|ancestor| ancestor == *folder);
    assert_eq!(folder.contains(path), depth.is_some());
    assert_eq!(path.segments_below(folder).map(Iterator::count), depth);
    assert!(depth.is_none() || folder <= path);
    assert_eq!(folder.cmp(path), path.cmp(folder).reverse());
    let hasher = RandomState::new();
    assert_eq!(hasher.hash_one(folder) == hasher.hash_one(path), folder == path);
}
