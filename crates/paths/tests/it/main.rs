//! `PathUri` in both conventions, on whichever host runs this.

mod properties;
mod wsl;

use std::io::ErrorKind;

use pinfold_paths::Convention::{self, Posix, Windows};
use pinfold_paths::PathUri;

fn posix(spelling: &str) -> PathUri {
    PathUri::from_spelling(Posix, spelling).unwrap()
}

fn windows(spelling: &str) -> PathUri {
    PathUri::from_spelling(Windows, spelling).unwrap()
}

fn uri(text: &str) -> PathUri {
    text.parse().unwrap()
}

#[test]
fn spellings_are_normalised_and_have_one_uri() {
    for (convention, spelling, shown, expected) in [
        (Posix, "/", "/", "file:///"),
        (Posix, "//src/./x/../a.rs/", "/src/a.rs", "file:///src/a.rs"),
        (Posix, r"/../a b\é#?%", r"/a b\é#?%", "file:///a%20b%5C%C3%A9%23%3F%25"),
        (Posix, "/C:/src", "/C:/src", "opaque-posix:%2FC%3A%2Fsrc"),
        (Windows, "c:/", r"C:\", "file:///C:/"),
        (Windows, r"c:\..\Src/a.rs", r"C:\Src\a.rs", "file:///C:/Src/a.rs"),
        (Windows, r"\\server\share", r"\\server\share\", "file://server/share/"),
        (Windows, r"//server/share/../a.rs", r"\\server\share\a.rs", "file://server/share/a.rs"),
        (Windows, r"\\?\c:\src", r"C:\src", "file:///C:/src"),
        (Windows, r"\\?\UNC\server\share\a", r"\\server\share\a", "file://server/share/a"),
        (
            Windows,
            r"\\localhost\c$\a",
            r"\\localhost\c$\a",
            "opaque-windows:%5C%5Clocalhost%5Cc%24%5Ca",
        ),
        (Windows, r"\\.\pipe\a", r"\\.\pipe\a", "opaque-windows:%5C%5C.%5Cpipe%5Ca"),
    ] {
        let path = PathUri::from_spelling(convention, spelling).unwrap();
        assert_eq!((path.to_string().as_str(), path.to_uri().as_str()), (shown, expected));
        assert_eq!((uri(expected).convention(), uri(expected)), (convention, path));
    }
}

#[test]
fn uris_are_read_as_editors_write_them() {
    assert_eq!(uri("file:///c%3A/src"), windows(r"C:\src"));
    assert_eq!(uri("file:///c:"), windows(r"C:\"));
    assert_eq!(uri("FILE://localhost/src/a b"), posix("/src/a b"));
    assert_eq!(uri("file:/src/%2E%2E/etc"), posix("/etc"));
}

#[test]
fn what_could_be_read_in_two_ways_is_refused() {
    for text in [
        "/src",
        "https://example.com/a",
        "file:src",
        "file:///work/..%2F..%2Fetc",
        "file:///C:/work/..%5C..%5CWindows",
        "file:///C:/work/..\\Windows",
        "file://server%5Cshare/a",
        "file://server/",
        "file://./pipe/a",
        "file:///C:/work/NUL",
        "file:///C:/%FF",
        "file:///a%00b",
        "file:///a?b",
        "opaque-posix:%2Fetc",
    ] {
        assert_eq!(text.parse::<PathUri>().unwrap_err().kind(), ErrorKind::InvalidInput, "{text}");
    }
    for spelling in
        ["", "a", r"\a", "C:", "C:a", r"\\server", r"C:\.env.", r"C:\.env ", r"C:\.env::$DATA"]
    {
        assert!(PathUri::from_spelling(Windows, spelling).is_err(), "{spelling}");
    }
    assert!(PathUri::from_spelling(Posix, r"C:\a").is_err());
}

#[test]
fn only_windows_ignores_case_and_only_in_ascii() {
    assert_eq!(windows(r"\\SERVER\Share\A"), windows(r"\\server\share\a"));
    assert!(windows(r"c:\WORK").contains(&windows(r"C:\work\a")));
    assert_ne!(windows(r"C:\É"), windows(r"C:\é"));
    assert!(!posix("/WORK").contains(&posix("/work/a")));
}

#[test]
fn a_root_has_no_parent_and_contains_only_its_own() {
    let shown: Vec<String> =
        windows(r"\\server\share\a\b").ancestors().map(|path| path.to_string()).collect();
    assert_eq!(shown, [r"\\server\share\a\b", r"\\server\share\a", r"\\server\share\"]);
    assert!(!windows(r"\\server\share").contains(&windows(r"\\server\share2\a")));
    assert!(!posix("/").contains(&windows(r"C:\a")));
    assert_eq!(posix("/").file_name(), None);
}

#[test]
fn a_device_path_lies_in_no_folder() {
    for spelling in [
        r"\\.\C:\work\a",
        r"\\?\C:\work\..\a",
        r"\\?\C:\work\a.",
        r"\\?\C:\work/a",
        r"C:\work\nul.txt",
    ] {
        let device = windows(spelling);
        assert!(!windows(r"C:\").contains(&device), "{spelling}");
        assert_eq!(
            (device.parent(), uri(&device.to_uri()).to_string()),
            (None, spelling.to_owned())
        );
        assert!(device.join("a").is_err());
    }
}

#[test]
fn join_follows_the_convention_of_its_base() {
    assert_eq!(posix("/a/b").join(r"../c\d").unwrap().file_name(), Some(br"c\d".as_slice()));
    assert_eq!(posix("/a/b").join("/c").unwrap(), posix("/c"));
    for (spelling, joined) in
        [(r"..\c/d", r"C:\a\c\d"), ("/c", r"C:\c"), (r"d:\c", r"D:\c"), ("", r"C:\a\b")]
    {
        assert_eq!(windows(r"C:\a\b").join(spelling).unwrap(), windows(joined));
    }
}

#[test]
fn only_a_host_of_the_same_convention_gets_a_native_path() {
    for path in [posix("/a"), windows(r"C:\a")] {
        let expected = if path.convention() == Convention::NATIVE {
            Ok(path.to_string().into())
        } else {
            Err(ErrorKind::InvalidInput)
        };
        assert_eq!(path.to_native().map_err(|error| error.kind()), expected);
    }
}

#[test]
fn a_path_that_is_not_unicode_keeps_its_place_in_the_tree() {
    let path = uri("opaque-posix:%2Fwork%2Fcaf%E9%2F.env");
    let names: Vec<&[u8]> = path.segments_below(&posix("/work")).unwrap().collect();
    assert_eq!(names, [b"caf\xE9", b".env"]);
    assert_eq!(path.parent().unwrap().to_uri(), "opaque-posix:%2Fwork%2Fcaf%E9");
    assert_ne!(posix(&path.to_string()), path);
    assert!(windows(r"C:\").contains(&uri("opaque-windows:C%3A%5C%ED%A0%80")));
}

#[test]
fn a_path_that_no_system_takes_is_refused_briefly() {
    let longest = posix(&"/a".repeat(64 << 10));
    assert_eq!(uri(&longest.to_uri()), longest);
    let names = "a/".repeat(640 << 10);
    for refused in [
        longest.join("b"),
        posix("/").join(&names),
        windows("C:/").join(&names),
        format!("file:///{names}").parse(),
    ] {
        let message = refused.unwrap_err().to_string();
        assert!(message.contains("over 128 KiB") && message.len() < 1000, "{message}");
    }
}
