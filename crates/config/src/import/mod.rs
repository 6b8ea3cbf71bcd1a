//! Brings Codex CLI's settings into the user's config.
//!
//! A key is added only if the config still loads with it, so no list here has to know which do.

mod importer;
mod restraint;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};

use self::importer::Importer;
use self::restraint::Restraint;
use crate::load::FILE_NAME;
use crate::{ConfigFile, Error};

/// What became of the things in Codex CLI's home.
#[derive(Debug, Default)]
pub struct ImportReport {
    pub brought: Vec<String>,
    /// How many were here already, exactly alike.
    pub unchanged: usize,
    /// With the reason for each.
    pub left: Vec<(String, String)>,
}

/// Adds the settings in the folder `codex` to those in `home`, and changes none that are there.
/// `lost` names a restriction outside the config that will not come over.
pub fn import_settings(
    codex: &Path,
    home: &Path,
    lost: Option<String>,
) -> Result<ImportReport, Error> {
    let mut file = ConfigFile::open(home)?;
    let importer = Importer { source: codex.join(FILE_NAME), home, below: None, restraint: None };
    let own = importer
        .check(&file.document, None)
        .map_err(|error| error.with_line("Correct that, then import again."))?;
    // A rehearsal, which shows what else is lost.
    let lost = lost.or_else(|| importer.bring(&mut file.document.clone()).lost);
    let restraint = lost.map(|lost| Restraint { lost, own: own.openings });
    let importer = Importer { restraint: restraint.as_ref(), ..importer };

    let original = file.document.clone();
    let mut report = importer.bring(&mut file.document).report;
    let mut profiles = ImportReport::default();
    for source in profile_files(codex) {
        let below = Some(file.document.to_string());
        Importer { source, below, ..importer }.bring_profile(&mut profiles)?;
    }
    // `profile` may name one of them.
    if !profiles.brought.is_empty() {
        file.document = original;
        report = importer.bring(&mut file.document).report;
    }
    if !report.brought.is_empty() {
        file.save()?;
    }
    report.brought.extend(profiles.brought);
    report.left.extend(profiles.left);
    Ok(ImportReport { unchanged: report.unchanged + profiles.unchanged, ..report })
}

fn profile_files(codex: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(codex).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> =
        paths.filter(|it| it.to_string_lossy().ends_with(".config.toml")).collect();
    paths.sort();
    paths
}
