use pinfold_rules::{Decision, Rules, Typing};
use pinfold_shell::Dialect;
use proptest::prelude::*;

use crate::rules;

fn team() -> Rules {
    rules(
        "prefix_rule(['git', 'stash'], 'forbidden', justification = 'commit instead')\n\
         prefix_rule(['git'])\n\
         prefix_rule(['git', 'push', ['--force', '-f']], 'forbidden')\n\
         prefix_rule(['git', 'push'], 'prompt')\n\
         prefix_rule(['rm', '-rf'], 'forbidden')",
    )
}

#[track_caller]
fn assert_all(dialect: Dialect, wanted: Option<Decision>, lines: &[&str]) {
    let decision = |line: &str| team().objection(dialect, line).map(|it| it.decision);
    let wrong: Vec<_> = lines.iter().filter(|line| decision(line) != wanted).collect();
    assert!(wrong.is_empty(), "not {wanted:?}: {wrong:#?}");
}

#[test]
fn one_forbidden_part_stops_the_whole_line() {
    #[rustfmt::skip]
    assert_all(Dialect::Posix, Some(Decision::Forbidden), &[
        "git stash", "ls && git stash", "ls; git stash", "echo $(git stash)", "echo `git stash`",
        "cat <(git stash)", "if true; then git stash pop; fi", "A=1 git stash > log", "g\"it\" 'stash'",
        "/usr/bin/git stash", "~/bin/git stash", "GIT.EXE stash", "git -C . stash",
        "git -c a=b --no-pager stash", "git -C \"$d\" stash", "env git stash", "env -u A B=1 git stash",
        "env A=$b git stash", "env -S 'git stash'", "sudo -u me nice -n 5 git stash", "command git stash",
        "timeout -k 1 5 git stash", "timeout -v 5 git stash", "time git stash", "uv run git stash",
        "echo stash | xargs git", "find . -exec git stash ';'", "bash -c 'git stash'",
        "sh -ec \"ls; bash -lc 'git stash'\"", "bash -c \"cd $d && git stash\"", "eval git stash",
        "bash <<EOF\ngit stash\nEOF\n", "echo 'git stash' | sh", "trap 'git stash' EXIT",
        "x=stash; git $x", "x='git stash'; $x", "((1)); git stash", "git stash; echo '",
        "git -c alias.s=stash s", "git push origin main --force", "git push -uf", "rm -fr x",
    ]);
    let others = ["ls; git stash", "& git.exe stash", "iex 'git stash'", "cmd /c git stash"];
    assert_all(Dialect::PowerShell, Some(Decision::Forbidden), &others);
    assert_all(Dialect::Cmd, Some(Decision::Forbidden), &["dir & git stash", "g^it stash"]);
    assert_all(Dialect::Other, Some(Decision::Forbidden), &["git stash"]);
}

#[test]
fn the_same_words_elsewhere_do_no_harm() {
    #[rustfmt::skip]
    assert_all(Dialect::Posix, None, &[
        "git status", "echo git stash", "git commit -m 'no git stash'", "git log stash", "git -C . log stash",
        "git --no-pager log stash", "grep -r 'git stash' .", "timeout 5 echo git stash", "git add \"$f\"",
        "cat > a <<'EOF'\ngit stash\nEOF\n", "\"$PYTHON\" x.py", "rm \"$f\"", "rm -r x", "rm *.o",
        "bash -c 'git status'", "git -C \"$d\" status", "command -v git",
    ]);
}

#[test]
fn a_line_that_may_hide_a_command_is_put_to_the_user() {
    let long = format!("{}ls", "env ".repeat(100));
    let lines = ["git push", "git $verb", "$g stash", "((1)); $'\\x67it' $'\\x73tash'", &long];
    assert_all(Dialect::Posix, Some(Decision::Prompt), &lines);
    assert_eq!(rules("prefix_rule(['ls'])").objection(Dialect::Posix, "((1))"), None);
}

#[test]
fn an_objection_gives_the_rule_and_its_reason() {
    let said = team().objection(Dialect::Posix, "git push; git stash").unwrap().to_string();
    assert_eq!(said, "it is forbidden by the rule for `git stash` at a.rules:1 (commit instead)");
}

#[test]
fn typed_input_is_judged_line_by_line() {
    let last = |started: &str, inputs: &[&str]| {
        let mut typing = Typing::new(Dialect::Posix, started);
        let (last, earlier) = inputs.split_last().unwrap();
        for input in earlier {
            assert_eq!(team().objection_to_input(&typing, input), None, "{input:?}");
            typing.typed(input);
        }
        team().objection_to_input(&typing, last).map(|it| it.decision)
    };
    assert_eq!(last("bash", &["ls\n", "git st", "ash", "\r"]), Some(Decision::Forbidden));
    assert_eq!(last("bash -i", &["git \\\n", "stash\n"]), Some(Decision::Forbidden));
    assert_eq!(last("bash", &["git stx\u{7f}ash\n"]), Some(Decision::Prompt));
    assert_eq!(last("bash", &["git stash", "\u{3}", "ls\n"]), None);
    assert_eq!(last("./start-a-shell", &["git stash\n"]), Some(Decision::Forbidden));
    assert_eq!(last("python3", &["print((1, 2))\n"]), None);
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(256))]

    #[test]
    fn no_nesting_hides_a_forbidden_command(layers in prop::collection::vec(0..8_usize, 0..6)) {
        let wrap = |line: String, layer: &usize| match layer {
            0 => format!("ls && {line}"),
            1 => format!("echo $( {line} )"),
            2 => format!("bash -c {}", pinfold_policy::quoted(&line)),
            3 => format!("eval {}", pinfold_policy::quoted(&line)),
            4 => format!("env A=1 sh -ec {}", pinfold_policy::quoted(&line)),
            5 => format!("( {line} ) | cat"),
            6 => format!("for a in 1; do {line}; done"),
            _ => format!("{line}; ((1))"),
        };
        let line = layers.iter().fold("git stash".to_owned(), wrap);
        let decision = team().objection(Dialect::Posix, &line).map(|it| it.decision);
        prop_assert_eq!(decision, Some(Decision::Forbidden), "{}", line);
    }
}
