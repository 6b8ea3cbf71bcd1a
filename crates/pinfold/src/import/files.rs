//! Copies instructions, rules and skills. Each appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use pinfold_config::ImportReport;
use pinfold_rules::Rules;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_SKILL_BYTES: u64 = 64 << 20;
const MAX_SKILL_FILES: usize = 10_000;

enum Outcome {
    Brought,
    Unchanged,
    Taken,
}

/// Codex CLI's rules files, each with its bytes and what they say.
pub(super) struct RulesFiles(Vec<RulesFile>);

type RulesFile = (PathBuf, io::Result<(Vec<u8>, Rules)>);

impl RulesFiles {
    pub fn read(from: &Path) -> Self {
        let is_rules =
            |name: &PathBuf| name.extension().is_some_and(|it| it.eq_ignore_ascii_case("rules"));
        let parsed = |name: &Path| {
            let bytes = read(&from.join(name))?;
            let rules = Rules::parse(&name.display().to_string(), &bytes).map_err(|error| {
                let why = format!("none of its rules applies, not even one that forbids: {error}");
                io::Error::other(why)
            })?;
            Ok((bytes, rules))
        };
        let names = named(from, "rules").into_iter().filter(is_rules);
        Self(names.map(|name| (name.clone(), parsed(&name))).collect())
    }

    /// The first that stays behind and may forbid something.
    pub fn lost(&self, home: &Path) -> Option<String> {
        let is_lost = |(name, read): &&RulesFile| match read {
            Ok((bytes, rules)) => {
                rules.allowing().count() < rules.rules.len()
                    && matches!(compare(bytes, &home.join(name)), Some(Outcome::Taken))
            }
            Err(_) => true,
        };
        self.0.iter().find(is_lost).map(|(name, _)| name.display().to_string())
    }
}

fn named(from: &Path, folder: &str) -> Vec<PathBuf> {
    let names = fs::read_dir(from.join(folder)).into_iter().flatten().flatten();
    let mut names: Vec<_> = names.map(|entry| Path::new(folder).join(entry.file_name())).collect();
    names.sort();
    names
}

pub(super) fn bring(from: &Path, home: &Path, rules: RulesFiles, report: &mut ImportReport) {
    let is_instructions = |name: &PathBuf| {
        ["AGENTS.md", "AGENTS.override.md"]
            .iter()
            .any(|it| name.as_os_str().eq_ignore_ascii_case(it))
    };
    // `.system` holds the skills that come with Codex CLI.
    let is_skill = |name: &PathBuf| {
        from.join(name).is_dir()
            && !name.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
    };
    let mut remarks = Vec::new();
    let mut record = |name: &Path, outcome: io::Result<Outcome>| {
        let name = name.display().to_string();
        match outcome {
            Ok(Outcome::Brought) => report.brought.push(name),
            Ok(Outcome::Unchanged) => report.unchanged += 1,
            Ok(Outcome::Taken) => report.left.push((name, "pinfold has one of its own".to_owned())),
            Err(cause) => report.left.push((name, cause.to_string())),
        }
    };
    for name in named(from, "").into_iter().filter(is_instructions) {
        record(&name, read(&from.join(&name)).and_then(|bytes| place(&bytes, &home.join(&name))));
    }
    let lost = rules.lost(home);
    for (name, read) in rules.0 {
        let path = home.join(&name);
        let placed = read.and_then(|(bytes, rules)| {
            let is_new = compare(&bytes, &path).is_none();
            if let Some(lost) = lost.as_ref().filter(|_| is_new && rules.allowing().count() > 0) {
                let why = format!("it may allow what {lost} forbids, which did not come over");
                return Err(io::Error::other(why));
            }
            let part = format!("part of {}", name.display());
            remarks.extend(rules.warnings.into_iter().map(|warning| (part.clone(), warning)));
            place(&bytes, &path)
        });
        record(&name, placed);
    }
    for name in named(from, "skills").into_iter().filter(is_skill) {
        let mut skill = Skill::default();
        let listed = skill.list(&from.join(&name), Path::new(""));
        record(&name, listed.and_then(|()| skill.place(&from.join(&name), &home.join(&name))));
        let why = "it is a link or a special file; copy what it stands for yourself";
        remarks.extend(
            skill.others.iter().map(|it| (name.join(it).display().to_string(), why.into())),
        );
    }
    report.left.extend(remarks);
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if !path.metadata()?.is_file()
        || File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64
            > MAX_FILE_BYTES
    {
        return Err(io::Error::other("it is not a regular file of at most 1 MiB"));
    }
    Ok(bytes)
}

/// Nothing, if the name is free.
fn compare(bytes: &[u8], path: &Path) -> Option<Outcome> {
    path.symlink_metadata().ok()?;
    let is_alike = read(path).is_ok_and(|there| there == bytes);
    Some(if is_alike { Outcome::Unchanged } else { Outcome::Taken })
}

fn place(bytes: &[u8], path: &Path) -> io::Result<Outcome> {
    if let Some(outcome) = compare(bytes, path) {
        return Ok(outcome);
    }
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path)?)?;
    file.write_all(bytes)?;
    file.persist_noclobber(path)?;
    Ok(Outcome::Brought)
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map(|()| folder)
}

/// A skill's content, by paths from its folder.
#[derive(Default)]
struct Skill {
    files: Vec<PathBuf>,
    /// Links are not followed, since one could lead to a login.
    others: Vec<PathBuf>,
    entries: usize,
    bytes: u64,
}

impl Skill {
    fn list(&mut self, root: &Path, below: &Path) -> io::Result<()> {
        for entry in fs::read_dir(root.join(below))? {
            let entry = entry?;
            let (path, found) = (below.join(entry.file_name()), entry.metadata()?);
            if entry.file_name() == ".git" {
                continue;
            }
            (self.entries, self.bytes) = (self.entries + 1, self.bytes + found.len());
            if self.entries > MAX_SKILL_FILES || self.bytes > MAX_SKILL_BYTES {
                let mib = MAX_SKILL_BYTES >> 20;
                let problem = format!("it holds more than {MAX_SKILL_FILES} files or {mib} MiB");
                return Err(io::Error::other(problem));
            }
            match found.file_type() {
                kind if kind.is_dir() => self.list(root, &path)?,
                kind if kind.is_file() => self.files.push(path),
                _ => self.others.push(path),
            }
        }
        Ok(())
    }

    fn place(&self, from: &Path, to: &Path) -> io::Result<Outcome> {
        if to.symlink_metadata().is_ok() {
            let is_alike = |file: &PathBuf| {
                to.join(file).is_file()
                    && fs::read(to.join(file)).ok() == fs::read(from.join(file)).ok()
            };
            return Ok(if self.files.iter().all(is_alike) {
                Outcome::Unchanged
            } else {
                Outcome::Taken
            });
        }
        // Its name starts with a dot, so it is no skill until it is renamed.
        let copy = tempfile::tempdir_in(folder_of(to)?)?;
        for file in &self.files {
            let path = copy.path().join(file);
            folder_of(&path).and_then(|_| fs::copy(from.join(file), &path))?;
        }
        fs::rename(copy.path(), to)?;
        Ok(Outcome::Brought)
    }
}
