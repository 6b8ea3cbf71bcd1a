//! What the user has allowed for good. It is kept in pinfold's home, where no command can write.
//!
//! Each project has one file, which is replaced whole under a lock.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use pinfold_config::{Project, printable, write_private};
use pinfold_policy::Grant;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Error, Pattern};

const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    Grant(Grant),
    /// Commands that start with these words run in the sandbox without a question.
    Run(Vec<String>),
    /// Commands that start with these words may leave the sandbox when they ask to.
    Unsandboxed(Vec<String>),
}

/// One project's file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub project: String,
    pub approvals: Vec<Approval>,
}

/// The place where one project's approvals are kept.
#[derive(Clone, Debug)]
pub struct Memory {
    folder: PathBuf,
    project: String,
}

impl Memory {
    /// For the project with this name.
    pub fn new(home: &Path, project: String) -> Self {
        Self { folder: home.join("approvals"), project }
    }

    /// For the repository around a folder of this machine, or else for that folder.
    pub fn local(home: &Path, workspace: &Path) -> Self {
        Self::new(home, Project::root(workspace).display().to_string())
    }

    /// Every project's record.
    pub fn all(home: &Path) -> Result<Vec<Record>, Error> {
        let Self { folder, .. } = Self::new(home, String::new());
        let listing = match fs::read_dir(&folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing.map_err(|cause| failure("read", &folder, cause))?,
        };
        let mut records = Vec::new();
        for entry in listing {
            let path = entry.map_err(|cause| failure("read", &folder, cause))?.path();
            if path.extension().is_some_and(|end| end == "json") {
                records.extend(read(&path)?);
            }
        }
        records.sort_by(|a, b| a.project.cmp(&b.project));
        Ok(records)
    }

    pub fn read(&self) -> Result<Record, Error> {
        let empty = || Record { format: FORMAT, project: self.project.clone(), approvals: vec![] };
        Ok(read(&self.path())?.unwrap_or_else(empty))
    }

    pub fn add(&self, approvals: &[Approval]) -> Result<(), Error> {
        self.change(|kept| {
            for approval in approvals {
                if !kept.contains(approval) {
                    kept.push(approval.clone());
                }
            }
        })
    }

    pub fn forget(&self, approval: &Approval) -> Result<(), Error> {
        self.change(|kept| kept.retain(|other| other != approval))
    }

    /// Works on a damaged file too.
    pub fn forget_all(&self) -> Result<(), Error> {
        let path = self.path();
        match self.lock().and_then(|_lock| fs::remove_file(&path)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(failure("remove", &path, cause))
            }
            _ => Ok(()),
        }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.json", hex::encode(Sha256::digest(&self.project))))
    }

    fn change(&self, edit: impl FnOnce(&mut Vec<Approval>)) -> Result<(), Error> {
        let failed = |cause| failure("change", &self.path(), cause);
        let _lock = self.lock().map_err(failed)?;
        let mut record = self.read()?;
        edit(&mut record.approvals);
        let text = serde_json::to_string_pretty(&record).map_err(|it| failed(it.into()))? + "\n";
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(failed(io::Error::other("it is full; run `pinfold rules forget`")));
        }
        write_private(&self.path(), &text).map_err(|error| Error(error.to_string()))
    }

    fn lock(&self) -> io::Result<File> {
        pinfold_policy::create_private_folder(&self.folder)?;
        let mut options = File::options();
        let lock =
            options.create(true).write(true).truncate(false).open(self.folder.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    }
}

fn read(path: &Path) -> Result<Option<Record>, Error> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_string(&mut text)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        outcome => outcome.map_err(|cause| failure("read", path, cause))?,
    };
    let text = text.trim_start_matches('\u{feff}');
    let damaged =
        |cause| failure("read", path, format_args!("{cause}; correct or remove the file"));
    match serde_json::from_str(text).map_err(damaged)? {
        Version { format: FORMAT } => serde_json::from_str(text).map_err(damaged),
        Version { format } => {
            Err(failure("read", path, format_args!("it has format {format}; use a newer pinfold")))
        }
    }
}

fn failure(verb: &str, path: &Path, cause: impl fmt::Display) -> Error {
    Error(printable(format_args!("cannot {verb} the approvals in {}: {cause}", path.display())))
}

impl Record {
    /// A short name for one approval, which stays the same as others come and go.
    pub fn id(&self, approval: &Approval) -> String {
        hex::encode(&Sha256::digest(format!("{}\0{approval}", self.project))[..4])
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grant(grant) => f.write_str(&printable(grant)),
            Self::Run(words) => write!(f, "`{} ...` in the sandbox", Pattern::of(words)),
            Self::Unsandboxed(words) => write!(f, "`{} ...` without a sandbox", Pattern::of(words)),
        }
    }
}
