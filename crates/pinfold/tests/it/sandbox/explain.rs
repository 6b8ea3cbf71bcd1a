//! `pinfold sandbox explain`.

use pinfold_testkit::{Finish, World};

#[test]
fn it_gives_the_access_the_rule_and_the_grant() {
    let world = World::new(crate::PINFOLD);
    world.host("ln -s ../.ssh/id_test key; mkdir -p ~/.npm/_cacache");
    let cases = [
        ("explain a.txt", "write    allowed (workspace)"),
        (
            "explain key",
            "leads to ~/.ssh/id_test\n  read     denied (credential store). To allow: --read ~/.ssh/id_test",
        ),
        ("explain ~/notes/new", "To allow: --write ~/notes\n"),
        ("explain ~/.npm/_cacache/x", "To allow: --write ~/.npm\n"),
        ("explain .git/index", "write    denied (git repository). To allow: --allow-git"),
        ("explain .git/config", "To allow: --write ~/project/.git/config"),
        ("--allow-git explain .git/index", "write    allowed (git grant)"),
        ("explain .git --allow-git", "rename   denied (it holds"),
        ("explain --deny *.pem ./new.pem", "remove the rule given by --deny"),
        ("explain example.test", "connect  denied (the network is off)"),
        ("explain --allow-network [::1]:80", "connect  allowed"),
        ("explain --allow-host *.example.test https://A.example.test./x", "allowed (allowed host"),
        ("explain --allow-host *.example.test example.test:22", "--allow-host example.test:22"),
        ("explain --allow-host * localhost:5432", "--allow-host localhost:5432"),
        ("explain --allow-host localhost:5432 127.0.0.1:5432", "route    a forwarded port"),
        ("explain --credential A=a.test a.test:443", "use it\n  gets     the real value of A"),
    ];
    for (words, wanted) in cases {
        let run = world.pinfold().arg("sandbox").args(words.split(' ')).finish().succeeded();
        let wanted = wanted.replace('~', world.home.to_str().unwrap());
        assert!(run.out.contains(&wanted), "{words}: {run:?}");
    }
}

#[test]
fn after_two_dashes_it_is_a_program() {
    let world = World::new(crate::PINFOLD);
    for flags in [&[][..], &["--allow-git"]] {
        assert_eq!(world.sandbox(flags).args(["explain", "a.txt"]).finish().code(), Some(127));
    }
    assert_eq!(world.pinfold().args(["sandbox", "explain"]).finish().code(), Some(125));
}
