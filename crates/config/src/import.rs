//! Brings Codex CLI's settings into the user's config.
//!
//! A key is added only if the config still loads with it, so no list here has to know which do.

use std::fs;
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, Key, Table, TableLike};

use crate::document::Document;
use crate::file::{self, Links};
use crate::load::{FILE_NAME, merge};
use crate::{ConfigFile, Entry, Error, Flags, resolve, values};

/// Tables whose entries come over one by one.
const COLLECTIONS: [&str; 4] = ["mcp_servers", "model_providers", "permissions", "profiles"];
/// An entry of these that lost a key would reach something else than was meant.
const INDIVISIBLE: [&str; 2] = ["mcp_servers", "model_providers"];
/// Keys that make one choice together. If the user has made it here, none of them comes over.
const CHOICES: [[&str; 2]; 2] =
    [["model", "model_provider"], ["sandbox_mode", "default_permissions"]];
const MAX_TRIALS: usize = 2000;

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
pub fn import_settings(codex: &Path, home: &Path) -> Result<ImportReport, Error> {
    let mut file = ConfigFile::open(home)?;
    let own = Importer { source: codex.join(FILE_NAME), home, below: None };
    own.check(&file.document)
        .map_err(|error| error.with_line("Correct that, then import again."))?;
    let original = file.document.clone();
    let mut report = own.bring(&mut file.document);

    let mut profiles = ImportReport::default();
    for source in profile_files(codex) {
        let importer = Importer { source, home, below: Some(file.document.to_string()) };
        importer.bring_profile(&mut profiles)?;
    }
    // `profile` may name one of them.
    if !profiles.brought.is_empty() {
        file.document = original;
        report = own.bring(&mut file.document);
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

struct Importer<'a> {
    source: PathBuf,
    home: &'a Path,
    /// The layer that the result will lie on.
    below: Option<String>,
}

/// A value of Codex CLI's, and the keys that lead to it.
type Setting = (Vec<Key>, Item);

impl Importer<'_> {
    fn bring_profile(&self, report: &mut ImportReport) -> Result<(), Error> {
        let (mut document, path) = (DocumentMut::new(), self.home.join(self.name()));
        let ImportReport { brought, left, .. } = self.bring(&mut document);
        report.left.extend(left);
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

    fn bring(&self, own: &mut DocumentMut) -> ImportReport {
        let mut report = ImportReport::default();
        let theirs = self.read().unwrap_or_else(|error| {
            report.left.push((self.name(), error.to_string()));
            DocumentMut::new()
        });
        let (before, mut left, mut trials) = (own.clone(), Vec::new(), MAX_TRIALS);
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
                // A config profile could make the choice too.
                (choice.contains(&keys[0].get()) || keys[0] == "profile")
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
                left.push((keys, "its provider did not come over".to_owned()));
                continue;
            }
            let target = if is_there { &mut trial } else { &mut *own };
            self.add(target, (keys.clone(), item), &mut left, &mut trials);
            match (find(&before, &keys), find(target, &keys)) {
                (_, None) => {}
                _ if !is_there => {
                    report.brought.push(format!("{}: {}", self.name(), dotted(&keys)))
                }
                (Some(old), Some(new)) if meaning(old) == meaning(new) => report.unchanged += 1,
                _ => left.push((keys, "pinfold has a setting of its own".to_owned())),
            }
        }
        let name =
            |(keys, why): (Vec<Key>, _)| (format!("{}: {}", self.name(), dotted(&keys)), why);
        report.left.extend(left.into_iter().map(name));
        report
    }

    /// Adds as much of a setting as loads and has an effect.
    fn add(
        &self,
        own: &mut DocumentMut,
        (keys, item): Setting,
        left: &mut Vec<(Vec<Key>, String)>,
        trials: &mut usize,
    ) {
        let Some(fewer) = trials.checked_sub(1) else {
            return left.push((keys, "the file has too many settings".to_owned()));
        };
        *trials = fewer;
        let mut trial = own.clone();
        insert(&mut trial, &keys, item.clone());
        match (self.check(&trial), item.as_table_like()) {
            (Ok(ignored), _) => {
                let within = |it: &Vec<Key>| it.starts_with(&keys) || keys.starts_with(it);
                for ignored in ignored.into_iter().filter(within) {
                    remove(&mut trial, if ignored.len() < keys.len() { &keys } else { &ignored });
                    let why = match ignored[0].get() {
                        "projects" => "a project is trusted by its content, with `pinfold trust`",
                        _ => "it has no effect in pinfold",
                    };
                    left.push((ignored, why.to_owned()));
                }
                *own = trial;
            }
            (Err(_), Some(table)) if is_divisible(&keys) && !table.is_empty() => {
                entries(&keys, table).for_each(|part| self.add(own, part, left, trials));
            }
            (Err(error), _) => left.push((keys, reason(&error))),
        }
    }

    /// Loads `document`, also under each of its config profiles. Gives its keys that have no effect.
    fn check(&self, document: &DocumentMut) -> Result<Vec<Vec<Key>>, Error> {
        let parse = |text: &str| Document::parse(&self.home.join(FILE_NAME), text.as_bytes());
        let (below, top) =
            (self.below.as_deref().map(parse).transpose()?, parse(&document.to_string())?);
        let layers: Vec<_> = below.iter().chain([&top]).collect();
        let profiles = document.get("profiles").and_then(Item::as_table_like);
        let profiles =
            profiles.into_iter().flat_map(|it| it.iter()).map(|(name, _)| Some(name.to_owned()));
        for profile in [None].into_iter().chain(profiles) {
            let flags = Flags { profile, ..Flags::default() };
            let (config, _) = merge(&layers, &[], &flags, Some(self.home))?;
            let settings =
                resolve::settings(config, &flags, Entry::Interactive, self.home, Some(self.home))?;
            settings.model.account(None)?;
        }
        Ok(top.ignored.take().iter().filter_map(|key| Key::parse(key).ok()).collect())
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

fn entries<'a>(above: &'a [Key], table: &'a dyn TableLike) -> impl Iterator<Item = Setting> + 'a {
    let pairs = table.iter().filter_map(|(name, _)| table.get_key_value(name));
    pairs.map(move |(key, item)| ([above, std::slice::from_ref(key)].concat(), item.clone()))
}

fn is_divisible(keys: &[Key]) -> bool {
    !keys.iter().rev().nth(1).is_some_and(|parent| INDIVISIBLE.contains(&parent.get()))
}

fn find<'a>(document: &'a DocumentMut, keys: &[Key]) -> Option<&'a Item> {
    keys.iter().try_fold(document.as_item(), |item, key| item.get(key.get()))
}

