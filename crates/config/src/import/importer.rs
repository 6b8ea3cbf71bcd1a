//! Brings one file's settings over, one by one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, Key, TableLike};

use super::ImportReport;
use super::restraint::{self, Opening, Restraint, is_restriction, within_profile};
use super::tables::{Setting, dotted, entries, find, insert, meaning, remove};
use crate::document::Document;
use crate::file::{self, Links};
use crate::load::{FILE_NAME, merge};
use crate::{Entry, Error, Flags, resolve, values};

/// Tables whose entries come over one by one.
const COLLECTIONS: [&str; 4] = ["mcp_servers", "model_providers", "permissions", "profiles"];
/// An entry of these that lost a key would reach something else than was meant, or more.
const INDIVISIBLE: [&str; 3] = ["mcp_servers", "model_providers", "permissions"];
/// Keys that make one choice together. If the user has made it here, none of them comes over.
const CHOICES: [[&str; 2]; 2] =
    [["model", "model_provider"], ["sandbox_mode", "default_permissions"]];
const MAX_TRIALS: usize = 2000;
const WEAKENED: &str = "without its restrictions, it would allow more than it does in Codex CLI";

pub(super) struct Importer<'a> {
    pub source: PathBuf,
    pub home: &'a Path,
    /// The layer that the result will lie on.
    pub below: Option<String>,
    pub restraint: Option<&'a Restraint>,
}

pub(super) struct Brought {
    pub report: ImportReport,
    /// The first restriction that pinfold cannot follow.
    pub lost: Option<String>,
}

/// What adding settings has come to so far.
struct Progress {
    left: Vec<(Vec<Key>, String)>,
    /// The restrictions among those.
    lost: Vec<Vec<Key>>,
    trials: usize,
}

pub(super) struct Checked {
    /// The keys that have no effect.
    ignored: Vec<Vec<Key>>,
    pub openings: BTreeSet<Opening>,
}

