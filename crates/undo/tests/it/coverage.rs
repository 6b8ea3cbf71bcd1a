//! What a snapshot holds, what it must not, and what a report says of the rest.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use pinfold_testkit::CANARY;

use crate::Place;

impl Place {
    fn has_stored(&self, text: &str) -> bool {
        self.stored().windows(text.len()).any(|bytes| bytes == text.as_bytes())
    }
}

#[test]
fn it_covers_the_files_that_git_would_list() {
    let place = Place::with_git();
    place.world.host(
        r"mkdir -p build/deep src/build2 src/gen '{{name}}' ~/.config/git
          printf '\xef\xbb\xbf*.log\r\n!keep.log\n/build/\n{{name}}/\n*.{c,h}\nsrc/**/*.o\n' > .gitignore
          printf '!inner.log\ngen/*\n!gen/kept\n' > src/.gitignore
          echo own > .git/info/exclude; echo '*.swp' > ~/.config/git/ignore
          touch x.log keep.log forced.log build/{out,deep/forced,deep/out} src/{inner.log,x.log,x.c} \
            src/build2/x.o src/gen/{kept,out} own x.swp '{{name}}/x'
          git add -f forced.log build/deep/forced",
    );
    let all = "find . -name .git -prune -o -type f ! -name .gitignore";
    place.run(&format!(r"{all} -exec sh -c 'echo turn >> $0' {{}} \;"));
    place.undo();
    assert_eq!(
        place.world.host(&format!("{all} -print | xargs grep -L turn | cut -c3- | sort")),
        place.world.host("git ls-files -co --exclude-standard | grep -v gitignore | sort"),
    );
}

#[test]
fn editing_the_ignore_rules_loses_nothing() {
    let place = Place::with_git();
    place.world.host(
        "echo 'data\n*.key' >> .gitignore; mkdir data src; echo 1 | tee data/set my.key src/lib notes",
    );
    let before = place.files();
    place.run("printf 'src\nnotes\nout\n' > .gitignore; echo 2 > src/lib; rm notes; mkdir out");
    assert_eq!(
        place.undo(),
        "restored .gitignore\nrestored notes\nrestored src/lib\n\
         Not covered:\nout: git ignores it"
    );
    fs::remove_dir(place.path("out")).unwrap();
    assert_eq!(place.files(), before);
}

#[test]
fn nested_repositories_have_their_own_rules_and_commits_stay() {
    let place = Place::with_git();
    place.world.host(
        "echo '*.txt' >> .gitignore; git init -q lib; cd lib; echo tmp > .gitignore; echo 1 > b.txt",
    );
    place.run("echo 2 | tee a.txt lib/b.txt lib/tmp; git commit -qam second; git init -q new");
    let repository = place.world.tree(&place.path(".git"));
    assert_eq!(
        place.undo(),
        "restored a.txt\nrestored lib/b.txt\nLeft alone:\nnew: it holds other files\nNot covered:\n\
         .: HEAD moved, and commits and checkouts stay as they are\nlib/tmp: git ignores it\n\
         new/.git: a repository's own files are not kept"
    );
    assert_eq!(place.world.tree(&place.path(".git")), repository);
}

#[test]
fn a_workspace_inside_a_repository_takes_its_rules_unless_they_ignore_it() {
    for (rule, report) in
        [("*.log", "Not covered:\nx.log: git ignores it"), ("*", "removed  x.log")]
    {
        let mut place = Place::with_git();
        place.world.host(&format!("echo '{rule}' > .gitignore; mkdir part"));
        place.world.workspace.push("part");
        place.run("touch x.log");
        assert_eq!(place.undo(), report);
    }
}

