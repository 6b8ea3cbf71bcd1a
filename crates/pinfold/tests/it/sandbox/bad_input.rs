//! Bad input gets one clear message. Nothing runs, and no file changes.

use pinfold_testkit::{Finish, World};

fn world() -> World {
    World::new(crate::PINFOLD)
}

#[test]
fn each_mistake_is_named() {
    let cases: [(&[&str], &str); 9] = [
        (&["-C", "missing"], "missing"),
        (&["--add-dir", "missing"], "Name a folder that exists"),
        (&["--add-dir", "a.txt"], "not a directory"),
        (&["--deny", "*.[pem"], "not valid"),
        (&["--write", "*.txt"], "glob"),
        (&["--deny", "."], "is hidden"),
        (&["--backend", "elevated"], "is for Windows"),
        (&["--backend", "jail"], "namespaces"),
        (&["-s", "danger-full-access", "--deny", "a.txt"], "cannot enforce"),
    ];
    let world = world();
    let before = world.tree(&world.workspace);
    for (flags, wanted) in cases {
        let run = world.sandbox(flags).args(["touch", "ran"]).finish();
        assert_eq!(run.code(), Some(125), "{flags:?}: {run:?}");
        assert!(run.err.contains(wanted) && run.err.lines().count() == 1, "{flags:?}: {run:?}");
    }
    assert!(world.tree(&world.workspace) == before);
}

#[test]
fn a_windows_path_that_leads_nowhere_is_not_a_relative_name() {
    let world = world();
    for flag in
        ["-C", "--add-dir", "--write", "--read", "--deny", "--allow-unix-socket", "--log-denials"]
    {
        for path in [r"B:\x", r"\\server\share"] {
            let run = world.sandbox(&[&format!("{flag}={path}")]).arg("true").finish();
            // The second is what WSL says.
            let named =
                ["is a Windows path", "is not mounted"].map(|words| format!("`{path}` {words}"));
            assert!(
                run.code() == Some(125) && named.iter().any(|text| run.err.contains(text)),
                "{run:?}"
            );
        }
    }
}

#[test]
fn a_wrong_command_line_cannot_pass_for_the_commands_own_exit() {
    let world = world();
    assert_eq!(world.sandbox(&["--no-such-flag"]).arg("true").finish().code(), Some(125));
    assert_eq!(world.sandbox(&[]).finish().code(), Some(125));
}

#[test]
fn a_program_that_cannot_start_gets_the_shells_codes() {
    let world = world();
    for (program, code) in [("no-such-program", 127), ("./a.txt", 126)] {
        let run = world.sandbox(&[]).arg(program).finish();
        assert_eq!(run.code(), Some(code), "{run:?}");
        assert!(run.err.contains(program), "{run:?}");
    }
}

#[test]
fn a_script_without_an_interpreter_line_runs_in_the_shell() {
    let world = world();
    world.host(r#"echo 'printf "[%s]" "$@"' > plain; chmod +x plain"#);
    assert_eq!(world.sandbox(&[]).args(["./plain", "a b", "$c"]).finish().out, "[a b][$c]");
}

#[test]
fn names_in_messages_cannot_steer_the_terminal() {
    let world = world();
    world.host("mkdir $'\\e[2J'; touch $'\\e[2J/.env'");
    let run = world.sandbox(&["--dry-run"]).finish().succeeded();
    assert!(run.out.contains("[2J/.env") && !run.out.contains('\x1b'), "{run:?}");
}

#[test]
fn the_denial_log_follows_no_link_that_a_command_planted() {
    let world = world();
    world.inside(&[], "ln -s ../notes/todo.txt log; ln -s ../notes logs; mkfifo pipe").succeeded();
    let before = world.tree(&world.home);
    for file in ["log", "logs/todo.txt", "logs/new", "pipe", "missing/log"] {
        let run =
            world.sandbox(&[&format!("--log-denials={file}")]).args(["touch", "ran"]).finish();
        assert!(run.code() == Some(125) && run.err.contains("cannot log denials"), "{run:?}");
    }
    assert!(world.tree(&world.home) == before);
}
