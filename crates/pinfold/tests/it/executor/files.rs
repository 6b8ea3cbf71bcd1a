//! Reads and patches, which the kernel checks as it does commands.

use pinfold_testkit::CANARY;

use super::*;

suite!(unless WindowsTarget, POSIX:
    only_regular_files_within_the_limit_are_read,
    a_secret_is_out_of_reach_of_every_tool,
    a_search_names_nothing_that_is_ignored_or_hidden,
    a_patch_changes_only_what_the_policy_lets_it,
    a_patch_cannot_reach_the_helpers_pipes,
);

fn only_regular_files_within_the_limit_are_read(target: &Target) {
    let bench = target.bench();
    bench.world.host("printf '\\0\\377\\n' > bytes; mkfifo fifo");
    let read =
        |name, max_bytes| bench.executor.read_file(&bench.profile, &bench.path(name), max_bytes);
    assert_eq!(read("bytes", 3).unwrap(), b"\0\xff\n");
    assert_failed(read("bytes", 2), "larger than");
    assert_failed(read("gone", u64::MAX), "No such file");
    for name in ["fifo", ".", "/dev/zero"] {
        assert_failed(read(name, u64::MAX), "not a regular file");
    }
}

fn a_secret_is_out_of_reach_of_every_tool(target: &Target) {
    let bench = target.bench();
    bench.world.host("ln -s ~/.ssh/id_test link");
    for name in ["../.ssh/id_test", "link"] {
        assert!(!bench.finish(bench.command(&format!("cat {name}"))).0.contains(CANARY));
        assert_failed(
            bench.executor.read_file(&bench.profile, &bench.path(name), 99),
            "cannot read",
        );
        let error = bench.patch(&format!("*** Update File: {name}\n@@\n-canary\n+x")).unwrap_err();
        assert!(!error.to_string().contains(CANARY), "{error}");
    }
}

fn a_search_names_nothing_that_is_ignored_or_hidden(target: &Target) {
    let bench = target.bench();
    bench.world.host(
        "mkdir envs out; echo out > .gitignore; ln -s ~/.ssh envs/keys
         touch .env .env.example envs/Dev.txt out/env.o",
    );
    let find = |query, limit| bench.executor.find_files(&bench.profile, query, limit).unwrap();
    assert_eq!(find("env", 9), ["envs/", ".env.example", "envs/keys", "envs/Dev.txt"]);
    assert_eq!(find("edevt", 1), ["envs/Dev.txt"]);
    assert!(find("id_test", 9).is_empty() && find("HEAD", 9).is_empty());
}

fn a_patch_changes_only_what_the_policy_lets_it(target: &Target) {
    let bench = target.bench();
    assert_eq!(
        bench.patch("*** Update File: a.txt\n@@\n-red\n+blue"),
        Ok(vec![bench.path("a.txt")])
    );
    assert_failed(bench.patch("*** Update File: ../notes/todo.txt\n@@\n-keep\n+lost"), "todo.txt");
    assert_eq!(bench.world.host("cat a.txt ../notes/todo.txt"), "blue\nkeep\n");
}

fn a_patch_cannot_reach_the_helpers_pipes(target: &Target) {
    let bench = target.bench();
    for name in ["/dev/stdin", "/proc/self/fd/1"] {
        assert_failed(bench.patch(&format!("*** Update File: {name}\n@@\n+x")), "Cannot update");
    }
    assert_eq!(bench.output("cat a.txt"), "red\n");
}