#[test]
fn nothing_that_the_repository_names_is_run_and_its_loss_is_survived() {
    let place = Place::with_git();
    place.world.host(
        r"echo '* filter=spy text eol=crlf' > .gitattributes
          for key in filter.spy.clean filter.spy.smudge core.fsmonitor; do git config $key 'touch ~/ran'; done",
    );
    place.run("rm -r .git a.txt");
    assert!(place.undo().starts_with("restored a.txt\nNot covered:\n.git: "));
    assert_eq!(place.read("a.txt"), "red\n");
    assert!(!place.world.home.join("ran").exists());
}

#[test]
fn hidden_files_are_named_and_never_stored() {
    let mut place = Place::with_git();
    place.run(&format!("echo {CANARY} > .env.local; ln -s ~/.ssh/id_test key; mkfifo pipe"));
    assert_eq!(
        place.undo(),
        "removed  key\nNot covered:\n.env.local: it is hidden from the agent\n\
         pipe: it is not a file, a link or a folder"
    );
    // The home folder holds the credential stores, and the snapshots themselves.
    place.world.workspace = place.world.home.clone();
    place.run("echo more >> notes/todo.txt");
    assert_eq!(place.undo(), "restored notes/todo.txt");
    assert!(place.has_stored("keep\nmore\n") && !place.has_stored(CANARY));
}

#[test]
fn swapping_names_for_links_does_not_lead_a_snapshot_to_a_secret() {
    let place = Place::with_git();
    place.world.host("mkdir folder; echo plain | tee folder/id_test > file");
    symlink(place.world.home.join(".ssh"), place.path("folder.link")).unwrap();
    symlink(place.world.home.join(".ssh/id_test"), place.path("file.link")).unwrap();
    let is_over = AtomicBool::new(false);
    let (mut history, policy) = (place.history(), place.policy());
    let failures = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                for name in ["folder", "file"] {
                    let (real, link) = (place.path(name), place.path(format!("{name}.link")));
                    let (here, swap) = (rustix::fs::CWD, rustix::fs::RenameFlags::EXCHANGE);
                    rustix::fs::renameat_with(here, real, here, link, swap).unwrap();
                }
            }
        });
        let turn = |_: &u8| {
            history.begin(&policy, "", "").and_then(|(turn, _)| history.end(&policy, turn)).is_err()
        };
        let failures = (0..50).filter(turn).count();
        is_over.store(true, Ordering::Relaxed);
        failures
    });
    assert!(failures == 0 && !place.has_stored(CANARY));
}

#[test]
fn a_link_planted_after_the_turn_is_not_followed() {
    let place = Place::with_git();
    place.world.host("mkdir src; echo old | tee src/todo.txt src/gone");
    place.run("echo keep > src/todo.txt; rm src/gone");
    place.world.host("rm -r src; ln -s ../notes src");
    assert!(place.undo().starts_with("Left alone:\nsrc/gone: "));
    assert_eq!(place.world.host("cd ../notes; ls; cat *"), "todo.txt\nkeep\n");
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let place = Place::with_git();
    // Until then the cache would not trust the file's stamp anyway.
    thread::sleep(Duration::from_millis(50));
    place.run("touch -r a.txt ~/time; echo tan > a.txt; touch -r ~/time a.txt");
    assert_eq!(place.undo(), "restored a.txt");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_was_moved_in_from_an_uncovered_place_is_not_removed() {
    let place = Place::new();
    place.write(".gitignore", "/app/data\n");
    for name in ["app/data/only.db", "app/main.c", "../download.csv", "../cached"] {
        place.write(name, name);
    }
    // Old enough for the margin that clocks are given.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    place.run("mv app web; echo more >> web/main.c; mv ../download.csv .; ln ../cached linked");
    let report = place.undo();
    assert_eq!(place.read("app/main.c"), "app/main.c");
    assert!(!place.path("web/main.c").exists() && !place.path("linked").exists(), "{report}");
    if place.path("a.txt").metadata().unwrap().created().is_ok() {
        assert_eq!(place.read("web/data/only.db"), "app/data/only.db");
        assert!(report.contains("download.csv: it was moved here"), "{report}");
    }
}
