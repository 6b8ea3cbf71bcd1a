use pinfold_paths::{Convention, PathUri};
use proptest::prelude::*;

use super::complaints::{Cause, Deed, find, folders};

#[test]
fn the_path_is_found_as_each_tool_prints_it() {
    use Deed::*;
    for (output, name, deed) in [
        ("touch: cannot touch '../a b': Read-only file system", "../a b", Write),
        ("mkdir: cannot create directory ‘/o/é’: Read-only file system", "/o/é", Write),
        ("touch: cannot touch \"/o/it's\": Permission denied", "/o/it's", Write),
        ("mv: cannot move 'a' to '/o/b': Permission denied", "/o/b", Rename),
        ("rm: cannot remove '.git': Device or resource busy", ".git", Rename),
        ("cat: .env: Permission denied", ".env", Read),
        ("cat: /o/create: Operation not permitted", "/o/create", Read),
        ("sed: can't read .env: Permission denied", ".env", Read),
        ("/usr/bin/bash: line 1: ../my notes: Read-only file system", "../my notes", Unknown),
        ("sh: 1: cannot create sub/x: Permission denied", "sub/x", Write),
        ("zsh:1: read-only file system: ../x", "../x", Unknown),
        (
            "fatal: Unable to create '/w/.git/index.lock': Permission denied",
            "/w/.git/index.lock",
            Write,
        ),
        (
            "error: could not lock config file .git/config: Read-only file system",
            ".git/config",
            Write,
        ),
        ("PermissionError: [Errno 13] Permission denied: '/o/x'", "/o/x", Unknown),
        (r"PermissionError: [WinError 5] Access is denied: 'C:\\o\\x'", r"C:\o\x", Unknown),
        (r"Set-Content: Access to the path 'C:\o\x' is denied.", r"C:\o\x", Unknown),
        ("Error: EROFS: read-only file system, mkdir '/o/x'", "/o/x", Write),
        ("Error: connect EACCES /run/a.sock", "/run/a.sock", Unknown),
        (
            "error: failed to write `/o/x`\n\nCaused by:\n  Permission denied (os error 13)",
            "/o/x",
            Write,
        ),
        (
            "error: failed to open: /o/.l\n\nCaused by:\n  Read-only file system (os error 30)",
            "/o/.l",
            Unknown,
        ),
        ("open /o/x: permission denied", "/o/x", Unknown),
        ("go: creating work dir: mkdir /o/x: read-only file system", "/o/x", Write),
        ("fork/exec /o/x: permission denied", "/o/x", Execute),
        ("dial unix /run/a.sock: connect: permission denied", "/run/a.sock", Unknown),
        ("Cannot connect to the daemon at unix:///run/a.sock. Is it up?", "/run/a.sock", Unknown),
    ] {
        let found: Vec<_> = find(output).map(|one| (one.names[0].clone(), one.deed)).collect();
        assert_eq!(found, [(name.to_owned(), deed)], "{output}");
    }
    assert_eq!(find("x: y: Read-only file system\r\n").next().unwrap().cause, Cause::ReadOnly);
}

#[test]
fn a_keyword_or_a_path_alone_is_no_complaint() {
    for output in [
        "demo/sandbox/a.txt",
        "Permission denied",
        "git@example.com: Permission denied (publickey).",
        "Os { code: 30, message: \"Read-only file system\" }",
        "bash: kill: (1) - Operation not permitted",
    ] {
        assert_eq!(find(output).next(), None, "{output}");
    }
}

#[test]
fn relative_paths_start_where_the_line_went() {
    let start = PathUri::from_spelling(Convention::Posix, "/w").unwrap();
    let of = |line| folders(line, &start).iter().map(PathUri::to_string).collect::<Vec<_>>();
    assert_eq!(of("cd 'a b' && make -C c all"), ["/w/a b/c", "/w/a b", "/w"]);
    assert_eq!(of("grep -C 3 x"), ["/w"]);
    assert!(of("cd $HOME; touch x").is_empty());
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(256))]

    #[test]
    fn a_name_is_always_a_part_of_the_output(
        output in "(Permission denied|: |unix://|[ '\"`‘’/.aéİ\n]){0,24}",
    ) {
        for name in find(&output).flat_map(|one| one.names) {
            prop_assert!(!name.is_empty() && output.contains(&name));
        }
    }
}
