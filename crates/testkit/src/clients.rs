//! Published programs and libraries that tests drive pinfold with. `.ci/clients/install.sh`
//! installs them.

use std::path::PathBuf;
use std::process::Command;

use crate::{Prerequisite, World};

pub struct Clients {
    folder: PathBuf,
}

impl Clients {
    /// Counts a skip if they are missing, as in `let Some(clients) = Clients::find() else { return }`.
    pub fn find() -> Option<Self> {
        let user = rustix::process::getuid().as_raw();
        let folder = PathBuf::from(format!("/var/tmp/pinfold-clients-{user}"));
        if !folder.join("python/bin/pip").exists() {
            Prerequisite { name: "the clients in .ci/clients", installed_by_ci: true }.missing();
            return None;
        }
        Some(Self { folder })
    }

    /// The folder that holds `node` and `npm`.
    pub fn node_programs(&self) -> PathBuf {
        self.folder.join("node/bin")
    }

    pub fn node_modules(&self) -> PathBuf {
        self.folder.join("node_modules")
    }

    pub fn pip(&self) -> PathBuf {
        self.folder.join("python/bin/pip")
    }

    /// Runs the text of an ES module, which may import the npm packages.
    pub fn node(&self, world: &World, module: &str) -> Command {
        let script = world.scratch().join("client.mjs");
        std::fs::write(&script, module).unwrap();
        _ = std::os::unix::fs::symlink(self.node_modules(), script.with_file_name("node_modules"));
        let mut command = world.command(self.node_programs().join("node"));
        command.arg(script);
        command
    }

    /// Runs the text of a Python program, which may import the PyPI packages.
    pub fn python(&self, world: &World, program: &str) -> Command {
        let mut command = world.command(self.folder.join("python/bin/python"));
        command.args(["-c", program]);
        command
    }
}
