//! Holds the reader against real git, in scratch folders.

mod commits;
mod layout;
mod work_tree;

use pinfold_testkit::seeded;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Repository, UserConfig};

/// A scratch folder that is also the home, with a repository in `main`.
struct Scratch {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Scratch {
    fn empty() -> Scratch {
        let folder = tempfile::tempdir().unwrap();
        Scratch { root: folder.path().canonicalize().unwrap(), _folder: folder }
    }

    fn new() -> Scratch {
        let scratch = Scratch::empty();
        scratch.git(".", "init -b trunk main");
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn command(&self, folder: &str, arguments: &str) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(self.path(folder))
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", &self.root).env("GIT_CONFIG_NOSYSTEM", "1");
        command.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "protocol.file.allow=always",
        ]);
        command.args(["-c", "maintenance.auto=false"]).args(arguments.split(' '));
        command
    }

    fn git(&self, folder: &str, arguments: &str) -> String {
        let output = self.command(folder, arguments).output().unwrap();
        assert!(
            output.status.success(),
            "git {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn commit(&self, folder: &str) {
        self.git(folder, "add -A");
        self.git(folder, "commit --allow-empty -m change");
    }

    fn repository(&self, folder: &str) -> Repository {
        Repository::at(&self.path(folder)).unwrap()
    }

    fn user(&self) -> UserConfig {
        UserConfig::read(Some(&self.root), &|_| None).unwrap()
    }

    fn is_committed(&self, name: &str) -> bool {
        let file = self.path(name);
        Repository::enclosing(file.parent().unwrap()).unwrap().is_committed(&file)
    }

    /// Those of the paths that lie in the scratch folder, relative to it, without `..`, and sorted.
    fn names(&self, paths: &[impl AsRef<Path>]) -> Vec<String> {
        let uri = |path: &Path| pinfold_paths::PathUri::from_native(path).unwrap();
        let name = |path: &Path| {
            let names: Vec<_> =
                uri(path).segments_below(&uri(&self.root))?.map(<[u8]>::to_vec).collect();
            String::from_utf8(names.join(&b'/')).ok()
        };
        let mut names: Vec<String> = paths.iter().filter_map(|path| name(path.as_ref())).collect();
        names.sort();
        names.dedup();
        names
    }
}
