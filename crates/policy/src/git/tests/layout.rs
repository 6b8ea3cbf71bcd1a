use pinfold_testkit::opt_out;
use proptest::prelude::*;

use super::super::config;
use super::*;

#[test]
fn finds_the_folders_of_plain_and_linked_work_trees() {
    opt_out!(Wine, "there is no git");
    let scratch = Scratch::new();
    scratch.write("main/a/b/file", "");
    scratch.commit("main");
    scratch.git("main", "worktree add ../side");
    let folders = |Repository { work_tree, dot_git, git_dir, common_dir }| {
        [work_tree, dot_git, git_dir, common_dir].map(|path| scratch.names(&[path]).concat())
    };

    assert_eq!(Repository::at(&scratch.path("main/a")), None);
    let main = Repository::enclosing(&scratch.path("main/a/b")).unwrap();
    assert_eq!(folders(main), ["main", "main/.git", "main/.git", "main/.git"]);
    assert_eq!(
        folders(scratch.repository("side")),
        ["side", "side/.git", "main/.git/worktrees/side", "main/.git"]
    );

    scratch.write("relative/.git", "gitdir: ../main/.git\r\n");
    assert_eq!(
        folders(scratch.repository("relative")),
        ["relative", "relative/.git", "main/.git", "main/.git"]
    );
    scratch.write("broken/.git", "nonsense");
    assert_eq!(
        folders(scratch.repository("broken")),
        ["broken", "broken/.git", "broken/.git", "broken/.git"]
    );
}

#[test]
fn user_config_lists_its_files_and_all_their_includes() {
    let scratch = Scratch::empty();
    scratch.write(
        ".gitconfig",
        "\u{feff}[Include]\r\nPath = ~/dots/a\r\n[includeIf \"gitdir:]/\"] path = missing",
    );
    scratch.write("dots/a", "[include]\npath = b\npath = ../.gitconfig");
    scratch.write("xdg/git/config", "");
    scratch.write("global", "");
    let variable = |name: &str| match name {
        "XDG_CONFIG_HOME" => Some(scratch.path("xdg").into()),
        "GIT_CONFIG_GLOBAL" => Some(scratch.path("global").into()),
        _ => None,
    };
    let user = UserConfig::read(Some(&scratch.root), &variable).unwrap();
    assert_eq!(
        scratch.names(user.files()),
        [".gitconfig", "dots/a", "dots/b", "global", "missing", "xdg/git/config"]
    );
}

#[test]
fn hooks_paths_and_includes_steer_a_repository() {
    opt_out!(Wine, "there is no git");
    let scratch = Scratch::new();
    let steering = || scratch.repository("main").steering_paths(&scratch.user()).unwrap();
    scratch.git("main", "config core.hooksPath /dev/null");
    assert_eq!(steering(), [""; 0].map(PathBuf::from));

    scratch.git("main", "config core.hooksPath .husky/_");
    scratch.git("main", "config include.path ../shared.inc");
    scratch.write("main/shared.inc", "[core]\nhooksPath = ~/hooks ; a comment");
    scratch
        .write("main/.git/config.worktree", "[includeIf \"onbranch:other\"]\npath = ../branch.inc");
    scratch.write(".gitconfig", "[core]\nhooksPath = \"my hooks\"");
    let expected =
        ["hooks", "main/.husky/_", "main/branch.inc", "main/my hooks", "main/shared.inc"];
    assert_eq!(scratch.names(&steering()), expected);
}

#[cfg(unix)]
#[test]
fn targets_of_symlinks_steer_a_repository() {
    let scratch = Scratch::new();
    let link = |target, name| std::os::unix::fs::symlink(target, scratch.path(name)).unwrap();
    fs::rename(scratch.path("main/.git/config"), scratch.path("main/config")).unwrap();
    link("../config", "main/.git/config");
    fs::create_dir_all(scratch.path("main/.git/hooks")).unwrap();
    fs::rename(scratch.path("main/.git/hooks"), scratch.path("main/.git/moved")).unwrap();
    link("moved", "main/.git/hooks");
    link("../../check.sh", "main/.git/hooks/pre-commit");
    let steering = scratch.repository("main").steering_paths(&scratch.user()).unwrap();
    assert_eq!(scratch.names(&steering), ["main/.git/moved", "main/check.sh", "main/config"]);
}

