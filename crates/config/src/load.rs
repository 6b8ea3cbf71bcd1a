//! Finds the layers and stacks them.

use std::path::{Path, PathBuf};
use std::{env, io};

use crate::document::Document;
use crate::error::{listed, no_such, printable};
use crate::field::{Field, Reference};
use crate::project::tighten;
use crate::schema::Config;
use crate::{Entry, Error, Flags, Project, Recipe, Settings, TrustStore, resolve};

pub(crate) const FILE_NAME: &str = "config.toml";

/// Reads the user's and the project's config, and applies `flags` on top.
pub fn load(flags: &Flags, entry: Entry) -> Result<Settings, Error> {
    load_with_home(flags, entry, pinfold_policy::pinfold_home().as_deref())
}

/// As [`load`], with pinfold's home given.
pub fn load_with_home(flags: &Flags, entry: Entry, home: Option<&Path>) -> Result<Settings, Error> {
    let workspace = working_folder(flags.cd.as_deref())?;
    stack(flags, entry, home, &workspace, &Project::find(&workspace, home)?, &mut |_| {})
}

/// As [`load_with_home`], but no project is read, and the settings' `workspace` is `-C` as it was
/// spelt, which need not exist here.
pub fn load_without_project(
    flags: &Flags,
    entry: Entry,
    home: Option<&Path>,
) -> Result<Settings, Error> {
    let workspace = flags.cd.clone().unwrap_or_default();
    let settings = stack(&flags.for_another_machine(), entry, home, &workspace, &[], &mut |_| {})?;
    Ok(Settings { recipe: Some(Recipe { flags: flags.clone(), entry }.into()), ..settings })
}

/// `confine` takes out of some layers' outcome what even a trusted project may not decide.
pub(crate) fn stack(
    flags: &Flags,
    entry: Entry,
    home: Option<&Path>,
    workspace: &Path,
    found: &[Project],
    confine: &mut dyn FnMut(&mut Settings),
) -> Result<Settings, Error> {
    let user = home.map(|home| Document::read(&home.join(FILE_NAME))).transpose()?.flatten();
    let overrides = flags.config.iter().map(|setting| Document::from_override(setting));
    let overrides = overrides.collect::<Result<Vec<_>, _>>()?;
    let mut projects = Vec::new();
    for project in found {
        let trusted = home.map_or(Ok(false), |home| TrustStore::new(home).trusts(project))?;
        projects.extend(project.document()?.map(|document| (project, document, trusted)));
    }

    // The settings under the trusted layers, and perhaps one more.
    let mut settle = |also: Option<&Path>| {
        let counted = projects
            .iter()
            .filter(|(project, _, trusted)| *trusted || also == Some(project.folder()));
        let files: Vec<_> = user.iter().chain(counted.map(|(_, document, _)| document)).collect();
        let (config, warnings) = merge(&files, &overrides, flags, home)?;
        let mut settings = resolve::settings(config, flags, entry, workspace, home)?;
        settings.warnings.extend(warnings);
        confine(&mut settings);
        Ok::<_, Error>(settings)
    };
    let mut untrusted =
        projects.iter().filter(|(.., trusted)| !trusted).map(|(project, ..)| project);

    let mut settings = settle(None).map_err(|error| {
        match untrusted.find(|project| settle(Some(project.folder())).is_ok()) {
            Some(project) => error.with_line(distrust(project, "")),
            None => error,
        }
    })?;
    // Each is weighed alone, so that one cannot take back another's restrictions.
    for project in untrusted {
        let left_out = tighten(&mut settings, settle(Some(project.folder()))?);
        if !left_out.is_empty() {
            let effect = format!(", so pinfold left out {}", listed(&left_out));
            settings.warnings.push(printable(distrust(project, &effect)));
        }
    }
    Ok(settings)
}

fn distrust(project: &Project, effect: &str) -> String {
    let (file, advice) = (project.config_path(), project.how_to_trust());
    format!("{} is not trusted{effect}. {advice}", file.display())
}

/// The real path of `chosen`, or else of the current folder.
pub fn working_folder(chosen: Option<&Path>) -> Result<PathBuf, Error> {
    let Some(chosen) = chosen else {
        return env::current_dir().map_err(|cause| {
            Error::new(format_args!("cannot find the current folder: {cause}; change to another"))
        });
    };
    let chosen = pinfold_paths::local_path(chosen).map_err(Error::new)?;
    let folder = dunce::canonicalize(&chosen).and_then(|path| match path.is_dir() {
        true => Ok(path),
        false => Err(io::ErrorKind::NotADirectory.into()),
    });
    folder.map_err(|cause| {
        let chosen = chosen.display();
        Error::new(format_args!("cannot work in {chosen}: {cause}; name a folder that exists"))
    })
}

/// Applies the files, the chosen config profile and the overrides, in that order.
pub(crate) fn merge(
    files: &[&Document],
    overrides: &[Document],
    flags: &Flags,
    home: Option<&Path>,
) -> Result<(Config, Vec<String>), Error> {
    let mut config = Config::default();
    let documents: Vec<_> = files.iter().copied().chain(overrides).collect();
    documents.iter().try_for_each(|document| config.apply(Field::root(document)))?;
    let mut warnings: Vec<_> = documents.iter().filter_map(|document| document.warning()).collect();

    let by_flag = flags.profile.clone().map(|name| Reference { name, place: "--profile".into() });
    if let Some(chosen) = by_flag.or(config.profile.take()) {
        warnings.extend(apply_profile(&mut config, &chosen, &documents, home)?);
        // They may have chosen the profile, and they also outrank it.
        overrides.iter().try_for_each(|document| config.apply(Field::root(document)))?;
    }
    Ok((config, warnings))
}

/// Applies each `[profiles.NAME]`, then `NAME.config.toml`, whose warning it returns.
fn apply_profile(
    config: &mut Config,
    Reference { name, place }: &Reference,
    documents: &[&Document],
    home: Option<&Path>,
) -> Result<Option<String>, Error> {
    let mut known = Vec::new();
    for document in documents {
        let root = Field::root(document);
        let Some(profiles) = root.child("profiles") else { continue };
        known.extend(profiles.entries()?.map(|profile| profile.name.to_owned()));
        profiles.child(name).map_or(Ok(()), |profile| config.apply(profile))?;
    }
    let is_file_name = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let path = home.filter(|_| is_file_name).map(|home| home.join(format!("{name}.{FILE_NAME}")));
    match path.map(|path| Document::read(&path)).transpose()?.flatten() {
        Some(document) => config.apply(Field::root(&document)).map(|()| document.warning()),
        None if known.contains(name) => Ok(None),
        None => {
            Err(Error::at(place, no_such("config profile", name, known.iter().map(String::as_str))))
        }
    }
}
