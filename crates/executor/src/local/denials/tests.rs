use pinfold_paths::{Convention, PathUri};
use proptest::prelude::*;

use super::complaints::{Cause, Deed, find, folders};
use super::ports;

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
            "error: .env: can only add regular files, symbolic links or git-directories",
            ".env",
            Unknown,
        ),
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
fn a_loopback_port_is_found_as_each_client_prints_it() {
    for output in [
        "connection to server at \"localhost\" (::1), port 5432 failed: Connection refused",
        "curl: (7) Failed to connect to localhost port 5432 after 0 ms: Couldn't connect to server",
        "Error: connect ECONNREFUSED ::1:5432",
        "dial tcp [::1]:5432: connect: connection refused",
        "Could not connect to Redis at 127.0.0.1:5432: Connection refused",
        "ERROR 2003 (HY000): Can't connect to MySQL server on '127.0.0.1:5432' (111)",
        "HTTPConnectionPool(host='localhost', port=5432): [Errno 111] Connection refused",
        "OSError: [Errno 111] Connect call failed ('127.0.0.1', 5432)",
        "Can't reach database server at `localhost:5432`.\r\n",
        "bash: line 1: /dev/tcp/127.0.0.1/5432: Connection refused",
    ] {
        assert_eq!(ports::find(output).collect::<Vec<_>>(), [5432], "{output}");
    }
    for output in [
        "listening on localhost:5432",
        "connect ECONNREFUSED not-localhost:5432",
        "Can't connect to server on '127.0.0.1:99999'",
        "Sandbox denied connection to localhost:5432",
    ] {
        assert_eq!(ports::find(output).next(), None, "{output}");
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
    fn a_port_is_always_a_part_of_the_output(
        output in "(refused|localhost|::1|port|[ :.1-9éİ\n]){0,24}",
    ) {
        for port in ports::find(&output) {
            prop_assert!(output.contains(&port.to_string()));
        }
    }

    #[test]
    fn a_name_is_always_a_part_of_the_output(
        output in "(Permission denied|: |unix://|[ '\"`‘’/.aéİ\n]){0,24}",
    ) {
        for name in find(&output).flat_map(|one| one.names) {
            prop_assert!(!name.is_empty() && output.contains(&name));
        }
    }
}