#[test]
fn submodules_are_found_whatever_a_command_does_to_gitmodules() {
    opt_out!(Wine, "there is no git");
    let scratch = Scratch::new();
    for name in ["inner", "outer"] {
        scratch.git(".", &format!("init {name}"));
        scratch.commit(name);
    }
    scratch.git("outer", "submodule add ../inner in");
    scratch.commit("outer");
    scratch.git("main", "submodule add ../outer a/b/c/out");
    scratch.git("main", "submodule update --init --recursive");
    scratch.git("main/a/b/c/out/in", "sparse-checkout init");

    scratch.write(
        "main/.gitmodules",
        "[submodule \"x\"]\npath = new\n[submodule \"y\"]\npath = ../escape",
    );
    let found = scratch.names(&scratch.repository("main").submodules());
    assert_eq!(found, ["main/a/b/c/out", "main/a/b/c/out/in", "main/new"]);
}

/// A command can plant such a file, and every later sandbox would wait for it.
#[test]
fn settings_past_a_limit_are_refused_and_never_left_unprotected() {
    let scratch = Scratch::empty();
    let read = |setting: &str, length: usize, count: usize| {
        let lines = (0..count).map(|number| format!("{setting} = {number:0length$}\n"));
        scratch.write("config", String::from_iter(lines));
        let settings = super::super::Settings::read(&[scratch.path("config")], None);
        settings.map(|it| it.hooks_paths.len() + it.included.len()).map_err(|it| it.to_string())
    };
    for (setting, length, most, limit) in [
        ("[core] hooksPath", 9, 64, "more than 64 values of `core.hooksPath`"),
        ("[include] path", 9, 1024, "more than 1024 includes"),
        ("[core] hooksPath", 4096, 32, "more than 128 KiB of paths"),
    ] {
        assert_eq!(read(setting, length, most), Ok(most));
        assert!(read(setting, length, most + 1).unwrap_err().contains(limit));
    }
    scratch.write("config", "[include] path = same\n".repeat(1025));
    assert!(super::super::Settings::read(&[scratch.path("config")], None).is_err());
}

#[cfg(unix)]
#[test]
fn fifos_and_huge_files_are_not_read() {
    let scratch = Scratch::empty();
    let names = [".gitmodules", ".git/HEAD", ".git/commondir", ".git/config"]
        .map(|name| format!("fifos/{name}"));
    fs::create_dir_all(scratch.path("fifos/.git")).unwrap();
    assert!(
        Command::new("mkfifo").current_dir(&scratch.root).args(&names).status().unwrap().success()
    );
    for name in names.map(|name| name.replace("fifos", "huge")) {
        scratch.write(&name, "[core]\nhooksPath = a\n[submodule]\npath = b\n");
        fs::File::options()
            .write(true)
            .open(scratch.path(&name))
            .unwrap()
            .set_len(1 << 36)
            .unwrap();
    }
    for folder in ["fifos", "huge"] {
        let repository = scratch.repository(folder);
        assert_eq!(repository.common_dir, repository.dot_git);
        match repository.steering_paths(&UserConfig::default()) {
            Ok(paths) => assert_eq!((folder, paths), ("fifos", Vec::new())),
            Err(error) => assert!(folder == "huge" && error.to_string().contains("8 MiB")),
        }
        assert!(repository.submodules().is_empty());
        assert!(!repository.is_committed(&repository.work_tree.join(".env")));
    }
}

fn hooks_paths(text: &[u8]) -> Vec<u8> {
    let mut values = Vec::new();
    config::parse(text, |entry| {
        if entry.is("core", "hookspath") {
            values.extend([entry.value, b"\0"].concat());
        }
    });
    values
}

#[test]
fn config_values_are_those_that_git_reads() {
    opt_out!(Wine, "there is no git");
    let texts = r##"(\[(core|CORE|other|a "\]\\"")\](\r?\n)?( {0,2}(hooksPath|x) ?=([a/ ;#=\[]|\\[nt"\\]|\\\r?\n|"[a #;]{0,3}"){0,8}\r?\n|[#;]hooksPath=\\\n){0,3}){1,3}"##;
    proptest!(seeded(200), |(text in texts)| {
        let scratch = Scratch::empty();
        scratch.write("config", &text);
        let git = scratch.command(".", "config --file config --null --get-all core.hooksPath").output().unwrap();
        prop_assume!(git.stderr.is_empty());
        prop_assert_eq!(String::from_utf8(hooks_paths(text.as_bytes())), String::from_utf8(git.stdout));
    });
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn config_is_read_on_after_any_nonsense(nonsense in prop::collection::vec(any::<u8>(), 0..64)) {
        let values = hooks_paths(&[&nonsense, b"\n\n[core]hooksPath=found".as_slice()].concat());
        prop_assert!(values.ends_with(b"found\0"));
    }
}
