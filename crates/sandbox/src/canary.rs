//! Tries a backend before trusting it.
//!
//! A system may accept every call of a launcher and enforce nothing, as Wine does. So pinfold runs
//! itself inside the walls, and attempts what they should forbid on targets of its own.

mod probe;
#[cfg(test)]
mod tests;
mod trial;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use pinfold_policy::Policy;

pub(crate) use self::probe::internal_main;
use self::trial::Trial;
#[cfg(target_os = "linux")]
pub(crate) use self::trial::found_an_escape;
use crate::{Backend, Failure, Outcome, Refusal};

/// One backend on one host.
pub struct Canary<'a> {
    pub backend: Backend,
    /// The pinfold binary, which serves as the probe.
    pub program: &'a Path,
    /// Any text that changes when the system is upgraded.
    pub os_version: &'a str,
    /// pinfold's home, where a pass is remembered out of the commands' reach.
    pub home: Option<PathBuf>,
}

impl Canary<'_> {
    /// Succeeds if the backend passes now, or has passed with this binary on this system.
    ///
    /// `launch` runs a command under the backend and waits for it. It must not ask the canary
    /// again, and should keep the command from the caller's input.
    pub fn ensure(
        &self,
        launch: impl FnOnce(&Policy, &[OsString]) -> Result<Outcome, Failure>,
    ) -> Result<(), Refusal> {
        let record = self.home.as_ref().map(|home| home.join(format!("canary-{}", self.backend)));
        let memory = record.zip(self.subject().ok());
        if memory.as_ref().is_some_and(|(record, subject)| holds(record, subject)) {
            return Ok(());
        }
        let trial = Trial::prepare(self.backend, self.program).map_err(|cause| {
            Refusal::new(
                format!("cannot prepare the {} backend's self-test: {cause}", self.backend),
                "Check that the temporary folder is writable and that loopback is up",
            )
        })?;
        trial.judge(launch(&trial.policy, &trial.argv))?;
        if let Some((record, subject)) = memory {
            // Forgetting only costs another trial.
            _ = remember(&record, &subject);
        }
        Ok(())
    }

    /// What a pass is valid for.
    fn subject(&self) -> io::Result<String> {
        let binary = self.program.metadata()?;
        Ok(format!(
            "pinfold {} at {:?}, {} bytes, {:?}\n{}\n",
            env!("CARGO_PKG_VERSION"),
            self.program,
            binary.len(),
            binary.modified()?,
            self.os_version
        ))
    }
}

fn holds(record: &Path, subject: &str) -> bool {
    fs::read(record).is_ok_and(|text| text == subject.as_bytes())
}

fn remember(record: &Path, subject: &str) -> io::Result<()> {
    let home = record.parent().ok_or(io::ErrorKind::NotFound)?;
    pinfold_policy::create_private_folder(home)?;
    let new = tempfile::NamedTempFile::new_in(home)?;
    fs::write(&new, subject)?;
    Ok(new.persist(record).map(drop)?)
}
