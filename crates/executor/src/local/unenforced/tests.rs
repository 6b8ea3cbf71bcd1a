//! Real files and a really resolved policy, on a host that is taken to have no backend.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use pinfold_policy::{BuiltIn, Profile, Resolver, Site};
use pinfold_shell::Shell;

use super::*;
use crate::{SessionId, Wait};

const WAIT: Wait = Wait { time: Duration::ZERO, max_output_bytes: 0 };
const PATH: &str = "/usr/bin:/bin";

struct Host {
    home: tempfile::TempDir,
    workspace: PathBuf,
}

impl Host {
    fn new() -> Self {
        // Not in `/tmp`, which the profile may write.
        let home = tempfile::tempdir_in("/var/tmp").unwrap();
        let workspace = home.path().canonicalize().unwrap().join("project");
        std::fs::create_dir(&workspace).unwrap();
        let host = Self { home, workspace };
        host.run(
            "mkdir ../.ssh ../notes src; echo secret | tee ../.ssh/id_test .env; echo red > src/a
             echo keep > ../notes/todo; ln -s ../.ssh keys; ln -s ../notes/todo todo; git init -q",
        );
        host
    }

    fn variables(&self) -> [(&str, &str); 2] {
        [("PATH", PATH), ("HOME", self.home.path().to_str().unwrap())]
    }

    fn run(&self, script: &str) {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-ec", script])
            .current_dir(&self.workspace)
            .env_clear()
            .envs(self.variables());
        assert!(command.output().unwrap().status.success(), "{script}");
    }

    fn folder(&self) -> PathUri {
        PathUri::from_native(&self.workspace).unwrap()
    }

    fn admit(&self, request: &Request) -> Result<()> {
        let site = Site {
            home: Some(self.home.path().to_owned()),
            variables: self.variables().map(|(name, value)| (name.into(), value.into())).into(),
            ..Site::here(&self.workspace).unwrap()
        };
        admit(
            request,
            &Resolver::new(site).resolve(&Profile::built_in(BuiltIn::Workspace)).unwrap(),
        )
    }

    fn command(&self, line: &str, login: bool) -> Result<()> {
        let job = Job {
            option: None,
            snapshot: None,
            shell: Shell { program: self.folder().join("/bin/sh").unwrap() },
            line: line.to_owned(),
            login,
            folder: self.folder(),
            tty: false,
            time_limit: None,
            variables: Vec::new(),
            aliases: None,
        };
        self.admit(&Request::Run { session: SessionId(1), job, wait: WAIT, live: false })
    }

    fn patch(&self, sections: &str) -> Result<()> {
        let patch = format!("*** Begin Patch\n{sections}\n*** End Patch");
        self.admit(&Request::ApplyPatch { folder: self.folder(), patch })
    }
}

#[test]
fn only_provably_safe_commands_run() {
    let host = Host::new();
    for line in ["cat src/a todo | wc -l", "grep -rn red src", "ls -a", "git status --short"] {
        assert_eq!(host.command(line, false), Ok(()), "{line}");
    }
    for line in ["touch a", "cat .env", "cat keys/id_test", "cat keys/../.ssh/*", "grep -r s ."] {
        assert!(matches!(host.command(line, false), Err(Error::NeedsApproval(_))), "{line}");
    }
    assert!(matches!(host.command("ls", true), Err(Error::NeedsApproval(_))));
}

#[test]
fn git_is_in_doubt_once_its_repository_could_run_something() {
    for change in [
        "git config core.fsmonitor ./monitor",
        "printf '[remote \"a\"]\\npromisor\\n' >> .git/config",
        "git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,inner",
        "touch .git/hooks/post-index-change",
    ] {
        let host = Host::new();
        host.run("git add src");
        assert_eq!(host.command("git status", false), Ok(()));
        host.run(change);
        assert!(host.command("git status", false).is_err(), "{change}");
    }
}

#[test]
fn a_session_can_be_polled_and_interrupted_but_not_typed_into() {
    let host = Host::new();
    let send = |input: &str| {
        host.admit(&Request::Resume {
            session: SessionId(1),
            input: input.into(),
            wait: WAIT,
            live: false,
        })
    };
    assert_eq!([send(""), send(CTRL_C)], [Ok(()), Ok(())]);
    assert!(matches!(send("\u{3}!sh\n"), Err(Error::NeedsApproval(_))));
}

#[test]
fn files_are_read_by_their_real_paths() {
    let host = Host::new();
    let read = |path| {
        host.admit(&Request::ReadFile { path: host.folder().join(path).unwrap(), max_bytes: 9 })
    };
    assert_eq!([read("src/a"), read("todo")], [Ok(()), Ok(())]);
    for path in [".env", "keys/id_test", "/proc/self/environ"] {
        assert!(matches!(read(path), Err(Error::Denied { .. } | Error::Failed(_))), "{path}");
    }
}

#[test]
fn a_patch_changes_only_what_the_profile_lets_it() {
    let host = Host::new();
    for allowed in [
        "*** Update File: src/a\n*** Move to: new/b\n@@\n-red\n+blue",
        "*** Add File: deep/er/c\n+c",
        "*** Delete File: todo",
    ] {
        assert_eq!(host.patch(allowed), Ok(()), "{allowed}");
    }
    for denied in [
        "*** Update File: todo\n@@\n-keep\n+lose",
        "*** Update File: todo\n*** Move to: other",
        "*** Update File: .env\n@@\n-guess\n+x",
        "*** Update File: src/a\n*** Move to: ../notes/a",
        "*** Delete File: .env",
        "*** Add File: a\n+a\n*** Add File: keys/authorized_keys\n+a",
        "*** Add File: .git/hooks/pre-commit\n+a",
        "*** Add File: src/.GIT/config\n+a",
    ] {
        let error = host.patch(denied).unwrap_err().to_string();
        assert!(error.contains("profile denies") || error.contains("git repository"), "{error}");
    }
}
