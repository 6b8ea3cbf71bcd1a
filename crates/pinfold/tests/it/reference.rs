//! Shell completions and manual pages.

use pinfold_testkit::{Finish, World};

use crate::PINFOLD;

#[test]
fn bash_completes_commands_flags_and_their_values() {
    let world = World::empty(PINFOLD);
    let script = r#"
        eval "$("$0" completion bash)"
        COMP_WORDS=(pinfold "$@") COMP_CWORD=$#
        _pinfold pinfold "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
        echo "${COMPREPLY[*]}""#;
    let complete = |words: &[&str]| {
        let mut bash = world.command("bash");
        bash.current_dir(&world.home).args(["-c", script]).arg(&world.program);
        bash.args(words).finish().succeeded().out
    };
    assert_eq!(complete(&["sandb"]), "sandbox\n");
    assert_eq!(complete(&["sandbox", "expl"]), "explain\n");
    assert_eq!(complete(&["sandbox", "--dry"]), "--dry-run\n");
    assert_eq!(complete(&["sandbox", "--platform", "m"]), "macos\n");
    assert_eq!(complete(&["exec", "resume", "--las"]), "--last\n");
}

#[test]
fn an_unknown_shell_gets_the_list_of_known_ones() {
    let world = World::empty(PINFOLD);
    let run = world.pinfold().current_dir(&world.home).args(["completion", "csh"]).finish();
    assert!(run.err.contains("bash, elvish, fish, powershell, zsh"), "{run:?}");
    assert_eq!(run.code(), Some(2));
}

#[test]
fn each_command_has_a_manual_page() {
    let world = World::empty(PINFOLD);
    let write =
        |folder| world.pinfold().current_dir(&world.home).args(["man-pages", folder]).finish();
    write("man/man1").succeeded();
    let page = |name| std::fs::read_to_string(world.home.join("man/man1").join(name)).unwrap();
    assert!(page("pinfold.1").contains(r"pinfold\-sandbox(1)"));
    assert!(page("pinfold-sandbox.1").contains(r"\-\-allow\-host"));
    assert!(page("pinfold-sandbox-explain.1").contains("PATH|HOST"));

    let refused = write("man/man1/pinfold.1");
    assert!(refused.err.contains("cannot write into man/man1/pinfold.1"), "{refused:?}");
    assert_eq!(refused.code(), Some(1));
}
