//! Failures that the sandbox caused, and ones that only look so.

use pinfold_policy::{Attempt, Denial};

use super::*;

suite!(unless WindowsTarget, POSIX:
    a_denial_is_explained_under_each_backend,
    a_denied_read_or_patch_carries_its_denial,
);

fn a_denial_is_explained_under_each_backend(target: &Target) {
    use Attempt::{Read, Write};
    for backend in ["auto", "landlock"] {
        let bench = target.prepared(|world| {
            world
                .env
                .extend((backend != "auto").then(|| ("PINFOLD_BACKEND".into(), backend.into())));
        });
        if backend == "landlock" && bench.executor.describe(&bench.profile).is_err() {
            return pinfold_testkit::record_skip("this kernel has no Landlock");
        }
        bench
            .world
            .host("mkdir sub; echo A=1 > .env; ln -s ../notes out; echo true > ../notes/run");
        let denials = |line: &str| {
            let found = bench.try_run(bench.command(line)).unwrap().denials;
            found.into_iter().map(|it| (it.access, it.target)).collect::<Vec<_>>()
        };
        for (line, access, path) in [
            ("touch ../notes/x", Write, "../notes/x"),
            ("cd sub && mkdir '../../notes/a b'", Write, "../notes/a b"),
            ("echo x >> out/todo.txt", Write, "../notes/todo.txt"),
            ("sh -c 'echo x > ../notes/x'", Write, "../notes/x"),
            ("rm ../notes/todo.txt", Write, "../notes/todo.txt"),
            ("cp a.txt ../notes/b", Write, "../notes/b"),
            ("touch .git/hooks/x", Write, ".git/hooks/x"),
            (r#"python3 -c "open('../notes/todo.txt', 'w')""#, Write, "../notes/todo.txt"),
            ("cat .env", Read, ".env"),
            ("cat ~/.ssh/id_test", Read, "../.ssh/id_test"),
        ] {
            assert_eq!(
                denials(line),
                [(access, bench.path(path).to_string())],
                "{backend}: {line}"
            );
        }
        for line in [
            "echo demo/sandbox/a.txt: Permission denied; exit 1",
            "touch mine; chmod 0 mine; cat mine",
            "../notes/run",
            "cat ../notes/none ~/.kube/config",
            "touch ../notes/none/x",
            "touch ../notes/x; true",
        ] {
            assert_eq!(denials(line), [], "{backend}: {line}");
        }
    }
}

fn a_denied_read_or_patch_carries_its_denial(target: &Target) {
    let bench = target.bench();
    let grants = |error| match error {
        Error::Denied { denials, .. } => denials.into_iter().map(|it: Denial| it.grant).collect(),
        _ => Vec::new(),
    };
    let (key, notes) = (bench.path("../.ssh/id_test"), bench.path("../notes"));
    let read = bench.executor.read_file(&bench.profile, &key, 99);
    assert_eq!(grants(read.unwrap_err()), [format!("--read {key}")]);
    let patch = "*** Add File: ../notes/a\n+a\n*** Add File: ../notes/b\n+b\n*** Add File: c\n+c";
    assert_eq!(grants(bench.patch(patch).unwrap_err()), [format!("--write {notes}")]);
    assert!(grants(bench.patch("*** Delete File: gone").unwrap_err()).is_empty());
}