impl Importer<'_> {
    pub fn bring_profile(&self, report: &mut ImportReport) -> Result<(), Error> {
        let (mut document, path) = (DocumentMut::new(), self.home.join(self.name()));
        let Brought { report: ImportReport { brought, left, .. }, lost } =
            self.bring(&mut document);
        report.left.extend(left);
        if lost.is_some() {
            report.left.push((self.name(), WEAKENED.to_owned()));
            return Ok(());
        }
        match file::read(&path, Links::Follow)? {
            None if brought.is_empty() => {}
            None => {
                file::write_private(&path, &document.to_string())?;
                report.brought.push(self.name());
            }
            Some(there) if there == document.to_string().as_bytes() => report.unchanged += 1,
            Some(_) => report.left.push((self.name(), "pinfold has one of its own".to_owned())),
        }
        Ok(())
    }

    pub fn bring(&self, own: &mut DocumentMut) -> Brought {
        let mut report = ImportReport::default();
        let theirs = self.read().unwrap_or_else(|error| {
            report.left.push((self.name(), error.to_string()));
            DocumentMut::new()
        });
        let before = own.clone();
        let mut progress = Progress { left: Vec::new(), lost: Vec::new(), trials: MAX_TRIALS };
        let mut settings = settings(&theirs);
        // These name others, and so come last.
        let order = [
            "model_provider",
            "model",
            "default_permissions",
            "sandbox_mode",
            "profiles",
            "profile",
        ];
        settings.sort_by_key(|(keys, _)| order.iter().position(|name| keys[0] == *name));
        for (keys, item) in settings {
            let is_chosen = |choice: &[&str; 2]| {
                // A config profile could make the choice too, and a mode's table would widen it.
                let widens = keys[0] == "sandbox_workspace_write" && choice[0] == "sandbox_mode";
                (choice.contains(&keys[0].get()) || keys[0] == "profile" || widens)
                    && choice.iter().any(|it| before.contains_key(it))
            };
            let lacks_provider =
                theirs.contains_key("model_provider") && !own.contains_key("model_provider");
            let mut trial = DocumentMut::new();
            let is_there = find(&before, &keys).is_some() || CHOICES.iter().any(is_chosen);
            if is_there {
                // What an import would make of it, to tell that from the user's own.
                trial = own.clone();
                remove(&mut trial, &keys);
            }
            if keys[0] == "model" && lacks_provider && !is_there {
                progress.left.push((keys, "its provider did not come over".to_owned()));
                continue;
            }
            let target = if is_there { &mut trial } else { &mut *own };
            self.add(target, (keys.clone(), item), &mut progress);
            match (find(&before, &keys), find(target, &keys)) {
                (_, None) => {}
                _ if !is_there => {
                    report.brought.push(format!("{}: {}", self.name(), dotted(&keys)))
                }
                (Some(old), Some(new)) if meaning(old) == meaning(new) => report.unchanged += 1,
                _ => progress.left.push((keys, "pinfold has a setting of its own".to_owned())),
            }
        }
        let name =
            |(keys, why): (Vec<Key>, _)| (format!("{}: {}", self.name(), dotted(&keys)), why);
        report.left.extend(progress.left.into_iter().map(name));
        Brought { report, lost: progress.lost.first().map(|keys| dotted(keys)) }
    }

    /// Adds as much of a setting as loads and has an effect.
    fn add(&self, own: &mut DocumentMut, (keys, item): Setting, progress: &mut Progress) {
        let Some(fewer) = progress.trials.checked_sub(1) else {
            return progress.lose(keys, "the file has too many settings".to_owned());
        };
        progress.trials = fewer;
        let mut trial = own.clone();
        insert(&mut trial, &keys, item.clone());
        let defined = keys.get(1).filter(|_| keys[0] == "permissions").map(Key::get);
        match (self.check(&trial, defined), item.as_table_like()) {
            (Ok(Checked { ignored, openings }), _) => {
                if let Some(why) = self.restraint.and_then(|it| it.objection(&openings)) {
                    return progress.left.push((keys, why));
                }
                let within = |it: &Vec<Key>| it.starts_with(&keys) || keys.starts_with(it);
                for ignored in ignored.into_iter().filter(within) {
                    remove(&mut trial, if ignored.len() < keys.len() { &keys } else { &ignored });
                    let why = match ignored[0].get() {
                        "projects" => "a project is trusted by its content, with `pinfold trust`",
                        _ => "it has no effect in pinfold",
                    };
                    progress.left.push((ignored, why.to_owned()));
                }
                *own = trial;
            }
            (Err(_), Some(table)) if is_divisible(&keys) && !table.is_empty() => {
                let lost_before = progress.lost.len();
                entries(&keys, table).for_each(|part| self.add(own, part, progress));
                // Once the whole config profile is left, nothing lacks its restrictions.
                if within_profile(&keys).is_empty() && progress.lost.len() > lost_before {
                    remove(own, &keys);
                    progress.lost.truncate(lost_before);
                    progress.left.push((keys, WEAKENED.to_owned()));
                }
            }
            (Err(error), _) => progress.lose(keys, reason(&error)),
        }
    }

    /// Loads `document`, also under each of its config profiles and the permission profile `named`.
    pub fn check(&self, document: &DocumentMut, named: Option<&str>) -> Result<Checked, Error> {
        let parse = |text: &str| Document::parse(&self.home.join(FILE_NAME), text.as_bytes());
        let (below, top) =
            (self.below.as_deref().map(parse).transpose()?, parse(&document.to_string())?);
        let layers: Vec<_> = below.iter().chain([&top]).collect();
        let load = |flags: Flags| {
            let (config, _) = merge(&layers, &[], &flags, Some(self.home))?;
            resolve::settings(config, &flags, Entry::Interactive, self.home, Some(self.home))
        };
        let profiles = document.get("profiles").and_then(Item::as_table_like);
        let profiles = profiles.into_iter().flat_map(|it| it.iter()).map(|(name, _)| Some(name));
        let mut openings = BTreeSet::new();
        for profile in [None].into_iter().chain(profiles) {
            let settings = load(Flags { profile: profile.map(Into::into), ..Flags::default() })?;
            settings.model.account(None)?;
            openings.extend(restraint::openings(&settings, profile));
        }
        // It may extend one that has yet to come.
        let chosen =
            |name: &str| Flags { permission_profile: Some(name.into()), ..Flags::default() };
        if let Some(Ok(settings)) = named.map(chosen).map(load) {
            openings.extend(restraint::openings(&settings, named));
        }
        let ignored = top.ignored.take().iter().filter_map(|key| Key::parse(key).ok()).collect();
        Ok(Checked { ignored, openings })
    }

    fn read(&self) -> Result<DocumentMut, Error> {
        let bytes = file::read(&self.source, Links::Follow)?.unwrap_or_default();
        // For its messages, which give the line and quote nothing.
        Document::parse(&self.source, &bytes)?;
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let mut document: DocumentMut =
            text.parse().map_err(|_| Error::new("it is not valid TOML"))?;
        prepare(document.as_table_mut(), self.source.parent().unwrap_or(&self.source));
        Ok(document)
    }

    fn name(&self) -> String {
        self.source.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Progress {
    fn lose(&mut self, keys: Vec<Key>, why: String) {
        self.lost.extend(is_restriction(&keys).then(|| keys.clone()));
        self.left.push((keys, why));
    }
}

/// Readies a table for another file: it goes to the end there, and a relative writable root goes
/// on meaning a folder in Codex CLI's home, not in pinfold's.
fn prepare(table: &mut dyn TableLike, folder: &Path) {
    for (key, item) in table.iter_mut() {
        if let Some(table) = item.as_table_mut() {
            table.set_position(Some(isize::MAX));
        }
        if let Some(table) = item.as_table_like_mut() {
            prepare(table, folder);
        }
        let roots = item.as_array_mut().filter(|_| key == "writable_roots");
        for root in roots.into_iter().flat_map(|roots| roots.iter_mut()) {
            if let Some(text) =
                root.as_str().filter(|it| !it.is_empty() && !values::is_anchored(it))
            {
                *root = folder.join(text).to_string_lossy().as_ref().into();
            }
        }
    }
}

fn settings(document: &DocumentMut) -> Vec<Setting> {
    let split = |(keys, item): Setting| match item.as_table_like() {
        Some(table) if COLLECTIONS.contains(&keys[0].get()) => entries(&keys, table).collect(),
        _ => vec![(keys, item)],
    };
    entries(&[], document.as_table()).flat_map(split).collect()
}

fn is_divisible(keys: &[Key]) -> bool {
    let parent = keys.iter().rev().nth(1);
    !parent.is_some_and(|parent| INDIVISIBLE.contains(&parent.get()))
        && keys.last().is_some_and(|key| key != "shell_environment_policy")
}

/// The message without its place, which is in a file that was never written.
fn reason(error: &Error) -> String {
    error.clone().without_place().to_string()
}
