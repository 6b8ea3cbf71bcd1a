mod layers;
mod mcp;
mod mistakes;
mod profiles;
mod properties;
mod providers;
mod trust;
mod windows;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use pinfold_config::{Entry, Error, Flags, Project, Settings, TrustStore, load_with_home};
use pinfold_policy::{Access, Profile};
use tempfile::TempDir;

#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    flags: Flags,
}

/// A home folder with a repository in it.
struct Scene {
    root: PathBuf,
    _folder: TempDir,
}

impl Scene {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        fs::create_dir_all(root.join("project/.git")).unwrap();
        Self { root, _folder: folder }
    }

    fn with_user(config: impl AsRef<[u8]>) -> Self {
        let scene = Self::new();
        scene.write(".pinfold/config.toml", config);
        scene
    }

    fn project(self, config: impl AsRef<[u8]>) -> Self {
        self.write("project/.pinfold/config.toml", config);
        self
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.root.join(Path::new(relative).components().collect::<PathBuf>())
    }

    fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn trust(&self) {
        let home = self.path(".pinfold");
        for project in Project::find(&self.path("project"), Some(&home)).unwrap() {
            TrustStore::new(&home).add(&project).unwrap();
        }
    }

    fn load_as(&self, entry: Entry, args: &[&str]) -> Result<Settings, Error> {
        let mut flags = CommandLine::parse_from(["pinfold"].iter().chain(args)).flags;
        flags.cd = Some(self.root.join(flags.cd.unwrap_or("project".into())));
        load_with_home(&flags, entry, Some(&self.path(".pinfold")))
    }

    fn load(&self, args: &[&str]) -> Settings {
        self.load_as(Entry::Interactive, args).unwrap()
    }

    fn error(&self, args: &[&str]) -> String {
        self.load_as(Entry::Interactive, args).unwrap_err().to_string()
    }
}

fn rules(profile: &Profile) -> Vec<(&str, Access)> {
    profile.files.iter().map(|rule| (rule.path.as_str(), rule.access)).collect()
}

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is missing from {message:?}");
    }
}
