//! The commands that are found in a line.

use pinfold_shell::Dialect::{self, Posix, PowerShell};
use pinfold_shell::analysis::{Redirect, Script, SimpleCommand, Structure, Value};

fn spelt(command: &SimpleCommand) -> String {
    let words: Vec<_> = command.words.iter().map(|word| word.literal().unwrap_or("?")).collect();
    words.join(" ")
}

#[track_caller]
fn finds_stash(dialect: Dialect, lines: &[&str]) {
    for line in lines {
        let script = Script::parse(dialect, line);
        assert!(!matches!(script.structure, Structure::Unreadable(_)), "{line}: {script:?}");
        assert!(script.commands.iter().any(|it| spelt(it) == "git stash"), "{line}: {script:?}");
    }
}

#[test]
fn a_command_is_found_wherever_it_stands() {
    let lines = [
        "ls && git stash",
        "ls; git stash",
        "ls | 'git' st\\ash &",
        "echo $(git stash)",
        "echo \"a $(echo ')' $(git stash)) b\"",
        "echo `echo \\`git stash\\``",
        "(ls; (git stash))",
        "diff <(git stash) a",
        "ls > >(git stash)",
        "A=$(git stash)",
        "A=(a $(git stash))",
        "cat <<EOF\n'$(git stash)'\nEOF",
        "cat <<< \"$(git stash)\"",
        "for a in $(git stash); do ls; done",
        "if ls; then ls; elif ls; then ls; else git stash; fi",
        "while ls; do { git stash; }; done",
        "case a in b) git stash;; esac",
        "[[ -n ${a:-b} && a = $(git stash) ]]",
        "f() { git stash; }",
        "echo \"$(cat <<'EOF'\nit's (a) :)\nEOF\n)\" $((1 + 2)); git stash",
    ];
    finds_stash(Posix, &lines);
    let lines = [
        "ls; git stash",
        "ls | git stash",
        "echo \"a $(git stash)\"",
        "echo (git stash)",
        "& 'git' stash",
        "$a = git stash",
        "if ($a) { git stash }",
        "ls | ForEach-Object { git stash }",
    ];
    finds_stash(PowerShell, &lines);
    finds_stash(Dialect::Cmd, &["dir & git stash", "dir|git \"stash\""]);
}

#[test]
fn text_is_not_a_command() {
    for line in ["echo 'a; git stash'", "echo a # ; git stash", "cat <<'EOF'\n$(git stash)\nEOF"] {
        let script = Script::parse(Posix, line);
        assert_eq!((script.commands.len(), script.structure), (1, Structure::Plain), "{line}");
    }
}

#[test]
fn a_line_that_may_hide_a_command_says_so() {
    for line in [
        "echo ${a:-$(git stash)}",
        "echo ${ git stash; }",
        "cat <<E $(git stash)\nE",
        "(( $(git stash) ))",
        "echo '",
    ] {
        assert!(matches!(Script::parse(Posix, line).structure, Structure::Unreadable(_)), "{line}");
    }
}

#[test]
fn powershell_never_takes_the_next_line_for_arguments() {
    for between in [
        " `\n\n",
        " `\r\n\r\n",
        " `\n  \n",
        " --%\n",
        " 'a'.\n",
        " $a::\n",
        " # a\n",
        " <# a #>\n",
        "\u{200b} \n",
    ] {
        let script = Script::parse(PowerShell, &format!("ls src{between}git stash"));
        let is_listed = script.commands.iter().any(|command| spelt(command) == "git stash");
        assert!(is_listed || matches!(script.structure, Structure::Unreadable(_)), "{between:?}");
    }
    for line in ["ls src `\r\n  -Recurse", "echo 'a\nb' \"c\nd\"", "ls | Where-Object {\n$_\n} a"] {
        let script = Script::parse(PowerShell, line);
        assert!(!matches!(script.structure, Structure::Unreadable(_)), "{script:?}");
    }
}

#[test]
fn assignments_and_redirects_are_kept_apart_from_the_words() {
    let script = Script::parse(Posix, "ls | CI=1 make check T=a *.c > log.txt 2>&1");
    let make = &script.commands[1];
    assert_eq!((spelt(make).as_str(), make.piped), ("make check T=a ?", true));
    assert_eq!(make.words[3].value, Value::Pattern("*.c".into()));
    let [variable] = &make.assignments[..] else { panic!("{make:?}") };
    assert_eq!((variable.name.as_str(), variable.value.literal()), ("CI", Some("1")));
    let [Redirect::Write(log), Redirect::Join] = &make.redirects[..] else { panic!("{make:?}") };
    assert_eq!(log.literal(), Some("log.txt"));
}
