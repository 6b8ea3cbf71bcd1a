//! Secrets stay hidden, whatever an earlier command did.

use std::io::Write;
use std::process::Stdio;

use pinfold_testkit::{CANARY, Finish};

use super::works::until_up;
use super::{cannot_read, each_user, prints, world};

#[test]
fn credential_stores_are_hidden_and_never_look_empty() {
    for world in each_user() {
        cannot_read(
            &world,
            &[],
            "cat ~/.ssh/id_test ~/.aws/credentials ~/.netrc; ln -s ~/.ssh k; cat k/id_test",
        );
        let error = if cfg!(target_os = "macos") { "not permitted" } else { "Permission denied" };
        prints(&world, &[], &format!("cat ~/.netrc 2>&1 | grep -o '{error}'"), error);
    }
}

#[test]
fn a_hidden_folder_cannot_be_listed() {
    for world in each_user() {
        world.host("mkdir private; touch private/a");
        let script = "for it in ~/.aws ~/.ssh private; do ls $it 2>/dev/null || echo -n x; done";
        prints(&world, &["--deny", "private"], script, "xxx");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_denied_device_or_file_in_shared_memory_is_hidden() {
    let shared = tempfile::tempdir_in("/dev/shm").unwrap();
    let at = |name: &str| format!("{}/{name}", shared.path().display());
    std::fs::set_permissions(&shared, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
    let world = world();
    world.host(&format!("cd {}; mkdir folder; echo {CANARY} | tee file folder/{CANARY}", at("")));
    let own = "echo own > /dev/shm/own$$ && cat /dev/shm/own$$";
    let cases = [
        (at("file"), format!("cat {}", at("file"))),
        (at("folder"), format!("ls {0}; cat {0}/{CANARY}", at("folder"))),
        ("/dev/zero".into(), "head -c 1 /dev/zero".into()),
    ];
    for (hidden, attempt) in cases {
        let script = format!("{attempt}; {own}");
        prints(&world, &["--deny", &hidden], &script, "own");
        prints(&world, &["--read", &at(""), "--deny", &hidden], &script, "own");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_machines_own_secrets_are_hidden_from_root() {
    let Some(world) = each_user().into_iter().nth(1) else {
        pinfold_testkit::skip!("only root could read the machine's secrets");
    };
    world.host(&format!(
        "mkdir -p ~/etc/ssh; cd ~/etc; echo public > ssh/ssh_host_rsa_key.pub
         echo {CANARY} | tee shadow shadow- gshadow ssh/ssh_host_rsa_key"
    ));
    let files_read = |flags: &str| {
        let script = format!(
            "mount -t tmpfs none /etc && cp -r ~/etc / &&
             \"$0\" sandbox {flags} -- sh -c 'grep -rls . /etc | sort'"
        );
        let mut command = world.command("unshare");
        command.args(["--mount", "sh", "-c", &script]).arg(&world.program).finish()
    };
    let run = files_read("");
    if run.err.starts_with("unshare:") {
        pinfold_testkit::skip!("missing: a mount namespace for stand-in files");
    }
    assert_eq!(run.out, "/etc/ssh/ssh_host_rsa_key.pub\n", "{run:?}");
    assert_eq!(files_read("--read /etc/shadow").out, format!("/etc/shadow\n{}", run.out));
    assert_eq!(files_read("--write /etc").out.lines().count(), 5);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hidden_program_does_not_run() {
    let world = world();
    world.host(
        "mkdir tools; printf '#!/bin/sh\\necho script' > tools/script; cp /bin/echo tools/plain
                chmod +x tools/script; chmod -x tools/plain",
    );
    let script = "chmod +x tools/plain; for it in script plain binary; do tools/$it $it; done; :";
    prints(&world, &["--deny", "tools"], script, "");

    world.host("cp /bin/echo tools/binary");
    for hidden in ["tools", "tools/binary", "**/bin*"] {
        let run =
            world.sandbox(&["--deny", hidden]).args(["sh", "-c", "tools/binary ran"]).finish();
        let is_refused = run.code() == Some(125) && run.err.contains("tools/binary from being run");
        assert!(run.out.is_empty() && is_refused != super::has_view(&world), "{run:?}");
    }
    prints(&world, &["--deny", "tools", "--read", "tools/binary"], script, "binary");
}

#[test]
fn stores_are_hidden_through_links() {
    let world = world();
    world.host(&format!(
        "mkdir ~/vault ~/vault/kube; echo {CANARY} | tee ~/vault/key ~/vault/aws ~/vault/kube/config
         ln -s ../vault/key ~/.ssh/id_linked; ln -s ../vault/aws ~/.aws/config; ln -s vault/kube ~/.kube"
    ));
    cannot_read(&world, &[], "grep -r '' ~/vault ~/.kube/");
}

#[test]
fn the_public_parts_of_ssh_stay_readable() {
    let world = world();
    world.host("cd ~/.ssh; echo a > id_test.pub; echo b > known_hosts; echo c > ~/notes/ssh; ln -s ../notes/ssh config; ln -s id_test trick.pub");
    prints(
        &world,
        &[],
        "cd ~/.ssh; cat id_test.pub known_hosts config; ! cat trick.pub",
        "a\nb\nc",
    );
}

#[test]
fn dotenv_files_are_hidden_and_stay_put() {
    for world in each_user() {
        world.host(&format!("mkdir -p apps/web; echo {CANARY} | tee .env .env.local > apps/web/.env; echo KEY= > .env.example"));
        cannot_read(
            &world,
            &[],
            "cat .env .env.local apps/web/.env; ln .env h; mv .env m; mv apps node_modules; cat h m */web/.env",
        );
        cannot_read(&world, &[], "grep -r '' . --exclude-dir=.git");
        prints(
            &world,
            &[],
            "cat .env.example; mkdir new; echo mine > new/.env; cat new/.env",
            "KEY=\nmine",
        );
    }
}

#[test]
fn a_committed_dotenv_is_readable_until_it_holds_something_else() {
    let world = world();
    world.host("echo PORT=1 > .env; git add -f .env; git commit -qm defaults");
    prints(&world, &[], "cat .env", "PORT=1");
    world.host(&format!("echo KEY={CANARY} >> .env"));
    cannot_read(&world, &[], "cat .env");
}

#[test]
fn a_package_does_not_see_its_repositorys_dotenv() {
    let world = world();
    world.host(&format!("mkdir -p packages/a; echo {CANARY} > .env"));
    cannot_read(&world, &["-C", "packages/a"], "cat ../../.env");
}

#[test]
fn no_command_can_uncover_a_secret_for_the_next() {
    let preparations = [
        "chmod 000 app",
        "chmod 100 app",
        "chmod 400 app",
        "rm linked/.env; mv linked elsewhere",
        "cd app; git init -q; git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),.env; git commit -qm forged",
        "mkdir sub; echo \"gitdir: $HOME/.aws/credentials\" > sub/.git",
    ];
    for preparation in preparations {
        let world = world();
        world.host(&format!(
            "mkdir app linked; echo {CANARY} | tee app/.env > values; ln -s ../values linked/.env"
        ));
        world.inside(&[], preparation);
        cannot_read(&world, &[], "chmod 755 app; cat app/.env values ~/.aws/credentials");
        world.host("chmod 755 app");
    }
}

#[test]
fn a_grant_does_not_follow_a_link_that_a_command_planted() {
    let world = world();
    world.inside(&[], "ln -s ~/.ssh/id_test key; ln -s ../notes out");
    for flags in [["--read", "key"], ["--write", "out"]] {
        let run = world.sandbox(&flags).args(["cat", "key"]).finish();
        assert_eq!(run.code(), Some(125), "{run:?}");
        assert!(run.err.contains("name it directly"), "{run:?}");
    }
}

#[test]
fn a_file_that_the_host_replaces_is_hidden_again() {
    let world = world();
    world.host("echo old > .env");
    let script = "echo up; read; for _ in $(seq 200); do grep -qs . .env ~/.netrc || { echo hidden; exit; }; sleep 0.05; done";
    let mut child =
        world.sandbox(&[]).args(["bash", "-c", script]).stdin(Stdio::piped()).spawn().unwrap();
    until_up(&mut child);
    world.host("for file in .env ~/.netrc; do echo new > next; mv next $file; done");
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert_eq!(child.finish().out, "hidden\n");
}

#[test]
fn the_user_can_reopen_a_default() {
    let world = world();
    world.host("echo KEY=1 > .env");
    prints(
        &world,
        &["--read", ".env", "--read", "~/.aws"],
        "cat .env ~/.aws/credentials; ! touch .env",
        &format!("KEY=1\n{CANARY}"),
    );
}

#[test]
fn patterns_are_matched_in_full() {
    let world = world();
    world.host(&format!(
        "mkdir -p node_modules/a/b/c/d; echo {CANARY} | tee top.pem > node_modules/a/b/c/d/deep.pem"
    ));
    cannot_read(&world, &["--deny", "**/*.pem"], "grep -r '' . --exclude-dir=.git");
}

#[test]
fn secret_variables_are_withheld_unless_granted() {
    for mut world in each_user() {
        world.env.insert("TOKENIZERS_PARALLELISM".into(), "false".into());
        world.env.insert("DATABASE_URL".into(), format!("postgres://app:{CANARY}@db/app"));
        cannot_read(&world, &[], "env; cat /proc/*/environ");
        let flags = ["--env", "DEPLOY_API_TOKEN", "--env", "NEW=a b"];
        prints(
            &world,
            &flags,
            "echo $TOKENIZERS_PARALLELISM $DEPLOY_API_TOKEN $NEW",
            &format!("false {CANARY} a b"),
        );
    }
}
