//! A project's own config. Anyone may have written it, a sandboxed command included.

mod far;
mod rules;
mod tighten;
mod trust;

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

pub use self::far::{Recipe, load_for_far_machine};
pub use self::rules::{RulesFile, rules_files};
pub(crate) use self::tighten::tighten;
pub use self::trust::TrustStore;
use crate::Error;
use crate::document::Document;
use crate::field::Field;
use crate::file::{self, Links};
use crate::load::FILE_NAME;
use crate::schema::Config;

const FOLDER_NAME: &str = ".pinfold";

/// A `.pinfold` folder. Its config is read once, so the bytes that are hashed are the ones used.
#[derive(Clone)]
pub struct Project {
    folder: PathBuf,
    config: Option<Vec<u8>>,
    far: Option<far::Far>,
}

impl Project {
    /// The root of the repository around `workspace`, or outside a repository `workspace` itself.
    pub fn root(workspace: &Path) -> &Path {
        workspace.ancestors().find(|folder| exists(&folder.join(".git"))).unwrap_or(workspace)
    }

    /// Where `.pinfold` folders count: from the project's root down to `workspace`.
    pub fn candidates(workspace: &Path) -> Vec<PathBuf> {
        let root = Self::root(workspace);
        let parents = workspace.ancestors().take_while(|folder| folder.starts_with(root));
        let mut folders: Vec<_> = parents.map(|parent| parent.join(FOLDER_NAME)).collect();
        folders.reverse();
        folders
    }

    /// Reads each candidate that exists and is not pinfold's own `home`.
    pub fn find(workspace: &Path, home: Option<&Path>) -> Result<Vec<Self>, Error> {
        let is_home = |folder: &Path| {
            let home = home.and_then(|home| home.canonicalize().ok());
            home.is_some() && folder.canonicalize().ok() == home
        };
        let open = |folder: PathBuf| {
            file::refuse_link(&folder)?;
            let config = file::read(&folder.join(FILE_NAME), Links::Refuse)?;
            Ok(Self { folder, config, far: None })
        };
        let folders = Self::candidates(workspace).into_iter();
        folders.filter(|folder| exists(folder) && !is_home(folder)).map(open).collect()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The bytes of its `config.toml`, if it has one.
    pub fn config(&self) -> Option<&[u8]> {
        self.config.as_deref()
    }

    /// Whether trust in it would change anything.
    pub fn has_config_or_rules(&self) -> bool {
        self.config.is_some() || self.rules_files().is_ok_and(|files| !files.is_empty())
    }

    pub(crate) fn how_to_trust(&self) -> &'static str {
        match self.far {
            None => "Read it, then run `pinfold trust`.",
            Some(_) => {
                "Read it on the far machine, then run `pinfold trust` here, with the same \
                 --executor and -C."
            }
        }
    }

    pub(crate) fn config_path(&self) -> PathBuf {
        self.folder.join(FILE_NAME)
    }

    pub(crate) fn document(&self) -> Result<Option<Document>, Error> {
        self.config.as_ref().map(|bytes| Document::parse(&self.config_path(), bytes)).transpose()
    }

    fn check(&self) -> Result<(), Error> {
        self.document()?.map_or(Ok(()), |document| Config::default().apply(Field::root(&document)))
    }

    /// A hash of the config and of every rules file, with their names.
    fn fingerprint(&self, rules: &[RulesFile]) -> String {
        let mut hash = Sha256::new();
        let mut add = |bytes: &[u8]| {
            hash.update((bytes.len() as u64).to_le_bytes());
            hash.update(bytes);
        };
        add(self.config.as_deref().unwrap_or_default());
        for RulesFile { path, bytes, .. } in rules {
            add(path.file_name().unwrap_or_default().as_encoded_bytes());
            add(bytes);
        }
        hex::encode(hash.finalize())
    }

    pub fn rules_files(&self) -> Result<Vec<RulesFile>, Error> {
        match &self.far {
            Some(far) => Ok(far.rules.clone()),
            None => rules::read(&self.folder, Links::Refuse),
        }
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
