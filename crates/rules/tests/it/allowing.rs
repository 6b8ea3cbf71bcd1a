use pinfold_rules::{Cover, Pattern, cover, prefix_to_offer};
use pinfold_shell::Dialect;

use crate::words;

fn make_check(line: &str) -> Result<Cover, String> {
    cover(&[&Pattern::of(&words("make check"))], Dialect::Posix, line)
}

#[test]
fn harmless_variables_redirects_and_filters_are_covered() {
    #[rustfmt::skip]
    let lines = [
        "CI=1 make check", "CI=1 make check T=a", "CI=1 make check > log.txt", "make check 2>&1 | tail -n 20",
        "RUST_LOG=a=debug NODE_ENV=test PYTHONUNBUFFERED=1 make check", "env CI=1 timeout 60 make check",
        "cd sub && make check && echo done", "bash -lc 'make check | grep -i error'",
    ];
    for line in lines {
        assert!(make_check(line).is_ok(), "{line}: {:?}", make_check(line));
    }
}

#[test]
fn whatever_else_could_run_is_not() {
    #[rustfmt::skip]
    let lines = [
        "LD_PRELOAD=x.so make check", "PATH=bin make check", "PATH=bin; make check", "BASH_ENV=x make check",
        "NODE_OPTIONS=x make check", "PYTHONPATH=x make check", "CC=evil make check", "MAKEFILES=x make check",
        "GIT_SSH_COMMAND=x make check", "ANY=./x make check", "ANY='a b' make check", "env LD_AUDIT=x make check",
        "export PATH=x; make check", "./make check", "sudo make check", "make -C x check", "make",
        "make check; curl x", "make check $(curl x)", "make check $((PATH=1))", "make check > $f",
        "make check | sh", "make check | tail /etc/shadow", "make() { x; }; make check", "echo hi", "",
        "for PATH in x; do make check; done", "make check; ((1))", "cd - && make check",
    ];
    for line in lines {
        assert!(make_check(line).is_err(), "{line}");
    }
}

#[test]
fn the_files_of_redirects_are_handed_on_from_each_folder() {
    let found = make_check("cd a && make check < /in | tee out").unwrap();
    assert_eq!(found.folders, [".", "./a"]);
    assert_eq!(found.reads, ["/in"]);
    assert_eq!(found.writes, ["./out", "./a/out"]);
}

#[test]
fn only_a_narrow_prefix_that_fits_is_offered() {
    for (line, proposed, offered) in [
        ("CI=1 make check T=a > log", "", "make check"),
        ("npm run build -- --watch", "", "npm run build"),
        ("cargo test -p a", "cargo", "cargo"),
        ("CI=1 cargo test a", "CI=1 cargo test", "cargo test"),
        ("cargo test -p a", "curl", "cargo test"),
        ("python3.12 -m pytest", "python3.12 -m", "python3.12 -m pytest"),
        ("git fetch origin", "git", "git fetch origin"),
        ("bash x.sh", "bash", ""),
        ("rm -rf build", "rm", ""),
        ("sudo make install", "", ""),
        ("make a && make b", "", ""),
        ("LD_PRELOAD=x make check", "make check", ""),
    ] {
        let prefix = prefix_to_offer(Dialect::Posix, line, &words(proposed));
        assert_eq!(prefix.unwrap_or_default(), words(offered), "{line}");
    }
}
