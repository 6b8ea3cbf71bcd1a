//! Finds the rules files. Another crate reads their language.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Project, TrustStore};
use crate::Error;
use crate::file::{self, Links};

const MOST_RULES_FILES: usize = 256;

#[derive(Clone)]
pub struct RulesFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// How to trust it, unless it is the user's own, or these very bytes are what the user trusted.
    pub lacks_trust: Option<&'static str>,
}

impl RulesFile {
    pub(super) fn new(path: PathBuf, bytes: Vec<u8>) -> Self {
        Self { path, bytes, lacks_trust: None }
    }
}

/// The rules files in pinfold's `home`, and then those of the `projects`.
pub fn rules_files(home: Option<&Path>, projects: &[Project]) -> Result<Vec<RulesFile>, Error> {
    let mut all = home.map_or(Ok(Vec::new()), |home| read(home, Links::Follow))?;
    for project in projects {
        let files = project.rules_files()?;
        let trusted = home.map_or(Ok(false), |it| TrustStore::new(it).covers(project, &files))?;
        let lacks_trust = (!trusted).then(|| project.how_to_trust());
        all.extend(files.into_iter().map(|file| RulesFile { lacks_trust, ..file }));
    }
    Ok(all)
}

/// Each `rules/*.rules` in `parent`, in the order of their names.
pub(super) fn read(parent: &Path, links: Links) -> Result<Vec<RulesFile>, Error> {
    let folder = parent.join("rules");
    if links == Links::Refuse {
        file::refuse_link(&folder)?;
    }
    let listing = fs::read_dir(&folder).and_then(|entries| {
        entries.take(MOST_RULES_FILES + 1).map(|entry| Ok(entry?.path())).collect()
    });
    let mut paths: Vec<PathBuf> = file::present(&folder, listing)?.unwrap_or_default();
    if paths.len() > MOST_RULES_FILES {
        let problem = format!("it holds more than the limit of {MOST_RULES_FILES} files");
        return Err(Error::at(folder.display(), problem));
    }
    paths.retain(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("rules")));
    paths.sort();
    let open = |path: PathBuf| {
        let bytes = file::read(&path, links)?.unwrap_or_default();
        Ok(RulesFile::new(path, bytes))
    };
    paths.into_iter().map(open).collect()
}