fn insert(document: &mut DocumentMut, keys: &[Key], item: Item) -> Option<()> {
    let (last, above) = keys.split_last()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in above {
        let mut new = Table::new();
        new.set_implicit(true);
        new.set_position(Some(isize::MAX));
        table = table.entry(key.get()).or_insert(Item::Table(new)).as_table_like_mut()?;
    }
    table.insert(last.get(), item);
    // The comments above it.
    *table.key_mut(last.get())?.leaf_decor_mut() = last.leaf_decor().clone();
    Some(())
}

/// Also removes the tables that this leaves empty.
fn remove(document: &mut DocumentMut, keys: &[Key]) -> Option<()> {
    let (last, above) = keys.split_last()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in above {
        table = table.get_mut(key.get())?.as_table_like_mut()?;
    }
    table.remove(last.get());
    if table.is_empty() { remove(document, above) } else { Some(()) }
}

/// A value apart from its layout and comments.
fn meaning(item: &Item) -> String {
    let text = item.clone().into_value().map(|value| format!("x = {value}")).unwrap_or_default();
    text.split_whitespace().collect()
}

fn dotted(keys: &[Key]) -> String {
    keys.iter().map(Key::display_repr).collect::<Vec<_>>().join(".")
}

/// The message without its place, which is in a file that was never written.
fn reason(error: &Error) -> String {
    error.clone().without_place().to_string()
}
