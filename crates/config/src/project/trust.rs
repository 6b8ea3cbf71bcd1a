//! The record of which projects the user has trusted, and with what content.
//!
//! Each project has a file of its own, so two writers never need a lock.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{Project, RulesFile};
use crate::Error;
use crate::error::printable;
use crate::file::{self, Links};

/// A record in any other format trusts nothing.
const FORMAT: u32 = 1;

pub struct TrustStore {
    folder: PathBuf,
}

impl TrustStore {
    /// The store in pinfold's home.
    pub fn new(home: &Path) -> Self {
        Self { folder: home.join("trust") }
    }

    /// Whether the project is just as it was when the user trusted it.
    pub fn trusts(&self, project: &Project) -> Result<bool, Error> {
        Ok(self.path_of(project).exists() && self.covers(project, &project.rules_files()?)?)
    }

    /// The same, with its rules files as they were read.
    pub(super) fn covers(&self, project: &Project, rules: &[RulesFile]) -> Result<bool, Error> {
        let recorded = file::read(&self.path_of(project), Links::Follow)?;
        Ok(recorded.is_some_and(|recorded| recorded == record(project, rules).as_bytes()))
    }

    /// Trusts the project as it is now, unless its config has a mistake.
    pub fn add(&self, project: &Project) -> Result<(), Error> {
        project.check()?;
        let record = record(project, &project.rules_files()?);
        file::write_private(&self.path_of(project), &record)
    }

    /// Withdraws trust from a `.pinfold` folder of this machine, and tells whether there was any.
    pub fn remove(&self, folder: &Path) -> Result<bool, Error> {
        file::remove(&self.path_for(None, folder))
    }

    /// The same for a project of any machine.
    pub fn remove_project(&self, project: &Project) -> Result<bool, Error> {
        file::remove(&self.path_of(project))
    }

    fn path_of(&self, project: &Project) -> PathBuf {
        self.path_for(project.far.as_ref().map(|far| &*far.machine), project.folder())
    }

    /// No path here holds a NUL, so no other machine's project shares a record with one.
    fn path_for(&self, machine: Option<&[u8]>, project_folder: &Path) -> PathBuf {
        let mut name = Sha256::new();
        if let Some(machine) = machine {
            name = name.chain_update([0]).chain_update(Sha256::digest(machine));
        }
        name.update(project_folder.as_os_str().as_encoded_bytes());
        self.folder.join(hex::encode(name.finalize()))
    }
}

fn record(project: &Project, rules: &[RulesFile]) -> String {
    let (folder, hash) = (printable(project.folder().display()), project.fingerprint(rules));
    format!("format {FORMAT}\nfolder {folder}\nsha256 {hash}\n")
}
